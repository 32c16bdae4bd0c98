//! Sorting: in one go where the rows fit in memory, else DataFusion's, which spills. Also top-N.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array, UInt64Array};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use arrow::row::{RowConverter, SortField};
use datafusion_physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::sorts::sort::SortExec;

use super::bridge;
use crate::batch::BATCH_ROWS;
use crate::blocks::batch_bytes;
use crate::plan::SortKey;
use crate::{Batches, Result, Task, batch};

/// A top-N is a heap that cannot spill, so a larger one is a whole sort and then a limit.
const LARGEST_HEAP_ROWS: usize = 100_000;
/// What a row's key and position take while they are sorted.
pub const SORT_BYTES_PER_ROW: usize = 48;
/// Beyond this, fetching the rows in their new order misses the cache so often that merging is faster.
const MOST_BYTES_AT_ONCE: usize = 64 << 20;

pub(super) fn open(
    order: &[SortKey],
    fetch: Option<usize>,
    input: Batches,
    schema: &SchemaRef,
    task: &Arc<Task>,
) -> Result<Batches> {
    let order: Vec<_> = order.iter().map(|key| key.compile(schema)).collect::<Result<_>>()?;
    if let Some(heap) = fetch.filter(|rows| (1..=LARGEST_HEAP_ROWS).contains(rows)) {
        return bridge::run(&*plan(order, Some(heap), input, schema)?, schema, bridge::context(task, None, |_| ())?);
    }
    let (schema, task) = (Arc::clone(schema), Arc::clone(task));
    let sorted = batch::lazy(move || match at_once(&order, input, &schema, MOST_BYTES_AT_ONCE, &task)? {
        Attempt::Sorted { rows, positions } => {
            let (starts, count) = ((0..positions.len()).step_by(BATCH_ROWS), positions.len());
            Ok(Box::new(starts.map(move |at| batch::take(&rows, &positions.slice(at, BATCH_ROWS.min(count - at))))))
        }
        Attempt::Untouched(input) => {
            let context = bridge::context(&task, Some(task.job.limits.operator), |_| ())?;
            bridge::run(&*plan(order, None, input, &schema)?, &schema, context)
        }
    });
    Ok(super::limit(sorted, 0, fetch.unwrap_or(usize::MAX)))
}

pub(super) enum Attempt {
    /// Rows that tie keep their order.
    Sorted { rows: RecordBatch, positions: UInt32Array },
    /// The whole input, which is too large or has keys with no byte form.
    Untouched(Batches),
}

/// DataFusion sorts each batch and then merges them, which is slower for few rows.
pub(super) fn at_once(
    order: &[PhysicalSortExpr],
    mut input: Batches,
    schema: &SchemaRef,
    most_bytes: usize,
    task: &Task,
) -> Result<Attempt> {
    let field = |key: &PhysicalSortExpr| Ok(SortField::new_with_options(key.expr.data_type(schema)?, key.options));
    let fields = order.iter().map(field).collect::<Result<Vec<_>>>()?;
    if !RowConverter::supports_fields(&fields) {
        return Ok(Attempt::Untouched(input));
    }
    let (mut held, mut bytes) = (Vec::new(), 0);
    while let Some(rows) = input.next().transpose()? {
        bytes += batch_bytes(&rows) + rows.num_rows() * SORT_BYTES_PER_ROW;
        held.push(rows);
        if bytes > (task.job.limits.operator / 4).min(most_bytes) {
            return Ok(Attempt::Untouched(Box::new(held.into_iter().map(Ok).chain(input))));
        }
    }
    let rows = concat_batches(schema, &held)?;
    drop(held);
    let positions = if order.is_empty() || rows.num_rows() == 0 {
        UInt32Array::from_iter_values(0..rows.num_rows() as u32)
    } else {
        let keys = order.iter().map(|key| Ok(key.evaluate_to_sort_column(&rows)?.values));
        sorted_positions(&RowConverter::new(fields)?.convert_columns(&keys.collect::<Result<Vec<_>>>()?)?)
    };
    Ok(Attempt::Sorted { rows, positions })
}

/// Most comparisons are settled by the keys' first 16 bytes, which travel with their positions.
fn sorted_positions(keys: &arrow::row::Rows) -> UInt32Array {
    let prefix = |key: &[u8]| {
        let mut bytes = [0; 16];
        match key.first_chunk() {
            Some(first) => bytes = *first,
            None => bytes[..key.len()].copy_from_slice(key),
        }
        let prefix = u128::from_be_bytes(bytes);
        [(prefix >> 64) as u64, prefix as u64]
    };
    let mut entries: Vec<([u64; 2], u32)> = keys.iter().map(|key| prefix(key.data())).zip(0..).collect();
    entries.sort_unstable_by_key(|([high, low], _)| u128::from(*high) << 64 | u128::from(*low));
    for alike in entries.chunk_by_mut(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1) {
        alike.sort_unstable_by_key(|&(_, position)| (keys.row(position as usize), position));
    }
    UInt32Array::from_iter_values(entries.into_iter().map(|(_, position)| position))
}

pub(super) fn plan(
    order: Vec<PhysicalSortExpr>,
    fetch: Option<usize>,
    input: Batches,
    schema: &SchemaRef,
) -> Result<Arc<dyn ExecutionPlan>> {
    let Some(order) = LexOrdering::new(order) else { return bridge::source(input, schema) };
    Ok(Arc::new(SortExec::new(order, bridge::source(in_small_batches(input), schema)?).with_fetch(fetch)))
}

/// DataFusion's sort fails on a batch that does not fit its budget, and charges a slice for its whole buffer.
fn in_small_batches(input: Batches) -> Batches {
    const MOST_BYTES: usize = 2 << 20;
    Box::new(input.flat_map(|rows| -> Batches {
        match rows {
            Ok(rows) if rows.get_array_memory_size() > MOST_BYTES => {
                let length = rows.num_rows();
                let step = length.div_ceil(batch_bytes(&rows).div_ceil(MOST_BYTES).max(1)).max(1);
                Box::new((0..length).step_by(step).map(move |start| {
                    batch::take(&rows, &UInt64Array::from_iter_values(start as u64..length.min(start + step) as u64))
                }))
            }
            other => batch::once(other),
        }
    }))
}
