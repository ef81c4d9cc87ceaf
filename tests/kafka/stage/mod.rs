//! Clusters, and the means to put them in a given state.

mod admin;
mod alertmanager;
mod applications;
mod cluster;
mod forward;
mod kdc;
mod prometheus;
mod protocol;
mod secure;
pub mod tokens;
mod traffic;
mod web;

pub use alertmanager::Alertmanager;
pub use cluster::{Cluster, Kind, free_ports, newest, shared};
pub use forward::{Forwarded, forward};
pub use kdc::Kdc;
pub use prometheus::Prometheus;
pub use protocol::PastCommit;
pub use secure::{Listener, SECRET, secure};
pub use traffic::Pace;
pub use web::WebServer;
