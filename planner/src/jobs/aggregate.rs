//! GROUP BY, in one phase where each group's rows are in one place already, and otherwise in two.

use std::sync::Arc;

use datafusion_expr::{Expr, lit};
use dovetail_job::plan::{AggregatePhase, Aggregation, Side};

use super::demand::Demand;
use super::exchange::Purpose;
use super::order::below_projections;
use super::pipe::Pipe;
use super::{Cutter, Flow, Size};
use crate::Result;
use crate::optimizer::early_aggregate::{Early, PRESENT, aggregate_early};
use crate::optimizer::exprs::{Names, below, columns_of, expressions, identity};
use crate::optimizer::{Join, Node, Relation, TableScan};

/// An aggregate starts below a join from so many rows on, if each task's states are so many times fewer.
const LEAST_EARLY_ROWS: f64 = 1_000_000.0;
const LEAST_SHRINKING: f64 = 8.0;

type Definitions = [(String, Expr)];

impl Cutter<'_> {
    pub(super) fn aggregate(
        &mut self,
        relation: &Relation,
        input: &Relation,
        keys: &Definitions,
        calls: &Definitions,
        demand: &Demand,
    ) -> Result<Flow> {
        let shown = self.labels.show_all(&values(keys), ", ");
        let title = if keys.is_empty() { "aggregate".to_owned() } else { format!("group by {shown}") };
        let pays = |join: &Join, side, read: &Names, states: &Relation| self.pays_early(join, side, read, states);
        let early = aggregate_early(input, keys.to_vec(), calls.to_vec(), &pays)?;
        let named = identity(keys.iter().map(|(name, _)| name));
        let (mut flow, keys, calls, raw, [whole, partial]) = match &early {
            Some(Early { joined, keys, states, calls, raw }) => {
                let mut flow = self.grouped_flow(joined, keys, states, demand)?;
                flow.each(|pipe| pipe.project(&[&keys[..], states].concat()))?;
                (flow, &named[..], &calls[..], Arc::clone(raw), [AggregatePhase::Final, AggregatePhase::Merge])
            }
            None => {
                let flow = self.grouped_flow(input, keys, calls, demand)?;
                // With the reducers set, one hot group must not fill one of them even if the other keys hardly repeat.
                let is_guard = self.policy.set_reducers.is_some();
                let partial = if is_guard { AggregatePhase::PersistentPartial } else { AggregatePhase::Partial };
                let raw = flow.schema();
                (flow, keys, calls, raw, [AggregatePhase::Whole, partial])
            }
        };
        let aggregation =
            |phase| Aggregation { phase, keys: expressions(keys), calls: expressions(calls), raw: Arc::clone(&raw) };

        // Fewer rows than expected need not mean fewer groups.
        flow.correction = super::ratio(relation.estimate.rows.min(flow.size.rows), relation.estimate.rows);
        let groups = flow.expected(relation, &keys.iter().chain(calls).map(|(name, _)| name.clone()).collect());
        if keys.is_empty() && flow.is_one_task() {
            flow.pipes[0].once_per_task();
        }
        if (keys.is_empty() && flow.is_one_task()) || self.keep_groups(&mut flow, &values(keys)) {
            flow.each(|pipe| add(pipe, &aggregation(whole), keys, groups))?;
            flow.note(self.note(title));
            return Ok(flow);
        }

        for pipe in &mut flow.pipes {
            pipe.once_per_task();
            add(pipe, &aggregation(partial), keys, Size::default())?;
        }
        flow.note(self.note(format!("{title}, within each task")));
        flow.size = groups;
        let correction = flow.correction;
        let names = values(&named);
        if keys.is_empty() {
            flow = self.gather(flow)?;
        } else if self.policy.set_reducers.is_none() && groups.bytes <= self.policy.gathered_bytes() {
            flow = self.materialize(flow, Purpose::NextJob)?;
            flow = if flow.size.bytes <= 4.0 * self.policy.gathered_bytes() {
                self.gather(flow)?
            } else {
                self.group(flow, &names)?
            };
        } else {
            flow = self.group(flow, &names)?;
        }
        flow.each(|pipe| add(pipe, &aggregation(AggregatePhase::Final), &named, groups))?;
        flow.note(self.note(title));
        Ok(Flow { correction, ..flow })
    }

    /// The rows that these keys and calls read.
    fn grouped_flow(
        &mut self,
        input: &Relation,
        keys: &Definitions,
        calls: &Definitions,
        demand: &Demand,
    ) -> Result<Flow> {
        let columns = columns_of(keys.iter().chain(calls).map(|(_, expr)| expr));
        self.flow(input, &Demand { columns, partners: demand.partners_as(|key| below(key, keys)) })
    }

    /// Whether `states` should stand for one side of a join: if it would be shuffled, and each task has few keys.
    fn pays_early(&self, join: &Join, side: Side, read: &Names, states: &Relation) -> bool {
        let (policy, input, other) = (self.policy, join.input(side), join.input(side.other()));
        if let Some(is_asked_for) = policy.aggregates_early {
            return is_asked_for;
        }
        // Whoever steers the join, by settings, hints or buckets, gets that join.
        let is_steered = |table: &&Arc<TableScan>| table.hint.is_some() || table.files.buckets.is_some();
        if !policy.leaves_joins_to_us() || input.tables().iter().chain(&other.tables()).any(is_steered) {
            return false;
        }
        let is_broadcast =
            join.kind.may_broadcast(side.other()) && other.estimate.bytes(read) <= policy.map_join_bytes();
        // A task that is past a shuffle could not share its job with this join any more.
        let is_scanned = input.tables().len() == 1 && !matches!(below_projections(input), Node::Aggregate { .. });
        let tasks = policy.map_tasks(input.weight(), policy.has_cluster, None) as f64;
        let rows = input.estimate.rows;
        !is_broadcast
            && is_scanned
            && rows >= LEAST_EARLY_ROWS
            && rows >= LEAST_SHRINKING * tasks * states.estimate.rows
    }

    pub(super) fn states(
        &mut self,
        input: &Relation,
        keys: &Definitions,
        calls: &Definitions,
        demand: &Demand,
    ) -> Result<Flow> {
        let mut flow = self.grouped_flow(input, keys, calls, demand)?;
        let (phase, raw) = (AggregatePhase::Partial, flow.schema());
        let partial = Aggregation { phase, keys: expressions(keys), calls: expressions(calls), raw };
        flow.each(|pipe| {
            pipe.once_per_task();
            add(pipe, &partial, keys, Size::default())?;
            let mut columns = identity(pipe.operator.schema.fields().iter().map(|field| field.name()));
            columns.push((PRESENT.to_owned(), lit(true)));
            pipe.project(&columns)
        })?;
        let shown = self.labels.show_all(&values(keys), ", ");
        flow.note(self.note(format!("group by {shown}, within each task, ahead of the join")));
        Ok(flow)
    }

    /// Drops most of the rows that a task has twice.
    pub(super) fn thin_out(&mut self, flow: &mut Flow, phase: AggregatePhase) -> Result<()> {
        let keys = identity(flow.schema().fields().iter().map(|field| field.name()));
        let aggregation = Aggregation { phase, keys: expressions(&keys), calls: Vec::new(), raw: flow.schema() };
        flow.each(|pipe| {
            pipe.once_per_task();
            add(pipe, &aggregation, &keys, Size::default())
        })
    }
}

fn add(pipe: &mut Pipe, aggregation: &Aggregation, keys: &Definitions, groups: Size) -> Result<()> {
    pipe.operator = Arc::clone(&pipe.operator).aggregate(aggregation.clone())?;
    pipe.known_keys().for_each(|key| key.project(keys));
    pipe.forget_order();
    pipe.burden.is_volatile |= aggregation.keys.iter().chain(&aggregation.calls).any(|(_, expr)| expr.0.is_volatile());
    pipe.buffers(groups.bytes);
    Ok(())
}

fn values(definitions: &Definitions) -> Vec<Expr> {
    definitions.iter().map(|(_, expr)| expr.clone()).collect()
}
