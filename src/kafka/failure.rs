//! What a broker's error code means for us: the words for it, and whether to ask again.

use super::ffi::{Code, Error};
use crate::snapshot::{Fault, FaultKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Retry {
    Never,
    /// A few times: it may be news on its way, but more often it lasts.
    Briefly,
    /// Something is moving, and will settle.
    Patiently,
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub fault: Fault,
    pub retry: Retry,
    /// `None` when the broker did not answer at all.
    pub code: Option<Code>,
}

impl Failure {
    pub fn unanswered(fault: Fault) -> Self {
        Self { fault, retry: Retry::Briefly, code: None }
    }

    pub fn leaderless() -> Self {
        Error::from(Code::LEADER_NOT_AVAILABLE).into()
    }

    pub fn from_broker(error: Error, broker: i32) -> Self {
        let failure = Self::from(error);
        // These are about the group, the topic or our client, whichever broker was asked.
        let general = matches!(
            failure.fault.kind,
            FaultKind::Authorization
                | FaultKind::UnknownTopic
                | FaultKind::NoCoordinator
                | FaultKind::NoLeader
                | FaultKind::Client
        );
        if general { failure } else { Self { fault: failure.fault.at_broker(broker), ..failure } }
    }
}

impl From<Error> for Failure {
    fn from(Error { code, text }: Error) -> Self {
        use {FaultKind as Kind, Retry::*};
        let other;
        let (kind, retry, message) = match code {
            Code::GROUP_DENIED => {
                (Kind::Authorization, Never, "access to the group is denied. Ask for the Describe right on it.")
            }
            Code::TOPIC_DENIED => {
                (Kind::Authorization, Never, "access to the topic is denied. Ask for the Describe right on it.")
            }
            Code::CLUSTER_DENIED => {
                (Kind::Authorization, Never, "access is denied. Ask for the Describe right on the cluster.")
            }
            Code::UNKNOWN_TOPIC_OR_PARTITION | Code::UNKNOWN_PARTITION => (
                Kind::UnknownTopic,
                Briefly,
                "no such topic or partition. Check the name, and whether it was just deleted.",
            ),
            Code::INVALID_TOPIC => (
                Kind::UnknownTopic,
                Never,
                "no such topic. A topic's name has only ASCII letters, digits, '.', '_' and '-'.",
            ),
            Code::LEADER_NOT_AVAILABLE | Code::REPLICA_NOT_AVAILABLE | Code::NO_ENTRY => (
                Kind::NoLeader,
                Briefly,
                "the partition has no leader. Check that the brokers with its replicas are running.",
            ),
            Code::NOT_LEADER | Code::FENCED_LEADER_EPOCH | Code::UNKNOWN_LEADER_EPOCH | Code::OFFSET_NOT_AVAILABLE => {
                (Kind::NoLeader, Patiently, "the partition's leader is changing. Look again in a moment.")
            }
            Code::COORDINATOR_LOADING => (
                Kind::NoCoordinator,
                Patiently,
                "the coordinator is still loading its groups. Look again in a moment, or raise --timeout.",
            ),
            Code::NOT_COORDINATOR | Code::COORDINATOR_NOT_AVAILABLE => (
                Kind::NoCoordinator,
                Patiently,
                "no broker coordinates the group just now. Check that the brokers which hold __consumer_offsets are running. A new cluster has no coordinator until its first consumer.",
            ),
            Code::UNSUPPORTED_FEATURE | Code::UNSUPPORTED_VERSION => (
                Kind::Unsupported,
                Never,
                "the broker does not support the request. Check that it speaks the protocol of Kafka 2.1 or later.",
            ),
            Code::TIMED_OUT | Code::TIMED_OUT_QUEUE | Code::REQUEST_TIMED_OUT => {
                (Kind::Timeout, Briefly, "the broker did not answer in time. Check its health, or raise --timeout.")
            }
            Code::TRANSPORT | Code::DESTROY_BROKER => (
                Kind::Connection,
                Briefly,
                "the connection to the broker broke. Look again, and check the broker if it lasts.",
            ),
            _ if code.is_undecodable() => (
                Kind::Client,
                Never,
                "laglens cannot decode the answer. Check that the port is a Kafka broker's, and any proxy in between.",
            ),
            _ if code.is_local() => {
                other = format!("laglens's Kafka client failed with its own error {} ({text}). Look again.", code.0);
                (Kind::Client, Briefly, other.as_str())
            }
            _ => {
                other = format!("the broker answered with error {} ({text}). Its log may say more.", code.0);
                (Kind::Broker, Briefly, other.as_str())
            }
        };
        Self { fault: Fault::new(kind, message), retry, code: Some(code) }
    }
}
