//! Starts an aggregate below the joins beneath it, so that a shuffle carries a state for each key and not every row.
//!
//! The input that has the calls' arguments is grouped by each of its columns that a join or the GROUP BY reads. The
//! rows of a group therefore have the same partners, and merging its state once for each partner gives the same result.

use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use datafusion_expr::{Expr, lit, when};
use dovetail_functions::never_fails;
use dovetail_job::plan::{AggregatePhase, Aggregation, Side, column, nullable_schema};

use super::exprs::{Names, below, columns_of, expressions, identity, terms};
use super::join_order::relation_of;
use super::{Join, Node, Relation};
use crate::Result;

/// The last column of [`Node::States`].
pub const PRESENT: &str = "present#states";
/// An expression can double in size with each projection that it passes.
const MOST_TERMS: usize = 200;

type Definitions = Vec<(String, Expr)>;

/// An aggregate's input, with states in place of rows.
pub struct Early {
    pub joined: Arc<Relation>,
    /// The GROUP BY's keys over `joined`.
    pub keys: Definitions,
    /// The calls' states over `joined`.
    pub states: Definitions,
    /// The calls over `raw`, the rows that they began with.
    pub calls: Definitions,
    pub raw: SchemaRef,
}

/// Whether one side of a join should be replaced by these states. The names are the columns that are read of the join.
pub type Pays<'a> = &'a dyn Fn(&Join, Side, &Names, &Relation) -> bool;

pub fn aggregate_early(input: &Relation, keys: Definitions, calls: Definitions, pays: Pays) -> Result<Option<Early>> {
    if let Node::Project(input, definitions) = &input.node {
        let lower = |exprs: Definitions| -> Option<Definitions> {
            let lowered = |expr| below(&expr, definitions).filter(|expr| terms(expr) <= MOST_TERMS);
            exprs.into_iter().map(|(name, expr)| Some((name, lowered(expr)?))).collect()
        };
        let Some((keys, calls)) = lower(keys).zip(lower(calls)) else { return Ok(None) };
        return aggregate_early(input, keys, calls, pays);
    }
    // The calls will also see the rows that have no partner.
    let may_move = |(_, call): &(String, Expr)| {
        never_fails(call) && matches!(call, Expr::AggregateFunction(call) if call.params.filter.is_none())
    };
    if calls.is_empty() || !calls.iter().all(may_move) || keys.iter().any(|(_, key)| key.is_volatile()) {
        return Ok(None);
    }
    let Some((joined, partial)) = lower(input, columns_of(keys.iter().map(|(_, key)| key)), &calls, pays)? else {
        return Ok(None);
    };
    let (mut states, paddings) = (Vec::new(), partial.states_of_padding()?);
    for (field, padding) in partial.schema(&partial.raw)?.fields().iter().skip(partial.keys.len()).zip(paddings) {
        let state = when(column(PRESENT), column(field.name())).otherwise(lit(padding.cast_to(field.data_type())?))?;
        states.push((field.name().clone(), state));
    }
    Ok(Some(Early { joined, keys, states, calls, raw: partial.raw }))
}

/// The join with states at the deepest place where they pay, and the aggregation that makes them.
fn lower(
    relation: &Relation,
    read_above: Names,
    calls: &Definitions,
    pays: Pays,
) -> Result<Option<(Arc<Relation>, Aggregation)>> {
    let Node::Join(join) = &relation.node else { return Ok(None) };
    let has_arguments =
        |&side: &Side| join.kind.outputs(side) && calls.iter().all(|(_, call)| join.input(side).covers(call));
    let rows = |side: Side| join.input(side).estimate.rows;
    let side = Side::BOTH.into_iter().filter(has_arguments).max_by(|&a, &b| rows(a).total_cmp(&rows(b)));
    let Some(side) = side.filter(|_| !join.keys.is_empty() && !join.residual.iter().any(Expr::is_volatile)) else {
        return Ok(None);
    };
    let (input, read) = (join.input(side), &read_above | &join.condition_columns());
    let lowered = match lower(input, read.clone(), calls, pays)? {
        None => states(input, &read, calls)?.filter(|(states, _)| pays(join, side, &read, states)),
        deeper => deeper,
    };
    Ok(lowered.map(|(lowered, partial)| {
        let mut join = join.clone();
        *side.pick(&mut join.left, &mut join.right) = lowered;
        (relation_of(join), partial)
    }))
}

fn states(input: &Arc<Relation>, read: &Names, calls: &Definitions) -> Result<Option<(Arc<Relation>, Aggregation)>> {
    let keys: Vec<_> = input.schema.fields().iter().filter(|field| read.contains(field.name())).collect();
    // Grouping would make one of 0.0 and -0.0, which an expression further up can tell apart.
    if keys.iter().any(|key| key.data_type().is_floating() || key.data_type().is_nested() || key.data_type().is_null())
    {
        return Ok(None);
    }
    let keys = identity(keys.into_iter().map(|key| key.name()));
    let partial = Aggregation {
        phase: AggregatePhase::Partial,
        keys: expressions(&keys),
        calls: expressions(calls),
        raw: Arc::clone(&input.schema),
    };
    let schema = partial.schema(&input.schema)?;
    let fields = schema.fields().iter().map(|field| (field.name().as_str(), field.data_type().clone()));
    let node = Node::States { input: Arc::clone(input), keys, calls: calls.clone() };
    Ok(Some((Relation::new(node, nullable_schema(fields.chain([(PRESENT, DataType::Boolean)]))), partial)))
}
