//! A command-line inspector for Kafka consumer lag.
//!
//! The command line is the interface. This library exists to serve the `laglens` binary.

mod analysis;
mod budget;
mod commands;
mod config;
mod demo;
mod exporter;
mod external;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod interrupt;
mod kafka;
mod net;
mod offsets;
mod parallel;
mod recording;
mod render;
mod sampling;
#[cfg(test)]
mod simulation;
mod snapshot;
mod subprocess;
mod trace;
mod tui;
mod words;

use std::ffi::OsString;

/// Runs one command line, program name first, and returns the exit code.
///
/// Connections are left open for the end of the process to close.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    commands::run(arguments.into_iter().collect()) as u8
}
