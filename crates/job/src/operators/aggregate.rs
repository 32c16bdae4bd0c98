//! Grouping, in one phase or two.

use std::sync::Arc;

use arrow::array::new_null_array;
use arrow::datatypes::SchemaRef;
use datafusion_common::ScalarValue;
use datafusion_expr::Expr;
use datafusion_expr::expr::NullTreatment;
use datafusion_physical_expr::aggregate::AggregateExprBuilder;
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};

use super::bridge;
use crate::plan::{AggregatePhase, Aggregation, compile, nullable_schema};
use crate::{Batches, Error, Result, Task, batch};

pub(super) fn open(
    aggregation: &Aggregation,
    input: Batches,
    input_schema: &SchemaRef,
    schema: &SchemaRef,
    task: &Task,
) -> Result<Batches> {
    // Without keys there is one row of state and nothing to spill.
    let budget = Some(task.job.limits.operator).filter(|_| !aggregation.keys.is_empty());
    let context = bridge::context(task, budget, |options| {
        if aggregation.phase == AggregatePhase::PersistentPartial {
            options.skip_partial_aggregation_probe_rows_threshold = usize::MAX;
        }
    })?;
    bridge::run(&plan(aggregation, input, input_schema)?, schema, context)
}

impl Aggregation {
    /// The keys, then each call's result or the columns of its state.
    pub fn schema(&self, input: &SchemaRef) -> Result<SchemaRef> {
        let schema = plan(self, Box::new(std::iter::empty()), input)?.schema();
        let gives_states = !matches!(self.phase, AggregatePhase::Final | AggregatePhase::Whole);
        Ok(nullable_schema(schema.fields().iter().enumerate().map(|(position, field)| {
            // Not every function gives its state a name of its own.
            let is_state = gives_states && position >= self.keys.len();
            (if is_state { format!("state#{position}") } else { field.name().clone() }, field.data_type().clone())
        })))
    }

    /// The calls' states after one row of NULLs, such as an outer join pads with.
    pub fn states_of_padding(&self) -> Result<Vec<ScalarValue>> {
        let nulls = self.raw.fields().iter().map(|field| new_null_array(field.data_type(), 1));
        let (padding, mut states) = (batch::assemble(&self.raw, nulls.collect(), 1)?, Vec::new());
        for function in plan(self, Box::new(std::iter::empty()), &self.raw)?.aggr_expr() {
            let values = function.expressions().into_iter().map(|argument| argument.evaluate(&padding)?.into_array(1));
            let mut accumulator = function.create_accumulator()?;
            accumulator.update_batch(&values.collect::<Result<Vec<_>, _>>()?)?;
            states.extend(accumulator.state()?);
        }
        Ok(states)
    }
}

fn plan(aggregation: &Aggregation, input: Batches, input_schema: &SchemaRef) -> Result<AggregateExec> {
    let Aggregation { phase, keys, calls, raw } = aggregation;
    let mode = match phase {
        AggregatePhase::Partial | AggregatePhase::PersistentPartial => AggregateMode::Partial,
        AggregatePhase::Merge => AggregateMode::PartialReduce,
        AggregatePhase::Final => AggregateMode::Final,
        AggregatePhase::Whole => AggregateMode::Single,
    };
    let takes_states = matches!(phase, AggregatePhase::Merge | AggregatePhase::Final);
    let mut group_by = Vec::new();
    for (position, (name, key)) in keys.iter().enumerate() {
        let key = if takes_states { Arc::new(Column::new(name, position)) } else { key.compile(raw)? };
        group_by.push((key, name.clone()));
    }
    let (mut functions, mut filters) = (Vec::new(), Vec::new());
    for (name, call) in calls {
        let Expr::AggregateFunction(call) = &call.0 else {
            return Err(Error::Internal(format!("{name} is not an aggregate")));
        };
        let arguments = call.params.args.iter().map(|argument| compile(argument, raw)).collect::<Result<_>>()?;
        let function = AggregateExprBuilder::new(Arc::clone(&call.func), arguments)
            .schema(Arc::clone(raw))
            .alias(name)
            .with_distinct(call.params.distinct)
            .with_ignore_nulls(call.params.null_treatment == Some(NullTreatment::IgnoreNulls));
        functions.push(Arc::new(function.build()?));
        let filter = call.params.filter.as_deref().filter(|_| !takes_states);
        filters.push(filter.map(|filter| compile(filter, raw)).transpose()?);
    }
    let (group_by, source) = (PhysicalGroupBy::new_single(group_by), bridge::source(input, input_schema)?);
    Ok(AggregateExec::try_new(mode, group_by, functions, filters, source, Arc::clone(raw))?)
}
