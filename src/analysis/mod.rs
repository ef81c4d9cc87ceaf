//! From facts to verdicts. Pure: nothing here reads a clock, a file or a socket.
//!
//! Each step imports only those before it: `activity` and `observations`, `reading`, `facts`, `trend` and `rules`,
//! `change`, `input`, `progress`, `abandoned`, `retention`, `row`, `group`, `limits`, `diagnose`, `incidents`, `report`, `gate`.

mod abandoned;
pub mod activity;
mod age;
mod answer;
mod backlogs;
mod change;
pub mod coverage;
mod criteria;
pub mod diagnose;
mod facts;
mod finding;
mod flag;
pub mod gate;
mod group;
pub mod headroom;
mod idleness;
pub mod incidents;
pub mod input;
mod leaps;
mod limits;
mod note;
mod observations;
mod progress;
pub mod questions;
mod reading;
mod replicas;
mod report;
pub mod reset;
mod retention;
mod row;
mod row_inputs;
mod rules;
mod step;
mod successor;
#[cfg(test)]
pub mod tests;
pub mod thresholds;
pub mod time;
pub mod timeline;
mod topic;
mod trend;
mod unread;
mod violation;

pub use activity::LastCommit;
pub use age::AgeBounds;
pub use criteria::{Criteria, Kept};
pub use flag::{Flag, Flags, Status};
pub use group::{GroupReport, MemberReport, TopicTotals, Totals};
pub use idleness::Idleness;
pub use note::Note;
pub use observations::{Observations, Window};
pub use reading::lag;
pub use replicas::{BrokerReport, FollowerReport, ReplicasReport};
pub use report::{Report, judge_groups};
pub use row::Row;
pub use rules::{Meaning, Rule};
pub use topic::{PartitionFacts, TopicReport, TopicsReport};
pub use trend::Trend;
