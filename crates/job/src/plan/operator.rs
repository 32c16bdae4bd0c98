//! The tree of operators that a task runs. Columns are found by name, and every column may be NULL.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use dovetail_functions::Column;
use dovetail_storage::delimited::DelimitedFormat;
use serde::{Deserialize, Serialize};

use super::{Expression, JoinMethod, JoinSpec, Scan, SortKey};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operator {
    pub kind: Kind,
    pub inputs: Vec<Arc<Operator>>,
    pub schema: SchemaRef,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    Scan(Scan),
    /// The current slice's rows of one tag.
    Shuffled(u32),
    /// Runs its input afresh on each slice of the reducer.
    EachSlice,
    /// Runs its input once in a process, under this number, however many operators read it.
    Cached(u32),
    Filter(Expression),
    Project(Vec<Expression>),
    /// The inputs are the build side and the probe side.
    Join(JoinSpec),
    Aggregate(Aggregation),
    /// Appends a column per call. The calls share their PARTITION BY and ORDER BY.
    Window(Vec<Expression>),
    Sort {
        order: Vec<SortKey>,
        fetch: Option<usize>,
    },
    Limit {
        skip: usize,
        fetch: Option<usize>,
    },
    /// Gives a row per element of the list column at this position.
    Unnest(usize),
    Transform(Box<Script>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aggregation {
    pub phase: AggregatePhase,
    pub keys: Vec<(String, Expression)>,
    pub calls: Vec<(String, Expression)>,
    /// The schema of the rows before any phase, which the expressions refer to.
    pub raw: SchemaRef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AggregatePhase {
    /// Rows in, states out. Gives up when it finds that few keys repeat.
    Partial,
    /// Likewise, but never gives up: it guards the reducers from a hot key.
    PersistentPartial,
    /// States in, states out.
    Merge,
    /// States in, results out.
    Final,
    Whole,
}

/// The user's program in a TRANSFORM.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    pub command: String,
    pub input_columns: Vec<Column>,
    pub input_format: DelimitedFormat,
    pub output_columns: Vec<Column>,
    pub output_format: DelimitedFormat,
}

pub fn nullable_schema<N: Into<String>>(columns: impl IntoIterator<Item = (N, DataType)>) -> SchemaRef {
    Arc::new(Schema::new(columns.into_iter().map(|(name, ty)| Field::new(name, ty, true)).collect::<Vec<_>>()))
}

impl Operator {
    pub fn leaf(kind: Kind, schema: SchemaRef) -> Arc<Self> {
        Arc::new(Self { kind, inputs: Vec::new(), schema })
    }

    /// Puts an operator with the given output on top of this one.
    pub fn then(self: Arc<Self>, kind: Kind, schema: SchemaRef) -> Arc<Self> {
        Arc::new(Self { kind, inputs: vec![self], schema })
    }

    /// Puts an operator that keeps the columns as they are on top of this one.
    pub fn then_keeping_columns(self: Arc<Self>, kind: Kind) -> Arc<Self> {
        let schema = Arc::clone(&self.schema);
        self.then(kind, schema)
    }

    pub fn project(self: Arc<Self>, columns: Vec<(String, Expression)>) -> Result<Arc<Self>> {
        let (names, expressions): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let compiled = Expression::compile_all(&expressions, &self.schema)?;
        let types = compiled.0.iter().map(|expr| expr.data_type(&self.schema)).collect::<Result<Vec<_>, _>>()?;
        Ok(self.then(Kind::Project(expressions), nullable_schema(names.into_iter().zip(types))))
    }

    pub fn aggregate(self: Arc<Self>, aggregation: Aggregation) -> Result<Arc<Self>> {
        let schema = aggregation.schema(&self.schema)?;
        Ok(self.then(Kind::Aggregate(aggregation), schema))
    }

    pub fn unnest(self: Arc<Self>, name: &str) -> Result<Arc<Self>> {
        let position = self.schema.index_of(name)?;
        let DataType::List(element) = self.schema.field(position).data_type() else {
            return Err(Error::Internal(format!("{name} is not a list")));
        };
        let schema = nullable_schema(self.schema.fields().iter().enumerate().map(|(index, field)| {
            (field.name(), if index == position { element.data_type() } else { field.data_type() }.clone())
        }));
        Ok(self.then(Kind::Unnest(position), schema))
    }

    /// A join that outputs those of its inputs' columns that are `wanted`.
    pub fn join(build: Arc<Self>, probe: Arc<Self>, spec: JoinSpec, wanted: &dyn Fn(&str) -> bool) -> Arc<Self> {
        let sides = [(&build, spec.kind.outputs_build()), (&probe, spec.kind.outputs_probe())];
        let available = sides.iter().filter(|(_, output)| *output).flat_map(|(side, _)| side.schema.fields());
        let fields: Vec<FieldRef> = available.filter(|field| wanted(field.name())).cloned().collect();
        Arc::new(Self { kind: Kind::Join(spec), inputs: vec![build, probe], schema: Arc::new(Schema::new(fields)) })
    }

    /// This operator and all beneath it, parents first and build sides before probe sides, which is the order in
    /// which inputs are read. The partners of key filters are included.
    pub fn descendants(self: &Arc<Self>) -> Vec<&Arc<Self>> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(operator) = pending.pop() {
            found.push(operator);
            pending.extend(operator.inputs.iter().rev());
            if let Kind::Scan(scan) = &operator.kind {
                pending.extend(scan.key_filters.iter().map(|filter| &filter.partner_keys));
            }
        }
        found
    }

    pub fn scans(self: &Arc<Self>) -> impl Iterator<Item = &Scan> {
        self.descendants().into_iter().filter_map(|operator| match &operator.kind {
            Kind::Scan(scan) => Some(scan),
            _ => None,
        })
    }

    /// The number of the broadcast that this operator joins with, if it is a map join.
    pub fn broadcast(&self) -> Option<u32> {
        match &self.kind {
            Kind::Join(JoinSpec { method: JoinMethod::Broadcast(id), .. }) => Some(*id),
            _ => None,
        }
    }

    pub(crate) fn input(&self, position: usize) -> Result<&Arc<Self>> {
        self.inputs.get(position).ok_or_else(|| Error::Internal("an operator lacks an input".into()))
    }
}
