//! The map task's side of the shuffle: sorts rows into blocks, one for each slice of each reducer.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, UInt32Array};
use arrow::buffer::NullBuffer;
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, SchemaRef};
use arrow::row::{RowConverter, SortField};
use dovetail_functions::{bucket_hashes, bucket_of};

use super::Address;
use super::hot_keys::Spreader;
use crate::batch::{self, BATCH_ROWS, hash_rows};
use crate::blocks::batch_bytes;
use crate::plan::{COPY_COLUMN, Compiled, Expression, NullKeys, Route, Routing, SALT_COLUMN, Side, nullable_schema};
use crate::{Error, Result, Task};

/// Rows are gathered until the blocks would be about this large.
const BLOCK_BYTES: usize = 128 << 10;

pub struct Router<'a> {
    routing: &'a Routing,
    keys: Compiled,
    spreader: Option<Spreader>,
    schema: SchemaRef,
    reducers: u32,
    slices: u32,
    /// The address of the next block, but for its reducer and slice.
    next: Address,
    turn: u32,
    held: Vec<RecordBatch>,
    held_rows: usize,
    held_bytes: usize,
    most_bytes: usize,
}

/// The rows bound for one slice of one reducer.
#[derive(Clone, Default)]
struct Bound {
    rows: Vec<u32>,
    salts: Vec<u32>,
    copies: Vec<bool>,
}

/// The reducer that a key of this hash goes to, unless it is hot.
pub fn reducer_of(hash: u64, reducers: u32) -> u32 {
    scale(hash, reducers)
}

fn scale(hash: u64, range: u32) -> u32 {
    (((hash >> 32) * u64::from(range)) >> 32) as u32
}

impl<'a> Router<'a> {
    pub fn new(route: &'a Route, input: &SchemaRef, task: &Task) -> Result<Self> {
        let reduce = task.job.work.reduce.as_ref().ok_or_else(|| Error::Internal("a route with no reducers".into()))?;
        let (keys, spread) = match &route.routing {
            Routing::Hash { keys, spread, .. } => (keys.clone(), spread.as_ref()),
            Routing::Bucket { keys, .. } => (keys.clone(), None),
            Routing::Range { order, .. } => (order.iter().map(|key| key.value.clone()).collect(), None),
            Routing::Deal => (Vec::new(), None),
        };
        let rank = super::slices::rank_of(task, route.tag)?;
        let cells = reduce.reducers as usize * reduce.slices as usize;
        Ok(Self {
            routing: &route.routing,
            keys: Expression::compile_all(&keys, input)?,
            spreader: spread.map(|spread| Spreader::new(spread, task.number)).transpose()?,
            schema: Self::output_schema(input, spread.map(|spread| spread.side)),
            reducers: reduce.reducers,
            slices: reduce.slices,
            next: Address { reducer: 0, slice: 0, rank, split: task.number, sequence: 0 },
            turn: task.number,
            held: Vec::new(),
            held_rows: 0,
            held_bytes: 0,
            most_bytes: (cells * BLOCK_BYTES).min(task.job.limits.operator / 2).min(64 << 20),
        })
    }

    /// The columns that the reducer gets: under `spread`, two more than the map task made.
    pub fn output_schema(input: &SchemaRef, spread: Option<Side>) -> SchemaRef {
        let own = input.fields().iter().map(|field| (field.name().clone(), field.data_type().clone()));
        let added =
            |side: Side| [(side.column(SALT_COLUMN), DataType::UInt32), (side.column(COPY_COLUMN), DataType::Boolean)];
        nullable_schema(own.chain(spread.into_iter().flat_map(added)))
    }

    pub fn push(&mut self, rows: RecordBatch, send: &mut dyn FnMut(Address, RecordBatch) -> Result<()>) -> Result<()> {
        self.held_rows += rows.num_rows();
        self.held_bytes += batch_bytes(&rows);
        self.held.push(rows);
        let most_rows = BATCH_ROWS * self.reducers as usize * self.slices as usize;
        if self.held_bytes >= self.most_bytes || self.held_rows >= most_rows.min(1 << 22) {
            self.flush(send)
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self, send: &mut dyn FnMut(Address, RecordBatch) -> Result<()>) -> Result<()> {
        let Some(first) = self.held.first() else { return Ok(()) };
        let rows = concat_batches(first.schema_ref(), &self.held)?;
        (self.held, self.held_rows, self.held_bytes) = (Vec::new(), 0, 0);
        for (cell, bound) in (0..).zip(self.distribute(&rows)?).filter(|(_, bound)| !bound.rows.is_empty()) {
            let count = bound.rows.len();
            let mut columns = if count == rows.num_rows() && self.spreader.is_none() {
                rows.columns().to_vec()
            } else {
                batch::take(&rows, &UInt32Array::from(bound.rows))?.columns().to_vec()
            };
            if self.spreader.is_some() {
                columns.push(Arc::new(UInt32Array::from(bound.salts)));
                columns.push(Arc::new(BooleanArray::from(bound.copies)));
            }
            let address = Address { reducer: cell / self.slices, slice: cell % self.slices, ..self.next };
            send(address, batch::assemble(&self.schema, columns, count)?)?;
        }
        self.next.sequence += 1;
        Ok(())
    }

    fn distribute(&mut self, rows: &RecordBatch) -> Result<Vec<Bound>> {
        let (keys, count, slices) = (self.keys.evaluate(rows)?, rows.num_rows(), self.slices);
        let mut cells = vec![Bound::default(); self.reducers as usize * slices as usize];
        let reducers: Vec<u32> = match self.routing {
            Routing::Hash { nulls, .. } => {
                self.distribute_by_hash(&keys, nulls, count, &mut cells)?;
                return Ok(cells);
            }
            Routing::Bucket { types, version, buckets, .. } => {
                let hashes = bucket_hashes(&keys, types, *version)?;
                hashes.into_iter().map(|hash| bucket_of(hash, *buckets) % self.reducers).collect()
            }
            Routing::Range { order, bounds } => {
                let field = |(values, key): (&ArrayRef, &crate::plan::SortKey)| {
                    SortField::new_with_options(values.data_type().clone(), key.options())
                };
                let converter = RowConverter::new(keys.iter().zip(order).map(field).collect())?;
                let bounds = converter.convert_columns(bounds.columns())?;
                let (bounds, count): (Vec<_>, _) = (bounds.iter().collect(), cells.len());
                let end_of = |cell: usize| bounds.get(((cell + 1) * (bounds.len() + 1) / count).saturating_sub(1));
                let ends: Vec<_> = (0..count - 1).filter_map(end_of).copied().collect();
                for (row, key) in (0..).zip(converter.convert_columns(&keys)?.iter()) {
                    cells[ends.partition_point(|&end| end < key)].rows.push(row);
                }
                return Ok(cells);
            }
            Routing::Deal => (0..count).map(|_| self.deal() % self.reducers).collect(),
        };
        for (row, reducer) in (0..).zip(reducers) {
            cells[(reducer * slices) as usize].rows.push(row);
        }
        Ok(cells)
    }

    fn distribute_by_hash(
        &mut self,
        keys: &[ArrayRef],
        nulls: &NullKeys,
        count: usize,
        cells: &mut [Bound],
    ) -> Result<()> {
        let (reducers, slices) = (self.reducers, self.slices);
        let hashes = hash_rows(keys, count)?;
        let hot = self.spreader.as_ref().map(|spreader| spreader.find(keys, &hashes)).transpose()?;
        let plain_keys = match nulls {
            NullKeys::Hash => &[][..],
            NullKeys::Drop(positions) | NullKeys::Deal(positions) => positions,
        };
        let union =
            |all: Option<NullBuffer>, &key: &usize| NullBuffer::union(all.as_ref(), keys[key].logical_nulls().as_ref());
        let valid = plain_keys.iter().fold(None, union);
        let is_spread = hot.is_some();
        let mut place = |cell: u32, row: u32, salt: u32, is_copy: bool| {
            let bound = &mut cells[cell as usize];
            bound.rows.push(row);
            if is_spread {
                bound.salts.push(salt);
                bound.copies.push(is_copy);
            }
        };
        for (row, &hash) in (0..).zip(&hashes) {
            if valid.as_ref().is_some_and(|valid| valid.is_null(row as usize)) {
                if matches!(nulls, NullKeys::Deal(_)) {
                    let turn = self.deal();
                    place(turn % reducers * slices + turn / reducers % slices, row, 0, false);
                }
            } else if let Some((key, spreader)) =
                hot.as_ref().and_then(|hot| hot[row as usize]).zip(self.spreader.as_mut())
            {
                for cell in spreader.cells(key) {
                    place(cell.reducer * slices + (key as u32 + cell.salt) % slices, row, cell.salt, cell.is_copy);
                }
            } else {
                // Scaling to all cells at once agrees with `reducer_of` on the reducer.
                place(scale(hash, reducers * slices), row, 0, false);
            }
        }
        Ok(())
    }

    /// Counts from the split's number, so a second attempt deals each row as the first did.
    fn deal(&mut self) -> u32 {
        self.turn = self.turn.wrapping_add(1);
        self.turn
    }
}
