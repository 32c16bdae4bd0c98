//! How many rows, how wide, and how many distinct values: from footers, statistics and a small sample.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{cast, max, min};
use arrow::datatypes::{DataType, Int64Type, SchemaRef};
use datafusion_expr::{BinaryExpr, Expr, Operator};
use dovetail_job::batch::{hash_rows, mask};
use dovetail_job::plan::{Expression, Origin, Side};

use super::exprs::Names;
use super::{Join, JoinType, Key, Node, Relation, TableScan};
use crate::Result;
use crate::inputs::Inputs;

const UNKNOWN_WIDTH: f64 = 24.0;

#[derive(Clone, Default)]
pub struct Estimate {
    pub rows: f64,
    columns: HashMap<String, ColumnEstimate>,
}

#[derive(Clone, Copy)]
struct ColumnEstimate {
    width: f64,
    /// At most how many values it had before any filter.
    domain: f64,
    /// How many rows the table that it comes from has.
    table_rows: f64,
}

impl Estimate {
    pub fn bytes(&self, names: &Names) -> f64 {
        self.rows * names.iter().map(|name| self.width(name)).sum::<f64>().max(1.0)
    }

    pub fn width(&self, name: &str) -> f64 {
        self.columns.get(name).map_or(0.0, |column| column.width)
    }

    /// At most how many combinations of values these expressions have before any filter.
    pub fn domain<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> f64 {
        let columns: Vec<_> = exprs.into_iter().map(|expr| self.of(expr)).collect();
        let combinations: f64 = columns.iter().map(|column| column.domain).product();
        combinations.min(columns.iter().map(|column| column.table_rows).fold(1.0, f64::max)).max(1.0)
    }

    fn of(&self, expr: &Expr) -> ColumnEstimate {
        let used: Vec<_> = expr.column_refs().iter().filter_map(|column| self.columns.get(&column.name)).collect();
        let table_rows = used.iter().map(|column| column.table_rows).fold(1.0, f64::max);
        let domain = used.iter().map(|column| column.domain).product::<f64>().min(table_rows);
        ColumnEstimate { width: used.iter().map(|column| column.width).sum::<f64>().max(8.0), domain, table_rows }
    }

    /// The same estimate under other names: each pair is a new name and an old one.
    pub(super) fn renamed<'a>(&self, names: impl Iterator<Item = (&'a String, &'a String)>) -> Self {
        let columns = names.filter_map(|(new, old)| Some((new.clone(), *self.columns.get(old)?))).collect();
        Self { rows: self.rows, columns }
    }
}

impl Relation {
    pub(super) fn new(node: Node, schema: SchemaRef) -> Arc<Self> {
        let inputs = node.inputs();
        let mut columns: HashMap<_, _> = inputs.iter().flat_map(|input| input.estimate.columns.clone()).collect();
        let input_rows: f64 = inputs.iter().map(|input| input.estimate.rows).sum();
        let mut define = |input: &Relation, definitions: &[(String, Expr)]| {
            columns = definitions.iter().map(|(name, expr)| (name.clone(), input.estimate.of(expr))).collect();
        };
        let rows = match &node {
            Node::Rows(rows) => rows.num_rows() as f64,
            Node::Filter(_, predicate) => input_rows * guess_selectivity(predicate),
            Node::Project(input, definitions) => {
                define(input, definitions);
                input_rows
            }
            Node::Join(join) => join_rows(join),
            Node::Aggregate { keys, .. } if keys.is_empty() => 1.0,
            Node::Aggregate { input, keys, .. } => {
                define(input, keys);
                input_rows.min(input.estimate.domain(keys.iter().map(|(_, key)| key)))
            }
            Node::States { input, keys, .. } => input_rows.min(input.estimate.domain(keys.iter().map(|(_, key)| key))),
            Node::Sort { fetch: Some(fetch), .. } | Node::Limit { fetch: Some(fetch), .. } => {
                input_rows.min(*fetch as f64)
            }
            Node::Unnest(..) => input_rows * 3.0,
            _ => input_rows,
        };
        for field in schema.fields() {
            let unknown = ColumnEstimate { width: UNKNOWN_WIDTH, domain: rows, table_rows: rows };
            let column = columns.entry(field.name().clone()).or_insert(unknown);
            column.width = field.data_type().primitive_width().map_or(column.width, |width| width as f64);
        }
        Arc::new(Self { node, schema, estimate: Estimate { rows, columns } })
    }
}

/// The share of all pairs of rows that match. The smaller domain is taken for the key that the other side refers to.
pub(super) fn key_selectivity(keys: &[&Key], left: &Estimate, right: &Estimate) -> f64 {
    let domain = |side: Side| side.pick(left, right).domain(keys.iter().map(|key| key.of(side)));
    1.0 / domain(Side::Left).min(domain(Side::Right))
}

fn join_rows(join: &Join) -> f64 {
    let (left, right) = (&join.left.estimate, &join.right.estimate);
    let residual: f64 = join.residual.iter().map(guess_selectivity).product();
    let pairs = left.rows * right.rows * key_selectivity(&join.keys.iter().collect::<Vec<_>>(), left, right) * residual;
    match join.kind {
        JoinType::Inner => pairs,
        JoinType::Left => pairs.max(left.rows),
        JoinType::Right => pairs.max(right.rows),
        JoinType::Full => pairs.max(left.rows).max(right.rows),
        JoinType::Semi => pairs.min(left.rows),
        JoinType::Anti => (left.rows - pairs).max(left.rows / 3.0),
    }
}

pub(super) fn guess_selectivity(predicate: &Expr) -> f64 {
    match predicate {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::And => guess_selectivity(left) * guess_selectivity(right),
            Operator::Or => (guess_selectivity(left) + guess_selectivity(right)).min(1.0),
            Operator::Eq => 0.1,
            Operator::NotEq => 0.9,
            _ => 0.35,
        },
        Expr::IsNotNull(_) => 0.95,
        _ => 0.5,
    }
}

/// Estimates a scan. With `look`, that takes a sample, by which its filters are ordered too.
pub(super) fn of_table(scan: &mut TableScan, look: bool, inputs: &Inputs) -> Result<Estimate> {
    let files = Arc::clone(&scan.files);
    let read: Vec<_> = scan.columns.iter().filter(|(name, _)| scan.used.contains(name)).cloned().collect();
    let sample = if look { Some(inputs.peek(&files, &read)?) } else { None };
    let sample = sample.filter(|sample| sample.num_rows() > 0);
    let statistics = if look { inputs.statistics(&files)? } else { Vec::new() };

    let mut columns = HashMap::new();
    for (position, (name, origin)) in read.iter().enumerate() {
        let (width, known) = match origin {
            Origin::Data(index, _) => {
                let column = files.table().descriptor.columns.get(*index).map(|column| &column.name);
                let known =
                    statistics.iter().find(|known| Some(&known.column) == column).map(|known| known.distinct as f64);
                (files.widths.get(*index).copied().unwrap_or(UNKNOWN_WIDTH), known)
            }
            _ => (UNKNOWN_WIDTH, None),
        };
        let sampled = sample.as_ref().map(|sample| sampled_domain(sample.column(position))).transpose()?;
        let domain = known.or(sampled).unwrap_or(files.rows).min(files.rows);
        columns.insert(name.clone(), ColumnEstimate { width, domain, table_rows: files.rows });
    }
    let selectivity = match &sample {
        Some(sample) => order_filters(&mut scan.filters, sample, files.rows)?,
        None => scan.filters.iter().map(guess_selectivity).product(),
    };
    Ok(Estimate { rows: files.rows * selectivity, columns })
}

/// Puts first the filters that drop the most rows for their cost, and gives the share of rows that pass them all.
fn order_filters(filters: &mut Vec<Expr>, sample: &RecordBatch, table_rows: f64) -> Result<f64> {
    let total = sample.num_rows() as f64;
    let mut passing = arrow::buffer::BooleanBuffer::new_set(sample.num_rows());
    let mut ranked = Vec::new();
    for filter in filters.iter() {
        // A filter may fail on rows that an earlier one keeps from it. Then the written order stays.
        let Ok(verdicts) = mask(&*Expression(filter.clone()).compile(sample.schema_ref())?, sample) else {
            return Ok(0.5);
        };
        let is_fixed_width =
            |name: &str| sample.column_by_name(name).is_some_and(|column| column.data_type().is_primitive());
        let cost: f64 =
            filter.column_refs().iter().map(|column| if is_fixed_width(&column.name) { 1.0 } else { 2.0 }).sum();
        ranked.push(((verdicts.true_count() as f64 / total - 1.0) / cost.max(1.0), filter.clone()));
        passing &= verdicts.values();
    }
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    *filters = ranked.into_iter().map(|(_, filter)| filter).collect();
    Ok((passing.count_set_bits() as f64 / total).max(0.5 / total.min(table_rows).max(1.0)))
}

/// An upper bound on a column's distinct values, as far as a sample shows one.
fn sampled_domain(values: &ArrayRef) -> Result<f64> {
    let distinct = hash_rows(std::slice::from_ref(values), values.len())?.into_iter().collect::<HashSet<_>>().len();
    // Runs of equal values, as a sorted file has, say nothing of how many other values there are.
    if distinct * 10 < values.len() {
        return Ok(distinct as f64);
    }
    if !(values.data_type().is_signed_integer() || *values.data_type() == DataType::Date32) {
        return Ok(f64::INFINITY);
    }
    let values = cast(values, &DataType::Int64)?;
    let values = values.as_primitive::<Int64Type>();
    let range = min(values).zip(max(values)).map_or(1.0, |(lowest, highest)| highest.abs_diff(lowest) as f64 + 1.0);
    // Values drawn from so narrow a range would repeat. So this is a run of a unique key, which goes on elsewhere.
    let is_a_run = distinct == values.len() && range < (distinct * distinct / 16) as f64;
    Ok(if is_a_run { f64::INFINITY } else { range })
}
