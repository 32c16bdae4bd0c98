//! The commonest window functions, over sorted rows that are all in memory. DataFusion's operators spend about a
//! microsecond on each partition and more on each row's frame; here both are found for all rows at once.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch, UInt32Array};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{is_not_null, partition, take};
use arrow::datatypes::SchemaRef;
use datafusion_common::ScalarValue;
use datafusion_expr::expr::WindowFunction;
use datafusion_expr::{EmitTo, Expr, WindowFrame, WindowFrameBound, WindowFrameUnits};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::aggregate::AggregateFunctionExpr;
use datafusion_physical_expr::window::PlainAggregateWindowExpr;
use datafusion_physical_plan::WindowExpr;

use crate::batch::{self, BATCH_ROWS};
use crate::{Batches, Result};

pub(super) struct Call {
    function: Function,
    arguments: Vec<Arc<dyn PhysicalExpr>>,
}

enum Function {
    RowNumber,
    Rank,
    DenseRank,
    /// `lead` or `lag`: the value so many rows further on.
    Neighbour(isize),
    First,
    Last(Reach),
    Aggregate(Box<AggregateFunctionExpr>, Reach),
}

/// The end of a frame that starts with its partition.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Row,
    Peers,
    Partition,
}

impl Reach {
    fn of(frame: &WindowFrame) -> Option<Self> {
        match (&frame.end_bound, frame.units) {
            _ if !frame.start_bound.is_unbounded() => None,
            (end, _) if end.is_unbounded() => Some(Self::Partition),
            (WindowFrameBound::CurrentRow, WindowFrameUnits::Rows) => Some(Self::Row),
            (WindowFrameBound::CurrentRow, _) => Some(Self::Peers),
            _ => None,
        }
    }
}

impl Call {
    /// `None` for a call that is left to DataFusion.
    pub(super) fn of(call: &WindowFunction, window: &Arc<dyn WindowExpr>) -> Result<Option<Self>> {
        let (params, reach) = (&call.params, Reach::of(&call.params.window_frame));
        let offset = match params.args.get(1).and_then(Expr::as_literal) {
            Some(ScalarValue::Int64(Some(offset))) => isize::try_from(*offset).ok(),
            _ => None,
        };
        let function = match call.fun.name() {
            _ if params.distinct || params.filter.is_some() || params.null_treatment.is_some() => None,
            "row_number" => Some(Function::RowNumber),
            "rank" => Some(Function::Rank),
            "dense_rank" => Some(Function::DenseRank),
            "lead" => offset.map(Function::Neighbour),
            "lag" => offset.map(|offset| Function::Neighbour(-offset)),
            "first_value" => reach.map(|_| Function::First),
            "last_value" => reach.map(Function::Last),
            // A list for each row can be far larger than the rows themselves.
            _ if window.field()?.data_type().is_nested() => None,
            _ => window
                .as_any()
                .downcast_ref::<PlainAggregateWindowExpr>()
                .zip(reach)
                .map(|(window, reach)| Function::Aggregate(Box::new(window.get_aggregate_expr().clone()), reach)),
        };
        Ok(function.map(|function| Self { function, arguments: window.expressions() }))
    }
}

/// Runs of neighbouring rows.
struct Runs {
    ranges: Vec<Range<usize>>,
    of_row: Vec<usize>,
}

impl Runs {
    fn new(ranges: Vec<Range<usize>>) -> Self {
        let of_row = ranges.iter().enumerate().flat_map(|(run, rows)| rows.clone().map(move |_| run)).collect();
        Self { ranges, of_row }
    }

    fn with_equal(keys: &[ArrayRef], rows: usize) -> Result<Self> {
        Ok(Self::new(if keys.is_empty() { std::iter::once(0..rows).collect() } else { partition(keys)?.ranges() }))
    }

    fn around(&self, row: usize) -> &Range<usize> {
        &self.ranges[self.of_row[row]]
    }

    /// For each row, the value of its run.
    fn spread(&self, values: &ArrayRef) -> Result<ArrayRef> {
        Ok(take(values, &UInt32Array::from_iter_values(self.of_row.iter().map(|&run| run as u32)), None)?)
    }
}

/// Appends a column for each call. `layout` has their PARTITION BY and ORDER BY.
pub(super) fn evaluate(
    calls: &[Call],
    layout: &dyn WindowExpr,
    rows: &RecordBatch,
    schema: &SchemaRef,
) -> Result<Batches> {
    let count = rows.num_rows();
    if count == 0 {
        return Ok(Box::new(std::iter::empty()));
    }
    let values = |expr: &Arc<dyn PhysicalExpr>| Ok(expr.evaluate(rows)?.into_array(count)?);
    let keys = layout.partition_by().iter().chain(layout.order_by().iter().map(|key| &key.expr));
    let keys = keys.map(values).collect::<Result<Vec<_>>>()?;
    let partitions = Runs::with_equal(&keys[..layout.partition_by().len()], count)?;
    let peers = Runs::with_equal(&keys, count)?;

    let mut columns = rows.columns().to_vec();
    for call in calls {
        let arguments = call.arguments.iter().map(values).collect::<Result<Vec<_>>>()?;
        columns.push(column(&call.function, &arguments, &partitions, &peers)?);
    }
    let rows = batch::assemble(schema, columns, count)?;
    Ok(Box::new((0..count).step_by(BATCH_ROWS).map(move |start| Ok(rows.slice(start, BATCH_ROWS.min(count - start))))))
}

fn column(function: &Function, arguments: &[ArrayRef], partitions: &Runs, peers: &Runs) -> Result<ArrayRef> {
    let (rows, first) = (0..partitions.of_row.len(), |row: usize| partitions.around(row).start);
    let counted = |before: &dyn Fn(usize) -> usize| -> ArrayRef {
        Arc::new(Int32Array::from_iter_values(rows.clone().map(|row| before(row) as i32 + 1)))
    };
    let positions = |position: &dyn Fn(usize) -> Option<usize>| -> UInt32Array {
        rows.clone().map(|row| position(row).map(|position| position as u32)).collect()
    };
    let single_rows;
    let steps = match function {
        Function::Last(Reach::Row) | Function::Aggregate(_, Reach::Row) => {
            single_rows = Runs::new(rows.clone().map(|row| row..row + 1).collect());
            &single_rows
        }
        Function::Last(Reach::Peers) | Function::Aggregate(_, Reach::Peers) => peers,
        _ => partitions,
    };
    Ok(match function {
        Function::RowNumber => counted(&|row| row - first(row)),
        Function::Rank => counted(&|row| peers.around(row).start - first(row)),
        Function::DenseRank => counted(&|row| peers.of_row[row] - peers.of_row[first(row)]),
        Function::Neighbour(offset) => {
            let neighbours = positions(&|row| {
                row.checked_add_signed(*offset).filter(|other| partitions.around(row).contains(other))
            });
            let values = take(&arguments[0], &neighbours, None)?;
            match arguments.get(2).filter(|default| default.logical_null_count() == 0) {
                Some(default) => zip(&is_not_null(&neighbours)?, &values, default)?,
                None => values,
            }
        }
        Function::First => take(&arguments[0], &positions(&|row| Some(first(row))), None)?,
        Function::Last(_) => take(&arguments[0], &positions(&|row| Some(steps.around(row).end - 1)), None)?,
        Function::Aggregate(aggregate, Reach::Partition) if aggregate.groups_accumulator_supported() => {
            let mut totals = aggregate.create_groups_accumulator()?;
            totals.update_batch(arguments, &partitions.of_row, None, partitions.ranges.len())?;
            partitions.spread(&totals.evaluate(EmitTo::All)?)?
        }
        Function::Aggregate(aggregate, _) => steps.spread(&running(aggregate, arguments, partitions, steps)?)?,
    })
}

/// For each step, the aggregate of its partition's rows up to the step's end.
fn running(
    aggregate: &AggregateFunctionExpr,
    arguments: &[ArrayRef],
    partitions: &Runs,
    steps: &Runs,
) -> Result<ArrayRef> {
    let (mut total, mut added, mut chunks) = (aggregate.create_accumulator()?, Vec::new(), Vec::new());
    for steps in steps.ranges.chunks(BATCH_ROWS) {
        let mut totals = Vec::with_capacity(steps.len());
        for step in steps {
            if partitions.around(step.start).start == step.start {
                total = aggregate.create_accumulator()?;
            }
            added.clear();
            added.extend(arguments.iter().map(|values| values.slice(step.start, step.len())));
            total.update_batch(&added)?;
            totals.push(total.evaluate()?);
        }
        chunks.push(ScalarValue::iter_to_array(totals)?);
    }
    Ok(arrow::compute::concat(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}
