//! How a map task's rows find their reducer.

use arrow::array::RecordBatch;
use dovetail_functions::HiveType;
use serde::{Deserialize, Serialize};

use super::{Expression, SortKey};
use crate::blocks::inline;

/// Prefix of the column that `spread` adds to both inputs and joins on: which of a hot key's cells a row is in.
pub const SALT_COLUMN: &str = "salt";
/// Prefix of the column that marks a copy sent away from its home cell. Such a row must not come out unmatched.
pub const COPY_COLUMN: &str = "copy";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    pub tag: u32,
    pub routing: Routing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Routing {
    /// Equal keys meet in one slice of one reducer.
    Hash { keys: Vec<Expression>, nulls: NullKeys, spread: Option<Spread> },
    /// Bucket b of a Hive table goes to reducer b modulo their number.
    Bucket { keys: Vec<Expression>, types: Vec<HiveType>, version: u8, buckets: u32 },
    /// The bounds cut the rows into equal ranges, which fill the reducers and their slices in order.
    Range {
        order: Vec<SortKey>,
        #[serde(with = "inline")]
        bounds: RecordBatch,
    },
    /// Rows are dealt in turn.
    Deal,
}

/// What becomes of a row with NULL in one of the keys at these positions, which therefore matches nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum NullKeys {
    Hash,
    Drop(Vec<usize>),
    Deal(Vec<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Left,
    Right,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spread {
    pub side: Side,
    pub hot: HotKeys,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HotKeys {
    /// One row per key.
    #[serde(with = "inline")]
    pub values: RecordBatch,
    pub placements: Vec<Placement>,
}

/// A hot key's grid of cells. A left row is dealt to one row of the grid and copied along it; a right row likewise to
/// one column. So each pair meets in exactly one cell. A key that is heavy on one side has one column or one row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub rows: u32,
    pub columns: u32,
    /// The reducer of each cell, row by row.
    pub reducers: Vec<u32>,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    pub fn other(self) -> Self {
        self.pick(Self::Right, Self::Left)
    }

    pub fn pick<T>(self, left: T, right: T) -> T {
        match self {
            Self::Left => left,
            Self::Right => right,
        }
    }

    pub fn column(self, prefix: &str) -> String {
        format!("{prefix}#{}", self.pick("left", "right"))
    }
}
