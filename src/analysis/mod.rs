//! From facts to verdicts. Pure: nothing here reads a clock, a file or a socket.

mod age;
pub mod diagnose;
mod flag;
pub mod gate;
mod group;
mod history;
mod note;
pub mod past;
pub mod progress;
pub mod questions;
mod replicas;
mod report;
pub mod reset;
mod retention;
mod row;
mod series;
mod share;
mod skip;
mod stale;
#[cfg(test)]
pub mod tests;
pub mod timeline;
mod topic;
mod unread;

pub use age::AgeBounds;
pub use flag::{Flag, Flags, Status};
pub use group::{GroupReport, MemberReport, Totals};
pub use history::{History, Horizon};
pub use note::Note;
pub use progress::{Progress, Trend};
pub use questions::ReadPolicy;
pub use replicas::{BrokerReport, FollowerReport, ReplicasReport};
pub use report::{Criteria, Report};
pub use row::{Row, lag};
pub use topic::{PartitionFacts, TopicReport, TopicsReport};
