//! What can happen to a group.

use jiff::Timestamp;

use crate::snapshot::TopicPartition;

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub at: Timestamp,
    /// `None` for the whole group.
    pub partition: Option<TopicPartition>,
    pub kind: EventKind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum EventKind {
    /// The commit stopped while records waited, for longer than the group's commits do.
    Stalled {
        offset: i64,
        began: Began,
    },
    /// It moves again, after so many seconds at least.
    Resumed {
        seconds: f64,
    },
    Rewound {
        from: i64,
        to: i64,
    },
    Skipped {
        from: i64,
        to: i64,
        had_no_members: bool,
    },
    Rebalanced {
        members: usize,
        joined: usize,
        left: usize,
    },
    Emptied,
    /// The greatest total lag.
    Peak {
        lag: i64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Began {
    Then,
    /// Before the first sample, and at this time if it is known.
    Earlier(Option<Timestamp>),
}

impl EventKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stalled { .. } => "stalled",
            Self::Resumed { .. } => "resumed",
            Self::Rewound { .. } => "rewound",
            Self::Skipped { .. } => "skipped",
            Self::Rebalanced { .. } => "rebalanced",
            Self::Emptied => "emptied",
            Self::Peak { .. } => "peak",
        }
    }
}
