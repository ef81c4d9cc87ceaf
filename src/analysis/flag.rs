//! The flags on a partition, and the status that they add up to.

use enumset::{EnumSet, EnumSetType};

pub type Flags = EnumSet<Flag>;

/// Flags are shown in this order.
#[derive(Debug, EnumSetType, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Flag {
    Negative,
    LogShrank,
    Expired,
    Unreplicated,
    Frozen,
    Stale,
    RetentionRisk,
    Rewound,
    Skipped,
    OpenTransaction,
    NoCommit,
    Unassigned,
    MarkersOnly,
    Queued,
    Abandoned,
    Unknown,
}

impl Flag {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Gives a set with this flag alone, or an empty one.
    pub fn only_if(self, holds: bool) -> Flags {
        if holds { self.into() } else { Flags::empty() }
    }
}

/// Ordered so that the worst is the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Abandoned,
    Ok,
    Warning,
    Unknown,
    Critical,
}

impl Status {
    pub const WORST_FIRST: [Self; 5] = [Self::Critical, Self::Unknown, Self::Warning, Self::Ok, Self::Abandoned];

    pub fn name(self) -> &'static str {
        self.into()
    }
}
