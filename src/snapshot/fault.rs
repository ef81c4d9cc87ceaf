//! Why something could not be measured.

use std::sync::Arc;

use super::Name;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    Connection,
    Tls,
    Authentication,
    Authorization,
    Timeout,
    Interrupted,
    Unsupported,
    NoCoordinator,
    NoLeader,
    UnknownGroup,
    NotConsumerGroup,
    UnknownTopic,
    NoMatch,
    /// A recording or a state file could not be written.
    File,
    /// A condition needs something that is not known.
    Unmeasured,
    /// Any other error that a broker answered with.
    Broker,
    /// An error of our own Kafka client, such as bytes that it cannot decode.
    Client,
}

impl FaultKind {
    pub const ALL: [Self; 17] = {
        use FaultKind::*;
        [
            Connection,
            Tls,
            Authentication,
            Authorization,
            Timeout,
            Interrupted,
            Unsupported,
            NoCoordinator,
            NoLeader,
            UnknownGroup,
            NotConsumerGroup,
            UnknownTopic,
            NoMatch,
            File,
            Unmeasured,
            Broker,
            Client,
        ]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Connection => "connection",
            Self::Tls => "tls",
            Self::Authentication => "authentication",
            Self::Authorization => "authorization",
            Self::Timeout => "timeout",
            Self::Interrupted => "interrupted",
            Self::Unsupported => "unsupported",
            Self::NoCoordinator => "no-coordinator",
            Self::NoLeader => "no-leader",
            Self::UnknownGroup => "unknown-group",
            Self::NotConsumerGroup => "not-consumer-group",
            Self::UnknownTopic => "unknown-topic",
            Self::NoMatch => "no-match",
            Self::File => "file",
            Self::Unmeasured => "unmeasured",
            Self::Broker => "broker",
            Self::Client => "client",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The cause, then the next step.
    pub message: Arc<str>,
    pub broker: Option<i32>,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<Arc<str>>) -> Self {
        Self { kind, message: message.into(), broker: None }
    }
}

/// A fault with what it struck.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub fault: Fault,
    pub group: Option<Name>,
    pub topic: Option<Name>,
    pub partition: Option<i32>,
}

impl Problem {
    pub fn of_group(group: &Name, fault: Fault) -> Self {
        Self { group: Some(group.clone()), ..fault.into() }
    }

    pub fn of_row(group: &Name, topic: Name, partition: i32, fault: Fault) -> Self {
        Self { topic: Some(topic), partition: Some(partition), ..Self::of_group(group, fault) }
    }

    pub fn of_topic(topic: &Name, fault: Fault) -> Self {
        Self { topic: Some(topic.clone()), ..fault.into() }
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        Self { fault, group: None, topic: None, partition: None }
    }
}
