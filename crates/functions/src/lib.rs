//! Hive's types, casts, operators and built-in functions.
//!
//! The resolver hands [`call`] a name and [`Typed`] arguments. `registry` finds the function's line in one of the
//! tables under `scalar`, casts the arguments to fit its signature, and returns a DataFusion expression: a native
//! operator where the meaning agrees, and otherwise a `kernel`. A task gets that kernel back through [`scalar_udf`].

mod aggregate;
pub mod calendar;
mod cast;
mod context;
mod decimal;
mod error;
mod hash;
mod java;
mod kernel;
mod print;
mod random;
mod registry;
mod scalar;
mod table;
#[cfg(test)]
mod tests;
pub mod text;
mod typed;
mod types;
mod window;
pub mod zone;

pub use aggregate::{Aggregation, Finish, aggregate, aggregate_udf};
pub use cast::{cast, cast_array, common_type, comparable, explicit_cast, grouping_key, interval, literal, number};
pub use context::{Context, user_name};
pub use error::{Result, TypeError};
pub use hash::{bucket_hashes, bucket_of, write_vint};
pub use java::dates::{DatePattern, Style as DateStyle};
pub use java::regex::translate as java_regex;
pub use print::print_value;
pub use random::seed_task;
pub use registry::{Family, Kind, call, families, kind, names, never_fails, scalar_udf};
pub use scalar::complex::field;
pub use table::table_function;
pub use typed::Typed;
pub use types::*;
pub use window::{window, window_udf};
