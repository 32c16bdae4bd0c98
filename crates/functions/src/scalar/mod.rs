//! Scalar functions and operators: one table for each family, in alphabetical order.

mod arithmetic;
mod arrays;
pub mod complex;
mod conditional;
mod dates;
mod digests;
pub mod documents;
mod encoding;
mod interval;
mod like;
mod logic;
mod masks;
mod math;
mod patterns;
pub mod reflect;
mod rounding;
mod session;
mod strings;

use crate::registry::{Call, Function};
use crate::{HiveType, Result, Typed, explicit_cast};

pub static FAMILIES: &[(&str, &[Function])] = &[
    ("Arithmetic", arithmetic::FUNCTIONS),
    ("Comparison and logic", logic::FUNCTIONS),
    ("Conditions", conditional::FUNCTIONS),
    ("Casts", session::CASTS),
    ("Mathematics", math::FUNCTIONS),
    ("Strings", strings::FUNCTIONS),
    ("Regular expressions", patterns::FUNCTIONS),
    ("Dates and times", dates::FUNCTIONS),
    ("Intervals", interval::FUNCTIONS),
    ("Arrays, maps and structs", complex::FUNCTIONS),
    ("Searching and combining arrays", arrays::FUNCTIONS),
    ("JSON, XML and URLs", documents::FUNCTIONS),
    ("Encoding and formatting", encoding::FUNCTIONS),
    ("Hashes and ciphers", digests::FUNCTIONS),
    ("Masks", masks::FUNCTIONS),
    ("Java methods", reflect::FUNCTIONS),
    ("The session", session::FUNCTIONS),
];

/// The families whose functions give a value for any arguments, the volatile ones aside.
pub static INFALLIBLE: [&[Function]; 3] = [arithmetic::FUNCTIONS, logic::FUNCTIONS, conditional::FUNCTIONS];

/// Whether Hive has a function of this name that needs Java, ACID tables, sketches or a type that we lack.
pub fn is_refused(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "approx_distinct",
        "bloom_filter",
        "current_authorizer",
        "current_groups",
        "json_read",
        "buildversion",
        "compute_bit_vector",
        "compute_stats",
        "create_union",
        "deserialize",
        "extract_union",
        "get_splits",
        "get_sql_schema",
        "in_bloom_filter",
        "in_file",
        "matchpath",
        "ndv_compute_bit_vector",
        "noop",
        "surrogate_key",
    ];
    NAMES.contains(&name) || ["ds_", "st_", "iceberg_"].iter().any(|prefix| name.starts_with(prefix))
}

/// Resolves a function whose result has the type of its first argument.
fn same_type(call: Call) -> Result<Typed> {
    let ty = call.ty(0);
    call.returning(ty)
}

/// Resolves a function that is a cast by another name.
fn convert(call: Call, ty: HiveType) -> Result<Typed> {
    let cx = call.cx;
    let [value] = call.take()?;
    explicit_cast(value, &ty, cx)
}
