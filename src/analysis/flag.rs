//! The flags on a partition, and the status that they add up to.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
    /// Every flag, in the order of the enum, which is that in which they are shown.
    pub const ALL: [Self; 16] = [
        Self::Negative,
        Self::LogShrank,
        Self::Expired,
        Self::Unreplicated,
        Self::Frozen,
        Self::Stale,
        Self::RetentionRisk,
        Self::Rewound,
        Self::Skipped,
        Self::OpenTransaction,
        Self::NoCommit,
        Self::Unassigned,
        Self::MarkersOnly,
        Self::Queued,
        Self::Abandoned,
        Self::Unknown,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Negative => "negative",
            Self::Expired => "expired",
            Self::Unreplicated => "unreplicated",
            Self::NoCommit => "no-commit",
            Self::Unassigned => "unassigned",
            Self::OpenTransaction => "open-transaction",
            Self::Unknown => "unknown",
            Self::MarkersOnly => "markers-only",
            Self::Frozen => "frozen",
            Self::Queued => "queued",
            Self::Abandoned => "abandoned",
            Self::Stale => "stale",
            Self::Rewound => "rewound",
            Self::Skipped => "skipped",
            Self::LogShrank => "log-shrank",
            Self::RetentionRisk => "retention-risk",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags(u16);

impl Flags {
    pub fn raise_if(&mut self, flag: Flag, holds: bool) {
        self.0 |= u16::from(holds) << flag as u16;
    }

    pub fn has(self, flag: Flag) -> bool {
        self.0 & (1 << flag as u16) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Flag> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let flag = Flag::ALL.get(left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(*flag)
        })
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.iter().map(Flag::name)
    }
}

impl FromIterator<Flags> for Flags {
    fn from_iter<I: IntoIterator<Item = Flags>>(all: I) -> Self {
        Self(all.into_iter().fold(0, |union, flags| union | flags.0))
    }
}

/// Ordered so that the worst is the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
        match self {
            Self::Abandoned => "abandoned",
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Unknown => "unknown",
            Self::Critical => "critical",
        }
    }
}
