//! The plan that is cut into jobs. Columns are found by name, so joins can be reordered and flipped freely.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_expr::Expr;
use dovetail_hiveql::plan::JoinHint;
use dovetail_job::plan::{Origin, Script, Side, SortKey};

use super::estimate::Estimate;
use super::exprs::{Names, columns_of, name_of};
use crate::inputs::TableFiles;

pub struct Relation {
    pub node: Node,
    /// The columns that may be asked of it.
    pub schema: SchemaRef,
    pub estimate: Estimate,
}

#[derive(Clone)]
pub enum Node {
    Table(Arc<TableScan>),
    /// For each column, its position in the shared relation.
    Shared {
        id: usize,
        positions: Vec<(String, usize)>,
    },
    Rows(RecordBatch),
    Filter(Arc<Relation>, Expr),
    Project(Arc<Relation>, Vec<(String, Expr)>),
    Join(Join),
    Aggregate {
        input: Arc<Relation>,
        keys: Vec<(String, Expr)>,
        calls: Vec<(String, Expr)>,
    },
    /// Each task's partial states of an aggregate further up, so a key may come more than once. The last column is true,
    /// and tells these rows from an outer join's padding.
    States {
        input: Arc<Relation>,
        keys: Vec<(String, Expr)>,
        calls: Vec<(String, Expr)>,
    },
    /// The calls share their PARTITION BY and ORDER BY.
    Window {
        input: Arc<Relation>,
        calls: Vec<(String, Expr)>,
    },
    Sort {
        input: Arc<Relation>,
        order: Vec<SortKey>,
        fetch: Option<usize>,
    },
    Limit {
        input: Arc<Relation>,
        skip: usize,
        fetch: Option<usize>,
    },
    /// The inputs have the union's own column names.
    Union(Vec<Arc<Relation>>),
    Unnest(Arc<Relation>, String),
    Distribute {
        input: Arc<Relation>,
        keys: Vec<Expr>,
        order: Vec<SortKey>,
    },
    Transform {
        input: Arc<Relation>,
        script: Box<Script>,
        output: SchemaRef,
    },
}

#[derive(Clone)]
pub struct TableScan {
    pub files: Arc<TableFiles>,
    pub alias: String,
    pub hint: Option<JoinHint>,
    /// Every column of the table, with its name in the statement.
    pub columns: Vec<(String, Origin)>,
    /// Those that its filters or the rest of the statement read.
    pub used: Names,
    /// The conditions that pruning did not settle, the most selective first.
    pub filters: Vec<Expr>,
}

#[derive(Clone)]
pub struct Join {
    pub kind: JoinType,
    pub left: Arc<Relation>,
    pub right: Arc<Relation>,
    pub keys: Vec<Key>,
    /// The conjuncts of the condition that are not keys.
    pub residual: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub left: Expr,
    pub right: Expr,
    pub null_safe: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinType {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

impl JoinType {
    /// Whether a row of this side can come out with no partner.
    pub fn preserves(self, side: Side) -> bool {
        matches!((self, side), (Self::Full, _) | (Self::Left | Self::Anti, Side::Left) | (Self::Right, Side::Right))
    }

    /// Whether every task may have all of this side's rows, and each row of the other side only one task.
    pub fn may_broadcast(self, side: Side) -> bool {
        !(self.preserves(side) || (self == Self::Semi && side == Side::Left))
    }

    pub fn outputs(self, side: Side) -> bool {
        side == Side::Left || !matches!(self, Self::Semi | Self::Anti)
    }

    /// Whether this side's columns come out as they went in, never as padding.
    pub fn keeps_values_of(self, side: Side) -> bool {
        self.outputs(side) && !self.preserves(side.other())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Inner => "INNER",
            Self::Left => "LEFT",
            Self::Right => "RIGHT",
            Self::Full => "FULL",
            Self::Semi => "LEFT SEMI",
            Self::Anti => "LEFT ANTI",
        }
    }
}

impl Key {
    pub fn of(&self, side: Side) -> &Expr {
        side.pick(&self.left, &self.right)
    }
}

impl Join {
    pub fn input(&self, side: Side) -> &Arc<Relation> {
        side.pick(&self.left, &self.right)
    }

    pub fn keys_of(&self, side: Side) -> Vec<Expr> {
        self.keys.iter().map(|key| key.of(side).clone()).collect()
    }

    pub fn condition_columns(&self) -> Names {
        columns_of(self.keys.iter().flat_map(|key| [&key.left, &key.right]).chain(&self.residual))
    }
}

impl Node {
    pub fn inputs(&self) -> Vec<&Arc<Relation>> {
        match self {
            Self::Table(_) | Self::Shared { .. } | Self::Rows(_) => Vec::new(),
            Self::Join(join) => vec![&join.left, &join.right],
            Self::Union(inputs) => inputs.iter().collect(),
            Self::Filter(input, _)
            | Self::Project(input, _)
            | Self::Unnest(input, _)
            | Self::Aggregate { input, .. }
            | Self::States { input, .. }
            | Self::Window { input, .. }
            | Self::Sort { input, .. }
            | Self::Limit { input, .. }
            | Self::Distribute { input, .. }
            | Self::Transform { input, .. } => vec![input],
        }
    }
}

impl Relation {
    pub fn has(&self, name: &str) -> bool {
        self.schema.column_with_name(name).is_some()
    }

    /// Whether `expr` can be computed from this relation's columns alone.
    pub fn covers(&self, expr: &Expr) -> bool {
        expr.column_refs().iter().all(|column| self.has(&column.name))
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.schema.fields().iter().map(|field| field.name())
    }

    pub fn tables(&self) -> Vec<&Arc<TableScan>> {
        self.scans().into_iter().map(|(table, _)| table).collect()
    }

    /// Each table that it reads, with the estimate of what passes the filters.
    pub fn scans(&self) -> Vec<(&Arc<TableScan>, &Estimate)> {
        match &self.node {
            Node::Table(scan) => vec![(scan, &self.estimate)],
            other => other.inputs().into_iter().flat_map(|input| input.scans()).collect(),
        }
    }

    /// The work of reading its tables, in bytes of plain text.
    pub fn weight(&self) -> f64 {
        self.tables().iter().map(|table| table.files.weight()).sum()
    }

    /// Whether a MAPJOIN hint names all of its tables, or a STREAMTABLE hint any.
    pub fn is_hinted(&self, hint: JoinHint) -> bool {
        let tables = self.tables();
        let hinted = tables.iter().filter(|table| table.hint == Some(hint)).count();
        hinted > 0 && (hinted == tables.len() || hint == JoinHint::StreamTable)
    }

    /// What EXPLAIN calls it.
    pub fn title(&self) -> String {
        let mut aliases = Vec::new();
        for table in self.tables() {
            if !aliases.contains(&&table.alias[..]) {
                aliases.push(&table.alias[..]);
            }
        }
        match aliases.as_slice() {
            [] => "a subquery".into(),
            [alias] => (*alias).to_owned(),
            [first, rest @ ..] if rest.len() > 5 => format!("({first} and {} more)", rest.len()),
            aliases => format!("({})", aliases.join(", ")),
        }
    }

    /// The table and the position of the data column whose values this column holds.
    pub fn source_of(&self, name: &str) -> Option<(&Arc<TableScan>, usize)> {
        match &self.node {
            Node::Table(scan) => match scan.columns.iter().find(|(known, _)| known == name)? {
                (_, Origin::Data(position, _)) => Some((scan, *position)),
                _ => None,
            },
            Node::Project(input, columns) => {
                input.source_of(name_of(&columns.iter().find(|(known, _)| known == name)?.1)?)
            }
            Node::Filter(..) | Node::Join(_) => {
                self.node.inputs().into_iter().find(|input| input.has(name))?.source_of(name)
            }
            _ => None,
        }
    }
}
