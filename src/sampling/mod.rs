//! How every command learns what it reports: look, choose the groups in doubt, read their past, ask, record.

mod ask;
mod clock;
mod cluster;
mod idle;
mod live;
mod schedule;

pub use ask::{AskedSpan, ExactAges, Questions, read_records};
pub use cluster::{Cluster, Connected};
#[cfg(test)]
pub use idle::choose_idle;
pub use idle::narrow_to_idle;
pub use live::{Files, Live};
pub use schedule::Schedule;
