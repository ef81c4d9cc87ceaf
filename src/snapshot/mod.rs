//! Plain facts from one look at a cluster, failures among them. No verdicts.

mod external;
mod fault;
mod group;
mod member;
mod past;
mod probes;
mod quota;
mod read;
mod replicas;
mod topic;
mod transaction;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

pub use external::{External, ExternalKind, UnfinishedBatch};
pub use fault::{Cause, Fault, FaultKind, Problem};
pub use group::{
    Commit, Commits, Epochs, Group, GroupCommits, GroupState, KafkaRelease, Listing, MemberEpoch, Membership, Protocol,
    ShareLags, StoredCommit, Tasks, Topology,
};
pub use member::{Member, Restore, Subscription};
pub use past::{
    CLOCK_TOLERANCE, Changes, CommitHistory, Cutoff, GroupPast, GroupPasts, LEAST_SILENCE, MemberChange, Reach,
};
pub use probes::{AfterLook, Answers, KeySample, LastWrites, Probes, Round};
pub use quota::{Quota, QuotaName};
pub use read::{
    Damage, Excerpt, FirstOffset, Isolation, Position, Read, Record, Search, Searches, TimestampType, WholeRecord,
    Written,
};
pub use replicas::{Follower, Replicas};
pub use topic::{Log, Partition, Placement, Topic, TopicConfig};
pub use transaction::{OpenTransaction, TransactionState};

/// A group or topic name. Shared, because thousands of rows repeat a few of them.
pub type Name = Arc<str>;

/// A topic, and the number of one of its partitions.
pub type TopicPartition = (Name, i32);

#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    /// When the log ends were asked for. Commits were read before that.
    pub taken_at: Timestamp,
    pub cluster_id: Option<Name>,
    /// Sorted by name.
    pub groups: Vec<Group>,
    /// The groups in scope that have no offsets and so cannot lag, each with its protocol type.
    pub groups_without_offsets: Vec<(Name, Name)>,
    pub topics: BTreeMap<Name, Topic>,
    /// The topics that the filters leave out, and that were measured since a chosen group reads them too. They get no rows.
    pub other_topics: BTreeSet<Name>,
    /// Whether a broker has confirmed that we may describe every topic. Only a gate asks, and only if it needs to.
    pub shows_every_topic: bool,
    /// The places in the limits file of the entries that ask for members, and match no group.
    pub missing_groups: Vec<usize>,
    pub release: KafkaRelease,
    /// Why topics that no group reads may be missing, although they were asked for.
    pub unlisted_topics: Option<Fault>,
    /// The live brokers, with their addresses where those are known. A recording has only their ids.
    pub brokers: BTreeMap<i32, Option<String>>,
    pub replicas: Replicas,
    /// Failures that belong to no group or partition above.
    pub problems: Vec<Problem>,
    /// What seems mistaken about the filters or the connection. Like the fields from `other_topics` to `unlisted_topics`, it is not recorded.
    pub notes: Vec<String>,
    /// The exclusions that left nothing out, each with its option. They are not recorded either.
    pub idle_exclusions: Vec<String>,
}

impl Snapshot {
    /// A look that learnt nothing.
    pub fn failed(taken_at: Timestamp, fault: Fault) -> Self {
        Self { taken_at, problems: vec![fault.into()], ..Self::default() }
    }

    pub fn is_failure(&self) -> bool {
        self.groups.is_empty() && !self.problems.is_empty()
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        let index = self.groups.binary_search_by(|group| (*group.name).cmp(name)).ok()?;
        self.groups.get(index)
    }
}
