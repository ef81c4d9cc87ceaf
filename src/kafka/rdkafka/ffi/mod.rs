//! The only unsafe code: librdkafka's admin calls, which rdkafka does not wrap.
//!
//! Everything is copied out to owned values at once, so no pointer leaves this folder.
//!
//! # What rests on the internals of librdkafka
//!
//! `Cargo.toml` pins its version. Before you raise that, check each of these against the new source.
//!
//! | Where | What it relies on | Without it |
//! |---|---|---|
//! | `build.rs` | The files that make the guarded calls compile with no more than `config.h` and the headers of OpenSSL and zlib | The build fails |
//! | `main_thread.rs` | The main thread fails a request that has no time, and then calls the queue's callback | ListOffsets can crash while leaders move |
//! | `Client::admin` | A consumer that was closed still serves admin requests | A crash on NOT_COORDINATOR, or requests for a group that is not ours |
//! | `Client::reader` | `fetch.min.bytes` is read at each fetch, and not checked again | A fetch at the end of a log waits for seconds |
//! | `short_assignment.rs` | Assignments are parsed through `rd_kafka_buf_new_shadow` | Any member can crash laglens |
//! | `large_batches.rs` | The signatures of `rd_gz_decompress` and `rd_kafka_lz4_decompress` | A batch may unpack to any size |
//! | `wide_commits.rs` | The signature of `rd_kafka_handle_OffsetFetch`, and that it searches its list only for duplicates | A wide group takes twice as long |
#![allow(unsafe_code)]

mod all_topics;
mod allocator;
mod alter;
mod callbacks;
mod client;
mod cluster;
mod commits;
mod conf;
mod configs;
mod describe_group;
mod error;
mod fetch;
mod guarded_files;
mod large_batches;
mod links;
mod list_groups;
mod main_thread;
mod offsets;
mod owned;
mod partition_list;
mod request;
mod security;
mod short_assignment;
#[cfg(test)]
mod tests;
mod topics;
mod wide_commits;

pub use allocator::{return_freed_memory, use_one_memory_pool};
pub use callbacks::{Anchors, Callbacks};
pub use client::{Client, Event};
pub use conf::Conf;
pub use error::error_text;
pub use fetch::{Fetched, Fetcher};
pub use links::{Link, LinkState};
pub use security::use_ticket_cache;
