//! From facts to verdicts. Pure: nothing here reads a clock, a file or a socket.

mod flag;
mod group;
mod history;
mod motion;
mod report;
mod row;
mod series;
#[cfg(test)]
pub mod tests;
mod unread;

pub use flag::{Flag, Flags, Status};
pub use group::{GroupReport, MemberReport, Totals};
pub use history::History;
pub use motion::Trend;
pub use report::{Criteria, Report};
pub use row::Row;
pub use unread::{ReadPolicy, wanted_reads};
