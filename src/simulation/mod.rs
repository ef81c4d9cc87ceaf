//! A seeded simulation of groups, their faults and the evidence that may be missing, run through the real pipeline.
//!
//! `story` draws a case, `world` plays it, `cluster` answers laglens from that, `commands` runs them, and `judge` holds
//! their answers against what really happened.

mod cluster;
mod commands;
mod cost;
mod crowd;
mod examples;
mod judge;
mod offsets_topic;
mod story;
mod telling;
mod tests;
mod traffic;
mod world;

/// Milliseconds from the start of the command, by the true clock.
type Millis = i64;

const SECOND: Millis = 1000;
const MINUTE: Millis = 60 * SECOND;

/// Stands for the days of `--abandoned-after` and `--idle-for`.
const DAY: Millis = 15 * MINUTE;
/// The time at which all traffic begins.
const BEGINNING: Millis = -4 * DAY;
/// No command runs beyond this time.
const END: Millis = 90 * SECOND;

fn timestamp(at: Millis) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(1_800_000_000_000 + at).unwrap()
}

fn millis(timestamp: jiff::Timestamp) -> Millis {
    timestamp.as_millisecond() - 1_800_000_000_000
}

fn duration(length: Millis) -> std::time::Duration {
    std::time::Duration::from_millis(length as u64)
}
