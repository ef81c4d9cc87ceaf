//! Admin requests and their responses. Each call has its own file, and this one routes them.

use std::ptr;
use std::time::Duration;

use rdkafka::bindings::{self as rd, rd_kafka_admin_op_t as Op};

use super::client::Client;
use super::error::check_event;
use super::owned::{Message, Owned, millis};
use super::{alter, cluster, commits, configs, describe_group, list_groups, offsets, topics};
use crate::kafka::api::{AnyRequest, AnyResponse, COORDINATOR, ErrorCode, Ticket, only_for_direct_client};
use crate::snapshot::Name;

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
    pub fn send(&self, ticket: Ticket, broker: i32, request: &AnyRequest, timeout: Duration) -> Result<(), ErrorCode> {
        let operation = match request {
            AnyRequest::DescribeCluster(_) => Op::RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER,
            AnyRequest::ListGroups(_) => Op::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS,
            AnyRequest::DescribeGroups(_) => Op::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS,
            AnyRequest::OffsetFetch(_) => Op::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS,
            AnyRequest::OffsetCommit(_) => Op::RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS,
            AnyRequest::OffsetDelete(_) => Op::RD_KAFKA_ADMIN_OP_DELETECONSUMERGROUPOFFSETS,
            AnyRequest::DeleteGroup(_) => Op::RD_KAFKA_ADMIN_OP_DELETEGROUPS,
            AnyRequest::Metadata(_) => Op::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS,
            AnyRequest::DescribeConfigs(_) | AnyRequest::DescribeOffsetsRetention(_) => {
                Op::RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS
            }
            AnyRequest::ListOffsets(_) => Op::RD_KAFKA_ADMIN_OP_LISTOFFSETS,
            // The first two are calls that block, and have functions of their own.
            AnyRequest::ListAllGroups(_)
            | AnyRequest::AllMetadata(_)
            | only_for_direct_client!()
            | AnyRequest::FetchFirstRecords(_)
            | AnyRequest::FetchBatches(_) => {
                return Err(ErrorCode::INVALID_ARG);
            }
        };
        let mut message = Message::new();
        // SAFETY: the handle is live, and the options are ours. The opaque is a plain number
        // that librdkafka hands back and never follows.
        let options = unsafe {
            let options = rd::rd_kafka_AdminOptions_new(self.handle.get(), operation);
            let options = Owned::new(options, rd::rd_kafka_AdminOptions_destroy).ok_or(ErrorCode::INVALID_ARG)?;
            let timeout = millis(timeout).max(1);
            rd::rd_kafka_AdminOptions_set_request_timeout(options.get(), timeout, message.get(), Message::SIZE);
            rd::rd_kafka_AdminOptions_set_opaque(options.get(), ptr::without_provenance_mut(ticket));
            // librdkafka routes offsets by its own view of the leaders, which a pin would override.
            if operation != Op::RD_KAFKA_ADMIN_OP_LISTOFFSETS && broker != COORDINATOR {
                rd::rd_kafka_AdminOptions_set_broker(options.get(), broker, message.get(), Message::SIZE);
            }
            options
        };
        let call = Call { client: self, options };
        match request {
            AnyRequest::DescribeCluster(_) => cluster::send(&call)?,
            AnyRequest::ListGroups(_) => list_groups::send(&call),
            AnyRequest::DescribeGroups(it) => describe_group::send(&call, single(&it.groups)?),
            AnyRequest::OffsetFetch(it) => commits::send(&call, single(&it.groups)?, it.partitions.as_deref())?,
            AnyRequest::OffsetCommit(it) => alter::set(&call, &it.group, &it.commits)?,
            AnyRequest::OffsetDelete(it) => alter::delete(&call, &it.group, &it.partitions)?,
            AnyRequest::DeleteGroup(it) => alter::delete_group(&call, single(std::slice::from_ref(&it.group))?)?,
            AnyRequest::Metadata(it) => topics::send(&call, &it.topics)?,
            AnyRequest::DescribeConfigs(it) => configs::of_topics(&call, &it.topics)?,
            AnyRequest::DescribeOffsetsRetention(_) => configs::of_broker(&call, broker)?,
            AnyRequest::ListOffsets(it) => offsets::send(call, it)?,
            AnyRequest::ListAllGroups(_)
            | AnyRequest::AllMetadata(_)
            | only_for_direct_client!()
            | AnyRequest::FetchFirstRecords(_)
            | AnyRequest::FetchBatches(_) => {
                return Err(ErrorCode::INVALID_ARG);
            }
        }
        Ok(())
    }
}

/// librdkafka asks for one group at a time, and cannot pass a NUL in its name.
fn single(groups: &[Name]) -> Result<&str, ErrorCode> {
    match groups {
        [group] if !group.contains('\0') => Ok(group),
        _ => Err(ErrorCode::INVALID_ARG),
    }
}

/// It gives `None` if the event is no response to a request.
///
/// # Safety
/// `kind` is the event's type.
pub(super) unsafe fn parse(kind: i32, event: &Owned<rd::rd_kafka_event_t>) -> Option<Result<AnyResponse, ErrorCode>> {
    let parser: unsafe fn(*const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> = match kind {
        rd::RD_KAFKA_EVENT_DESCRIBECLUSTER_RESULT => cluster::parse,
        rd::RD_KAFKA_EVENT_LISTCONSUMERGROUPS_RESULT => list_groups::parse,
        rd::RD_KAFKA_EVENT_DESCRIBECONSUMERGROUPS_RESULT => describe_group::parse,
        rd::RD_KAFKA_EVENT_LISTCONSUMERGROUPOFFSETS_RESULT => commits::parse,
        rd::RD_KAFKA_EVENT_ALTERCONSUMERGROUPOFFSETS_RESULT => alter::parse_set,
        rd::RD_KAFKA_EVENT_DELETECONSUMERGROUPOFFSETS_RESULT => alter::parse_delete,
        rd::RD_KAFKA_EVENT_DELETEGROUPS_RESULT => alter::parse_delete_group,
        rd::RD_KAFKA_EVENT_DESCRIBETOPICS_RESULT => topics::parse,
        rd::RD_KAFKA_EVENT_DESCRIBECONFIGS_RESULT => configs::parse,
        rd::RD_KAFKA_EVENT_LISTOFFSETS_RESULT => offsets::parse,
        _ => return None,
    };
    // SAFETY: the event is live, of the parser's type, and holds no error. In librdkafka an
    // admin result and its event are the same object.
    let result = check_event(event).and_then(|()| unsafe { parser(event.get()) });
    Some(match kind {
        rd::RD_KAFKA_EVENT_DESCRIBECONSUMERGROUPS_RESULT => result.or_else(describe_group::interpret),
        rd::RD_KAFKA_EVENT_LISTCONSUMERGROUPOFFSETS_RESULT => result.or_else(commits::interpret),
        _ => result,
    })
}
