//! Chooses a join's strategy. Each has its own file: `bucket`, `map` and `common`, in the order in which they are tried.
//!
//! The smaller input is planned first, and stored if it might be broadcast. Its keys then filter the other's scans.

mod bucket;
mod common;
mod in_place;
mod map;

use std::sync::Arc;

use datafusion_expr::Expr;
use dovetail_hiveql::plan::JoinHint;
use dovetail_job::plan::{Expression, JoinKey, JoinKind, JoinMethod, JoinSpec, Operator, Side};

use super::demand::Demand;
use super::partitioning::Partitioning;
use super::{Cutter, Flow, Note};
use crate::Result;
use crate::optimizer::exprs::{Names, balanced};
use crate::optimizer::{Join, JoinType};

const NOT_A_MAP_JOIN: &str = "not a map join";

/// A value for the left input and one for the right.
#[derive(Clone, Default)]
pub(super) struct Sides<T>(pub [T; 2]);

/// A join while it is planned.
#[derive(Clone)]
pub(super) struct Joining {
    pub join: Join,
    pub wanted: Names,
    /// Such as "on a.k = b.k (LEFT)".
    condition: String,
    pub note: Note,
}

impl Cutter<'_> {
    pub(super) fn join(&mut self, join: &Join, demand: &Demand) -> Result<Flow> {
        let mut joining = self.joining(join, demand);
        let mut demands = Sides::from_fn(|side| input_demand(join, side, demand));
        let bytes = Sides::from_fn(|side| join.input(side).estimate.bytes(&demands[side].columns));
        let (small, may_map) = self.small_side(&mut joining, &bytes);
        let big = small.other();

        let mut small_flow = self.flow(join.input(small), &demands[small])?;
        let mut big_flow = None;
        if self.may_join_buckets(&mut joining, small, &small_flow) {
            let flows = Sides::with(small, small_flow.clone(), self.flow(join.input(big), &demands[big])?);
            if let Some(joined) = self.bucket_join(&mut joining, &flows, small) {
                return Ok(corrected(joined, join.kind, &flows.corrections(), false));
            }
            big_flow = Some(flows[big].clone());
        }

        let mut held = None;
        if may_map {
            held = self.hold(&mut joining, small, &mut small_flow, bytes[big])?;
        }
        let partners = match held.as_ref().filter(|_| big_flow.is_none()) {
            Some(held) => self.partners(join, small, held)?,
            None => Vec::new(),
        };
        let selectivity = partners.iter().map(|partner| partner.selectivity).reduce(f64::min);
        demands[big].partners.extend(partners);
        let mut big_flow = big_flow.map_or_else(|| self.flow(join.input(big), &demands[big]), Ok)?;
        big_flow.size = big_flow.size.times(selectivity.unwrap_or(1.0));
        let corrections = Sides::with(small, small_flow.correction, big_flow.correction);

        let joined = if let Some(held) = held.filter(|_| join.kind.may_broadcast(small)) {
            self.map_join(joining, small, held, big_flow)?
        } else if may_map
            && self.may_broadcast_the_larger(join, big, &big_flow, &small_flow)
            && let Some(held) = self.hold(&mut joining, big, &mut big_flow, small_flow.size.bytes)?
        {
            self.map_join(joining, big, held, small_flow)?
        } else {
            self.common_join(joining, Sides::with(small, small_flow, big_flow))?
        };
        Ok(corrected(joined, join.kind, &corrections, selectivity.is_some()))
    }

    fn joining(&mut self, join: &Join, demand: &Demand) -> Joining {
        let key = |key: &crate::optimizer::Key| {
            format!(
                "{} {} {}",
                self.labels.show(&key.left),
                if key.null_safe { "<=>" } else { "=" },
                self.labels.show(&key.right)
            )
        };
        let terms: Vec<_> =
            join.keys.iter().map(key).chain(join.residual.iter().map(|rest| self.labels.show(rest))).collect();
        let on = if terms.is_empty() { "with no condition".to_owned() } else { format!("on {}", terms.join(" AND ")) };
        let condition = format!("{on} ({})", join.kind.name());
        Joining { join: join.clone(), wanted: demand.columns.clone(), condition, note: Note::default() }
    }

    /// The side to plan first, and whether a map join is in question.
    fn small_side(&mut self, joining: &mut Joining, bytes: &Sides<f64>) -> (Side, bool) {
        let join = joining.join.clone();
        let by_size = if bytes[Side::Right] < bytes[Side::Left] { [Side::Right, Side::Left] } else { Side::BOTH };
        let is_legal = |side: &Side| join.kind.may_broadcast(*side);
        let hinted: Vec<Side> = by_size.into_iter().filter(|&side| joining.is_hinted(side)).collect();
        if let Some(side) = hinted.iter().copied().find(is_legal) {
            return (side, true);
        }
        if let Some(&side) = hinted.first() {
            let reason = joining.why_not_broadcast(side);
            self.chain.warnings.push(format!("the MAPJOIN hint is ignored: {reason}"));
            joining.not_a_map_join(reason);
            return (by_size[0], false);
        }
        if join.keys.is_empty() {
            let legal = by_size.into_iter().find(is_legal);
            return (legal.unwrap_or(by_size[0]), legal.is_some());
        }
        if !self.policy.converts_to_map_joins {
            joining.not_a_map_join("hive.auto.convert.join is false".into());
        }
        (joining.streamed_by_hint().map_or(by_size[0], Side::other), self.policy.converts_to_map_joins)
    }

    /// The note of a join that has been planned.
    pub(super) fn join_note(&mut self, joining: &Joining, strategy: &str, how: String) -> Note {
        let title = format!("{strategy} join {}, {how}", joining.condition);
        Note { number: self.number(), title, join: Some(strategy.to_owned()), ..joining.note.clone() }
    }
}

impl Joining {
    pub(super) fn title(&self, side: Side) -> String {
        self.join.input(side).title()
    }

    fn is_hinted(&self, side: Side) -> bool {
        self.join.input(side).is_hinted(JoinHint::MapJoin)
    }

    fn streamed_by_hint(&self) -> Option<Side> {
        [Side::Right, Side::Left].into_iter().find(|&side| self.join.input(side).is_hinted(JoinHint::StreamTable))
    }

    pub(super) fn why_not_broadcast(&self, side: Side) -> String {
        let role = if self.join.kind.preserves(side) {
            "keeps the unmatched rows of"
        } else {
            "gives at most once each row of"
        };
        format!("a {} join {role} {}, which therefore cannot be broadcast", self.join.kind.name(), self.title(side))
    }

    fn not_a_map_join(&mut self, reason: String) {
        self.note.reasons.push(format!("{NOT_A_MAP_JOIN}: {reason}"));
    }

    /// The operator that buffers the side `build`.
    pub(super) fn operator(&self, inputs: &Sides<Arc<Operator>>, build: Side, method: JoinMethod) -> Arc<Operator> {
        let kind = match (self.join.kind, build) {
            (JoinType::Inner, _) => JoinKind::Inner,
            (JoinType::Full, _) => JoinKind::Full,
            (JoinType::Left, Side::Left) | (JoinType::Right, Side::Right) => JoinKind::BuildOuter,
            (JoinType::Left | JoinType::Right, _) => JoinKind::ProbeOuter,
            (JoinType::Semi, _) => build.pick(JoinKind::BuildSemi, JoinKind::ProbeSemi),
            (JoinType::Anti, _) => build.pick(JoinKind::BuildAnti, JoinKind::ProbeAnti),
        };
        let keys = self.join.keys.iter().map(|key| JoinKey {
            build: Expression(key.of(build).clone()),
            probe: Expression(key.of(build.other()).clone()),
            null_safe: key.null_safe,
        });
        let residual = balanced(self.join.residual.clone(), Expr::and).map(Expression);
        let spec = JoinSpec { kind, keys: keys.collect(), residual, method };
        Operator::join(Arc::clone(&inputs[build]), Arc::clone(&inputs[build.other()]), spec, &|name| {
            self.wanted.contains(name)
        })
    }

    /// Where the joined rows are, if both inputs were partitioned alike.
    fn partitioning(&self, inputs: Sides<Partitioning>) -> Partitioning {
        let kind = self.join.kind;
        let mut joined = Partitioning::default();
        for (side, input) in Side::BOTH.into_iter().zip(inputs.0).filter(|(side, _)| kind.outputs(*side)) {
            joined.0.resize(input.0.len().max(joined.0.len()), Default::default());
            for (all, mut key) in joined.0.iter_mut().zip(input.0) {
                if !kind.keeps_values_of(side) {
                    key.pad();
                }
                all.merge(key);
            }
        }
        joined
    }

    /// Which of the join's keys this side's rows are partitioned by.
    fn keys_in(&self, partitioning: &Partitioning, side: Side) -> Option<Vec<usize>> {
        partitioning.positions(self.join.keys.iter().map(|key| (key.of(side), key.null_safe)))
    }
}

/// A filter on one side's key holds for the other's too, since rows that it drops could only match rows that are dropped.
fn input_demand(join: &Join, side: Side, demand: &Demand) -> Demand {
    let input = join.input(side);
    let columns = (&demand.columns | &join.condition_columns()).into_iter().filter(|name| input.has(name)).collect();
    let partners = demand.partners_as(|wanted| {
        let own = (join.kind.keeps_values_of(side) && input.covers(wanted)).then(|| wanted.clone());
        let is_equal = |key: &&crate::optimizer::Key| !key.null_safe && key.of(side.other()) == wanted;
        let matched = join.keys.iter().find(is_equal).filter(|_| join.kind.keeps_values_of(side.other()));
        own.or(matched.map(|key| key.of(side).clone()))
    });
    Demand { columns, partners }
}

fn corrected(joined: Flow, kind: JoinType, corrections: &Sides<f64>, is_filtered: bool) -> Flow {
    let [left, right] = corrections.0;
    let correction = match kind {
        JoinType::Left | JoinType::Anti => left,
        JoinType::Right => right,
        JoinType::Full => left.max(right),
        // What was measured of the filtered side may already show how small the other is.
        JoinType::Inner | JoinType::Semi if is_filtered && left.max(right) < 1.0 => left.min(right),
        JoinType::Inner => left * right,
        JoinType::Semi => left * right.min(1.0),
    };
    Flow { correction, ..joined }
}

impl<T> Sides<T> {
    pub(super) fn from_fn(value: impl FnMut(Side) -> T) -> Self {
        Self(Side::BOTH.map(value))
    }

    pub(super) fn with(side: Side, own: T, other: T) -> Self {
        Self(if side == Side::Left { [own, other] } else { [other, own] })
    }
}

impl Sides<Flow> {
    fn corrections(&self) -> Sides<f64> {
        Sides::from_fn(|side| self[side].correction)
    }
}

impl<T> std::ops::Index<Side> for Sides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self.0[side as usize]
    }
}

impl<T> std::ops::IndexMut<Side> for Sides<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self.0[side as usize]
    }
}
