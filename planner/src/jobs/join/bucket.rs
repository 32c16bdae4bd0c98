//! `bucket-map` and `sort-merge-bucket`: each task takes one share of the bucket hash from both tables.
//!
//! No row is seen by two tasks, so every join type is legal.

use std::sync::Arc;

use datafusion_expr::{Operator as Comparison, binary_expr};
use dovetail_job::plan::{JoinMethod, Side};

use super::{Joining, Sides};
use crate::Result;
use crate::counted;
use crate::jobs::explain::size;
use crate::jobs::partitioning::Equivalents;
use crate::jobs::pipe::{BucketLayout, Feed, Pipe};
use crate::jobs::{Buckets, Cutter, Driver, Flow};
use crate::optimizer::JoinType;

/// Checking a large table's buckets costs more than broadcasting a table that is this small beside it.
const TINY_BYTES: f64 = (4 << 20) as f64;
const LARGE_BYTES: f64 = (64 << 20) as f64;

/// A map side that is bucketed by some of the join's keys.
pub(super) struct Bucketed<'a> {
    pub pipe: &'a Pipe,
    pub layout: &'a BucketLayout,
    pub keys: Vec<usize>,
}

impl Cutter<'_> {
    /// Whether it is worth planning the other side to see.
    pub(super) fn may_join_buckets(&self, joining: &mut Joining, small: Side, flow: &Flow) -> bool {
        let join = joining.join.clone();
        let claims = Sides::from_fn(|side| {
            let claims =
                join.input(side).tables().into_iter().filter_map(|table| Some((table, table.files.buckets.as_ref()?)));
            claims.collect::<Vec<_>>()
        });
        if join.keys.is_empty() || claims.0.iter().any(Vec::is_empty) {
            return false;
        }
        let broken = claims
            .0
            .iter()
            .flatten()
            .find_map(|(table, claim)| Some(format!("in {}, {}", table.alias, claim.as_ref().err()?)));
        let is_forced = self.policy.bucket_map == Some(true) || self.policy.converts_to_sorted_merge == Some(true);
        let prefers_map = self.policy.converts_to_map_joins
            && join.kind.may_broadcast(small)
            && flow.size.bytes <= TINY_BYTES.min(self.policy.map_join_bytes())
            && join.input(small.other()).weight() > LARGE_BYTES;
        let reason = if !self.policy.trusts_buckets {
            "a file is not bucketed as its table says".to_owned()
        } else if joining.bucketed(small, flow).is_none() {
            broken.unwrap_or_else(|| joining.not_by_the_keys(small))
        } else if !is_forced && joining.is_hinted(small) {
            "the hint asks for a map join, and hive.optimize.bucketmapjoin is not true".to_owned()
        } else if !is_forced && prefers_map {
            format!("{} is small enough to be broadcast whole", joining.title(small))
        } else {
            broken.into_iter().for_each(|reason| joining.not_a_bucket_join(&reason));
            return true;
        };
        joining.not_a_bucket_join(&reason);
        false
    }

    pub(super) fn bucket_join(&mut self, joining: &mut Joining, flows: &Sides<Flow>, small: Side) -> Option<Flow> {
        self.try_bucket_join(joining.clone(), flows, small).map_err(|reason| joining.not_a_bucket_join(&reason)).ok()
    }

    fn try_bucket_join(&mut self, mut joining: Joining, flows: &Sides<Flow>, small: Side) -> Result<Flow, String> {
        let [left, right] =
            Side::BOTH.map(|side| joining.bucketed(side, &flows[side]).ok_or_else(|| joining.not_by_the_keys(side)));
        let sides = Sides([left?, right?]);
        let ([left, right], tasks) = (&sides.0, sides[small.other()].layout.most_buckets());
        if left.keys != right.keys {
            return Err("the keys do not pair the bucket columns in order".into());
        } else if left.layout.version != right.layout.version {
            return Err("the tables differ in bucketing_version".into());
        } else if left.layout.types != right.layout.types {
            return Err("the bucket columns differ in type".into());
        } else if !(left.layout.suits(tasks) && right.layout.suits(tasks)) {
            return Err("neither number of buckets divides the other".into());
        }
        let order = joining.common_order(&sides);
        let is_sorted = left.keys.iter().all(|key| order.iter().any(|(sorted, _)| sorted == key));
        let merges = is_sorted && self.allows_sorted_merge(joining.is_hinted(small));
        let each = flows[small].size.bytes / f64::from(tasks);
        if !merges && self.policy.bucket_map == Some(false) {
            return Err("hive.optimize.bucketmapjoin is false".into());
        } else if !merges && each > self.policy.limits().operator as f64 / 2.0 && self.policy.bucket_map.is_none() {
            return Err(format!(
                "a task's buckets of {} are about {}, too much to hold",
                joining.title(small),
                size(each)
            ));
        }

        // A merge keeps the order of the side that it streams, which must be the one whose rows all come out.
        let kind = joining.join.kind;
        let build = if merges && !kind.may_broadcast(small) && kind != JoinType::Full { small.other() } else { small };
        let mut pipes = Sides::from_fn(|side| sides[side].pipe.clone());
        let scans = pipes.0.iter_mut().flat_map(|pipe| pipe.align(tasks, merges).scans).collect();
        let partitioning = joining.partitioning(Sides::from_fn(|side| pipes[side].partitioning.clone()));
        let mut layout = BucketLayout { unclaimed: None, order: Vec::new(), ..sides[build.other()].layout.clone() };
        layout.counts.extend(&sides[build].layout.counts);
        let how = format!("in {}", counted(tasks as usize, "task"));
        let (method, note) = if merges {
            let note = self.join_note(&joining, "sort-merge-bucket", how);
            layout.order = joining.merged_order(&sides, build, order.len());
            joining.merge_by(&order);
            (JoinMethod::Merge { descending: order.iter().map(|(_, descending)| *descending).collect() }, note)
        } else {
            (
                JoinMethod::Buffer,
                self.join_note(
                    &joining,
                    "bucket-map",
                    format!("{how}, each holding its buckets of {}", joining.title(small)),
                ),
            )
        };
        let operator = joining.operator(&Sides::from_fn(|side| Arc::clone(&pipes[side].operator)), build, method);
        let [Pipe { mut burden, .. }, other] = pipes.0;
        burden.add(other.burden);
        burden.notes.push(note);
        burden.is_volatile |= joining.is_volatile();
        let feed = Feed::Splits(Driver::Buckets(Buckets { scans, tasks }));
        Ok(Flow::of(Pipe { operator, feed, partitioning, buckets: Some(layout), burden }))
    }

    fn allows_sorted_merge(&self, is_hinted: bool) -> bool {
        let (asked, automatic) = (self.policy.sorted_merge, self.policy.converts_to_sorted_merge);
        match (asked, automatic) {
            (Some(true), _) if is_hinted => true,
            (_, Some(automatic)) => automatic,
            (Some(asked), None) => asked,
            (None, None) => !is_hinted && self.policy.bucket_map != Some(false),
        }
    }
}

impl Joining {
    pub(super) fn bucketed<'a>(&self, side: Side, flow: &'a Flow) -> Option<Bucketed<'a>> {
        let pipe = flow.only()?;
        Some(Bucketed { pipe, layout: pipe.buckets.as_ref()?, keys: self.keys_in(&pipe.partitioning, side)? })
    }

    /// The first reason is the one that stands.
    fn not_a_bucket_join(&mut self, reason: &str) {
        const LEAD: &str = "not a bucket join";
        if !self.note.reasons.iter().any(|given| given.starts_with(LEAD)) {
            self.note.reasons.push(format!("{LEAD}: {reason}"));
        }
    }

    fn not_by_the_keys(&self, side: Side) -> String {
        format!("{} is not bucketed by the keys as they are compared", self.title(side))
    }

    /// The keys by which both sides are sorted, each with `true` for descending.
    fn common_order(&self, sides: &Sides<Bucketed>) -> Vec<(usize, bool)> {
        let orders = sides[Side::Left].layout.order.iter().zip(&sides[Side::Right].layout.order);
        let alike = orders.map_while(|((left, descending), (right, other))| {
            let key =
                self.join.keys.iter().position(|key| left.holds(&key.left, true) && right.holds(&key.right, true))?;
            (descending == other).then_some((key, *descending))
        });
        alike.collect()
    }

    fn merged_order(&self, sides: &Sides<Bucketed>, build: Side, keys: usize) -> Vec<(Equivalents, bool)> {
        let mut order = sides[build.other()].layout.order.clone();
        order.truncate(if self.join.kind == JoinType::Full { 0 } else { keys });
        if self.join.kind == JoinType::Inner {
            order
                .iter_mut()
                .zip(&sides[build].layout.order)
                .for_each(|((key, _), (other, _))| key.merge(other.clone()));
        }
        order
    }

    /// Keeps these keys, in this order. The others become part of the further condition.
    fn merge_by(&mut self, order: &[(usize, bool)]) {
        let keys = std::mem::take(&mut self.join.keys);
        self.join.keys = order.iter().map(|(key, _)| keys[*key].clone()).collect();
        for key in keys.into_iter().filter(|key| !self.join.keys.contains(key)) {
            let equals = if key.null_safe { Comparison::IsNotDistinctFrom } else { Comparison::Eq };
            self.join.residual.push(binary_expr(key.left, equals, key.right));
        }
    }
}
