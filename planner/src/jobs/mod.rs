//! Cuts optimised relations into a chain of jobs, and chooses the strategies on the way.
//!
//! The cutter walks a relation from its scans up. Operators are added to a `pipe` for as long as the rows can stay
//! where they are; an `exchange` starts the reduce side or the next job. When a choice hangs on a size, the cutter asks
//! for the [`Facts`]: a run then finishes the jobs planned so far, while EXPLAIN and `--emit` leave it with estimates.

mod aggregate;
mod demand;
mod exchange;
pub mod explain;
mod join;
mod memory;
mod order;
mod partitioning;
mod pipe;
mod policy;
mod scan;
mod shared_scan;
mod skew;
mod stage;
mod window;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_expr::Expr;
use dovetail_job::plan::{Kind, Operator, ScanId};

use demand::Demand;
use exchange::Stored;
use pipe::Pipe;
pub use policy::Policy;
use shared_scan::SharedScan;
pub use skew::heaviest_key;
pub use stage::{Buckets, Chain, Driver, Note, Source, Stage, StageId};

use crate::Result;
use crate::engine::Destination;
use crate::inputs::Inputs;
use crate::inputs::sample::{Effort, Sample};
use crate::optimizer::exprs::{Names, below, columns_of};
use crate::optimizer::{Labels, Node, Optimized, Relation};

/// What can be found out while the chain is cut. `None` means that it would take a job, and none may run.
pub trait Facts {
    fn inputs(&self) -> &Inputs<'_>;

    /// The size of these stages' output.
    fn measure(&mut self, chain: &Chain, stages: &[StageId]) -> Result<Option<Size>>;

    /// Runs `operator` on a sample of the input of its scan `driver`.
    fn sample(
        &mut self,
        chain: &Chain,
        operator: &Arc<Operator>,
        driver: ScanId,
        effort: Effort,
    ) -> Result<Option<Sample>>;
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub rows: f64,
    /// Decoded.
    pub bytes: f64,
}

/// The rows of a relation: the union of some pipes, which have the same columns.
#[derive(Clone)]
struct Flow {
    pipes: Vec<Pipe>,
    size: Size,
    /// How the sizes measured beneath it compare with their estimates.
    correction: f64,
}

struct Cutter<'a> {
    policy: &'a Policy,
    labels: &'a Labels,
    shared: &'a BTreeMap<usize, Arc<Relation>>,
    facts: &'a mut dyn Facts,
    chain: Chain,
    shared_rows: BTreeMap<usize, Stored>,
    shared_scans: Vec<SharedScan>,
    numbers: u32,
}

pub fn cut(
    optimized: &Optimized,
    destinations: Vec<Destination>,
    policy: &Policy,
    facts: &mut dyn Facts,
) -> Result<Chain> {
    let (labels, shared) = (&optimized.labels, &optimized.shared);
    let chain = Chain { destinations, ..Chain::default() };
    let (shared_rows, shared_scans) = (BTreeMap::new(), SharedScan::all_that_pay(optimized, policy, facts.inputs())?);
    let mut cutter = Cutter { policy, labels, shared, facts, chain, shared_rows, shared_scans, numbers: 0 };
    for (position, relation) in optimized.outputs.iter().enumerate() {
        cutter.write(relation, position)?;
    }
    Ok(cutter.chain)
}

impl Cutter<'_> {
    /// The flow has the demanded columns, in the order of their names.
    fn flow(&mut self, relation: &Relation, demand: &Demand) -> Result<Flow> {
        crate::interrupt::check()?;
        let wanted = |definitions: &[(String, Expr)]| -> Vec<_> {
            definitions.iter().filter(|(name, _)| demand.columns.contains(name)).cloned().collect()
        };
        let mut flow = match &relation.node {
            Node::Table(table) => self.read_table(table, demand)?,
            Node::Shared { id, positions } => self.scan_shared(*id, positions, demand)?,
            Node::Rows(rows) => self.scan_rows(rows, demand)?,
            Node::Filter(input, predicate) => {
                let mut flow = self.flow(input, &demand.clone().and([predicate]))?;
                flow.pipes.iter_mut().for_each(|pipe| pipe.filter(predicate));
                flow.note(self.note(format!("filter: {}", self.labels.show(predicate))));
                flow
            }
            Node::Project(input, definitions) => {
                let (partners, definitions) = (demand.partners_as(|key| below(key, definitions)), wanted(definitions));
                let mut flow = self
                    .flow(input, &Demand { columns: columns_of(definitions.iter().map(|(_, expr)| expr)), partners })?;
                flow.each(|pipe| pipe.project(&definitions))?;
                flow
            }
            Node::Join(join) => self.join(join, demand)?,
            Node::Aggregate { input, keys, calls } => self.aggregate(relation, input, keys, &wanted(calls), demand)?,
            Node::States { input, keys, calls } => self.states(input, keys, calls, demand)?,
            Node::Window { input, calls } => self.window(relation, input, &wanted(calls), demand)?,
            Node::Sort { input, order, fetch } => self.sort(input, order, *fetch, demand)?,
            Node::Limit { input, skip, fetch } => self.limit(input, *skip, *fetch, demand)?,
            Node::Distribute { input, keys, order } => self.distribute(input, keys, order, demand)?,
            Node::Union(inputs) => {
                let flows = inputs.iter().map(|input| self.flow(input, demand)).collect::<Result<Vec<_>>>()?;
                let rows: f64 = flows.iter().map(|flow| flow.size.rows).sum();
                let pipes = flows.into_iter().flat_map(|flow| flow.pipes).collect();
                Flow { pipes, size: Size::default(), correction: ratio(rows, relation.estimate.rows) }
            }
            Node::Unnest(input, list) => {
                let is_kept = |key: &Expr| key.column_refs().iter().all(|column| column.name != *list);
                let partners = demand.partners_as(|key| Some(key.clone()).filter(is_kept));
                let mut flow =
                    self.flow(input, &Demand { columns: &demand.columns | &Names::from([list.clone()]), partners })?;
                for pipe in &mut flow.pipes {
                    pipe.operator = Arc::clone(&pipe.operator).unnest(list)?;
                    pipe.known_keys().for_each(|key| key.retain(is_kept));
                }
                flow
            }
            Node::Transform { input, script, output } => {
                let mut flow = self.flow(input, &Demand::of(input.names().cloned().collect()))?;
                for pipe in &mut flow.pipes {
                    pipe.select(input.names())?;
                    pipe.once_per_task();
                    pipe.forget_places();
                    pipe.operator =
                        Arc::clone(&pipe.operator).then(Kind::Transform(script.clone()), Arc::clone(output));
                    pipe.burden.is_volatile = true;
                }
                flow.note(self.note(format!("transform using {:?}", script.command)));
                flow
            }
        };
        flow.each(|pipe| pipe.select(&demand.columns))?;
        flow.size = flow.expected(relation, &demand.columns);
        Ok(flow)
    }

    /// A number that no scan's tag, broadcast, key filter or note of this statement has.
    fn number(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    fn note(&mut self, title: String) -> Note {
        Note { number: self.number(), title, ..Note::default() }
    }
}

impl Size {
    /// The bytes that sorting these rows takes, with room for slices that are larger than the mean.
    fn while_sorted(self) -> f64 {
        2.0 * (self.bytes + self.rows * dovetail_job::SORT_BYTES_PER_ROW as f64)
    }

    #[must_use]
    fn times(self, factor: f64) -> Self {
        Self { rows: self.rows * factor, bytes: self.bytes * factor }
    }
}

impl Flow {
    /// Its size is yet to be set.
    fn of(pipe: Pipe) -> Self {
        Self { pipes: vec![pipe], size: Size::default(), correction: 1.0 }
    }

    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.pipes[0].operator.schema)
    }

    fn each(&mut self, change: impl FnMut(&mut Pipe) -> Result<()>) -> Result<()> {
        self.pipes.iter_mut().try_for_each(change)
    }

    fn note(&mut self, note: Note) {
        self.pipes.iter_mut().for_each(|pipe| pipe.burden.notes.push(note.clone()));
    }

    fn only(&self) -> Option<&Pipe> {
        if let [pipe] = &self.pipes[..] { Some(pipe) } else { None }
    }

    fn is_one_task(&self) -> bool {
        self.only().is_some_and(Pipe::is_one_task)
    }

    /// The size of these columns of a relation that is made of this flow's rows.
    fn expected(&self, relation: &Relation, columns: &Names) -> Size {
        Size { rows: relation.estimate.rows, bytes: relation.estimate.bytes(columns) }.times(self.correction)
    }
}

fn ratio(measured: f64, estimated: f64) -> f64 {
    measured.max(1.0) / estimated.max(1.0)
}
