//! A report as text: one file a format. None of them judges anything.

pub mod csv;
pub mod diagnosis;
mod explain;
mod grid;
pub mod history;
pub mod incidents;
mod invocation;
pub mod json;
pub mod kafka_tool;
pub mod messages;
pub mod prometheus;
pub mod replicas;
mod screen;
pub mod table;
pub mod verdict;
mod view;

pub use invocation::Invocation;
pub use screen::Screen;
pub use view::{Sort, Subject, View, fold_abandoned};

/// Where a plan would be applied.
#[derive(Default, serde::Serialize)]
pub struct Cluster {
    pub id: Option<crate::snapshot::Name>,
    /// The demo has none.
    pub bootstrap_server: Option<String>,
    pub profile: Option<String>,
}

impl Cluster {
    pub fn new(id: Option<crate::snapshot::Name>, invocation: &Invocation) -> Self {
        Self { id, bootstrap_server: invocation.addresses.clone(), profile: invocation.profile.clone() }
    }
}

/// A plan, and what became of it.
#[derive(Default)]
pub struct Reset {
    pub cluster: Cluster,
    pub plan: crate::analysis::reset::Plan,
    pub states: std::collections::BTreeMap<crate::snapshot::Name, crate::snapshot::GroupState>,
    pub refusals: Vec<String>,
    /// Why groups were taken from the plan, which goes on without them.
    pub left_out: Vec<String>,
    pub warnings: Vec<String>,
    /// Whether it came as far as the write.
    pub has_begun: bool,
    /// Set once it is on disk, which is just before the write.
    pub backup: Option<std::path::PathBuf>,
    pub undo: Option<String>,
}

impl Reset {
    pub fn all_refusals(&self) -> impl Iterator<Item = &String> {
        self.left_out.iter().chain(&self.refusals)
    }

    /// Whether anything may have been written.
    pub fn is_executed(&self) -> bool {
        self.has_begun && self.refusals.is_empty()
    }
}
