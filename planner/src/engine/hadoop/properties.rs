//! A job's Hadoop properties, in three layers: our tuning, the user's own, and those that the rows depend on.

use std::collections::BTreeMap;

use dovetail_job::streaming::PARTITIONER_LAST_OFFSET;

use super::memory::{Container, Phase, SMALL_CONTAINER, SORT_BUFFER, users_java_options};
use super::shape::{Shape, Sizing, UBER};
use crate::settings::Settings;

pub type Properties = Vec<(String, String)>;

const QUEUE: &str = "mapreduce.job.queuename";
const MASTER_OPTIONS: &str = "yarn.app.mapreduce.am.command-opts";

/// These JVMs live for seconds and only copy blocks, so they are tuned for starting.
pub const QUICK_START: &str = "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -Xverify:none -XX:-UsePerfData";
/// By default these two reserve over a gigabyte, which YARN's check of virtual memory counts.
const SMALL_RESERVATIONS: &str = "-XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=48m";

/// An application master for more tasks than this is left as the site has sized and paced it.
const FEW_TASKS: usize = 500;

/// How the names begin of what an HDFS client reads.
const HDFS_PREFIXES: [&str; 4] = ["dfs.", "fs.", "hadoop.", "ipc."];
const JOB_PREFIXES: [&str; 4] = ["io.", "mapred.", "mapreduce.", "yarn."];

/// Users' properties with one of these in their name would change what tasks read, or how it is routed or committed.
/// Those that have a meaning in Hive, such as split sizes and output compression, the planner has already applied.
const WITHHELD: [&str; 18] = [
    ".cache.",
    ".child.java.opts",
    ".class",
    "committer",
    "comparator",
    ".failures.",
    "mapred.input.",
    "mapred.line.",
    "mapred.output.",
    "mapreduce.input.",
    "mapreduce.job.maps",
    "mapreduce.job.reduces",
    "mapreduce.output.",
    "new-api",
    "partitioner",
    "skip.",
    ".task.output.",
    "yarn.scheduler.",
];

/// A job's properties can be read by every user of the cluster's web pages.
fn is_secret(name: &str) -> bool {
    ["password", "secret", ".key", "token"].iter().any(|word| name.to_ascii_lowercase().contains(word))
        && !name.contains("key.provider")
        && !name.starts_with("mapreduce.job.")
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

pub fn for_hdfs_clients(all: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let needed = all.iter().filter(|(name, _)| starts_with_any(name, &HDFS_PREFIXES) && !is_secret(name));
    needed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn owned<const N: usize>(properties: [(&str, &dyn ToString); N]) -> Properties {
    properties.iter().map(|(name, value)| ((*name).to_owned(), value.to_string())).collect()
}

/// In the order in which Hadoop must apply them, since it knows more old names than we do.
pub fn of_job(title: &str, shape: &Shape, sizing: Sizing, settings: &Settings, input: Properties) -> Properties {
    let fixed =
        [what_rows_depend_on(shape), input, owned([(UBER, &sizing.is_uber)]), java(shape, sizing, settings)].concat();
    let mut properties = Properties::new();
    for (name, value) in [tuning(title, shape, sizing, settings), users(settings), fixed].concat() {
        properties.retain(|(earlier, _)| *earlier != name);
        properties.push((name, value));
    }
    properties
}

pub fn users(settings: &Settings) -> Properties {
    let is_passed_on = |name: &str| {
        (starts_with_any(name, &HDFS_PREFIXES) || starts_with_any(name, &JOB_PREFIXES))
            && !is_secret(name)
            && (name.contains(".classpath") || !WITHHELD.iter().any(|part| name.contains(part)))
    };
    let users = settings.user_properties().iter().filter(|(name, _)| is_passed_on(name));
    users.map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub fn as_options(properties: &Properties) -> Vec<Vec<String>> {
    properties.iter().map(|(name, value)| vec!["-D".to_owned(), format!("{name}={value}")]).collect()
}

fn tuning(title: &str, shape: &Shape, sizing: Sizing, settings: &Settings) -> Properties {
    let name = format!("{}: {title}", settings.get("hive.query.name").unwrap_or("dovetail"));
    let mut properties = owned([
        ("mapreduce.job.name", &name),
        ("mapreduce.job.tags", &"dovetail"),
        ("mapreduce.client.progressmonitor.pollinterval", &100),
        ("yarn.client.application-client-protocol.poll-interval-ms", &20),
        // Closing a file would often sleep for 400 ms. With more retries, the longest wait is no shorter.
        ("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", &10),
        ("dfs.client.block.write.locateFollowingBlock.retries", &13),
        // The JVM cannot see how far a task has got, so it would pick the wrong ones to run twice.
        ("mapreduce.map.speculative", &false),
        ("mapreduce.reduce.speculative", &false),
    ]);
    if shape.threads > 1 && sizing.is_uber {
        let cores = ["mapreduce.map.cpu.vcores", "yarn.app.mapreduce.am.resource.cpu-vcores"];
        properties.extend(owned(cores.map(|name| (name, &shape.threads as _))));
    }
    if shape.reducers > 0 {
        properties.extend(owned([
            (SORT_BUFFER, &sizing.map.sort_buffer(shape.shuffle_bytes / shape.maps.max(1) as u64)),
            ("mapreduce.map.sort.spill.percent", &0.95),
            ("mapreduce.task.io.sort.factor", &100),
            // Blocks are compressed already, and each is so large that Hadoop's usual stride would take minutes.
            ("mapreduce.map.output.compress", &false),
            ("mapreduce.task.merge.progress.records", &100),
            ("mapreduce.reduce.input.buffer.percent", &0.7),
            ("mapreduce.job.reduce.slowstart.completedmaps", &1.0),
        ]));
    }
    if shape.maps + shape.reducers as usize <= FEW_TASKS {
        properties.extend(owned([("yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms", &50)]));
    }
    if let Some(queue) = settings.get("tez.queue.name") {
        properties.extend(owned([(QUEUE, &queue)]));
    }
    if shape.name_services.iter().any(|root| !settings.get("fs.defaultFS").is_some_and(|url| url.starts_with(root))) {
        let roots = shape.name_services.iter().map(String::as_str).chain(settings.get("mapreduce.job.hdfs-servers"));
        properties.extend(owned([("mapreduce.job.hdfs-servers", &roots.collect::<Vec<_>>().join(","))]));
    }
    if std::env::var_os("HADOOP_TOKEN_FILE_LOCATION").is_some() {
        // The next job needs the same token.
        properties.extend(owned([("mapreduce.job.complete.cancel.delegation.tokens", &false)]));
    }
    properties
}

/// Container sizes and JVM options, into which the user's have been worked.
fn java(shape: &Shape, sizing: Sizing, settings: &Settings) -> Properties {
    let options = |Container { heap, .. }, site: Option<&str>, admin: &str, users: Option<&str>| {
        let theirs = users.or(site).unwrap_or_default();
        let mut words = theirs.split_whitespace().chain(settings.get(admin).unwrap_or_default().split_whitespace());
        // A JVM refuses to start with two collectors. A small nursery leaves room for the sort buffer.
        let has_collector = words.any(|word| word.starts_with("-XX:+Use") && word.ends_with("GC"));
        let collector = if has_collector { "" } else { " -XX:+UseSerialGC -Xmn48m" };
        let site = site.filter(|_| users.is_none()).unwrap_or_default().split_whitespace();
        let kept = site.filter(|word| !starts_with_any(word, &["-Xmx", "-Xms", "-Xmn"])).collect::<Vec<_>>().join(" ");
        format!("{kept} {QUICK_START} {SMALL_RESERVATIONS}{collector} -Xmx{heap}m {}", users.unwrap_or_default())
            .trim()
            .to_owned()
    };
    let mut properties = Properties::new();
    for (phase, container) in [(Phase::Map, sizing.map), (Phase::Reduce, sizing.reduce)] {
        if phase == Phase::Reduce && shape.reducers == 0 {
            break;
        }
        let name = phase.property("java.opts");
        let site = settings.get(&name).or(settings.get("mapred.child.java.opts"));
        let admin = phase.property("child.java.opts").replace("mapreduce.", "mapreduce.admin.");
        properties.push((phase.property("memory.mb"), container.megabytes.to_string()));
        if !sizing.is_uber {
            properties.push((name, options(container, site, &admin, users_java_options(settings, phase))));
        }
    }
    let master = match sizing {
        Sizing { is_uber: true, map, reduce } => {
            Container { megabytes: map.megabytes.max(reduce.megabytes), heap: map.heap.max(reduce.heap) }
        }
        _ if shape.maps + shape.reducers as usize > FEW_TASKS => return properties,
        _ => Container { megabytes: SMALL_CONTAINER, heap: SMALL_CONTAINER / 2 },
    };
    let (size, users) = ("yarn.app.mapreduce.am.resource.mb", settings.user_properties().get(MASTER_OPTIONS));
    if !settings.is_set_by_user(size) {
        properties.push((size.to_owned(), master.megabytes.to_string()));
    }
    let (site, admin) = (settings.get(MASTER_OPTIONS), "yarn.app.mapreduce.am.admin-command-opts");
    properties.push((MASTER_OPTIONS.to_owned(), options(master, site, admin, users.map(String::as_str))));
    properties
}

fn what_rows_depend_on(shape: &Shape) -> Properties {
    let mut properties = owned([
        // Version 2 leaves the files of an attempt that dies while it commits.
        ("mapreduce.fileoutputcommitter.algorithm.version", &1),
        ("mapreduce.fileoutputcommitter.marksuccessfuljobs", &true),
        ("mapred.output.committer.class", &"org.apache.hadoop.mapred.FileOutputCommitter"),
        ("mapreduce.map.failures.maxpercent", &0),
        ("mapreduce.reduce.failures.maxpercent", &0),
        ("stream.non.zero.exit.is.failure", &true),
        // Each property becomes a variable of the task, and Linux refuses one over 128 KB.
        ("stream.jobconf.truncate.limit", &20_000),
    ]);
    if shape.reducers > 0 {
        properties.extend(owned([
            ("stream.map.output", &"rawbytes"),
            ("stream.reduce.input", &"rawbytes"),
            ("mapreduce.partition.binarypartitioner.left.offset", &0),
            ("mapreduce.partition.binarypartitioner.right.offset", &PARTITIONER_LAST_OFFSET),
        ]));
    }
    properties
}

pub fn for_manifest() -> Properties {
    owned([("mapreduce.input.lineinputformat.linespermap", &1), ("stream.map.input.ignoreKey", &true)])
}

/// One task for each file that is named, however long.
pub fn for_anchors() -> Properties {
    owned([("mapreduce.input.fileinputformat.split.minsize", &i64::MAX)])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn properties(set: &[(&str, &str)]) -> BTreeMap<String, String> {
        let mut settings = Settings::default();
        set.iter().for_each(|(name, value)| settings.set(name, value));
        let shape = Shape { maps: 3, reducers: 2, ..Shape::default() };
        of_job("Job 1", &shape, Sizing::of(&shape, &settings).unwrap(), &settings, for_manifest()).into_iter().collect()
    }

    #[test]
    fn users_override_tuning_by_old_names_too() {
        let job = properties(&[("io.sort.mb", "333"), ("mapred.map.tasks.speculative.execution", "true")]);
        assert_eq!((&*job[SORT_BUFFER], &*job["mapreduce.map.speculative"]), ("333", "true"));
        let options = &properties(&[("mapred.child.java.opts", "-Xmx900m -XX:+UseG1GC")])["mapreduce.map.java.opts"];
        assert!(options.ends_with("-Xmx900m -XX:+UseG1GC") && !options.contains("SerialGC"), "{options}");
    }

    #[test]
    fn the_queue_has_three_names() {
        for name in [QUEUE, "mapred.job.queue.name", "tez.queue.name"] {
            assert_eq!(properties(&[(name, "etl")])[QUEUE], "etl");
        }
        assert_eq!(properties(&[(QUEUE, "a"), ("tez.queue.name", "b")])[QUEUE], "a");
    }

    #[test]
    fn neither_secrets_nor_what_would_change_rows_reach_the_job() {
        let harmful = [
            "fs.s3a.secret.key",
            "javax.jdo.option.ConnectionPassword",
            "mapred.line.input.format.linespermap",
            "mapred.max.map.failures.percent",
            "mapred.output.value.groupfn.class",
            "mapreduce.fileoutputcommitter.algorithm.version",
            "mapreduce.job.combine.class",
            "mapreduce.job.output.key.comparator.class",
            "mapreduce.map.skip.maxrecords",
            "mapreduce.partition.binarypartitioner.right.offset",
            "stream.map.output",
        ];
        assert_eq!(properties(&harmful.map(|name| (name, "2"))), properties(&[]));
    }
}
