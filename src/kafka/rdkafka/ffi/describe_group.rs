//! DescribeConsumerGroups, for one group.

use std::sync::Arc;

use rdkafka::bindings::{self as rd, rd_kafka_consumer_group_state_t as State, rd_kafka_consumer_group_type_t as Type};

use super::error::check_borrowed;
use super::owned::{Names, c_name, items, text};
use super::partition_list::entries;
use super::request::Call;
use crate::kafka::api::{AnyResponse, ErrorCode};
use crate::snapshot::{GroupState, Member, Membership, Protocol};

pub(super) fn send(call: &Call, group: &str) {
    let group = c_name(group);
    let mut groups = [group.as_ptr()];
    let Call { client, options } = call;
    // SAFETY: everything is live for the call, which copies the name and the options.
    unsafe {
        rd::rd_kafka_DescribeConsumerGroups(
            client.handle.get(),
            groups.as_mut_ptr(),
            1,
            options.get(),
            client.events.get(),
        );
    }
}

/// # Safety
/// `result` is a live DescribeConsumerGroups result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
    // SAFETY: the description and its members live as long as the result.
    unsafe {
        let group =
            *items(result, rd::rd_kafka_DescribeConsumerGroups_result_groups).first().ok_or(ErrorCode::PARTIAL)?;
        check_borrowed(rd::rd_kafka_ConsumerGroupDescription_error(group))?;
        let mut members: Vec<_> = (0..rd::rd_kafka_ConsumerGroupDescription_member_count(group))
            .map(|index| rd::rd_kafka_ConsumerGroupDescription_member(group, index))
            .filter(|found| !found.is_null())
            .map(|found| Arc::new(member(found)))
            .collect();
        members.sort_by(|a, b| a.consumer_id.cmp(&b.consumer_id));
        let protocol = protocol(rd::rd_kafka_ConsumerGroupDescription_type(group));
        Ok(AnyResponse::DescribeGroups(vec![Ok(Membership {
            state: state(rd::rd_kafka_ConsumerGroupDescription_state(group), protocol),
            protocol,
            assignor: text(rd::rd_kafka_ConsumerGroupDescription_partition_assignor(group))
                .filter(|name| !name.is_empty()),
            members,
            ..Membership::default()
        })]))
    }
}

pub(super) fn interpret(error: ErrorCode) -> Result<AnyResponse, ErrorCode> {
    match error {
        // The first is librdkafka's answer for a group of another protocol, such as Connect's.
        ErrorCode::INVALID_ARG | ErrorCode::GROUP_ID_NOT_FOUND | ErrorCode::INVALID_GROUP_ID => {
            Ok(AnyResponse::DescribeGroups(vec![Ok(Membership::without_members(GroupState::Dead, None))]))
        }
        // When librdkafka cannot decode an assignment, it drops the request as if the client were closing.
        _ if error == ErrorCode::DESTROY || error.is_undecodable() => Err(ErrorCode::UNDECODABLE_ASSIGNMENT),
        _ => Err(error),
    }
}

/// # Safety
/// `member` is a live description.
unsafe fn member(member: *const rd::rd_kafka_MemberDescription_t) -> Member {
    let mut names = Names::default();
    // SAFETY: the strings and the assignment live as long as the member.
    unsafe {
        let assigned = rd::rd_kafka_MemberAssignment_partitions(rd::rd_kafka_MemberDescription_assignment(member));
        let mut partitions: Vec<_> =
            entries(assigned).map(|entry| (names.copy((*entry).topic), (*entry).partition)).collect();
        partitions.sort();
        partitions.dedup();
        Member {
            consumer_id: text(rd::rd_kafka_MemberDescription_consumer_id(member)).unwrap_or_default(),
            client_id: text(rd::rd_kafka_MemberDescription_client_id(member)).unwrap_or_default(),
            instance_id: text(rd::rd_kafka_MemberDescription_group_instance_id(member)).filter(|id| !id.is_empty()),
            host: text(rd::rd_kafka_MemberDescription_host(member)).unwrap_or_default(),
            partitions,
            ..Member::default()
        }
    }
}

pub(super) fn protocol(kind: Type) -> Option<Protocol> {
    match kind {
        Type::RD_KAFKA_CONSUMER_GROUP_TYPE_CLASSIC => Some(Protocol::Classic),
        Type::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER => Some(Protocol::Consumer),
        _ => None,
    }
}

pub(super) fn state(state: State, protocol: Option<Protocol>) -> GroupState {
    match state {
        State::RD_KAFKA_CONSUMER_GROUP_STATE_STABLE => GroupState::Stable,
        State::RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY => GroupState::Empty,
        State::RD_KAFKA_CONSUMER_GROUP_STATE_DEAD => GroupState::Dead,
        State::RD_KAFKA_CONSUMER_GROUP_STATE_PREPARING_REBALANCE => GroupState::PreparingRebalance,
        State::RD_KAFKA_CONSUMER_GROUP_STATE_COMPLETING_REBALANCE => GroupState::CompletingRebalance,
        // Assigning and Reconciling are the only states of that protocol that librdkafka lacks.
        _ if protocol == Some(Protocol::Consumer) => GroupState::Rebalancing,
        _ => GroupState::Unknown,
    }
}
