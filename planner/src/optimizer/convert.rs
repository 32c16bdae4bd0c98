//! Turns DataFusion's logical plans into relations.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchema, NullEquality};
use datafusion_expr::utils::split_conjunction_owned;
use datafusion_expr::{self as logical, Expr, FetchType, LogicalPlan, Operator, SkipType, SortExpr, binary_expr};
use dovetail_hiveql::plan::{Distribute, TableRead, Transform};
use dovetail_job::batch::assemble;
use dovetail_job::plan::{Expression, Origin, Script, SortKey, column, nullable_schema};

use super::distinct::project;
use super::exprs::{columns_of, identity, name_of, substitute};
use super::join_order::{self, Group};
use super::shared::{SharedPlan, read_positions, shared_read};
use super::{JoinType, Labels, Node, Optimized, Relation, TableScan, estimate};
use crate::inputs::{Inputs, TableSelection};
use crate::{Error, Result};

pub(super) struct Converter<'a> {
    inputs: &'a Inputs<'a>,
    /// Whether any choice depends on how many rows pass a filter or form a group. If none does, no sample is read.
    needs_samples: bool,
    shared: BTreeMap<usize, (Arc<Relation>, Vec<usize>)>,
    labels: Labels,
    names_made: usize,
}

impl<'a> Converter<'a> {
    pub(super) fn new<'p>(inputs: &'a Inputs<'a>, mut plans: impl Iterator<Item = &'p LogicalPlan>) -> Self {
        let weighs = |node: &LogicalPlan| Ok(matches!(node, LogicalPlan::Join(_) | LogicalPlan::Aggregate(_)));
        let needs_samples = plans.any(|plan| plan.exists(weighs).unwrap_or(true));
        Self { inputs, needs_samples, shared: BTreeMap::new(), labels: Labels::default(), names_made: 0 }
    }

    pub(super) fn share(&mut self, shared: &SharedPlan) -> Result<()> {
        let relation = self.convert(&shared.plan)?;
        self.shared.insert(shared.id, (relation, shared.positions.clone()));
        Ok(())
    }

    pub(super) fn finish(self, outputs: Vec<Arc<Relation>>) -> Optimized {
        let shared = self.shared.into_iter().map(|(id, (relation, _))| (id, relation)).collect();
        Optimized { outputs, shared, labels: self.labels }
    }

    pub(super) fn fresh_name(&mut self, stem: &str) -> String {
        self.names_made += 1;
        format!("{stem}#p{}", self.names_made)
    }

    /// The relation has exactly the plan's columns, in order.
    pub(super) fn convert(&mut self, plan: &LogicalPlan) -> Result<Arc<Relation>> {
        let schema = flat_schema(plan.schema());
        let named = |exprs: &[Expr], skipped: usize| -> Result<Vec<(String, Expr)>> {
            let names = schema.fields().iter().skip(skipped).map(|field| field.name().clone());
            names.zip(exprs).map(|(name, expr)| Ok((name, flat(expr)?))).collect()
        };
        let node = match plan {
            LogicalPlan::TableScan(scan) => return self.scan(scan, schema),
            LogicalPlan::Join(join) => return Ok(showing(&*self.join(plan, join)?, schema)),
            LogicalPlan::Projection(projection) => {
                let (input, columns) = (self.convert(&projection.input)?, named(&projection.expr, 0)?);
                if only_drops_columns(projection) {
                    return Ok(showing(&input, schema));
                }
                for (name, expr) in &columns {
                    if let Some(label) = name_of(expr).and_then(|source| self.labels.0.get(source)).cloned() {
                        self.labels.0.insert(name.clone(), label);
                    }
                }
                Node::Project(input, columns)
            }
            LogicalPlan::Filter(filter) => Node::Filter(self.convert(&filter.input)?, flat(&filter.predicate)?),
            LogicalPlan::Aggregate(aggregate) => {
                let (keys, calls) =
                    (named(&aggregate.group_expr, 0)?, named(&aggregate.aggr_expr, aggregate.group_expr.len())?);
                let input = self.convert(&aggregate.input)?;
                return self.aggregate(input, keys, calls, schema);
            }
            LogicalPlan::Window(window) => {
                let input = self.convert(&window.input)?;
                let calls = named(&window.window_expr, input.schema.fields().len())?;
                return Ok(showing(&*windows(input, calls, &schema)?, schema));
            }
            LogicalPlan::Sort(sort) => {
                Node::Sort { input: self.convert(&sort.input)?, order: sort_keys(&sort.expr)?, fetch: sort.fetch }
            }
            LogicalPlan::Limit(limit) => match (limit.get_skip_type()?, limit.get_fetch_type()?) {
                (SkipType::Literal(skip), FetchType::Literal(fetch)) => {
                    Node::Limit { input: self.convert(&limit.input)?, skip, fetch }
                }
                _ => return Err(Error::user("LIMIT must be a number")),
            },
            LogicalPlan::Union(union) => {
                let mut branches = Vec::new();
                for input in &union.inputs {
                    let input = self.convert(input)?;
                    let renamed = schema
                        .fields()
                        .iter()
                        .zip(input.names())
                        .map(|(to, from)| (to.name().clone(), column(from)))
                        .collect();
                    branches.push(Relation::new(Node::Project(input, renamed), Arc::clone(&schema)));
                }
                Node::Union(branches)
            }
            LogicalPlan::Values(values) => Node::Rows(evaluate_rows(&values.values, &schema)?),
            LogicalPlan::EmptyRelation(empty) if empty.produce_one_row => {
                let nulls = schema.fields().iter().map(|field| arrow::array::new_null_array(field.data_type(), 1));
                Node::Rows(assemble(&schema, nulls.collect(), 1)?)
            }
            LogicalPlan::EmptyRelation(_) => Node::Rows(RecordBatch::new_empty(Arc::clone(&schema))),
            LogicalPlan::Unnest(unnest) => {
                let [(position, _)] = unnest.list_type_columns[..] else {
                    return Err(Error::internal("cannot unnest this"));
                };
                let input = self.convert(&unnest.input)?;
                let (list, element) = (input.schema.field(position).name().clone(), schema.field(position).name());
                if list == *element {
                    Node::Unnest(input, list)
                } else {
                    let renamed = schema
                        .fields()
                        .iter()
                        .zip(input.names())
                        .map(|(to, from)| (to.name().clone(), column(from)))
                        .collect();
                    Node::Unnest(project(input, renamed)?, element.clone())
                }
            }
            LogicalPlan::Extension(extension) => self.extension(extension, &schema)?,
            other => return Err(Error::internal(format!("cannot run {}", other.display()))),
        };
        Ok(Relation::new(node, schema))
    }

    fn extension(&mut self, extension: &logical::Extension, schema: &SchemaRef) -> Result<Node> {
        if let Some(Distribute { input, keys, order }) = extension.node.as_any().downcast_ref() {
            let keys = keys.iter().map(flat).collect::<Result<_>>()?;
            return Ok(Node::Distribute { input: self.convert(input)?, keys, order: sort_keys(order)? });
        }
        let unknown = || Error::internal(format!("cannot run {}", extension.node.name()));
        let transform = extension.node.as_any().downcast_ref::<Transform>().ok_or_else(unknown)?.clone();
        let Transform { input, command, input_columns, input_format, output_columns, output_format, .. } = transform;
        let script = Box::new(Script { command, input_columns, input_format, output_columns, output_format });
        Ok(Node::Transform { input: self.convert(&input)?, script, output: Arc::clone(schema) })
    }

    fn scan(&mut self, scan: &logical::TableScan, schema: SchemaRef) -> Result<Arc<Relation>> {
        if let Some(read) = shared_read(scan) {
            let (source, kept) =
                self.shared.get(&read.id).ok_or_else(|| Error::internal("a shared plan is missing"))?;
            let positions = read_positions(scan).into_iter().filter_map(|position| kept.binary_search(&position).ok());
            let positions: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).zip(positions).collect();
            let estimate =
                source.estimate.renamed(positions.iter().map(|(name, at)| (name, source.schema.field(*at).name())));
            return Ok(Arc::new(Relation { node: Node::Shared { id: read.id, positions }, schema, estimate }));
        }
        let read = (&*scan.source as &dyn std::any::Any).downcast_ref::<TableRead>();
        let read = read.ok_or_else(|| Error::internal(format!("cannot read {}", scan.table_name)))?;
        let (data, partitions) = (read.table.descriptor.columns.len(), read.table.partition_columns.len());
        let in_statement = |name: &str| datafusion_common::Column::new(Some(scan.table_name.clone()), name).flat_name();
        let mut columns = Vec::new();
        for (position, declared) in read.columns().into_iter().enumerate() {
            self.labels.0.insert(in_statement(&declared.name), format!("{}.{}", read.alias, declared.name));
            columns.push((
                in_statement(&declared.name),
                match position.checked_sub(data) {
                    None => Origin::Data(position, declared.ty),
                    Some(position) if position < partitions => Origin::Partition(position, declared.ty),
                    Some(_) => Origin::FileName,
                },
            ));
        }
        // A scan's filters may name its columns with or without the table.
        let bare = |filter: &Expr| flat(&logical::expr_rewriter::unnormalize_col(filter.clone()));
        let filters = scan.filters.iter().map(bare).collect::<Result<Vec<_>>>()?;
        let (selection, filters) = TableSelection::new(read, filters.into_iter().flat_map(split_conjunction_owned));
        let filters = filters.iter().map(|filter| substitute(filter, |name| Some(column(in_statement(name)))));

        let files = self.inputs.list(selection)?;
        let filters = filters.collect::<Result<Vec<_>>>()?;
        let mut used = columns_of(&filters);
        used.extend(schema.fields().iter().map(|field| field.name().clone()));
        let mut table = TableScan { files, alias: read.alias.clone(), hint: read.hint, columns, used, filters };
        let estimate = estimate::of_table(&mut table, self.needs_samples, self.inputs)?;
        Ok(Arc::new(Relation { node: Node::Table(Arc::new(table)), schema, estimate }))
    }

    fn join(&mut self, plan: &LogicalPlan, join: &logical::Join) -> Result<Arc<Relation>> {
        let kind = join_type(join)?;
        if matches!(kind, JoinType::Inner | JoinType::Semi | JoinType::Anti) && !is_volatile(join) {
            return joined(&self.group(plan)?);
        }
        let (left, right) = (self.convert(&join.left)?, self.convert(&join.right)?);
        let relation = join_order::join(kind, left, right, condition(join)?);
        let Node::Join(mut join) = relation.node.clone() else { return Ok(relation) };
        // A key such as `concat(rand(), k)` is computed once, so that the shuffle and the join see the same value.
        for key in &mut join.keys {
            for (value, input) in [(&mut key.left, &mut join.left), (&mut key.right, &mut join.right)] {
                if value.is_volatile() {
                    let (name, mut columns) = (self.fresh_name("key"), identity(input.names()));
                    self.labels.0.insert(name.clone(), self.labels.show(value));
                    columns.push((name.clone(), std::mem::replace(value, column(name))));
                    *input = project(Arc::clone(input), columns)?;
                }
            }
        }
        Ok(Relation::new(Node::Join(join), Arc::clone(&relation.schema)))
    }

    /// The inputs and conditions of the inner joins at the top of `plan`.
    fn group(&mut self, plan: &LogicalPlan) -> Result<Group> {
        let alone = |relation| Group { inputs: vec![relation], conjuncts: Vec::new() };
        let join = match plan {
            LogicalPlan::Projection(projection) if only_drops_columns(projection) => {
                return self.group(&projection.input);
            }
            LogicalPlan::Join(join) if !is_volatile(join) => join,
            _ => return Ok(alone(self.convert(plan)?)),
        };
        match join_type(join)? {
            JoinType::Inner => {
                let (mut group, right) = (self.group(&join.left)?, self.group(&join.right)?);
                group.inputs.extend(right.inputs);
                group.conjuncts.extend(right.conjuncts.into_iter().chain(condition(join)?));
                Ok(group)
            }
            kind @ (JoinType::Semi | JoinType::Anti) => {
                let (mut group, right, condition) =
                    (self.group(&join.left)?, self.convert(&join.right)?, condition(join)?);
                let left = joined(&group)?;
                let is_absorbed = group.inputs.len() > 1 && group.absorb(kind, &right, &condition, left.estimate.rows);
                Ok(if is_absorbed { group } else { alone(join_order::join(kind, left, right, condition)) })
            }
            _ => Ok(alone(self.convert(plan)?)),
        }
    }
}

fn joined(group: &Group) -> Result<Arc<Relation>> {
    group.joined().ok_or_else(|| Error::internal("a join has no inputs"))
}

fn join_type(join: &logical::Join) -> Result<JoinType> {
    Ok(match join.join_type {
        logical::JoinType::Inner => JoinType::Inner,
        logical::JoinType::Left => JoinType::Left,
        logical::JoinType::Right => JoinType::Right,
        logical::JoinType::Full => JoinType::Full,
        logical::JoinType::LeftSemi => JoinType::Semi,
        logical::JoinType::LeftAnti => JoinType::Anti,
        other => return Err(Error::internal(format!("cannot run a {other} join"))),
    })
}

fn is_volatile(join: &logical::Join) -> bool {
    join.on.iter().flat_map(|(left, right)| [left, right]).chain(&join.filter).any(Expr::is_volatile)
}

fn condition(join: &logical::Join) -> Result<Vec<Expr>> {
    let equals =
        if join.null_equality == NullEquality::NullEqualsNull { Operator::IsNotDistinctFrom } else { Operator::Eq };
    let keys = join.on.iter().map(|(left, right)| binary_expr(left.clone(), equals, right.clone()));
    let conjuncts = keys.chain(join.filter.clone()).map(|conjunct| flat(&conjunct)).collect::<Result<Vec<_>>>()?;
    Ok(conjuncts.into_iter().flat_map(split_conjunction_owned).collect())
}

/// One window operator for each PARTITION BY and ORDER BY that the calls have.
fn windows(mut input: Arc<Relation>, mut calls: Vec<(String, Expr)>, schema: &SchemaRef) -> Result<Arc<Relation>> {
    let layout = |call: &Expr| match call {
        Expr::WindowFunction(call) => Some((call.params.partition_by.clone(), call.params.order_by.clone())),
        _ => None,
    };
    while let Some(first) = calls.first().map(|(_, call)| layout(call)) {
        let alike: Vec<_> = calls.extract_if(.., |(_, call)| layout(call) == first).collect();
        let added = alike.iter().map(|(name, _)| schema.field_with_name(name).cloned().map(Arc::new));
        let fields = input.schema.fields().iter().cloned().map(Ok).chain(added).collect::<Result<Vec<_>, _>>()?;
        input = Relation::new(Node::Window { input, calls: alike }, Arc::new(Schema::new(fields)));
    }
    Ok(input)
}

fn evaluate_rows(rows: &[Vec<Expr>], schema: &SchemaRef) -> Result<RecordBatch> {
    let one_row = assemble(&Arc::new(Schema::empty()), Vec::new(), 1)?;
    let value = |expr: &Expr| -> Result<ArrayRef> {
        Ok(Expression(flat(expr)?).compile(one_row.schema_ref())?.evaluate(&one_row)?.into_array(1)?)
    };
    let column = |position: usize| -> Result<ArrayRef> {
        let values = rows.iter().map(|row| value(&row[position])).collect::<Result<Vec<_>>>()?;
        Ok(arrow::compute::concat(&values.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    };
    Ok(assemble(schema, (0..schema.fields().len()).map(column).collect::<Result<_>>()?, rows.len())?)
}

fn only_drops_columns(projection: &logical::Projection) -> bool {
    projection.expr.iter().all(|expr| matches!(expr, Expr::Column(_)))
}

/// The same relation, of which only these columns may be asked.
fn showing(relation: &Relation, schema: SchemaRef) -> Arc<Relation> {
    Arc::new(Relation { node: relation.node.clone(), schema, estimate: relation.estimate.clone() })
}

fn sort_keys(order: &[SortExpr]) -> Result<Vec<SortKey>> {
    let key = |key: &SortExpr| {
        Ok(SortKey { value: Expression(flat(&key.expr)?), descending: !key.asc, nulls_first: key.nulls_first })
    };
    order.iter().map(key).collect()
}

fn flat_schema(schema: &DFSchema) -> SchemaRef {
    let names = schema.columns().into_iter().map(|column| column.flat_name());
    nullable_schema(names.zip(schema.fields().iter().map(|field| field.data_type().clone())))
}

/// Without aliases, and with each column's qualifier folded into its name.
fn flat(expr: &Expr) -> Result<Expr> {
    let flatten = |expr| {
        Ok(match expr {
            Expr::Column(qualified) => Transformed::yes(column(qualified.flat_name())),
            Expr::Alias(alias) => Transformed::yes(*alias.expr),
            other => Transformed::no(other),
        })
    };
    Ok(expr.clone().transform_up(flatten)?.data)
}
