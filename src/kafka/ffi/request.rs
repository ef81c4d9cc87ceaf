//! Admin requests and their replies. Each call has its own file; this one routes them.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::bindings::{self as rd, rd_kafka_admin_op_t as Op};

use super::client::Client;
use super::error::{Code, Error, check_event};
use super::owned::{Message, Owned, millis};
use super::{Broker, Commits, Listing, OffsetQuery, OffsetReply, TopicReply};
use super::{alter, cluster, commits, configs, describe_group, list_groups, offsets, topics};
use crate::snapshot::{Membership, Name, StoredCommit, TopicPartition};

#[derive(Debug, Clone)]
pub enum Request {
    Brokers,
    ListGroups,
    DescribeGroup(Name),
    /// A group's commits on these partitions, or on all.
    Commits(Name, Option<Arc<[TopicPartition]>>),
    SetCommits(Name, Vec<(Name, i32, StoredCommit)>),
    DeleteCommits(Name, Vec<TopicPartition>),
    Topics(Vec<Name>),
    Configs(Vec<Name>),
    /// The partitions' leaders must be known from a `Topics` reply: if librdkafka has to look
    /// one up while other metadata arrives, two threads free the same request.
    Offsets(OffsetQuery, Vec<TopicPartition>),
    /// The first offsets from a time on. Leaders must be known here too.
    Search(jiff::Timestamp, Vec<TopicPartition>),
}

#[derive(Debug)]
pub enum Reply {
    Brokers(Vec<Broker>),
    Groups(Vec<Listing>),
    Group(Membership),
    /// Also the answer to a write, with each partition's error.
    Commits(Commits),
    Topics(Vec<TopicReply>),
    Configs(Vec<configs::ConfigReply>),
    Offsets(Vec<OffsetReply>),
}

impl Reply {
    /// librdkafka makes up a reply of errors for offsets that it could not ask for.
    pub fn came_from_broker(&self) -> bool {
        match self {
            Self::Offsets(offsets) => offsets.iter().any(|(_, _, offset)| offset.is_ok()),
            _ => true,
        }
    }
}

/// What every admin call takes besides its own arguments.
pub(super) struct Call<'a> {
    pub client: &'a Client,
    pub options: Owned<rd::rd_kafka_AdminOptions_t>,
}

impl Client {
    /// Starts a request. Its outcome arrives from `poll`, by `timeout` at the latest.
    ///
    /// Requests are pinned to a broker. Left to itself, librdkafka sends some to a random one,
    /// never forgets a coordinator that has moved, and can touch freed memory after a look-up
    /// of a coordinator has timed out.
    pub fn send(&self, ticket: usize, broker: i32, request: &Request, timeout: Duration) -> Result<(), Error> {
        let operation = match request {
            Request::Brokers => Op::RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER,
            Request::ListGroups => Op::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS,
            Request::DescribeGroup(_) => Op::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS,
            Request::Commits(..) => Op::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS,
            Request::SetCommits(..) => Op::RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS,
            Request::DeleteCommits(..) => Op::RD_KAFKA_ADMIN_OP_DELETECONSUMERGROUPOFFSETS,
            Request::Topics(_) => Op::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS,
            Request::Configs(_) => Op::RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS,
            Request::Offsets(..) | Request::Search(..) => Op::RD_KAFKA_ADMIN_OP_LISTOFFSETS,
        };
        let mut message = Message::new();
        // SAFETY: the handle is live, and the options are ours. The opaque is a plain number
        // that librdkafka hands back and never follows.
        let options = unsafe {
            let options = rd::rd_kafka_AdminOptions_new(self.handle.get(), operation);
            let options = Owned::new(options, rd::rd_kafka_AdminOptions_destroy).ok_or(Code::INVALID_ARG)?;
            let timeout = millis(timeout).max(1);
            rd::rd_kafka_AdminOptions_set_request_timeout(options.get(), timeout, message.get(), Message::SIZE);
            rd::rd_kafka_AdminOptions_set_opaque(options.get(), ptr::without_provenance_mut(ticket));
            // librdkafka routes offsets by its own view of the leaders, which a pin would override.
            if operation != Op::RD_KAFKA_ADMIN_OP_LISTOFFSETS {
                rd::rd_kafka_AdminOptions_set_broker(options.get(), broker, message.get(), Message::SIZE);
            }
            options
        };
        let call = Call { client: self, options };
        match request {
            Request::Brokers => cluster::send(&call),
            Request::ListGroups => list_groups::send(&call),
            Request::DescribeGroup(group) => describe_group::send(&call, group),
            Request::Commits(group, partitions) => commits::send(&call, group, partitions.as_deref())?,
            Request::SetCommits(group, commits) => alter::set(&call, group, commits)?,
            Request::DeleteCommits(group, partitions) => alter::delete(&call, group, partitions)?,
            Request::Topics(names) => topics::send(&call, names)?,
            Request::Configs(names) => configs::send(&call, names)?,
            Request::Offsets(query, partitions) => offsets::send(&call, *query, partitions)?,
            Request::Search(time, partitions) => offsets::search(&call, *time, partitions)?,
        }
        Ok(())
    }
}

/// `None` if the event is no reply to a request.
///
/// # Safety
/// `kind` is the event's type.
pub(super) unsafe fn parse(kind: i32, event: &Owned<rd::rd_kafka_event_t>) -> Option<Result<Reply, Error>> {
    let parser: unsafe fn(*const rd::rd_kafka_event_t) -> Result<Reply, Error> = match kind {
        rd::RD_KAFKA_EVENT_DESCRIBECLUSTER_RESULT => cluster::parse,
        rd::RD_KAFKA_EVENT_LISTCONSUMERGROUPS_RESULT => list_groups::parse,
        rd::RD_KAFKA_EVENT_DESCRIBECONSUMERGROUPS_RESULT => describe_group::parse,
        rd::RD_KAFKA_EVENT_LISTCONSUMERGROUPOFFSETS_RESULT => commits::parse,
        rd::RD_KAFKA_EVENT_ALTERCONSUMERGROUPOFFSETS_RESULT => alter::parse_set,
        rd::RD_KAFKA_EVENT_DELETECONSUMERGROUPOFFSETS_RESULT => alter::parse_delete,
        rd::RD_KAFKA_EVENT_DESCRIBETOPICS_RESULT => topics::parse,
        rd::RD_KAFKA_EVENT_DESCRIBECONFIGS_RESULT => configs::parse,
        rd::RD_KAFKA_EVENT_LISTOFFSETS_RESULT => offsets::parse,
        _ => return None,
    };
    // SAFETY: the event is live, of the parser's type, and holds no error. In librdkafka an
    // admin result and its event are the same object.
    Some(check_event(event).and_then(|()| unsafe { parser(event.get()) }))
}
