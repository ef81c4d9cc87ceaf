//! The only unsafe code: librdkafka's admin calls, which rdkafka does not wrap.
//!
//! Everything is copied out to owned values at once, so no pointer leaves this folder.
#![allow(unsafe_code)]

mod all_topics;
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
mod links;
mod list_groups;
mod main_thread;
mod offsets;
mod owned;
mod partition_list;
mod quick_find;
mod request;
mod security;
#[cfg(test)]
mod tests;
mod topics;

pub use callbacks::{Anchors, Callbacks};
pub use client::{Client, Event};
pub use conf::Conf;
pub use error::error_text;
pub use fetch::{Fetched, Fetcher, RawRecord};
pub use links::{Link, LinkState};
pub use quick_find::is_quick_find_linked;
pub use security::use_ticket_cache;
