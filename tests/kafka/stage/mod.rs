//! Clusters, and the means to put them in a given state.

mod admin;
mod cluster;
mod connect;
mod traffic;

pub use cluster::{Cluster, shared};
pub use traffic::Pace;
