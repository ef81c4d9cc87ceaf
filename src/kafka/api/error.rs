//! Why a request gave nothing, and whether to send it again.

use crate::snapshot::Fault;

/// Kafka's codes start at -1, and librdkafka's own lie below that. It is an integer because brokers
/// send codes that no enum of ours would know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ErrorCode(pub i32);

impl ErrorCode {
    /// The first three are ours. Kafka passes on whatever assignment a group's leader wrote.
    pub const UNDECODABLE_ASSIGNMENT: Self = Self(-1000);
    pub const DIRECT_CLIENT_OFF: Self = Self(-1001);
    pub const DIRECT_CLIENT_FAILED: Self = Self(-1002);
    pub const BAD_MESSAGE: Self = Self(-199);
    pub const BAD_COMPRESSION: Self = Self(-198);
    pub const DESTROY: Self = Self(-197);
    pub const TRANSPORT: Self = Self(-195);
    pub const PARTITION_EOF: Self = Self(-191);
    pub const UNKNOWN_PARTITION: Self = Self(-190);
    pub const INVALID_ARG: Self = Self(-186);
    pub const TIMED_OUT: Self = Self(-185);
    pub const NOT_IMPLEMENTED: Self = Self(-170);
    pub const TIMED_OUT_QUEUE: Self = Self(-166);
    pub const UNSUPPORTED_FEATURE: Self = Self(-165);
    pub const PARTIAL: Self = Self(-158);
    pub const NO_ENTRY: Self = Self(-156);
    pub const UNDERFLOW: Self = Self(-155);
    pub const AUTO_OFFSET_RESET: Self = Self(-140);
    pub const DESTROY_BROKER: Self = Self(-137);
    pub const UNKNOWN_SERVER_ERROR: Self = Self(-1);
    pub const UNKNOWN_TOPIC_OR_PARTITION: Self = Self(3);
    pub const LEADER_NOT_AVAILABLE: Self = Self(5);
    pub const NOT_LEADER_OR_FOLLOWER: Self = Self(6);
    pub const REQUEST_TIMED_OUT: Self = Self(7);
    pub const REPLICA_NOT_AVAILABLE: Self = Self(9);
    pub const COORDINATOR_LOAD_IN_PROGRESS: Self = Self(14);
    pub const COORDINATOR_NOT_AVAILABLE: Self = Self(15);
    pub const NOT_COORDINATOR: Self = Self(16);
    pub const INVALID_TOPIC: Self = Self(17);
    pub const INVALID_GROUP_ID: Self = Self(24);
    pub const UNKNOWN_MEMBER_ID: Self = Self(25);
    pub const REBALANCE_IN_PROGRESS: Self = Self(27);
    pub const TOPIC_AUTHORIZATION_FAILED: Self = Self(29);
    pub const GROUP_AUTHORIZATION_FAILED: Self = Self(30);
    pub const CLUSTER_AUTHORIZATION_FAILED: Self = Self(31);
    pub const UNSUPPORTED_VERSION: Self = Self(35);
    pub const TRANSACTIONAL_ID_AUTHORIZATION_FAILED: Self = Self(53);
    pub const NON_EMPTY_GROUP: Self = Self(68);
    pub const GROUP_ID_NOT_FOUND: Self = Self(69);
    pub const FENCED_LEADER_EPOCH: Self = Self(74);
    pub const UNKNOWN_LEADER_EPOCH: Self = Self(75);
    pub const OFFSET_NOT_AVAILABLE: Self = Self(78);
    pub const GROUP_SUBSCRIBED_TO_TOPIC: Self = Self(86);
    pub const TRANSACTIONAL_ID_NOT_FOUND: Self = Self(105);

    pub fn check(self) -> Result<(), Self> {
        if self.0 == 0 { Ok(()) } else { Err(self) }
    }

    pub fn at(self, broker: i32) -> Error {
        Error::Code { code: self, broker: Some(broker) }
    }

    pub fn is_local(self) -> bool {
        self.0 < -1
    }

    pub fn is_undecodable(self) -> bool {
        matches!(self, Self::BAD_MESSAGE | Self::BAD_COMPRESSION | Self::NOT_IMPLEMENTED | Self::UNDERFLOW)
            || self == Self::UNDECODABLE_ASSIGNMENT
    }

    pub fn is_about_coordinator(self) -> bool {
        matches!(self, Self::NOT_COORDINATOR | Self::COORDINATOR_NOT_AVAILABLE | Self::COORDINATOR_LOAD_IN_PROGRESS)
    }

    /// Whether the client made it up for lack of a response.
    pub fn is_silence(self) -> bool {
        matches!(self, Self::TRANSPORT | Self::DESTROY_BROKER | Self::TIMED_OUT | Self::TIMED_OUT_QUEUE)
    }

    /// Whether it shows that the broker answered. What is unsupported is known from the broker too.
    pub fn came_from_broker(self) -> bool {
        !self.is_local() || self.is_undecodable() || self == Self::UNSUPPORTED_FEATURE
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    Code {
        code: ErrorCode,
        broker: Option<i32>,
    },
    /// No response came. The fault is what the connection knows of the reason.
    Unanswered(Fault),
    /// The response has nothing on a group, topic or partition that was asked about.
    LeftOut,
    /// No group has a coordinator, because no group has ever used the cluster.
    NoOffsetsTopic,
    /// The topic that holds the progress of share groups cannot be read.
    NoShareState,
}

impl From<ErrorCode> for Error {
    fn from(code: ErrorCode) -> Self {
        Self::Code { code, broker: None }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Retry {
    #[default]
    Never,
    /// The error may be news on its way, but more often it lasts.
    Briefly,
    /// A leader or a coordinator is moving, and will settle.
    Patiently,
}

impl Error {
    pub fn code(&self) -> Option<ErrorCode> {
        if let Self::Code { code, .. } = self { Some(*code) } else { None }
    }

    pub fn retry(&self) -> Retry {
        use ErrorCode as Code;
        match self.code() {
            None if matches!(self, Self::NoOffsetsTopic | Self::NoShareState) => Retry::Never,
            Some(Code::GROUP_AUTHORIZATION_FAILED | Code::TOPIC_AUTHORIZATION_FAILED) => Retry::Never,
            Some(Code::CLUSTER_AUTHORIZATION_FAILED | Code::INVALID_TOPIC | Code::GROUP_ID_NOT_FOUND) => Retry::Never,
            Some(Code::UNSUPPORTED_FEATURE | Code::UNSUPPORTED_VERSION) => Retry::Never,
            Some(Code::DIRECT_CLIENT_OFF | Code::DIRECT_CLIENT_FAILED) => Retry::Never,
            Some(code) if code.is_undecodable() => Retry::Never,
            Some(Code::NOT_LEADER_OR_FOLLOWER | Code::OFFSET_NOT_AVAILABLE) => Retry::Patiently,
            Some(Code::FENCED_LEADER_EPOCH | Code::UNKNOWN_LEADER_EPOCH) => Retry::Patiently,
            Some(code) if code.is_about_coordinator() => Retry::Patiently,
            _ => Retry::Briefly,
        }
    }
}
