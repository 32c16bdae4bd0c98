//! DISTINCT aggregates become two plain ones. The first groups by the distinct value too, so that a hot group is spread
//! over the reducers and no task holds a group's values in memory.

use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use datafusion_common::ScalarValue;
use datafusion_expr::expr::AggregateFunction;
use datafusion_expr::{Expr, lit, when};
use datafusion_functions_aggregate::first_last::first_value_udaf;
use dovetail_job::plan::{Expression, column, nullable_schema};

use super::convert::Converter;
use super::exprs::{columns_of, identity};
use super::{Node, Relation};
use crate::{Error, Result};

type Definitions = Vec<(String, Expr)>;

impl Converter<'_> {
    pub(super) fn aggregate(
        &mut self,
        input: Arc<Relation>,
        keys: Definitions,
        calls: Definitions,
        schema: SchemaRef,
    ) -> Result<Arc<Relation>> {
        let functions = calls.iter().map(|(name, call)| match call {
            Expr::AggregateFunction(function) => Ok((name, function)),
            _ => Err(Error::internal(format!("{name} is not an aggregate"))),
        });
        let functions = functions.collect::<Result<Vec<_>>>()?;
        // Calls that see the same rows form a set: the plain ones (`None`), or those of one DISTINCT list.
        let set_of =
            |function: &AggregateFunction| Some(function.params.args.clone()).filter(|_| function.params.distinct);
        let mut sets = Vec::new();
        for set in functions.iter().map(|(_, function)| set_of(function)) {
            if !sets.contains(&set) {
                sets.push(set);
            }
        }
        if sets.iter().all(Option::is_none) {
            return Ok(Relation::new(Node::Aggregate { input, keys, calls }, schema));
        }

        // With several sets, each row is repeated once for each, under the set's number.
        let number = self.fresh_name("set");
        let in_set = |set: usize| (sets.len() > 1).then(|| column(&number).eq(lit(set as i32)));
        let mut inner_keys = keys.clone();
        let input = if sets.len() > 1 {
            inner_keys.push((number.clone(), column(&number)));
            repeated(input, keys.iter().chain(&calls).map(|(_, expr)| expr), &number, sets.len())?
        } else {
            input
        };
        let mut values = Vec::new();
        for (set, arguments) in sets.iter().enumerate() {
            let mut names = Vec::new();
            for argument in arguments.iter().flatten() {
                let value = in_set(set).map_or(Ok(argument.clone()), |ours| when(ours, argument.clone()).end())?;
                let name = self.fresh_name("distinct");
                names.push(column(&name));
                inner_keys.push((name, value));
            }
            values.push(names);
        }
        let mut inner_types = types(&inner_keys, &input.schema)?;
        let (mut inner_calls, mut outer_calls, mut results) =
            (Vec::new(), Vec::new(), identity(keys.iter().map(|(name, _)| name)));
        for (name, function) in functions {
            let set = sets.iter().position(|set| *set == set_of(function)).unwrap_or_default();
            let over = |func: &Arc<_>, args| {
                Expr::AggregateFunction(AggregateFunction::new_udf(
                    Arc::clone(func),
                    args,
                    false,
                    in_set(set).map(Box::new),
                    vec![],
                    None,
                ))
            };
            if function.params.filter.is_some() {
                return Err(Error::unsupported("an aggregate with a FILTER beside a DISTINCT one is not supported"));
            }
            if function.params.distinct {
                outer_calls.push((name.clone(), over(&function.func, values[set].clone())));
                results.push((name.clone(), column(name)));
                continue;
            }
            let (inner, ty) = (self.fresh_name("plain"), schema.field_with_name(name)?.data_type());
            inner_calls.push((inner.clone(), over(&function.func, function.params.args.clone())));
            outer_calls.push((name.clone(), over(&first_value_udaf(), vec![column(&inner)])));
            inner_types.push((inner, ty.clone()));
            // With no rows at all the inner aggregate has no result to pass on, but a count must be 0.
            let of_nothing = function.func.default_value(ty)?;
            let result = if of_nothing.is_null() {
                column(name)
            } else {
                when(column(name).is_null(), lit(of_nothing)).otherwise(column(name))?
            };
            results.push((name.clone(), result));
        }
        let inner = Relation::new(
            Node::Aggregate { input, keys: inner_keys, calls: inner_calls },
            nullable_schema(inner_types),
        );
        let outer =
            Node::Aggregate { input: inner, keys: identity(keys.iter().map(|(name, _)| name)), calls: outer_calls };
        Ok(Relation::new(Node::Project(Relation::new(outer, Arc::clone(&schema)), results), schema))
    }
}

/// Each row `times` times, with the columns that `exprs` use and a column `number` that counts from 0.
fn repeated<'a>(
    input: Arc<Relation>,
    exprs: impl Iterator<Item = &'a Expr>,
    number: &str,
    times: usize,
) -> Result<Arc<Relation>> {
    let numbers: Vec<_> = (0..times as i32).map(ScalarValue::from).collect();
    let mut columns = identity(columns_of(exprs).iter());
    let kept = types(&columns, &input.schema)?;
    columns
        .push((number.to_owned(), lit(ScalarValue::List(ScalarValue::new_list_nullable(&numbers, &DataType::Int32)))));
    let schema = nullable_schema(kept.into_iter().chain([(number.to_owned(), DataType::Int32)]));
    Ok(Relation::new(Node::Unnest(project(input, columns)?, number.to_owned()), schema))
}

pub(super) fn project(input: Arc<Relation>, columns: Definitions) -> Result<Arc<Relation>> {
    let schema = nullable_schema(types(&columns, &input.schema)?);
    Ok(Relation::new(Node::Project(input, columns), schema))
}

fn types(definitions: &[(String, Expr)], input: &SchemaRef) -> Result<Vec<(String, DataType)>> {
    let type_of = |expr: &Expr| -> Result<_> { Ok(Expression(expr.clone()).compile(input)?.data_type(input)?) };
    definitions.iter().map(|(name, expr)| Ok((name.clone(), type_of(expr)?))).collect()
}
