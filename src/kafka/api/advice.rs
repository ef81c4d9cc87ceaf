//! The words for each error: its cause, and then the next step.

use super::{Error, ErrorCode as Code};
use crate::snapshot::{Cause, Fault, FaultKind as Kind};

impl Error {
    pub fn fault(&self) -> Fault {
        match self {
            Self::Unanswered(fault) => fault.clone(),
            Self::LeftOut => Fault::new(Kind::Broker, "the broker left it out of its answer. Look again."),
            Self::NoOffsetsTopic => Fault::new(
                Kind::UnknownGroup,
                "no such group: the cluster has no __consumer_offsets topic, so no group has used it yet. Check that it is the right cluster.",
            ),
            Self::NoShareState => Fault::new(
                Kind::NoCoordinator,
                "the progress of share groups cannot be read, since part of __share_group_state has no leader. Check that the brokers with its replicas are running.",
            ),
            Self::Code { code, broker } => {
                let fault = code.fault();
                // The other kinds are about the group, the topic or our client, whichever broker was asked.
                let is_brokers =
                    matches!(fault.kind, Kind::Unsupported | Kind::Timeout | Kind::Connection | Kind::Broker);
                if is_brokers { Fault { broker: *broker, ..fault } } else { fault }
            }
        }
    }
}

impl Code {
    pub fn fault(self) -> Fault {
        let (kind, message) = match self {
            Self::GROUP_AUTHORIZATION_FAILED => {
                (Kind::Authorization, "access to the group is denied. Ask for the Describe right on it.")
            }
            Self::TOPIC_AUTHORIZATION_FAILED => {
                let message = "access to the topic is denied. Ask for the Describe right on it.";
                return Fault::new(Kind::Authorization, message).because(Cause::TopicDenied);
            }
            Self::CLUSTER_AUTHORIZATION_FAILED => {
                (Kind::Authorization, "access is denied. Ask for the Describe right on the cluster.")
            }
            Self::UNKNOWN_TOPIC_OR_PARTITION | Self::UNKNOWN_PARTITION => {
                (Kind::UnknownTopic, "no such topic or partition. Check the name, and whether it was just deleted.")
            }
            Self::INVALID_TOPIC => {
                (Kind::UnknownTopic, "no such topic. A topic's name has only ASCII letters, digits, '.', '_' and '-'.")
            }
            Self::LEADER_NOT_AVAILABLE | Self::REPLICA_NOT_AVAILABLE | Self::NO_ENTRY => {
                (Kind::NoLeader, "the partition has no leader. Check that the brokers with its replicas are running.")
            }
            Self::NOT_LEADER_OR_FOLLOWER
            | Self::FENCED_LEADER_EPOCH
            | Self::UNKNOWN_LEADER_EPOCH
            | Self::OFFSET_NOT_AVAILABLE => {
                (Kind::NoLeader, "the partition's leader is changing. Look again in a moment.")
            }
            Self::COORDINATOR_LOAD_IN_PROGRESS => (
                Kind::NoCoordinator,
                "the coordinator is still loading its groups. Look again in a moment, or raise --timeout.",
            ),
            Self::NOT_COORDINATOR | Self::COORDINATOR_NOT_AVAILABLE => (
                Kind::NoCoordinator,
                "no broker coordinates the group just now. Check that the brokers which hold __consumer_offsets are running. A new cluster has no coordinator until its first consumer.",
            ),
            Self::UNSUPPORTED_FEATURE | Self::UNSUPPORTED_VERSION => (
                Kind::Unsupported,
                "the broker does not support the request. Check that it speaks the protocol of Kafka 2.1 or later.",
            ),
            Self::TIMED_OUT | Self::TIMED_OUT_QUEUE | Self::REQUEST_TIMED_OUT => {
                (Kind::Timeout, "the broker did not answer in time. Check its health, or raise --timeout.")
            }
            Self::TRANSPORT | Self::DESTROY_BROKER => {
                (Kind::Connection, "the connection to the broker broke. Look again, and check the broker if it lasts.")
            }
            Self::TRANSACTIONAL_ID_AUTHORIZATION_FAILED => (
                Kind::Authorization,
                "access to transactional ids is denied. Ask for the Describe right on all of them.",
            ),
            Self::DIRECT_CLIENT_OFF => (
                Kind::Unsupported,
                "that takes the direct client, which is off with --no-direct and with Kerberos. Use a connection without those.",
            ),
            Self::DIRECT_CLIENT_FAILED => {
                (Kind::Client, "that takes the direct client, which could not connect. Run with --verbose to see why.")
            }
            Self::UNDECODABLE_ASSIGNMENT => (
                Kind::Client,
                "members and owners are unknown: laglens cannot decode a member's assignment. Check the client library and the assignor of the group's consumers.",
            ),
            _ if self.is_undecodable() => (
                Kind::Client,
                "laglens cannot decode the answer. Check that the port is a Kafka broker's, and any proxy in between.",
            ),
            _ => return self.unforeseen(),
        };
        Fault::new(kind, message)
    }

    fn unforeseen(self) -> Fault {
        let error = format!("error {} ({})", self.0, crate::kafka::rdkafka::ffi::error_text(self));
        match self.is_local() {
            true => {
                Fault::new(Kind::Client, format!("laglens's Kafka client failed with its own {error}. Look again."))
            }
            false => Fault::new(Kind::Broker, format!("the broker answered with {error}. Its log may say more.")),
        }
    }
}
