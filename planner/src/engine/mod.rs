//! Runs a statement's plans: has them optimised and cut into jobs, and gives each job to an engine.

mod analyze;
pub mod emit;
mod execution;
mod hadoop;
mod local;
mod report;
mod runner;
mod tasks;
mod written;

use arrow::array::RecordBatch;
use datafusion_expr::LogicalPlan;
use dovetail_catalog::Catalog;
use dovetail_storage::{Storage, WriteSpec, WrittenFile};
use serde::{Deserialize, Serialize};

pub use analyze::analyze_columns;
use execution::Execution;
pub use hadoop::{PROGRAMS, STREAMING_JAR, hadoop_command, limits as cluster_limits, open_for_shell, task_program};
pub use report::JobReport;
use tasks::Known;

use crate::inputs::Inputs;
use crate::jobs::{self, Chain, Policy};
use crate::optimizer::optimize;
use crate::{Error, Result, Settings};

pub struct Context<'a> {
    pub settings: &'a Settings,
    pub catalog: &'a dyn Catalog,
    pub storage: &'a Storage,
    /// The files of ADD FILE.
    pub resources: &'a [String],
    pub silent: bool,
    pub relay: Option<&'a emit::Relay>,
}

#[derive(Clone)]
pub struct Output {
    pub plan: LogicalPlan,
    pub destination: Destination,
}

#[derive(Clone, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant)]
pub enum Destination {
    Rows,
    /// `directory` is the statement's own, and empty.
    Files {
        spec: WriteSpec,
        directory: String,
    },
}

pub struct Outcome {
    pub jobs: Vec<JobReport>,
    /// For each output, the files in its directory.
    pub written: Vec<Vec<WrittenFile>>,
    /// EXPLAIN, with real rows and times.
    pub explanation: String,
}

/// Gives `rows` nothing until every job has succeeded.
pub fn run(cx: &Context, outputs: Vec<Output>, rows: &mut dyn FnMut(&RecordBatch) -> Result<()>) -> Result<Outcome> {
    if let Some(emit::Relay::Running(statement)) = cx.relay {
        return statement.run(cx, &outputs, rows);
    }
    let mut policy = Policy::new(cx.settings)?;
    match attempt(cx, &policy, &outputs, rows) {
        Err(Error::BrokenBucket(fault)) => {
            log::warn!("{fault}; the statement runs again without relying on buckets");
            for output in &outputs {
                if let Destination::Files { directory, .. } = &output.destination {
                    cx.storage.list(directory)?.iter().try_for_each(|left| cx.storage.delete(&left.path).map(drop))?;
                }
            }
            policy.trusts_buckets = false;
            attempt(cx, &policy, &outputs, rows)
        }
        outcome => outcome,
    }
}

pub fn explain(cx: &Context, outputs: Vec<Output>) -> Result<String> {
    let chain = plan_ahead(cx, &outputs, |chain, _| Ok(chain))?;
    chain.warnings.iter().for_each(|warning| log::warn!("{warning}"));
    Ok(chain.explain(&|_| None))
}

/// Hands on the chain that estimates alone suggest. No job runs.
fn plan_ahead<T>(cx: &Context, outputs: &[Output], then: impl FnOnce(Chain, &mut Known) -> Result<T>) -> Result<T> {
    let mut policy = Policy::new(cx.settings)?;
    if cx.relay.is_some() {
        // Stored rows cannot be sampled for hot keys before they exist, and an emitted chain is never planned again.
        policy.shares_scans.get_or_insert(false);
    }
    let inputs = Inputs::new(cx, &policy)?;
    let mut known = Known::new(&inputs, &policy);
    then(cut(outputs, &inputs, &policy, &mut known)?, &mut known)
}

fn attempt(
    cx: &Context,
    policy: &Policy,
    outputs: &[Output],
    rows: &mut dyn FnMut(&RecordBatch) -> Result<()>,
) -> Result<Outcome> {
    let inputs = Inputs::new(cx, policy)?;
    let mut execution = Execution::new(cx, &inputs, policy);
    let outcome = cut(outputs, &inputs, policy, &mut execution).and_then(|chain| execution.finish(&chain, rows));
    if outcome
        .as_ref()
        .is_err_and(|error| !matches!(error, Error::Interrupted | Error::OutputClosed | Error::BrokenBucket(_)))
    {
        execution.keep_finished();
    }
    outcome
}

fn cut(outputs: &[Output], inputs: &Inputs, policy: &Policy, facts: &mut dyn jobs::Facts) -> Result<Chain> {
    let optimized = optimize(outputs.iter().map(|output| output.plan.clone()).collect(), inputs)?;
    let destinations = outputs.iter().map(|output| output.destination.clone()).collect();
    jobs::cut(&optimized, destinations, policy, facts)
}
