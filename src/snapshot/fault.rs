//! Why something could not be measured.

use std::sync::Arc;

use super::Name;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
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
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether there was no broker to answer.
    pub fn is_unavailable(self) -> bool {
        matches!(self, Self::Connection | Self::Timeout | Self::NoCoordinator | Self::NoLeader)
    }
}

/// It narrows a kind down, where the program acts on the difference. Users see only the kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    /// A right on the topic is missing, and not one on the group.
    TopicDenied,
    /// The group is of a protocol that librdkafka cannot describe.
    OtherProtocol,
    /// This machine's clock is behind the brokers', so records seem younger than they are.
    ClockBehind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub cause: Option<Cause>,
    /// It tells people the cause and the next step. No code may depend on its words.
    pub message: Arc<str>,
    pub broker: Option<i32>,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<Arc<str>>) -> Self {
        Self { kind, cause: None, message: message.into(), broker: None }
    }

    pub fn because(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    /// Puts what has failed before the message, as in "the topics cannot be listed: …".
    pub fn within(self, what: impl std::fmt::Display) -> Self {
        Self { message: format!("{what}: {}", self.message).into(), ..self }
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
