//! A report as text: one file a format. None of them judges anything.

pub mod csv;
pub mod diagnosis;
mod explain;
mod grid;
pub mod history;
mod invocation;
pub mod json;
pub mod messages;
pub mod prometheus;
pub mod replicas;
mod screen;
pub mod table;
pub mod verdict;
mod view;

pub use invocation::Invocation;
pub use screen::Screen;
pub use view::{Sort, Subject, View};

/// A plan, and what became of it.
pub struct Reset {
    pub plan: crate::analysis::reset::Plan,
    pub refusals: Vec<String>,
    pub warnings: Vec<String>,
    /// Set once it is on disk, which is just before the write.
    pub backup: Option<std::path::PathBuf>,
    pub undo: Option<String>,
}
