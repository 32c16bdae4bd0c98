//! `map`: every task holds all of the small side, and the other streams past it where it is.

use std::sync::Arc;

use dovetail_hiveql::plan::JoinHint;
use dovetail_job::plan::{AggregatePhase, Expression, JoinMethod, Kind, Operator, Side};

use super::{Joining, NOT_A_MAP_JOIN, Sides};
use crate::Result;
use crate::jobs::demand::Partner;
use crate::jobs::exchange::Purpose;
use crate::jobs::explain::size;
use crate::jobs::partitioning::Equivalents;
use crate::jobs::pipe::{Burden, Feed};
use crate::jobs::{Cutter, Driver, Flow, Size};
use crate::optimizer::{Join, JoinType};

/// What a hash table adds to each row, in the terms of `Policy::broadcast_room`.
const TABLE_BYTES_PER_ROW: f64 = 12.0;
/// All tasks together read a table's own files for no more than this many times what one task may.
const MOST_REREADS: f64 = 8.0;
/// A join and its key filters each hold a copy of the operators, so a chain of joins would double them at each link.
const MOST_REREAD_OPERATORS: usize = 100;

/// An input in a form that every task can read whole.
pub(in crate::jobs) struct Held {
    operator: Arc<Operator>,
    burden: Burden,
    size: Size,
}

impl Cutter<'_> {
    /// Makes one side ready to be broadcast, or to filter the other, if it is small enough and that pays.
    pub(super) fn hold(
        &mut self,
        joining: &mut Joining,
        side: Side,
        flow: &mut Flow,
        other_bytes: f64,
    ) -> Result<Option<Held>> {
        let (join, title) = (joining.join.clone(), joining.title(side));
        let (is_legal, is_hinted) = (join.kind.may_broadcast(side), joining.is_hinted(side));
        if !is_legal {
            joining.not_a_map_join(joining.why_not_broadcast(side));
            if !filters_the_other(&join, side, flow.size.rows) {
                return Ok(None);
            }
        }
        if side == Side::Right && joining.needs_only_distinct_keys() && has_many_duplicates(&join, flow) {
            self.thin_out(flow, AggregatePhase::Partial)?;
            flow.size = flow.size.times(join.right.estimate.domain(&join.keys_of(side)) / flow.size.rows.max(1.0));
        }
        let limit = match () {
            () if join.keys.is_empty() => f64::INFINITY,
            () if is_hinted => self.policy.broadcast_room(),
            () => self.policy.map_join_bytes(),
        };
        let fits = |held: Size| {
            held.bytes <= limit && (limit.is_infinite() || held_bytes(held) <= self.policy.broadcast_room())
        };
        let (is_wanted, other_weight) = (is_hinted || join.keys.is_empty(), join.input(side.other()).weight());

        // A hinted table is measured even if it seems too large.
        if fits(flow.size) && self.may_reread(flow, other_weight) {
            return Ok(Some(self.reread(flow)));
        } else if fits(flow.size) || is_hinted {
            if !is_wanted && self.costs_a_job(joining, side, flow) && other_bytes <= self.policy.job_cost_bytes() {
                joining.not_a_map_join(format!(
                    "writing {title} out first would take a job, which costs more than the shuffle"
                ));
                return Ok(None);
            }
            *flow = self.materialize(flow.clone(), Purpose::SmallSide)?;
            if fits(flow.size) {
                return Ok(Some(Held::stored(flow)));
            }
        }
        let reason = format!("{title} is about {} decoded, over the limit of {}", size(flow.size.bytes), size(limit));
        if is_hinted {
            self.chain.warnings.push(format!("the MAPJOIN hint is ignored: {reason}"));
        }
        joining.not_a_map_join(reason);
        Ok(None)
    }

    /// Stores the hot rows of a `branch`.
    pub(in crate::jobs) fn hold_all(&mut self, flow: Flow) -> Result<Held> {
        Ok(Held::stored(&self.materialize(flow, Purpose::SmallSide)?))
    }

    /// Whether tasks should compute the rows themselves, because storing them would be a job.
    fn may_reread(&self, flow: &Flow, other_weight: f64) -> bool {
        let Some(pipe) = flow.only().filter(|pipe| !pipe.burden.is_volatile) else { return false };
        let Feed::Splits(Driver::Whole(_) | Driver::Even(..)) = pipe.feed else { return false };
        if pipe.operator.descendants().len() > MOST_REREAD_OPERATORS {
            return false;
        }
        let (weight, has_joins) = (pipe.burden.weight(), pipe.burden.has_joins());
        if !self.policy.has_cluster {
            return has_joins && pipe.is_one_task();
        }
        let (most, tasks) = (self.policy.reread_bytes(), self.policy.map_tasks(other_weight, true, None) as f64);
        self.policy.sends_to_cluster(weight, !has_joins) && weight <= most && weight * tasks <= MOST_REREADS * most
    }

    fn reread(&mut self, flow: &Flow) -> Held {
        let (pipe, size, id) = (&flow.pipes[0], flow.size, self.number());
        let mut burden = Burden { input_bytes: 0.0, ..pipe.burden.clone() };
        burden.rereads.insert(id, pipe.burden.input_bytes);
        Held { operator: Arc::clone(&pipe.operator).then_keeping_columns(Kind::Cached(id)), burden, size }
    }

    /// Whether a `common` join would take one job fewer. A reduce side on another key ends its job in any case.
    fn costs_a_job(&self, joining: &Joining, side: Side, flow: &Flow) -> bool {
        let weight = flow.pipes.iter().map(|pipe| pipe.burden.weight()).sum();
        let is_step = flow.pipes.iter().all(|pipe| pipe.shuffle().is_none() && !pipe.burden.has_joins());
        let ends_anyway =
            flow.pipes.iter().all(|pipe| pipe.shuffle().is_some()) && joining.hosted_keys(side, flow).is_none();
        self.policy.sends_to_cluster(weight, is_step) && !ends_anyway
    }

    /// One thread builds a broadcast table, so in this process a shuffle is faster unless the table is small.
    pub(super) fn may_broadcast_the_larger(&self, join: &Join, side: Side, flow: &Flow, other: &Flow) -> bool {
        let is_small = self.policy.has_cluster || flow.size.bytes <= self.policy.gathered_bytes().max(other.size.bytes);
        is_small && join.kind.may_broadcast(side) && !join.input(side).is_hinted(JoinHint::StreamTable)
    }

    /// Filters for the other side's scans.
    pub(super) fn partners(&mut self, join: &Join, side: Side, held: &Held) -> Result<Vec<Partner>> {
        let (input, mut partners) = (join.input(side), Vec::new());
        if !filters_the_other(join, side, held.size.rows) {
            return Ok(partners);
        }
        for key in join.keys.iter().filter(|key| !key.null_safe) {
            let keys = Arc::clone(&held.operator).project(vec![("key".into(), Expression(key.of(side).clone()))])?;
            let selectivity = (held.size.rows / input.estimate.domain([key.of(side)])).min(1.0);
            let (key, burden) = (key.of(side.other()).clone(), held.burden.clone());
            partners.push(Partner { id: self.number(), key, keys, title: input.title(), selectivity, burden });
        }
        Ok(partners)
    }

    pub(in crate::jobs) fn map_join(
        &mut self,
        mut joining: Joining,
        side: Side,
        held: Held,
        mut streamed: Flow,
    ) -> Result<Flow> {
        let bytes = held_bytes(held.size);
        let is_crowded = |pipe: &crate::jobs::pipe::Pipe| {
            pipe.burden.broadcast_bytes > 0.0 && pipe.burden.broadcast_bytes + bytes > self.policy.broadcast_room()
        };
        if streamed.pipes.iter().any(is_crowded) {
            streamed = self.materialize(streamed, Purpose::NextJob)?;
        }
        joining.note.reasons.retain(|reason| !reason.starts_with(NOT_A_MAP_JOIN));
        let why = if joining.is_hinted(side) { ", as hinted" } else { "" };
        let how = format!("broadcasting {} (about {}){why}", joining.title(side), size(held.size.bytes));
        let (id, note) = (self.number(), self.join_note(&joining, "map", how));
        for pipe in &mut streamed.pipes {
            let inputs = Sides::with(side, Arc::clone(&held.operator), Arc::clone(&pipe.operator));
            pipe.operator = joining.operator(&inputs, side, JoinMethod::Broadcast(id));
            pipe.forget_order();
            for key in joining.join.keys.iter().filter(|key| joining.join.kind == JoinType::Inner && !key.null_safe) {
                let known = pipe.partitioning.0.iter_mut().filter(|known| known.holds(key.of(side.other()), false));
                known.for_each(|known| known.merge(Equivalents::of(key.of(side), false)));
            }
            pipe.burden.add(Burden { broadcast_bytes: held.burden.broadcast_bytes + bytes, ..held.burden.clone() });
            pipe.burden.is_volatile |= joining.is_volatile();
        }
        streamed.note(note);
        Ok(streamed)
    }
}

impl Held {
    fn stored(flow: &Flow) -> Self {
        Self { operator: Arc::clone(&flow.pipes[0].operator), burden: Burden::default(), size: flow.size }
    }
}

impl Joining {
    /// Whether a second right row with the same key changes nothing.
    pub(in crate::jobs) fn needs_only_distinct_keys(&self) -> bool {
        !self.join.kind.outputs(Side::Right) && self.join.residual.is_empty() && !self.join.keys.is_empty()
    }

    pub(super) fn is_volatile(&self) -> bool {
        self.join.residual.iter().any(datafusion_expr::Expr::is_volatile)
    }
}

fn held_bytes(size: Size) -> f64 {
    size.bytes + size.rows * TABLE_BYTES_PER_ROW
}

pub(super) fn has_many_duplicates(join: &Join, right: &Flow) -> bool {
    right.size.rows > 3.0 * join.right.estimate.domain(&join.keys_of(Side::Right))
}

/// Whether so many rows of one side are likely to leave most of the other's without a partner, and the join drops those.
fn filters_the_other(join: &Join, side: Side, rows: f64) -> bool {
    let domain = |side: Side| join.input(side).estimate.domain(&join.keys_of(side));
    !join.kind.preserves(side.other()) && rows < 0.6 * domain(side).max(domain(side.other()) / 5.0)
}
