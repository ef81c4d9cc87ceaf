//! Readers of Kafka that keep their offsets outside any consumer group. laglens shows each as a group.

use jiff::Timestamp;

use super::{Commits, Fault, FaultKind, Group, Name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum ExternalKind {
    Spark,
    Mirror,
}

impl ExternalKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Gives the name of a group, such as `mirror:east`.
    pub fn group(self, own_name: &str) -> Name {
        format!("{}:{own_name}", self.name()).into()
    }

    /// Splits a name that `group` has made.
    pub fn of_group(name: &str) -> Option<(Self, &str)> {
        let (kind, own_name) = name.split_once(':')?;
        Some((kind.parse().ok()?, own_name))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct External {
    pub kind: ExternalKind,
    pub unfinished_batch: Option<UnfinishedBatch>,
}

/// Spark has planned this batch, and has not finished it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UnfinishedBatch {
    pub number: u64,
    pub began_at: Timestamp,
}

impl External {
    pub fn group(self, name: Name, commits: Result<Commits, Fault>) -> Group {
        // An empty list of members would say that its consumers have left.
        let membership = Err(Fault::new(FaultKind::Unsupported, "it is no consumer group, and has no members."));
        Group { name, coordinator: None, commits, membership, brief_members: Vec::new(), external: Some(self) }
    }
}
