//! A share group's messages, held against the crate. That lacks the lag, which the tests on Kafka cover.

use kafka_protocol::messages::{self as theirs, TopicName};

use super::messages::{exchange, groups, ids, text};
use crate::kafka::api::*;
use crate::kafka::direct::messages::Api;
use crate::snapshot::{GroupState, Protocol};

#[test]
fn members_come_with_their_partitions() {
    use theirs::share_group_describe_response::{Assignment, DescribedGroup, Member, TopicPartitions};
    let topic = TopicPartitions::default().with_topic_name(TopicName(text("t"))).with_partitions(vec![2, 0]);
    let member = Member::default().with_member_id(text("id")).with_client_host(text("/host"));
    let member = member.with_assignment(Assignment::default().with_topic_partitions(vec![topic]));
    let group = |index: usize| DescribedGroup::default().with_group_id(ids().remove(index));
    let answers =
        vec![group(0).with_group_state(text("Stable")).with_members(vec![member]), group(1).with_error_code(29)];
    let request = DescribeGroups::new(groups(), Some(Protocol::Share));
    let expected = theirs::ShareGroupDescribeRequest::default().with_group_ids(ids());
    let response = theirs::ShareGroupDescribeResponse::default().with_groups(answers);
    let found = exchange(request, Api::SHARE_GROUP_DESCRIBE, expected, response).unwrap().unwrap();
    let first = found[0].as_ref().unwrap();
    assert_eq!((first.state, &*first.members[0].host), (GroupState::Stable, "/host"));
    assert_eq!(first.members[0].partitions, [("t".into(), 0), ("t".into(), 2)]);
    assert_eq!(found[1], Err(ErrorCode::TOPIC_AUTHORIZATION_FAILED));
}

#[test]
fn start_offsets_of_the_first_version_have_no_lag() {
    use theirs::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup as Asked;
    use theirs::describe_share_group_offsets_response::*;
    let partition = |(number, start, error)| {
        let partition = DescribeShareGroupOffsetsResponsePartition::default().with_partition_index(number);
        partition.with_start_offset(start).with_error_code(error)
    };
    let topic = DescribeShareGroupOffsetsResponseTopic::default().with_topic_name(TopicName(text("t")));
    let topic = topic.with_partitions([(0, 7, 0), (1, -1, 0), (2, -1, 15)].map(partition).into());
    let group = |index: usize| DescribeShareGroupOffsetsResponseGroup::default().with_group_id(ids().remove(index));
    let answers = vec![group(0).with_topics(vec![topic]), group(1).with_error_code(16)];
    let asked = ids().into_iter().map(|id| Asked::default().with_group_id(id).with_topics(None));
    let found = exchange(
        DescribeShareGroupOffsets { groups: groups() },
        Api::SHARE_GROUP_OFFSETS_WITHOUT_LAG,
        theirs::DescribeShareGroupOffsetsRequest::default().with_groups(asked.collect()),
        theirs::DescribeShareGroupOffsetsResponse::default().with_groups(answers),
    );
    let topics = vec![("t".into(), vec![(0, Ok(7)), (2, Err(ErrorCode::COORDINATOR_NOT_AVAILABLE))])];
    let first = GroupOffsets { topics, share_lags: Some(Default::default()), ..GroupOffsets::default() };
    assert_eq!(found, Some(Ok(vec![Ok(first), Err(ErrorCode::NOT_COORDINATOR)])));
}
