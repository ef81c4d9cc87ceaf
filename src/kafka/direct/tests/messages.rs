//! Our bytes, held against those of the `kafka-protocol` crate.

use kafka_protocol::messages::{self as theirs, GroupId, TopicName};
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};

use crate::kafka::api::wire::Writer;
use crate::kafka::api::*;
use crate::kafka::direct::messages::{Api, decode, encode, whole};
use crate::snapshot::{GroupState, Listing, Member, Membership, Name, Protocol, Subscription};

pub fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.to_owned())
}

/// The second name takes two bytes for its length.
pub fn groups() -> Vec<Name> {
    vec!["a".into(), "é".repeat(100).into()]
}

pub fn ids() -> Vec<GroupId> {
    groups().iter().map(|name| GroupId(text(name))).collect()
}

pub fn bytes_of(message: &impl Encodable, version: i16) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.encode(&mut bytes, version).unwrap();
    bytes
}

/// Checks our request against theirs, and gives our reading of their response.
pub fn exchange<R: Request, Q: Decodable + PartialEq + std::fmt::Debug>(
    request: R,
    api: Api,
    expected: Q,
    response: impl Encodable,
) -> Option<Result<R::Response, ErrorCode>> {
    let (request, mut body) = (request.into_any(), Writer { bytes: Vec::new(), is_flexible: api.is_flexible });
    encode(&request, api, &mut body);
    let mut sent = bytes::Bytes::from(body.bytes);
    assert_eq!((Q::decode(&mut sent, api.version).unwrap(), sent.len()), (expected, 0));
    let bytes = [vec![0; api.is_flexible.into()], bytes_of(&response, api.version)].concat();
    let read = |bytes: &[u8]| whole(bytes, api, |body| decode(&request, api, body));
    assert!((0..bytes.len()).all(|length| read(&bytes[..length]).is_none()), "a cut response was accepted");
    assert!(read(&[&bytes[..], &[0]].concat()).is_none(), "a byte too many was accepted");
    match read(&bytes).unwrap() {
        Delivery::Response(result) => Some(result.map(|response| R::response(response).unwrap())),
        Delivery::Declined => None,
    }
}

#[test]
fn groups_are_listed_with_their_types() {
    let group = |(name, protocol_type, state, kind)| {
        let group = theirs::list_groups_response::ListedGroup::default().with_group_id(GroupId(text(name)));
        group.with_protocol_type(text(protocol_type)).with_group_state(text(state)).with_group_type(text(kind))
    };
    let all = [
        ("a", "", "Empty", "classic"),
        ("b", "consumer", "Assigning", "consumer"),
        ("c", "share", "Stable", "share"),
        ("d", "streams", "NotReady", "streams"),
        ("e", "connect", "Stable", "classic"),
        ("f", "later", "Stable", "later"),
    ];
    let response = theirs::ListGroupsResponse::default().with_groups(all.map(group).into());
    let list = |api, response| exchange(ListGroups, api, theirs::ListGroupsRequest::default(), response).unwrap();
    let expected = [
        Listing::new("a".into(), GroupState::Empty, Some(Protocol::Classic)),
        Listing::new("b".into(), GroupState::Assigning, Some(Protocol::Consumer)),
        Listing::new("c".into(), GroupState::Stable, Some(Protocol::Share)),
        Listing::new("d".into(), GroupState::NotReady, Some(Protocol::Streams)),
        Listing::of_other_type("e".into(), "connect".into()),
        Listing::new("f".into(), GroupState::Unknown, None),
    ];
    assert_eq!(list(Api::LIST_GROUPS, response.clone()).unwrap().groups, expected);
    assert_eq!(list(Api::LIST_GROUPS_WITHOUT_TYPES, response.clone()).unwrap().groups[0], expected[0]);
    assert_eq!(list(Api::LIST_GROUPS, response.with_error_code(14)), Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS));
}

#[test]
fn commits_come_in_the_order_of_the_request() {
    use theirs::offset_fetch_response::*;
    let partition = |(number, offset, error)| {
        let partition =
            OffsetFetchResponsePartitions::default().with_partition_index(number).with_committed_offset(offset);
        partition
            .with_error_code(error)
            .with_metadata(Some(text("note")))
            .with_unknown_tagged_field(9, vec![1, 2].into())
    };
    let topic = OffsetFetchResponseTopics::default().with_name(TopicName(text("t")));
    let group = |index: usize| OffsetFetchResponseGroup::default().with_group_id(ids().remove(index));
    let first = group(0)
        .with_topics(vec![topic.with_partitions([(0, 1 << 40, 0), (1, -1, 0), (2, -1, 3)].map(partition).into())]);
    let fetch = |answers| {
        let asked =
            |id| theirs::offset_fetch_request::OffsetFetchRequestGroup::default().with_group_id(id).with_topics(None);
        let expected = theirs::OffsetFetchRequest::default().with_groups(ids().into_iter().map(asked).collect());
        let response = theirs::OffsetFetchResponse::default().with_groups(answers);
        exchange(OffsetFetch { groups: groups(), partitions: None }, Api::OFFSET_FETCH, expected, response)
    };
    let topics = vec![("t".into(), vec![(0, Ok(1 << 40)), (2, Err(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION))])];
    let expected =
        vec![Ok(GroupOffsets { topics, ..GroupOffsets::default() }), Err(ErrorCode::GROUP_AUTHORIZATION_FAILED)];
    assert_eq!(fetch(vec![group(1).with_error_code(30), first.clone()]), Some(Ok(expected)));
    assert_eq!(fetch(vec![first]), None, "a group that is left out must not pass for one without commits");
}

fn stable(protocol: Protocol) -> Option<Result<Vec<Result<Membership, ErrorCode>>, ErrorCode>> {
    let member = Member {
        consumer_id: "id".into(),
        client_id: "client".into(),
        instance_id: Some("pod".into()),
        host: "/host".into(),
        partitions: vec![("t".into(), 0), ("t".into(), 2)],
        subscription: Some(Subscription::of(["t".into(), "u".into()])),
        ..Member::default()
    };
    let group = Membership {
        state: GroupState::Stable,
        protocol: Some(protocol),
        assignor: Some("range".into()),
        members: vec![member.into()],
        unassigned_topics: vec!["u".into()],
        ..Membership::default()
    };
    Some(Ok(vec![Ok(group), Err(ErrorCode::NOT_COORDINATOR)]))
}

#[test]
fn a_classic_group_is_described_unless_it_is_unusual() {
    use theirs::describe_groups_response::*;
    let topic = theirs::consumer_protocol_assignment::TopicPartition::default().with_topic(TopicName(text("t")));
    let assignment =
        theirs::ConsumerProtocolAssignment::default().with_assigned_partitions(vec![topic.with_partitions(vec![2, 0])]);
    let member = DescribedGroupMember::default().with_member_id(text("id")).with_client_id(text("client"));
    let member = member.with_group_instance_id(Some(text("pod"))).with_client_host(text("/host"));
    let subscription = theirs::ConsumerProtocolSubscription::default().with_topics(vec![text("t"), text("u")]);
    let member = member.with_member_metadata([&[0, 3], &bytes_of(&subscription, 3)[..]].concat().into());
    let assigned = |bytes: Vec<u8>| vec![member.clone().with_member_assignment(bytes.into())];
    let group = |index: usize| DescribedGroup::default().with_group_id(ids().remove(index));
    let sound = group(0)
        .with_group_state(text("Stable"))
        .with_protocol_type(text("consumer"))
        .with_protocol_data(text("range"));
    let sound = sound.with_members(assigned([&[0, 3], &bytes_of(&assignment, 3)[..]].concat()));
    let describe = |first| {
        let response = theirs::DescribeGroupsResponse::default().with_groups(vec![first, group(1).with_error_code(16)]);
        let expected = theirs::DescribeGroupsRequest::default().with_groups(ids());
        exchange(DescribeGroups::new(groups(), None), Api::DESCRIBE_GROUPS, expected, response)
    };
    assert_eq!(describe(sound.clone()), stable(Protocol::Classic));
    assert_eq!(describe(sound.clone().with_group_state(text("Dead"))), None);
    assert_eq!(describe(sound.clone().with_protocol_type(text("connect"))), None);
    assert_eq!(describe(sound.with_members(assigned(vec![0, 0, 127, 255, 255, 255]))), None);
}

#[test]
fn a_kip_848_group_has_its_current_assignment() {
    use theirs::consumer_group_describe_response as kip;
    let assignment = |partitions| {
        let topic = kip::TopicPartitions::default().with_topic_name(TopicName(text("t"))).with_partitions(partitions);
        kip::Assignment::default().with_topic_partitions(vec![topic])
    };
    let member = kip::Member::default()
        .with_member_id(text("id"))
        .with_client_id(text("client"))
        .with_client_host(text("/host"));
    let member = member
        .with_instance_id(Some(text("pod")))
        .with_subscribed_topic_names(vec![TopicName(text("t")), TopicName(text("u"))]);
    let member = member.with_assignment(assignment(vec![2, 0])).with_target_assignment(assignment(vec![1]));
    let group = |index: usize| kip::DescribedGroup::default().with_group_id(ids().remove(index));
    let first = group(0).with_group_state(text("Stable")).with_assignor_name(text("range")).with_members(vec![member]);
    let response =
        theirs::ConsumerGroupDescribeResponse::default().with_groups(vec![first, group(1).with_error_code(16)]);
    let request = DescribeGroups::new(groups(), Some(Protocol::Consumer));
    let expected = theirs::ConsumerGroupDescribeRequest::default().with_group_ids(ids());
    let mut described = exchange(request, Api::CONSUMER_GROUP_DESCRIBE, expected, response);
    let first = described.iter_mut().flatten().flatten().flatten().next().unwrap();
    assert_eq!(first.epochs.take().unwrap().members["id"].target_assignment, [("t".into(), 1)]);
    assert_eq!(described, stable(Protocol::Consumer));
}
