//! The start of a pipe: a table, an earlier stage's rows, or rows that are in the plan itself.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_expr::Expr;
use dovetail_job::plan::{Expression, KeyFilter, Kind, Operator, Origin, Scan, ScanId, column, nullable_schema};

use super::demand::Demand;
use super::exchange::{Purpose, Stored};
use super::explain::size;
use super::partitioning::{Equivalents, Partitioning};
use super::pipe::{BucketLayout, Burden, Feed, Pipe, Unclaimed};
use super::{Cutter, Driver, Flow, Note, Size, Source};
use crate::counted;
use crate::inputs::scan_of;
use crate::optimizer::TableScan;
use crate::optimizer::exprs::{Names, columns_of};
use crate::{Error, Result};

impl Cutter<'_> {
    pub(super) fn scan_table(&mut self, table: &TableScan, demand: &Demand) -> Result<Flow> {
        let files = &table.files;
        let used = &demand.columns
            | &columns_of(table.filters.iter().chain(demand.partners.iter().map(|partner| &partner.key)));
        let columns: Vec<_> = table.columns.iter().filter(|(name, _)| used.contains(name)).cloned().collect();
        let id = self.source(Source::Table(files.selection.clone()));
        let scan = Scan { filters: table.filters.iter().cloned().map(Expression).collect(), ..scan_of(id, &columns) };

        let (name, bytes) = (&files.table().name, files.listing.iter().map(|file| file.len as f64).sum());
        let alias = if table.alias == *name { String::new() } else { format!(" as {}", table.alias) };
        let is_partitioned = !files.table().partition_columns.is_empty();
        let partitions = if is_partitioned { counted(files.partitions, "partition") + ", " } else { String::new() };
        let mut note = self.scan_note(
            table,
            format!("scan {name}{alias}: {partitions}{}, {}", counted(files.parts.len(), "file"), size(bytes)),
        );
        let mut flow = self.start(scan, files.weight(), demand, &mut note.reasons)?;
        flow.note(note);

        if let Some(Ok(buckets)) = files.buckets.as_ref().filter(|_| self.policy.trusts_buckets) {
            let (bucketing, pipe) = (&buckets.bucketing, &mut flow.pipes[0]);
            let key = |position: usize| column(&table.columns[position].0);
            pipe.partitioning =
                Partitioning::by(&bucketing.columns.iter().copied().map(key).collect::<Vec<_>>(), false);
            pipe.buckets = Some(BucketLayout {
                types: bucketing
                    .columns
                    .iter()
                    .map(|&position| files.table().descriptor.columns[position].ty.clone())
                    .collect(),
                version: bucketing.version,
                counts: buckets.counts.clone(),
                order: bucketing
                    .sort
                    .iter()
                    .map(|sorted| (Equivalents::of(&key(sorted.column), false), !sorted.ascending))
                    .collect(),
                unclaimed: Some(Unclaimed { bucketing: bucketing.clone(), columns: table.columns.clone() }),
            });
        }
        Ok(flow)
    }

    pub(super) fn scan_note(&mut self, table: &TableScan, title: String) -> Note {
        let mut note = self.note(title);
        if !table.filters.is_empty() {
            note.reasons.push(format!("where {}", self.labels.show_all(&table.filters, " AND ")));
        }
        note
    }

    /// A relation that several others read is stored when the first one asks for it.
    pub(super) fn scan_shared(&mut self, id: usize, positions: &[(String, usize)], demand: &Demand) -> Result<Flow> {
        let relation = self.shared.get(&id).ok_or_else(|| Error::internal("a shared relation is missing"))?;
        let stored = match self.shared_rows.get(&id) {
            Some(stored) => stored.clone(),
            None => {
                let mut flow = self.flow(relation, &Demand::of(relation.names().cloned().collect()))?;
                flow.each(|pipe| pipe.select(relation.names()))?;
                self.store(flow, Purpose::NextJob)?
            }
        };
        self.shared_rows.insert(id, stored.clone());
        let mut flow =
            self.scan_blocks(Source::Stages(stored.stages), &stored.schema, positions, stored.size, demand)?;
        flow.correction = stored.correction;
        Ok(flow)
    }

    pub(super) fn scan_rows(&mut self, rows: &RecordBatch, demand: &Demand) -> Result<Flow> {
        self.scan_blocks(
            Source::Rows(rows.clone()),
            rows.schema_ref(),
            &as_they_are(rows.schema_ref()),
            Size::default(),
            demand,
        )
    }

    /// Reads all that was stored, under the same names.
    pub(super) fn scan_stored(&mut self, stored: &Stored) -> Result<Flow> {
        let positions = as_they_are(&stored.schema);
        let demand = Demand::of(positions.iter().map(|(name, _)| name.clone()).collect());
        let mut flow =
            self.scan_blocks(Source::Stages(stored.stages.clone()), &stored.schema, &positions, stored.size, &demand)?;
        flow.each(|pipe| pipe.select(positions.iter().map(|(name, _)| name)))?;
        Ok(Flow { size: stored.size, correction: stored.correction, ..flow })
    }

    pub(super) fn scan_blocks(
        &mut self,
        source: Source,
        stored: &SchemaRef,
        positions: &[(String, usize)],
        size: Size,
        demand: &Demand,
    ) -> Result<Flow> {
        let schema = nullable_schema(
            positions.iter().map(|(name, position)| (name, stored.field(*position).data_type().clone())),
        );
        let origins = positions.iter().map(|(_, position)| Origin::Stored(*position)).collect();
        let scan = Scan {
            id: self.source(source),
            schema,
            origins,
            filters: Vec::new(),
            key_filters: Vec::new(),
            claim: None,
        };
        self.start(scan, size.bytes, demand, &mut Vec::new())
    }

    fn start(&mut self, mut scan: Scan, weight: f64, demand: &Demand, reasons: &mut Vec<String>) -> Result<Flow> {
        let mut burden = Burden { input_bytes: weight, ..Burden::default() };
        let mut partners: Vec<_> = demand.partners.iter().collect();
        partners.sort_by(|a, b| a.selectivity.total_cmp(&b.selectivity));
        for partner in partners {
            let keys = vec![Expression(Expr::clone(&partner.key))];
            scan.key_filters.push(KeyFilter { id: partner.id, partner_keys: Arc::clone(&partner.keys), keys });
            reasons.push(format!("only where {} is a key of {}", self.labels.show(&partner.key), partner.title));
            burden.rereads.extend(&partner.burden.rereads);
        }
        let driver = if self.policy.is_one_task(weight) { Driver::Whole(scan.id) } else { Driver::Even(scan.id, None) };
        let schema = columns_named(&scan.schema, &demand.columns)?;
        Ok(Flow::of(Pipe::new(Operator::leaf(Kind::Scan(scan), schema), Feed::Splits(driver), burden)))
    }

    fn source(&mut self, source: Source) -> ScanId {
        self.chain.sources.push(source);
        self.chain.sources.len() as ScanId - 1
    }
}

fn as_they_are(schema: &SchemaRef) -> Vec<(String, usize)> {
    schema.fields().iter().map(|field| field.name().clone()).zip(0..).collect()
}

pub(super) fn columns_named(schema: &SchemaRef, names: &Names) -> Result<SchemaRef> {
    let positions = names.iter().map(|name| schema.index_of(name)).collect::<Result<Vec<_>, _>>()?;
    Ok(Arc::new(schema.project(&positions)?))
}
