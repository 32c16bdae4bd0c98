//! A table that a statement reads several times is scanned once, if storing what its readers want costs less.

use std::sync::Arc;

use datafusion_expr::{Case, Expr};
use dovetail_job::plan::{Origin, column};

use super::demand::Demand;
use super::exchange::{Purpose, Stored};
use super::{Cutter, Flow, Policy, Size, Source};
use crate::Result;
use crate::inputs::Inputs;
use crate::optimizer::exprs::{balanced, substitute};
use crate::optimizer::{Estimate, Optimized, TableScan};

/// Storing a byte and reading it back costs about as much as scanning so many of plain text.
const STORED_BYTE_COST: f64 = 12.0;
/// Less than this is not worth a job of its own.
const LEAST_SAVED_BYTES: f64 = (64 << 20) as f64;

pub(super) struct SharedScan {
    readers: Vec<Arc<TableScan>>,
    /// Every column and row that some reader wants, under the names of the first.
    scan: TableScan,
    size: Size,
    stored: Option<Stored>,
}

type Reader<'a> = (&'a Arc<TableScan>, &'a Estimate);

impl SharedScan {
    pub(super) fn all_that_pay(optimized: &Optimized, policy: &Policy, inputs: &Inputs) -> Result<Vec<Self>> {
        let mut by_table = Vec::<Vec<Reader>>::new();
        let scans = optimized.outputs.iter().chain(optimized.shared.values()).flat_map(|relation| relation.scans());
        for reader in scans.filter(|(table, _)| policy.shares_scans != Some(false) && may_share(table)) {
            match by_table.iter_mut().find(|readers| Arc::ptr_eq(&readers[0].0.files, &reader.0.files)) {
                Some(readers) => readers.push(reader),
                None => by_table.push(vec![reader]),
            }
        }
        let mut shared = Vec::new();
        for readers in by_table.iter().filter(|readers| readers.len() > 1) {
            let (candidate, files) = (Self::of(readers)?, &readers[0].0.files);
            let saved = (readers.len() - 1) as f64 * files.cost_of_another_scan(inputs);
            let cost = STORED_BYTE_COST * (candidate.size.bytes + policy.job_cost_bytes()) + LEAST_SAVED_BYTES;
            if saved > if policy.shares_scans == Some(true) { 0.0 } else { cost } {
                shared.push(candidate);
            }
        }
        Ok(shared)
    }

    fn of(readers: &[Reader]) -> Result<Self> {
        let mut scan = TableScan { filters: Vec::new(), ..TableScan::clone(readers[0].0) };
        let (mut alternatives, mut rows, mut width) = (Vec::new(), 0.0, 0.0);
        scan.used.clear();
        for (reader, estimate) in readers {
            for own in &reader.used {
                if renamed(own, reader, &scan).is_some_and(|name| scan.used.insert(name)) {
                    width += estimate.width(own);
                }
            }
            let filter = balanced(reader.filters.clone(), and_then);
            alternatives.push(filter.map(|filter| substitute(&filter, |own| renamed(own, reader, &scan).map(column))));
            rows = scan.files.rows.min(rows + estimate.rows);
        }
        if let Some(alternatives) = alternatives.into_iter().collect::<Option<Result<Vec<_>>>>() {
            scan.filters.extend(balanced(alternatives?, Expr::or));
        }
        let readers = readers.iter().map(|(reader, _)| Arc::clone(reader)).collect();
        Ok(Self { readers, scan, size: Size { rows, bytes: rows * width }, stored: None })
    }
}

/// A scan keeps to itself if a join could use its buckets or prune its partitions, or its filter draws numbers.
fn may_share(table: &TableScan) -> bool {
    let is_partition =
        |(name, origin): &(String, Origin)| matches!(origin, Origin::Partition(..)) && table.used.contains(name);
    table.files.buckets.is_none()
        && !table.columns.iter().any(is_partition)
        && !table.filters.iter().any(Expr::is_volatile)
}

/// As in a scan, the second condition sees only the rows that pass the first.
fn and_then(first: Expr, second: Expr) -> Expr {
    Expr::Case(Case::new(None, vec![(Box::new(first), Box::new(second))], None))
}

/// What another scan of the same table calls a column.
fn renamed(name: &str, from: &TableScan, to: &TableScan) -> Option<String> {
    Some(to.columns.get(from.columns.iter().position(|(own, _)| own == name)?)?.0.clone())
}

impl Cutter<'_> {
    pub(super) fn read_table(&mut self, table: &Arc<TableScan>, demand: &Demand) -> Result<Flow> {
        let is_ours = |shared: &SharedScan| shared.readers.iter().any(|reader| Arc::ptr_eq(reader, table));
        let Some(index) = self.shared_scans.iter().position(is_ours) else { return self.scan_table(table, demand) };
        let SharedScan { scan, size, stored, .. } = &self.shared_scans[index];
        let (scan, size) = (scan.clone(), *size);
        let stored = match stored.clone() {
            Some(stored) => stored,
            None => {
                let flow = self.scan_table(&scan, &Demand::of(scan.used.clone()))?;
                self.store(Flow { size, ..flow }, Purpose::SmallSide)?
            }
        };
        self.shared_scans[index].stored = Some(stored.clone());

        let position = |own: &String| Some((own.clone(), stored.schema.index_of(&renamed(own, table, &scan)?).ok()?));
        let positions: Vec<_> = table.used.iter().filter_map(position).collect();
        let mut flow =
            self.scan_blocks(Source::Stages(stored.stages), &stored.schema, &positions, stored.size, demand)?;
        let note = self.scan_note(
            table,
            format!("{} takes its rows from the one scan of {}", table.alias, table.files.table().name),
        );
        table.filters.iter().for_each(|filter| flow.pipes[0].filter(filter));
        flow.note(note);
        Ok(flow)
    }
}
