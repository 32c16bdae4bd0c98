//! Moving rows: through a shuffle, or by ending the job and storing them.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_expr::Expr;
use dovetail_job::plan::{Expression, Kind, MapSide, NullKeys, Operator, ReduceSide, Route, Routing, Sink, Work};
use dovetail_job::shuffle::Router;

use super::partitioning::Partitioning;
use super::pipe::{Burden, Feed, Pipe, Shuffle};
use super::{Cutter, Driver, Flow, Size, Source, Stage, StageId, ratio};
use crate::Result;

/// The output of finished pipes.
#[derive(Clone)]
pub(super) struct Stored {
    pub stages: Vec<StageId>,
    pub schema: SchemaRef,
    pub size: Size,
    pub correction: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The rows are the small side of a join, so filtering a table for it is only a step.
    SmallSide,
    NextJob,
    Destination(usize),
}

impl Cutter<'_> {
    /// Ends the flow's jobs, and measures what they give if they may run.
    pub(super) fn store(&mut self, flow: Flow, purpose: Purpose) -> Result<Stored> {
        let (schema, Flow { pipes, size: expected, correction }) = (flow.schema(), flow);
        let stages = self.finish(pipes, purpose, &|_| Sink::Blocks)?;
        let size = self.facts.measure(&self.chain, &stages)?.unwrap_or(expected);
        Ok(Stored { stages, schema, size, correction: correction * ratio(size.rows, expected.rows) })
    }

    pub(super) fn materialize(&mut self, flow: Flow, purpose: Purpose) -> Result<Flow> {
        let stored = self.store(flow, purpose)?;
        self.scan_stored(&stored)
    }

    /// Puts all rows in one task, and keeps their order.
    pub(super) fn gather(&mut self, flow: Flow) -> Result<Flow> {
        let mut flow = if flow.is_one_task() { flow } else { self.materialize(flow, Purpose::NextJob)? };
        for pipe in &mut flow.pipes {
            if let Feed::Splits(Driver::Even(scan, _)) = pipe.feed {
                pipe.feed = Feed::Splits(Driver::Whole(scan));
            }
            pipe.once_per_task();
        }
        Ok(flow)
    }

    /// The same rows from map sides alone, as a shuffle needs them. Reduce sides end their jobs.
    pub(super) fn map_sides(&mut self, mut flow: Flow) -> Result<Flow> {
        if flow.pipes.iter().all(|pipe| pipe.shuffle().is_some()) {
            return self.materialize(flow, Purpose::NextJob);
        }
        let reduced: Vec<_> = flow.pipes.extract_if(.., |pipe| pipe.shuffle().is_some()).collect();
        if !reduced.is_empty() {
            flow.pipes.extend(self.materialize(Flow { pipes: reduced, ..flow }, Purpose::NextJob)?.pipes);
        }
        Ok(flow)
    }

    /// The start of a reduce side, which reads these rows under a tag of their own.
    pub(super) fn route(&mut self, flow: Flow, routing: Routing, reducers: u32) -> Result<Pipe> {
        let (flow, tag) = (self.map_sides(flow)?, self.number());
        let spread = if let Routing::Hash { spread: Some(spread), .. } = &routing { Some(spread.side) } else { None };
        let schema = Router::output_schema(&flow.schema(), spread);
        let (mut maps, mut burden) = (Vec::new(), Burden::default());
        for pipe in flow.pipes {
            if let Feed::Splits(driver) = pipe.feed {
                maps.push((
                    driver,
                    MapSide { operator: pipe.operator, route: Some(Route { tag, routing: routing.clone() }) },
                ));
            }
            burden.add(pipe.burden);
        }
        let shuffle = Shuffle {
            maps,
            reducers,
            bytes: flow.size.bytes,
            buffered_bytes: 0.0,
            is_open: true,
            reducer_buckets: None,
        };
        Ok(Pipe::new(Operator::leaf(Kind::Shuffled(tag), schema), Feed::Shuffle(Box::new(shuffle)), burden))
    }

    pub(super) fn shuffle(&mut self, flow: Flow, routing: Routing, reducers: u32) -> Result<Flow> {
        let (size, correction) = (flow.size, flow.correction);
        Ok(Flow { pipes: vec![self.route(flow, routing, reducers)?], size, correction })
    }

    /// Whether the rows can stay in the one task that has them all. Someone who sets the reducers wants to see them.
    pub(super) fn may_stay(&self, flow: &Flow) -> bool {
        flow.is_one_task() && self.policy.set_reducers.is_none_or(|reducers| reducers == 1)
    }

    /// Whether each group of these keys is in one task already. The next operator may then rely on it.
    pub(super) fn keep_groups(&self, flow: &mut Flow, keys: &[Expr]) -> bool {
        let may_stay = self.may_stay(flow);
        let [pipe] = &mut flow.pipes[..] else { return false };
        if !pipe.partitioning.keeps_groups(keys) || (may_stay && pipe.shuffle().is_none()) {
            if may_stay {
                pipe.once_per_task();
            }
            return may_stay;
        }
        match (&pipe.feed, &pipe.buckets) {
            (Feed::Shuffle(_) | Feed::Splits(Driver::Buckets(_)), _) => true,
            (_, Some(buckets)) if buckets.suits(buckets.most_buckets()) => {
                pipe.align(buckets.most_buckets(), false);
                true
            }
            _ => false,
        }
    }

    /// Shuffles the rows so that each group of these keys is in one slice of one reducer.
    pub(super) fn group(&mut self, flow: Flow, keys: &[Expr]) -> Result<Flow> {
        let flow = self.map_sides(flow)?;
        let reducers = self.policy.reducers(flow.size.bytes);
        let mut flow = self.shuffle(flow, by_hash(keys, NullKeys::Hash), reducers)?;
        flow.pipes[0].partitioning = Partitioning::by(keys, false);
        Ok(flow)
    }

    /// Makes a stage of each reduce side, and one of all map sides together. `sink` is given their number from 0.
    pub(super) fn finish(
        &mut self,
        pipes: Vec<Pipe>,
        purpose: Purpose,
        sink: &dyn Fn(u32) -> Sink,
    ) -> Result<Vec<StageId>> {
        let first = self.chain.stages.len();
        let next_sink = |cutter: &Self| sink((cutter.chain.stages.len() - first) as u32);
        let (mut map_only, mut map_burden) = (Vec::new(), Burden::default());
        for mut pipe in pipes {
            pipe.once_per_task();
            match pipe.feed {
                Feed::Splits(driver) => {
                    map_only.push((driver, MapSide { operator: pipe.operator, route: None }));
                    map_burden.add(pipe.burden);
                }
                Feed::Shuffle(shuffle) => {
                    self.add_stage(*shuffle, Some(pipe.operator), pipe.burden, purpose, next_sink(self))
                }
            }
        }
        if !map_only.is_empty() {
            let none = Shuffle {
                maps: map_only,
                reducers: 0,
                bytes: 0.0,
                buffered_bytes: 0.0,
                is_open: false,
                reducer_buckets: None,
            };
            self.add_stage(none, None, map_burden, purpose, next_sink(self));
        }
        Ok((first..self.chain.stages.len()).collect())
    }

    fn add_stage(
        &mut self,
        shuffle: Shuffle,
        reducer: Option<Arc<Operator>>,
        mut burden: Burden,
        purpose: Purpose,
        sink: Sink,
    ) {
        let Shuffle { maps, reducers, bytes, buffered_bytes, reducer_buckets, .. } = shuffle;
        let reduce = reducer.map(|operator| {
            let tag = |operator: &Arc<Operator>| if let Kind::Shuffled(tag) = operator.kind { Some(tag) } else { None };
            let tags = operator.descendants().into_iter().filter_map(tag).collect();
            // A bucket that a reducer reads itself cannot be read again for each slice.
            let slices = if reducer_buckets.is_some() { 1 } else { self.policy.slices(buffered_bytes, reducers) };
            ReduceSide { operator, reducers, slices, tags }
        });
        let (drivers, maps): (Vec<_>, Vec<_>) = maps.into_iter().unzip();
        let is_table = |scan: &u32| matches!(self.chain.sources[*scan as usize], Source::Table(_));
        let reads_tables = drivers.iter().flat_map(Driver::scans).any(is_table);
        let may_be_step = reduce.is_none() && !burden.has_joins() && (purpose == Purpose::SmallSide || !reads_tables);
        let on_cluster = self.policy.sends_to_cluster(burden.weight(), may_be_step);
        let jobs = self.chain.stages.iter().filter(|stage| stage.job_number.is_some()).count();
        burden.notes.sort_by_key(|note| note.number);
        burden.notes.dedup_by_key(|note| note.number);
        self.chain.stages.push(Stage {
            job_number: (on_cluster || !may_be_step).then_some(jobs + 1),
            on_cluster,
            work: Work { maps, reduce, sink },
            drivers,
            reducer_buckets,
            destination: if let Purpose::Destination(position) = purpose { Some(position) } else { None },
            shuffle_bytes: bytes,
            broadcast_bytes: burden.broadcast_bytes,
            notes: burden.notes,
        });
    }
}

pub(super) fn by_hash(keys: &[Expr], nulls: NullKeys) -> Routing {
    Routing::Hash { keys: keys.iter().cloned().map(Expression).collect(), nulls, spread: None }
}
