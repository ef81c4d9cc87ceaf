//! What can happen to a group.

use jiff::Timestamp;

use std::collections::BTreeMap;

use crate::analysis::activity::Members;
use crate::analysis::leaps::{Leap, Sign};
use crate::analysis::time::{self, Time};
use crate::snapshot::{Name, TopicPartition};

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub at: Timestamp,
    /// `None` for the whole group.
    pub partition: Option<TopicPartition>,
    pub kind: EventKind,
}

#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum EventKind {
    /// The commit stopped while records waited, for longer than is usual for the group.
    Stalled {
        offset: i64,
        began: Began,
    },
    /// The commit moves again, after a stall of at least this many seconds.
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
        sign: Sign,
    },
    Rebalanced {
        members: usize,
        joined: usize,
        left: usize,
    },
    /// Static members were restarted, and took over their own partitions.
    Replaced {
        members: usize,
    },
    Emptied,
    /// The topic's input rose from one rate to the other, and lag began to grow.
    TrafficSurge {
        topic: Name,
        before: f64,
        after: f64,
    },
    /// Other groups stopped at the same moment.
    StoppedTogether {
        others: usize,
    },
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
    pub fn name(&self) -> &'static str {
        self.into()
    }
}

pub fn of_leap(&Leap { at, from, to, skip }: &Leap) -> (Time, EventKind) {
    (at, skip.map_or(EventKind::Rewound { from, to }, |sign| EventKind::Skipped { from, to, sign }))
}

/// Gives the changes of members after a time.
pub fn of_members(members: &Members, after: Time) -> Vec<Event> {
    // The instance ids, by consumer id.
    let (mut present, mut events) = (BTreeMap::<&String, Option<&String>>::new(), Vec::new());
    for (index, change) in members.changes().iter().enumerate() {
        let left: Vec<_> = change.left.iter().filter_map(|id| present.remove(id)).collect();
        let new = change.members.iter().filter(|it| present.insert(&it.consumer_id, it.instance_id.as_ref()).is_none());
        let joined: Vec<_> = new.map(|member| member.instance_id.as_ref()).collect();
        let is_replacement =
            !left.is_empty() && left.len() == joined.len() && left.iter().all(|id| id.is_some() && joined.contains(id));
        let kind = match present.len() {
            0 => EventKind::Emptied,
            _ if is_replacement => EventKind::Replaced { members: left.len() },
            // Who was there before the first change is unknown.
            members => {
                EventKind::Rebalanced { members, joined: if index > 0 { joined.len() } else { 0 }, left: left.len() }
            }
        };
        if change.is_rebalance && time::of(change.at) > after {
            events.push(Event { at: change.at, partition: None, kind });
        }
    }
    events
}
