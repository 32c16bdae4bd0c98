//! A pipe is the part of a job that has been planned so far: operators are added to its end until one needs its rows
//! somewhere else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use datafusion_expr::Expr;
use dovetail_functions::HiveType;
use dovetail_job::plan::{BucketClaim, Expression, Kind, MapSide, Operator, Origin};
use dovetail_storage::{Bucketing, SortColumn};

use super::partitioning::{Equivalents, Partitioning};
use super::stage::{Buckets, Driver, Note};
use crate::Result;
use crate::optimizer::exprs::{expressions, identity, name_of};

#[derive(Clone)]
pub(super) struct Pipe {
    pub operator: Arc<Operator>,
    pub feed: Feed,
    /// By the shuffle if that is the feed, and otherwise by `buckets`.
    pub partitioning: Partitioning,
    pub buckets: Option<BucketLayout>,
    pub burden: Burden,
}

#[derive(Clone)]
pub(super) enum Feed {
    /// The pipe is the map side of a job.
    Splits(Driver),
    /// It is the reduce side.
    Shuffle(Box<Shuffle>),
}

#[derive(Clone)]
pub(super) struct Shuffle {
    pub maps: Vec<(Driver, MapSide)>,
    pub reducers: u32,
    pub bytes: f64,
    /// What the reducers' operators hold at once if there is one slice.
    pub buffered_bytes: f64,
    /// While the operators still run slice by slice, more inputs can join the shuffle, and reducers be added.
    pub is_open: bool,
    pub reducer_buckets: Option<Buckets>,
}

/// How the tables beneath a map side are bucketed. Nothing relies on it, or checks it, until `align` is called.
#[derive(Clone)]
pub(super) struct BucketLayout {
    pub types: Vec<HiveType>,
    pub version: u8,
    pub counts: BTreeSet<u32>,
    /// The order of a task's rows, each key with `true` for descending.
    pub order: Vec<(Equivalents, bool)>,
    pub unclaimed: Option<Unclaimed>,
}

/// What a scan would have to check.
#[derive(Clone)]
pub(super) struct Unclaimed {
    pub bucketing: Bucketing,
    /// All of the table's columns.
    pub columns: Vec<(String, Origin)>,
}

/// What a pipe brings to the job that it ends up in.
#[derive(Clone, Default)]
pub(super) struct Burden {
    pub notes: Vec<Note>,
    /// The weight of the splits.
    pub input_bytes: f64,
    /// The weight of each input that every task reads whole: once, however many joins and key filters use it.
    pub rereads: BTreeMap<u32, f64>,
    pub broadcast_bytes: f64,
    /// Whether another run could give other rows.
    pub is_volatile: bool,
}

impl Burden {
    pub(super) fn add(&mut self, other: Self) {
        self.notes.extend(other.notes);
        self.input_bytes += other.input_bytes;
        self.rereads.extend(other.rereads);
        self.broadcast_bytes += other.broadcast_bytes;
        self.is_volatile |= other.is_volatile;
    }

    /// The weight of all that its tasks read, if they are one.
    pub(super) fn weight(&self) -> f64 {
        self.input_bytes + self.rereads.values().sum::<f64>()
    }

    pub(super) fn has_joins(&self) -> bool {
        self.notes.iter().any(|note| note.join.is_some())
    }
}

impl Pipe {
    pub(super) fn new(operator: Arc<Operator>, feed: Feed, burden: Burden) -> Self {
        Self { operator, feed, partitioning: Partitioning::default(), buckets: None, burden }
    }

    pub(super) fn shuffle(&self) -> Option<&Shuffle> {
        if let Feed::Shuffle(shuffle) = &self.feed { Some(shuffle) } else { None }
    }

    pub(super) fn is_one_task(&self) -> bool {
        match &self.feed {
            Feed::Splits(driver) => matches!(driver, Driver::Whole(_)),
            Feed::Shuffle(shuffle) => shuffle.reducers == 1,
        }
    }

    /// What is known of the rows' places, so that an operator may rely on it.
    pub(super) fn known_keys(&mut self) -> impl Iterator<Item = &mut Equivalents> {
        let sorted = self.buckets.iter_mut().flat_map(|buckets| &mut buckets.order).map(|(key, _)| key);
        self.partitioning.0.iter_mut().chain(sorted)
    }

    pub(super) fn forget_order(&mut self) {
        self.buckets.iter_mut().for_each(|buckets| buckets.order.clear());
    }

    pub(super) fn forget_places(&mut self) {
        (self.partitioning, self.buckets) = (Partitioning::default(), None);
    }

    /// The next operator runs once in each task, on all of the task's rows. So the tasks must stay as they are.
    pub(super) fn once_per_task(&mut self) {
        match &mut self.feed {
            Feed::Shuffle(shuffle) if shuffle.is_open => {
                shuffle.is_open = false;
                self.operator = Arc::clone(&self.operator).then_keeping_columns(Kind::EachSlice);
            }
            Feed::Shuffle(_) => {}
            Feed::Splits(Driver::Buckets(_)) => self.buckets = None,
            Feed::Splits(_) => self.forget_places(),
        }
    }

    /// The next operator holds this much, which the slices must divide.
    pub(super) fn buffers(&mut self, bytes: f64) {
        if let Feed::Shuffle(shuffle) = &mut self.feed
            && shuffle.is_open
        {
            shuffle.buffered_bytes += bytes;
        }
    }

    pub(super) fn push(&mut self, kind: Kind) {
        self.operator = Arc::clone(&self.operator).then_keeping_columns(kind);
    }

    pub(super) fn filter(&mut self, predicate: &Expr) {
        self.burden.is_volatile |= predicate.is_volatile();
        match &mut Arc::make_mut(&mut self.operator).kind {
            Kind::Scan(scan) if !predicate.is_volatile() => scan.filters.push(Expression(predicate.clone())),
            _ => self.push(Kind::Filter(Expression(predicate.clone()))),
        }
    }

    pub(super) fn project(&mut self, definitions: &[(String, Expr)]) -> Result<()> {
        let present = self.operator.schema.fields().iter().map(|field| Some(field.name().as_str()));
        let is_unchanged =
            definitions.iter().map(|(name, expr)| name_of(expr).filter(|source| source == name)).eq(present);
        if !is_unchanged {
            self.burden.is_volatile |= definitions.iter().any(|(_, expr)| expr.is_volatile());
            self.operator = Arc::clone(&self.operator).project(expressions(definitions))?;
            self.known_keys().for_each(|key| key.project(definitions));
        }
        Ok(())
    }

    /// Keeps these columns, in this order.
    pub(super) fn select<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
        self.project(&identity(names))
    }

    /// Gives each of `tasks` tasks one share of the bucket hash, and has the scans check what the tables claim, their
    /// order too if it is `sorted`.
    pub(super) fn align(&mut self, tasks: u32, sorted: bool) -> Buckets {
        if !sorted {
            self.forget_order();
        }
        if let Some(Unclaimed { mut bucketing, columns }) =
            self.buckets.as_mut().and_then(|buckets| buckets.unclaimed.take())
        {
            bucketing.sort.truncate(if sorted { usize::MAX } else { 0 });
            claim(&mut self.operator, &bucketing, &columns);
        }
        let scans = if let Feed::Splits(driver) = &self.feed { driver.scans().to_vec() } else { Vec::new() };
        let buckets = Buckets { scans, tasks };
        self.feed = Feed::Splits(Driver::Buckets(buckets.clone()));
        buckets
    }
}

impl BucketLayout {
    pub(super) fn most_buckets(&self) -> u32 {
        self.counts.last().copied().unwrap_or(1)
    }

    pub(super) fn suits(&self, tasks: u32) -> bool {
        self.counts.iter().all(|&count| crate::inputs::splits::nests(count, tasks))
    }
}

/// The scan is at the end of the streamed inputs. It reads the bucket and sort columns even if nothing else wants them.
fn claim(operator: &mut Arc<Operator>, bucketing: &Bucketing, columns: &[(String, Origin)]) {
    let operator = Arc::make_mut(operator);
    let Kind::Scan(scan) = &mut operator.kind else {
        return operator.inputs.last_mut().into_iter().for_each(|input| claim(input, bucketing, columns));
    };
    let mut read: Vec<_> =
        scan.schema.fields().iter().map(|field| field.name().clone()).zip(scan.origins.clone()).collect();
    let mut position = |column: usize| {
        read.iter().position(|(name, _)| *name == columns[column].0).unwrap_or_else(|| {
            read.push(columns[column].clone());
            read.len() - 1
        })
    };
    let type_of = |&column: &usize| if let Origin::Data(_, ty) = &columns[column].1 { Some(ty.clone()) } else { None };
    scan.claim = Some(BucketClaim {
        columns: bucketing.columns.iter().map(|&column| position(column)).collect(),
        types: bucketing.columns.iter().filter_map(type_of).collect(),
        version: bucketing.version,
        order: bucketing.sort.iter().map(|key| SortColumn { column: position(key.column), ..*key }).collect(),
    });
    let widened = crate::inputs::scan_of(scan.id, &read);
    (scan.schema, scan.origins) = (widened.schema, widened.origins);
}
