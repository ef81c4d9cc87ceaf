//! The binary against librdkafka's mock cluster. These need no Java and no broker.

#[path = "../common/mod.rs"]
mod common;
mod limits;
mod mock;

mod bad_input;
mod completion;
mod demo;
mod faults;
mod first_screen;
mod gates;
mod history;
mod installed;
mod manual;
mod mirror;
mod monitoring;
mod output;
mod patterns;
mod recorded_changes;
mod recordings;
mod resets;
mod s3;
mod settings;
mod spark;
mod terminal;
