//! ORDER BY, LIMIT, DISTRIBUTE BY and SORT BY.

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{SortColumn, lexsort_to_indices};
use datafusion_expr::Expr;
use dovetail_job::batch::take;
use dovetail_job::plan::{Kind, Routing, SortKey};

use super::demand::Demand;
use super::pipe::Pipe;
use super::{Cutter, Flow};
use crate::Result;
use crate::inputs::sample::Effort;
use crate::optimizer::{Node, Relation};

/// More rows than this are not worth picking in each task first.
const LARGEST_TOP: usize = 1_000_000;
/// The number of slices is settled later, so the keys are cut finer than is likely to be needed.
const LEAST_RANGES: u32 = 1024;

impl Cutter<'_> {
    pub(super) fn sort(
        &mut self,
        input: &Relation,
        order: &[SortKey],
        fetch: Option<usize>,
        demand: &Demand,
    ) -> Result<Flow> {
        let keys = values(order);
        let partners = if fetch.is_none() { demand.partners.clone() } else { Vec::new() };
        let mut flow = self.flow(input, &Demand { partners, ..demand.clone() }.and(&keys))?;
        let title = format!("order by {}", self.labels.show_all(&keys, ", "));
        let title = fetch.map_or(title.clone(), |fetch| format!("{title}, the first {fetch}"));
        if let Some(fetch) = fetch.filter(|&fetch| fetch <= LARGEST_TOP && !flow.is_one_task()) {
            flow.pipes.iter_mut().for_each(|pipe| sort_each_task(pipe, order, Some(fetch)));
            flow.note(self.note(format!("{title} of each task")));
            flow.size.bytes *= (fetch as f64 / flow.size.rows).min(1.0);
        }
        let is_small = flow.size.bytes <= self.policy.gathered_bytes();
        if fetch.is_some() || is_small || flow.is_one_task() {
            flow = self.gather(flow)?;
            sort_each_task(&mut flow.pipes[0], order, fetch);
        } else {
            flow = self.by_range(flow, order)?;
            flow.pipes[0].buffers(flow.size.while_sorted());
            flow.pipes[0].push(Kind::Sort { order: order.to_vec(), fetch });
            flow.pipes[0].once_per_task();
        }
        flow.note(self.note(title));
        Ok(flow)
    }

    /// Gives each slice of each reducer a range of the keys, so that their outputs are in order one after the other.
    fn by_range(&mut self, flow: Flow, order: &[SortKey]) -> Result<Flow> {
        let flow = self.map_sides(flow)?;
        let reducers = self.policy.reducers(flow.size.bytes);
        let has_ranges = reducers > 1 || self.policy.slices(flow.size.while_sorted(), 1) > 1;
        let samples = if has_ranges { self.sample_keys(&flow, &values(order), Effort::SURVEY)? } else { None };
        let Some(sample) = samples.and_then(|samples| samples.into_iter().max_by_key(|sample| sample.rows.num_rows()))
        else {
            return self.shuffle(flow, Routing::Deal, 1);
        };
        let bounds = quantiles(&sample.rows, order, LEAST_RANGES.next_multiple_of(reducers))?;
        self.shuffle(flow, Routing::Range { order: order.to_vec(), bounds }, reducers)
    }

    pub(super) fn limit(
        &mut self,
        input: &Relation,
        skip: usize,
        fetch: Option<usize>,
        demand: &Demand,
    ) -> Result<Flow> {
        let (demand, end) = (Demand::of(demand.columns.clone()), fetch.map(|fetch| fetch.saturating_add(skip)));
        let mut flow = match below_projections(input) {
            // Hive gives the first rows of all tasks together.
            Node::Distribute { order, .. } if !order.is_empty() && end.is_some() => {
                self.flow(&sorted(input, end), &demand)?
            }
            _ => self.flow(input, &demand)?,
        };
        if let Some(end) = end.filter(|_| !flow.is_one_task()) {
            for pipe in &mut flow.pipes {
                pipe.once_per_task();
                pipe.push(Kind::Limit { skip: 0, fetch: Some(end) });
            }
            flow.size.bytes *= (end as f64 / flow.size.rows).min(1.0);
        }
        let mut flow = self.gather(flow)?;
        flow.pipes[0].push(Kind::Limit { skip, fetch });
        flow.pipes[0].burden.is_volatile = true;
        Ok(flow)
    }

    pub(super) fn distribute(
        &mut self,
        input: &Relation,
        keys: &[Expr],
        order: &[SortKey],
        demand: &Demand,
    ) -> Result<Flow> {
        let sorted_by = values(order);
        let mut flow = self.flow(input, &demand.clone().and(keys.iter().chain(&sorted_by)))?;
        let is_small = self.policy.set_reducers.is_none() && flow.size.bytes <= self.policy.gathered_bytes() / 4.0;
        if is_small || self.may_stay(&flow) {
            flow = self.gather(flow)?;
        } else if !keys.is_empty() {
            flow = self.group(flow, keys)?;
        } else if let Some(reducers) = self.policy.set_reducers {
            flow = self.shuffle(flow, Routing::Deal, reducers)?;
        }
        flow.pipes.iter_mut().for_each(|pipe| sort_each_task(pipe, order, None));
        let clauses =
            [("distribute by", keys), ("sort by", &sorted_by[..])].into_iter().filter(|(_, keys)| !keys.is_empty());
        let clauses: Vec<_> =
            clauses.map(|(words, keys)| format!("{words} {}", self.labels.show_all(keys, ", "))).collect();
        flow.note(self.note(clauses.join(", ")));
        Ok(flow)
    }
}

pub(super) fn sort_each_task(pipe: &mut Pipe, order: &[SortKey], fetch: Option<usize>) {
    pipe.once_per_task();
    if !order.is_empty() {
        pipe.push(Kind::Sort { order: order.to_vec(), fetch });
        pipe.burden.is_volatile |= fetch.is_some();
    }
}

pub(super) fn below_projections(relation: &Relation) -> &Node {
    match &relation.node {
        Node::Project(input, _) => below_projections(input),
        node => node,
    }
}

/// The relation with its SORT BY made an ORDER BY.
fn sorted(relation: &Relation, fetch: Option<usize>) -> Relation {
    let node = match relation.node.clone() {
        Node::Project(input, definitions) => Node::Project(sorted(&input, fetch).into(), definitions),
        Node::Distribute { input, order, .. } => Node::Sort { input, order, fetch },
        node => node,
    };
    Relation { node, schema: relation.schema.clone(), estimate: relation.estimate.clone() }
}

fn values(order: &[SortKey]) -> Vec<Expr> {
    order.iter().map(|key| key.value.0.clone()).collect()
}

/// The keys that cut a sample into `ranges` equal parts.
fn quantiles(sample: &RecordBatch, order: &[SortKey], ranges: u32) -> Result<RecordBatch> {
    let columns = sample
        .columns()
        .iter()
        .zip(order)
        .map(|(values, key)| SortColumn { values: values.clone(), options: Some(key.options()) });
    let sorted = lexsort_to_indices(&columns.collect::<Vec<_>>(), None)?;
    let cuts =
        (1..ranges as usize).filter_map(|range| sorted.values().get(range * sorted.len() / ranges as usize).copied());
    Ok(take(sample, &UInt32Array::from_iter_values(cuts.collect::<Vec<_>>()))?)
}
