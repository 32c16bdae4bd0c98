//! A statement of an emitted chain. Its jobs are planned when the chain is written. When the chain runs, the statement
//! is run again and again: each time it gets as far as the next job for `run.sh`, and the last time to its end.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use dovetail_catalog::{Descriptor, Table};
use dovetail_job::{TaskReport, plan};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::execution::Execution;
use super::hadoop::ShellJob;
use super::local::Local;
use super::runner::Finished;
use super::tasks::Known;
use super::{Context, Destination, Outcome, Output, plan_ahead};
use crate::inputs::Inputs;
use crate::jobs::{Chain, Policy, Source, StageId};
use crate::{Error, Result};

/// Takes the place of planning and running a statement.
pub enum Relay {
    /// While the chain is written.
    Planning(Mutex<Option<Planned>>),
    Running(Box<Running>),
}

/// A statement that has jobs for the cluster.
#[derive(Clone, Serialize, Deserialize)]
pub struct Planned {
    /// The hash of what the statement resolved to.
    meaning: Vec<u8>,
    chain: Chain,
    pub jobs: Vec<ShellJob>,
}

pub struct Running {
    pub planned: Planned,
    /// The statement's own folder in the chain's scratch folder.
    pub folder: String,
    pub progress: Mutex<Progress>,
}

/// What one process leaves for the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    chain: Option<Chain>,
    /// The reports of the steps that have run.
    steps: BTreeMap<StageId, Vec<TaskReport>>,
    /// The number of splits of each job that has been prepared.
    splits: Vec<usize>,
    /// The position of the job that `run.sh` must now run.
    pub waits_for: Option<usize>,
}

pub fn job_folder(statement_folder: &str, position: usize) -> String {
    format!("{statement_folder}/job-{}", position + 1)
}

fn cluster_stages(chain: &Chain) -> impl Iterator<Item = StageId> {
    (0..chain.stages.len()).filter(|&stage| chain.stages[stage].on_cluster)
}

/// For a statement that is only checked. Does nothing unless a chain is being written.
pub fn plan(cx: &Context, outputs: &[Output]) -> Result<()> {
    if let Some(Relay::Planning(planned)) = cx.relay
        && !outputs.is_empty()
    {
        *planned.lock() = Some(Planned::new(cx, outputs)?).filter(|planned| !planned.jobs.is_empty());
    }
    Ok(())
}

impl Planned {
    fn new(cx: &Context, outputs: &[Output]) -> Result<Self> {
        let chain = plan_ahead(cx, outputs, |chain, _| Ok(chain))?;
        let jobs = cluster_stages(&chain).map(|stage| ShellJob::of(&chain, stage)).collect();
        Ok(Self { meaning: meaning(outputs)?, chain, jobs })
    }

    /// Each job's lines of EXPLAIN.
    pub fn explanations(&self) -> impl Iterator<Item = Vec<String>> {
        cluster_stages(&self.chain).map(|stage| self.chain.describe(stage))
    }

    /// The chain as it was written, if it still gives the statement's rows, or else a new one for the same commands.
    fn todays_chain(&self, cx: &Context, outputs: &[Output]) -> Result<Chain> {
        let (mut chain, mut holds) = (self.chain.clone(), meaning(outputs)? == self.meaning);
        for source in &mut chain.sources {
            let Source::Table(selection) = source else { continue };
            match cx.catalog.table(&selection.table.database, &selection.table.name)? {
                Some(table) if is_read_alike(&table, &selection.table)? => selection.table = Arc::new(table),
                _ => holds = false,
            }
        }
        if holds {
            return Ok(chain);
        }
        let anew = Self::new(cx, outputs)?;
        if !anew.jobs.iter().map(ShellJob::reducers).eq(self.jobs.iter().map(ShellJob::reducers)) {
            return Err(Error::user(
                "the statement needs other jobs than when the chain was written: run --emit again",
            ));
        }
        Ok(anew.chain)
    }
}

fn meaning(outputs: &[Output]) -> Result<Vec<u8>> {
    let mut hash = Sha256::new();
    for Output { plan, destination } in outputs {
        hash.update(plan.display_indent_schema().to_string());
        if let Destination::Files { spec, .. } = destination {
            hash.update(plan::encode(spec)?);
        }
    }
    Ok(hash.finalize().to_vec())
}

fn is_read_alike(table: &Table, other: &Table) -> Result<bool> {
    let layout = |table: &Table| -> Result<_> {
        let descriptor = Descriptor { location: String::new(), ..table.descriptor.clone() };
        Ok((table.format(&descriptor)?, table.bucketing(&descriptor), table.partition_columns.clone(), descriptor))
    };
    Ok(layout(table)? == layout(other)?)
}

impl Running {
    /// Gives `Error::Interrupted`, with `waits_for` set, when a job is ready for `run.sh`.
    pub(super) fn run(
        &self,
        cx: &Context,
        outputs: &[Output],
        rows: &mut dyn FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<Outcome> {
        let progress = &mut *self.progress.lock();
        let mut chain = progress.chain.clone().map_or_else(|| self.planned.todays_chain(cx, outputs), Ok)?;
        chain.destinations = outputs.iter().map(|output| output.destination.clone()).collect();
        let policy = Policy::new(cx.settings)?;
        let inputs = Inputs::new(cx, &policy)?;
        let mut known = Known::new(&inputs, &policy);
        let is_last = progress.splits.len() == self.planned.jobs.len();

        for (position, (stage, job)) in cluster_stages(&chain).zip(&self.planned.jobs).enumerate() {
            self.run_steps_before(stage, &chain, cx, &mut known, &mut progress.steps)?;
            let folder = job_folder(&self.folder, position);
            let Some(&splits) = progress.splits.get(position) else {
                let submission = known.prepare(&chain, stage, &job.title)?;
                progress.splits.push(submission.job.map_tasks.len());
                job.prepare(cx, &folder, submission)?;
                (progress.waits_for, progress.chain) = (Some(position), Some(chain.clone()));
                return Err(Error::Interrupted);
            };
            // The staging folder is this process's own, so table files stay in the job's folder until the last one.
            let table_folder = match chain.stages[stage].destination.map(|position| &chain.destinations[position]) {
                Some(Destination::Files { directory, .. }) if is_last => Some(directory.as_str()),
                _ => None,
            };
            known.finished.insert(stage, job.collect(cx, &folder, splits, table_folder)?);
        }
        let mut execution = Execution::new(cx, &inputs, &policy);
        known.finished.into_iter().for_each(|(stage, finished)| execution.adopt(stage, finished));
        execution.finish(&chain, rows)
    }

    /// Those that fill a destination are left to the last process.
    fn run_steps_before(
        &self,
        end: StageId,
        chain: &Chain,
        cx: &Context,
        known: &mut Known,
        reports: &mut BTreeMap<StageId, Vec<TaskReport>>,
    ) -> Result<()> {
        let local = Local::new(cx, known.policy, &known.inputs.process);
        for step in (0..end).filter(|&step| !chain.stages[step].on_cluster && chain.stages[step].destination.is_none())
        {
            let folder = format!("{}/step-{step}", self.folder);
            let maps = match reports.get(&step) {
                Some(reports) => reports.clone(),
                None => local.run(known.prepare(chain, step, &chain.title(step))?, Some(&folder))?.writers().to_vec(),
            };
            reports.insert(step, maps.clone());
            known.finished.insert(step, Finished { maps, folder, ..Finished::default() });
        }
        Ok(())
    }
}
