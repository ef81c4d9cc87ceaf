//! A report as text: one file a format. None of them judges anything.

pub mod csv;
pub mod diagnosis;
mod explain;
mod grid;
mod invocation;
pub mod json;
pub mod messages;
pub mod prometheus;
mod screen;
pub mod table;
pub mod verdict;
mod view;

pub use invocation::Invocation;
pub use screen::Screen;
pub use view::{Sort, Subject, View};
