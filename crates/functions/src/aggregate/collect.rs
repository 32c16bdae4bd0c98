//! `collect_list` and `collect_set`. Both skip NULL, and keep values in the order in which they came.

use std::collections::HashSet;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};

use super::custom::{Groups, emitted, filtered};
use crate::item_field;
use crate::kernel::Reader;
use crate::kernel::lists::{Shape, Span, elements};

/// In a group up to this size, a search is cheaper than a set.
const FEW_BYTES: usize = 256;

/// Values in Arrow's row format, each after its length. One buffer, since reaching a group is a cache miss for each.
#[derive(Default)]
struct Group {
    bytes: Vec<u8>,
    #[allow(clippy::box_collection)]
    seen: Option<Box<HashSet<Box<[u8]>>>>,
}

impl Group {
    fn values(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.bytes[..];
        std::iter::from_fn(move || {
            let (length, later) = rest.split_first_chunk()?;
            let value;
            (value, rest) = later.split_at(u32::from_ne_bytes(*length) as usize);
            Some(value)
        })
    }

    fn push(&mut self, value: &[u8]) {
        self.bytes.extend_from_slice(&(value.len() as u32).to_ne_bytes());
        self.bytes.extend_from_slice(value);
    }

    /// Whether the value is new, in which case it must now be added.
    fn admits(&mut self, value: &[u8]) -> bool {
        if self.seen.is_none() && self.bytes.len() > FEW_BYTES {
            self.seen = Some(Box::new(self.values().map(Box::from).collect()));
        }
        match &mut self.seen {
            Some(seen) => !seen.contains(value) && seen.insert(value.into()),
            None => self.values().all(|held| held != value),
        }
    }

    fn size(&self) -> usize {
        self.bytes.capacity() + self.seen.as_ref().map_or(0, |seen| self.bytes.len() + seen.capacity() * 24)
    }
}

pub struct Collect<const DISTINCT: bool> {
    converter: RowConverter,
    groups: Vec<Group>,
    heap: usize,
}

impl<const DISTINCT: bool> Collect<DISTINCT> {
    /// Brings these groups into the processor's cache. No load waits for another here, so the misses overlap.
    fn warm(&self, groups: &[usize]) {
        let ends = |group: &Group| group.bytes.first().unwrap_or(&0) ^ group.bytes.last().unwrap_or(&0);
        std::hint::black_box(groups.iter().filter_map(|&group| self.groups.get(group)).map(ends).max());
    }

    /// Adds values, each of which is named by its group and its position.
    fn add(&mut self, values: &ArrayRef, members: impl Iterator<Item = (usize, usize)>, count: usize) -> Result<()> {
        self.groups.resize_with(count, Group::default);
        let (rows, nulls) = (self.converter.convert_columns(std::slice::from_ref(values))?, values.logical_nulls());
        for (group, at) in members.filter(|&(_, at)| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at))) {
            let (group, value) = (&mut self.groups[group], rows.row(at).data());
            self.heap -= group.size();
            if !DISTINCT || group.admits(value) {
                group.push(value);
            }
            self.heap += group.size();
        }
        Ok(())
    }
}

impl<const DISTINCT: bool> Groups for Collect<DISTINCT> {
    fn result_type(argument: &DataType) -> DataType {
        DataType::List(item_field(argument.clone()))
    }

    fn new(argument: &DataType) -> Result<Self> {
        Ok(Self { converter: RowConverter::new(vec![SortField::new(argument.clone())])?, groups: Vec::new(), heap: 0 })
    }

    fn peek(&self, groups: Range<usize>) -> Result<ArrayRef> {
        let (parser, mut rows) = (self.converter.parser(), Vec::new());
        let shape = Shape::collect(self.groups[groups].iter().map(Some), &mut rows, |group, rows| {
            rows.extend(group.values().map(|bytes| parser.parse(bytes)));
            Some(())
        })?;
        Ok(shape.list(self.converter.convert_rows(rows)?.remove(0))?)
    }
}

impl<const DISTINCT: bool> GroupsAccumulator for Collect<DISTINCT> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.warm(groups);
        self.add(&filtered(&values[0], filter)?, groups.iter().copied().zip(0..), count)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        // A slice of a state still has all of its elements, which need not be converted.
        let states = arrow::compute::concat(&[&states[0], &states[0].slice(0, 0)])?;
        let spans = Reader::<Span>::new(&states)?;
        let members = groups
            .iter()
            .enumerate()
            .flat_map(|(row, &group)| spans.get(row).into_iter().flatten().map(move |at| (group, at)));
        self.warm(groups);
        self.add(elements(&states)?, members, count)
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let lists = self.peek(emitted(emit, self.groups.len()));
        self.heap -= emit.take_needed(&mut self.groups).iter().map(Group::size).sum::<usize>();
        lists
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        Self::each_alone(values, filter)
    }

    fn size(&self) -> usize {
        self.heap + self.groups.capacity() * size_of::<Group>()
    }
}
