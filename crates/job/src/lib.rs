//! What planner and tasks share.
//!
//! The planner describes a job with the types in [`plan`]. A [`Task`] runs its share of that: a tree of operators
//! whose rows go into the [`shuffle`] or to the job's output. On the cluster, [`streaming`] carries the shuffle's
//! [`blocks`] through Hadoop.

pub mod batch;
pub mod blocks;
mod error;
mod operators;
mod output;
pub mod plan;
pub mod shuffle;
pub mod streaming;
mod task;

pub use batch::Batches;
pub use error::{Error, Result};
pub use operators::SORT_BYTES_PER_ROW;
pub use output::{Outlet, TaskReport, write_output};
pub use task::{Process, TASK_STACK_BYTES, Task};
