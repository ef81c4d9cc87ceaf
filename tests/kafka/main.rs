//! The binary against Apache Kafka. Run with `cargo test --test kafka`.

#[path = "../common/mod.rs"]
mod common;
mod stage;

mod connecting;
mod diagnosing;
mod differential;
mod frozen;
mod measuring;
mod members;
mod monitoring;
mod resetting;
mod rights;
mod sick;
mod topic;
