//! End-to-end tests: each runs the built `dovetail` in a temporary folder.

// Helpers outside `#[test]` functions are not covered by clippy's exemption for tests.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod buckets;
mod command_line;
mod definitions;
mod functions;
mod hive_formats;
mod join_property;
mod joins;
mod manual;
mod prompt;
mod queries;
mod rewrites;
mod skew;
mod sorting;
mod support;
mod writing;
mod yarn;
