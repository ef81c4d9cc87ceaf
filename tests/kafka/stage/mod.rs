//! Clusters, and the means to put them in a given state.

mod admin;
mod cluster;
mod connect;
mod secure;
pub mod tokens;
mod traffic;

pub use cluster::{Cluster, shared};
pub use secure::{Listener, SECRET, secure};
pub use traffic::Pace;
