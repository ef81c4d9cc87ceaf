//! Lag over a span, and what happened in it. Stalls are the rules' verdicts on the gaps between commits.

mod builder;
mod event;
mod points;
mod report;
mod stalls;
mod surges;

pub use super::leaps::Sign;
pub use builder::{Span, Timeline, TimelineBuilder};
pub use event::{Began, Event, EventKind};
pub use points::{Offsets, Points};
pub use report::HistoryReport;
