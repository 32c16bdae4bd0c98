//! The settings that steer planning, and the sizes that follow from them.
//!
//! Only what the user has set counts: Hive's defaults would switch most strategies off.

use std::path::PathBuf;

use dovetail_job::plan::Limits;
use dovetail_job::streaming::MOST_REDUCERS;

use crate::{Error, Result, Settings};

const MB: f64 = (1 << 20) as f64;
/// Starting a task on the cluster takes about as long as reading this much.
const CLUSTER_SPLIT_BYTES: f64 = 1024.0 * MB;
const CLUSTER_REDUCER_BYTES: f64 = 512.0 * MB;
/// A second reducer rules out uber mode, which costs more than one reducer takes for this much.
const ONLY_REDUCER_BYTES: f64 = 1536.0 * MB;
/// Less than this is not worth a thread.
const LOCAL_TASK_BYTES: f64 = MB;
/// A hash table of this size stays in the processor's cache.
const SLICE_BYTES: f64 = 2.0 * MB;
const MOST_SLICES_FOR_SPEED: f64 = 64.0;
const MOST_SLICES: f64 = 4096.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkewMode {
    Auto,
    Branch,
    Spread,
    Off,
}

pub struct Policy {
    pub has_cluster: bool,
    /// Whether a small job stays in this process although there is a cluster.
    pub keeps_small_jobs: bool,
    /// The most that this process reads for a job or step when there is a cluster.
    pub small_input_bytes: f64,
    pub threads: usize,
    pub memory: usize,
    pub spill_folder: PathBuf,
    pub cluster_limits: Limits,
    pub set_reducers: Option<u32>,
    set_reducer_bytes: Option<f64>,
    most_reducers: u32,
    set_split_bytes: Option<f64>,
    pub converts_to_map_joins: bool,
    set_map_join_bytes: Option<f64>,
    pub bucket_map: Option<bool>,
    pub sorted_merge: Option<bool>,
    pub converts_to_sorted_merge: Option<bool>,
    pub trusts_buckets: bool,
    pub aggregates_early: Option<bool>,
    pub shares_scans: Option<bool>,
    pub skew: SkewMode,
    /// A key with more rows than this is hot, whatever the reducers' balance.
    pub hot_key_rows: Option<f64>,
    pub branch_split_bytes: Option<f64>,
}

impl Policy {
    pub fn new(settings: &Settings) -> Result<Self> {
        let is_set = |name: &str| settings.is_set_by_user(name);
        let flag = |name: &str| if is_set(name) { settings.flag(name) } else { Ok(None) };
        let count = |name: &str| -> Result<Option<u32>> {
            let number = if is_set(name) { settings.number(name)? } else { None };
            Ok(number.filter(|&number| number > 0).map(|number| number.min(MOST_REDUCERS.into()) as u32))
        };
        // Hive takes a negative size for none.
        let size = |name: &str| -> Result<Option<f64>> {
            let is_given = is_set(name) && !settings.get(name).is_some_and(|text| text.trim().starts_with('-'));
            Ok(if is_given { settings.bytes(name)?.map(|bytes| bytes as f64) } else { None })
        };
        let has_cluster = choice(settings, "dovetail.engine", &[("local", false), ("hadoop", true)])?.unwrap_or(false);
        let modes = [
            ("auto", SkewMode::Auto),
            ("branch", SkewMode::Branch),
            ("spread", SkewMode::Spread),
            ("off", SkewMode::Off),
        ];
        let asks_for_skew_join = flag("hive.optimize.skewjoin")? == Some(true);
        let asks_for_branch = asks_for_skew_join || flag("hive.optimize.skewjoin.compiletime")? == Some(true);
        let hot_key_rows = if is_set("hive.skewjoin.key") { settings.number("hive.skewjoin.key")? } else { None };
        let map_join_sizes =
            [size("hive.auto.convert.join.noconditionaltask.size")?, size("hive.mapjoin.smalltable.filesize")?];
        Ok(Self {
            has_cluster,
            keeps_small_jobs: flag("hive.exec.mode.local.auto")?.unwrap_or(true),
            small_input_bytes: size("hive.exec.mode.local.auto.inputbytes.max")?.unwrap_or(128.0 * MB),
            threads: count("dovetail.threads")?
                .map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), |n| n as usize),
            memory: settings
                .bytes("dovetail.memory")?
                .map_or_else(super::memory::default_budget, |bytes| bytes as usize),
            spill_folder: settings.get("dovetail.spill.dir").map_or_else(std::env::temp_dir, PathBuf::from),
            cluster_limits: crate::engine::cluster_limits(settings)?,
            set_reducers: count("mapreduce.job.reduces")?,
            set_reducer_bytes: size("hive.exec.reducers.bytes.per.reducer")?.map(|bytes| bytes.max(1.0)),
            most_reducers: count("hive.exec.reducers.max")?.unwrap_or(1009),
            set_split_bytes: size("mapreduce.input.fileinputformat.split.maxsize")?.filter(|&bytes| bytes > 0.0),
            converts_to_map_joins: flag("hive.auto.convert.join")?.unwrap_or(true),
            set_map_join_bytes: map_join_sizes.into_iter().flatten().reduce(f64::max),
            bucket_map: flag("hive.optimize.bucketmapjoin")?,
            sorted_merge: flag("hive.optimize.bucketmapjoin.sortedmerge")?,
            converts_to_sorted_merge: flag("hive.auto.convert.sortmerge.join")?,
            trusts_buckets: true,
            aggregates_early: flag("hive.transpose.aggr.join")?,
            shares_scans: flag("hive.optimize.shared.work")?,
            skew: choice(settings, "dovetail.skew", &modes)?.unwrap_or(if asks_for_branch {
                SkewMode::Branch
            } else {
                SkewMode::Auto
            }),
            hot_key_rows: hot_key_rows.map(|rows| rows.max(0) as f64).or(asks_for_skew_join.then_some(100_000.0)),
            branch_split_bytes: size("hive.skewjoin.mapjoin.min.split")?.filter(|&bytes| bytes > 0.0),
        })
    }

    /// A quarter of the memory holds rows between tasks, a quarter is for the running operators, and the rest for
    /// broadcast tables and what nobody counts.
    pub fn local_limits(&self) -> Limits {
        Limits { operator: self.memory / 4 / self.threads, broadcast: self.memory / 4 }
    }

    pub fn held_bytes(&self) -> usize {
        self.memory / 4
    }

    pub(super) fn limits(&self) -> Limits {
        if self.has_cluster { self.cluster_limits } else { self.local_limits() }
    }

    /// The most decoded bytes that a job's broadcast tables can have. Their hash tables take as much again.
    pub(super) fn broadcast_room(&self) -> f64 {
        (self.limits().broadcast as f64 / 2.0).min(1024.0 * MB)
    }

    /// The most decoded bytes of a table that is broadcast without a hint.
    pub(super) fn map_join_bytes(&self) -> f64 {
        self.set_map_join_bytes.unwrap_or(f64::INFINITY).min(self.broadcast_room())
    }

    /// Whether no setting asks for a shuffle, or for a way to balance one.
    pub(super) fn leaves_joins_to_us(&self) -> bool {
        self.converts_to_map_joins
            && self.set_reducers.is_none()
            && self.skew == SkewMode::Auto
            && self.hot_key_rows.is_none()
    }

    /// Whether a job, or a step, that reads this much runs on the cluster.
    pub(super) fn sends_to_cluster(&self, input_bytes: f64, is_step: bool) -> bool {
        self.has_cluster && (input_bytes > self.small_input_bytes || !(is_step || self.keeps_small_jobs))
    }

    /// Whether an input of this weight is best read by one task.
    pub(super) fn is_one_task(&self, weight: f64) -> bool {
        self.map_tasks(weight, self.has_cluster, None) == 1
    }

    pub fn map_tasks(&self, weight: f64, on_cluster: bool, split_bytes: Option<f64>) -> usize {
        /// Hive's tests set splits of a few bytes.
        const MOST_TASKS: f64 = 10_000.0;
        let tasks = match split_bytes.or(self.set_split_bytes) {
            Some(bytes) => (weight / bytes).ceil().min(MOST_TASKS),
            None if on_cluster => (weight / CLUSTER_SPLIT_BYTES).floor(),
            None => self.local_tasks(weight),
        };
        (tasks as usize).max(1)
    }

    pub(super) fn reducers(&self, shuffle_bytes: f64) -> u32 {
        let wanted = match self.set_reducer_bytes {
            Some(bytes) => (shuffle_bytes / bytes).ceil(),
            None if self.has_cluster && shuffle_bytes <= ONLY_REDUCER_BYTES => 1.0,
            None if self.has_cluster => (shuffle_bytes / CLUSTER_REDUCER_BYTES).ceil(),
            None => self.local_tasks(shuffle_bytes),
        };
        self.set_reducers.unwrap_or((wanted as u32).clamp(1, self.most_reducers))
    }

    /// Two for each thread, so that one slow task does not leave the others idle for long.
    fn local_tasks(&self, bytes: f64) -> f64 {
        let (tasks, threads) = ((bytes / LOCAL_TASK_BYTES).ceil(), self.threads as f64);
        if tasks >= 2.0 * threads { 2.0 * threads } else { tasks.min(threads) }
    }

    /// How many slices each reducer needs for what its operators buffer.
    pub(super) fn slices(&self, buffered_bytes: f64, reducers: u32) -> u32 {
        let (each, reducers) = (buffered_bytes / f64::from(reducers), f64::from(reducers));
        let for_speed = (each / SLICE_BYTES).min(MOST_SLICES_FOR_SPEED / reducers);
        let for_memory = (each * 4.0 / self.limits().operator.max(1) as f64).min(MOST_SLICES / reducers);
        (for_speed.max(for_memory).ceil() as u32).max(1)
    }

    /// Up to this size, rows are cheaper to gather for one task of this process than to shuffle.
    pub(super) fn gathered_bytes(&self) -> f64 {
        if self.has_cluster { self.small_input_bytes } else { 4.0 * LOCAL_TASK_BYTES }
    }

    /// A job on the cluster costs about as much time as shuffling this much.
    pub(super) fn job_cost_bytes(&self) -> f64 {
        if self.has_cluster { CLUSTER_SPLIT_BYTES / 2.0 } else { 0.0 }
    }

    /// The most that every task may read of a broadcast table's own files, to save the job that would write it out.
    pub(super) fn reread_bytes(&self) -> f64 {
        if self.has_cluster { 2.0 * CLUSTER_SPLIT_BYTES } else { 0.0 }
    }
}

fn choice<T: Copy>(settings: &Settings, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let Some(text) = settings.get(name).map(str::trim).filter(|text| !text.is_empty()) else { return Ok(None) };
    let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, value)| Some(*value));
    chosen.ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        Error::User(format!("{name} must be one of {}, not '{text}'", words.join(", ")))
    })
}
