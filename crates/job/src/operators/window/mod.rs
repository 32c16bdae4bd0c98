//! Window functions that share a PARTITION BY and an ORDER BY.

mod at_once;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_expr::Expr;
use datafusion_expr::expr::{NullTreatment, WindowFunction};
use datafusion_physical_expr::PhysicalSortExpr;
use datafusion_physical_plan::windows::{BoundedWindowAggExec, WindowAggExec, create_window_expr};
use datafusion_physical_plan::{ExecutionPlan, InputOrderMode, WindowExpr};

use super::bridge;
use super::sort::{self, Attempt};
use crate::plan::{Expression, compile};
use crate::{Batches, Error, Result, Task, batch};

/// Well within the 32-bit offsets of a column of strings.
const MOST_BYTES_AT_ONCE: usize = 512 << 20;

pub(super) fn open(
    calls: &[Expression],
    input: Batches,
    input_schema: &SchemaRef,
    schema: &SchemaRef,
    task: &Arc<Task>,
) -> Result<Batches> {
    let names = schema.fields().iter().skip(input_schema.fields().len()).map(|field| field.name());
    let (mut windows, mut shortcuts) = (Vec::new(), Vec::new());
    for (call, name) in calls.iter().zip(names) {
        let Expr::WindowFunction(call) = &call.0 else {
            return Err(Error::Internal(format!("{name} is not a window function")));
        };
        let window = window(call, name, input_schema)?;
        shortcuts.push(at_once::Call::of(call, &window)?);
        windows.push(window);
    }
    let Some(first) = windows.first().cloned() else { return Ok(input) };
    let partitions = first.partition_by().iter().map(|key| PhysicalSortExpr::new_default(Arc::clone(key)));
    let order: Vec<_> = partitions.chain(first.order_by().iter().cloned()).collect();

    let (input_schema, schema, task) = (Arc::clone(input_schema), Arc::clone(schema), Arc::clone(task));
    Ok(batch::lazy(move || {
        let input = match shortcuts.into_iter().collect::<Option<Vec<_>>>() {
            None => input,
            Some(calls) => match sort::at_once(&order, input, &input_schema, MOST_BYTES_AT_ONCE, &task)? {
                Attempt::Untouched(input) => input,
                Attempt::Sorted { rows, positions } => {
                    return at_once::evaluate(&calls, &*first, &batch::take(&rows, &positions)?, &schema);
                }
            },
        };
        let sorted = sort::plan(order, None, input, &input_schema)?;
        let plan: Arc<dyn ExecutionPlan> = if windows.iter().all(|window| window.uses_bounded_memory()) {
            Arc::new(BoundedWindowAggExec::try_new(windows, sorted, InputOrderMode::Sorted, false)?)
        } else {
            Arc::new(WindowAggExec::try_new(windows, sorted, false)?)
        };
        bridge::run(&*plan, &schema, bridge::context(&task, Some(task.job.limits.operator), |_| ())?)
    }))
}

fn window(call: &WindowFunction, name: &str, schema: &SchemaRef) -> Result<Arc<dyn WindowExpr>> {
    let compile_all = |exprs: &[Expr]| exprs.iter().map(|expr| compile(expr, schema)).collect::<Result<Vec<_>>>();
    let params = &call.params;
    let order = params.order_by.iter().map(|key| {
        let options = arrow::compute::SortOptions { descending: !key.asc, nulls_first: key.nulls_first };
        Ok(PhysicalSortExpr::new(compile(&key.expr, schema)?, options))
    });
    Ok(create_window_expr(
        &call.fun,
        name.to_owned(),
        &compile_all(&params.args)?,
        &compile_all(&params.partition_by)?,
        &order.collect::<Result<Vec<_>>>()?,
        Arc::new(params.window_frame.clone()),
        Arc::clone(schema),
        params.null_treatment == Some(NullTreatment::IgnoreNulls),
        params.distinct,
        params.filter.as_deref().map(|filter| compile(filter, schema)).transpose()?,
    )?)
}
