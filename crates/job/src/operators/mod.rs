//! Turns a tree of operators into a stream of batches. The relational work is DataFusion's; what is ours is the scan,
//! the choice of join algorithm, the slices and TRANSFORM.

mod aggregate;
mod bridge;
mod buckets;
mod join;
mod key_set;
mod scan;
mod sort;
mod transform;
mod window;

use std::sync::Arc;

use arrow::compute::filter_record_batch;
use datafusion_common::{NullHandling, UnnestOptions};
use datafusion_physical_plan::unnest::{ListUnnest, UnnestExec};

pub(crate) use bridge::enter_runtime;
pub(crate) use buckets::CheckedScans;
pub use sort::SORT_BYTES_PER_ROW;

use crate::blocks::{Block, BlockStore};
use crate::plan::{Expression, Kind, Operator};
use crate::{Batches, Result, Task, batch, shuffle};

pub(crate) fn open(operator: &Arc<Operator>, task: &Arc<Task>) -> Result<Batches> {
    let schema = Arc::clone(&operator.schema);
    let input = || open(operator.input(0)?, task);
    let input_schema = || operator.input(0).map(|input| &input.schema);
    Ok(match &operator.kind {
        Kind::Scan(scan) if scan.claim.is_some() => task.checked_scans.reader(scan.id)?,
        Kind::Scan(scan) => scan::open(scan, &schema, task)?,
        Kind::Shuffled(tag) => batch::coalesce(shuffle::read_tag(task, *tag)?),
        Kind::EachSlice => shuffle::each_slice(operator.input(0)?, task)?,
        Kind::Cached(id) => cached(*id, operator.input(0)?, task)?,
        Kind::Filter(predicate) => {
            let predicate = predicate.compile(&schema)?;
            batch::map(input()?, move |rows| Ok(filter_record_batch(&rows, &batch::mask(&*predicate, &rows)?)?))
        }
        Kind::Project(expressions) => {
            let compiled = Expression::compile_all(expressions, input_schema()?)?;
            batch::map(input()?, move |rows| batch::assemble(&schema, compiled.evaluate(&rows)?, rows.num_rows()))
        }
        Kind::Join(_) => join::open(operator, task)?,
        Kind::Aggregate(aggregation) => aggregate::open(aggregation, input()?, input_schema()?, &schema, task)?,
        Kind::Window(calls) => window::open(calls, input()?, input_schema()?, &schema, task)?,
        Kind::Sort { order, fetch } => sort::open(order, *fetch, input()?, &schema, task)?,
        Kind::Limit { skip, fetch } => limit(input()?, *skip, fetch.unwrap_or(usize::MAX)),
        Kind::Unnest(position) => {
            let lists = vec![ListUnnest { index_in_input_schema: *position, depth: 1 }];
            let options = UnnestOptions { null_handling: NullHandling::Drop, recursions: Vec::new() };
            let source = bridge::source(input()?, input_schema()?)?;
            let plan = UnnestExec::new(source, lists, Vec::new(), Arc::clone(&schema), options)?;
            bridge::run(&plan, &schema, bridge::context(task, None, |_| ())?)?
        }
        Kind::Transform(script) => transform::open(script, input()?, &schema, task),
    })
}

/// Builds the hash tables and key sets that no other thread has begun, so that several are built side by side.
pub(crate) fn build_unclaimed_broadcasts(root: &Arc<Operator>, task: &Arc<Task>) -> Result<()> {
    for operator in root.descendants() {
        if let Some(id) = operator.broadcast().filter(|id| task.process.claim(*id)) {
            join::shared_build(id, operator, task)?;
        } else if let Kind::Scan(scan) = &operator.kind {
            for filter in scan.key_filters.iter().filter(|filter| task.process.claim(filter.id)) {
                key_set::shared(filter, task)?;
            }
        }
    }
    Ok(())
}

fn cached(id: u32, input: &Arc<Operator>, task: &Arc<Task>) -> Result<Batches> {
    let blocks = task.process.shared(id, || {
        let store = BlockStore::new(task.job.limits.broadcast / 4, task.process.spill_folder.clone());
        open(input, task)?.map(|rows| store.put(rows?)).collect::<Result<Vec<_>>>()
    })?;
    Ok(replay(Vec::clone(&blocks)))
}

fn replay(blocks: Vec<Arc<Block>>) -> Batches {
    Box::new(blocks.into_iter().map(|block| block.load()))
}

fn limit(mut input: Batches, mut skip: usize, mut fetch: usize) -> Batches {
    batch::pull(move || {
        while fetch > 0 {
            let Some(rows) = input.next().transpose()? else { break };
            let skipped = skip.min(rows.num_rows());
            let kept = fetch.min(rows.num_rows() - skipped);
            (skip, fetch) = (skip - skipped, fetch - kept);
            if kept > 0 {
                return Ok(Some(rows.slice(skipped, kept)));
            }
        }
        Ok(None)
    })
}
