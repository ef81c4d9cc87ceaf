//! Readers of Kafka that keep their offsets outside any consumer group. laglens shows each as a group.

use std::time::Duration;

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

    pub fn title(self) -> &'static str {
        match self {
            Self::Spark => "Spark job",
            Self::Mirror => "MirrorMaker 2",
        }
    }

    /// The option that has laglens read such offsets.
    pub fn option(self) -> &'static str {
        match self {
            Self::Spark => "--spark-checkpoint",
            Self::Mirror => "--mirror-to",
        }
    }

    /// Whether tasks that we cannot tell apart each store their offsets on a timer of their own.
    pub fn has_unseen_tasks(self) -> bool {
        match self {
            Self::Spark => false,
            Self::Mirror => true,
        }
    }

    /// How many transaction markers may lie between the offset of a reader that has caught up and the log end. Spark
    /// passes a marker with its next batch. A mirror stays at its last record, behind a marker of each producer.
    pub fn most_markers(self) -> i64 {
        match self {
            Self::Spark => 1,
            Self::Mirror => 8,
        }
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
    /// How long each batch of a Spark job in real-time mode lasts. Such a job stores no offset until a batch ends.
    pub batch_length: Option<Duration>,
}

/// A batch that Spark has planned, and has not finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UnfinishedBatch {
    pub number: u64,
    pub began_at: Timestamp,
}

impl External {
    pub fn of(kind: ExternalKind) -> Self {
        Self { kind, unfinished_batch: None, batch_length: None }
    }

    pub fn group(self, name: Name, commits: Result<Commits, Fault>) -> Group {
        // An empty list of members would say that its consumers have left.
        let membership = Err(Fault::new(FaultKind::Unsupported, "it is no consumer group, and has no members."));
        Group { name, coordinator: None, commits, membership, brief_members: Vec::new(), external: Some(self) }
    }
}
