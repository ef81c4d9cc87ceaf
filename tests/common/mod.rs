//! What both suites share: running the binary, and staging through Kafka's own protocol.
#![allow(dead_code, reason = "each suite uses its own part")]

mod clients;
mod http;
mod run;
mod schema;
mod terminal;

pub use clients::*;
pub use http::*;
pub use run::*;
pub use schema::*;
pub use terminal::*;
