//! How every command learns what it reports: look, choose the groups in doubt, read their past, ask, record.

mod ages;
mod ask;
mod clock;
mod cluster;
mod idle;
mod input;
mod live;
mod past;
mod schedule;

pub use ask::{AskedSpan, ExactAges, Questions};
pub use cluster::{Cluster, Connected};
#[cfg(test)]
pub use idle::choose_idle;
pub use idle::narrow_to_idle;
pub use live::{Files, Live};
pub use schedule::Schedule;
