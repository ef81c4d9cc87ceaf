//! The direct client's requests and responses, as bytes.
//!
//! They are written here because the `kafka-protocol` crate allocates by the counts that it reads, so a
//! garbled response could abort the process. The tests hold them against that crate.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::kafka::api::wire::{Reader, Writer};
use crate::kafka::api::{AnyRequest, AnyResponse, Delivery, ErrorCode, GroupOffsets};
use crate::snapshot::{GroupState, Listing, Member, Membership, Name, Protocol, TopicPartition};

/// One version of one request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Api {
    pub key: i16,
    pub version: i16,
    pub is_flexible: bool,
}

impl Api {
    pub const API_VERSIONS: Self = Self { key: 18, version: 0, is_flexible: false };
    pub const SASL_HANDSHAKE: Self = Self { key: 17, version: 1, is_flexible: false };
    pub const SASL_AUTHENTICATE: Self = Self { key: 36, version: 1, is_flexible: false };
    pub const LIST_GROUPS: Self = Self { key: 16, version: 5, is_flexible: true };
    pub const LIST_GROUPS_WITHOUT_TYPES: Self = Self { version: 4, ..Self::LIST_GROUPS };
    pub const OFFSET_FETCH: Self = Self { key: 9, version: 8, is_flexible: true };
    pub const DESCRIBE_GROUPS: Self = Self { key: 15, version: 5, is_flexible: true };
    pub const CONSUMER_GROUP_DESCRIBE: Self = Self { key: 69, version: 0, is_flexible: true };
}

/// The versions that a broker speaks, by the key of each request.
pub type Versions = BTreeMap<i16, RangeInclusive<i16>>;

pub fn versions(body: &mut Reader) -> Option<Versions> {
    let (error, all) = (body.i16()?, body.list(|it| Some((it.i16()?, it.i16()?..=it.i16()?)))?);
    (error == 0).then(|| Versions::from_iter(all))
}

/// It gives `None` where the broker is too old.
pub fn api(request: &AnyRequest, versions: &Versions) -> Option<Api> {
    let choices: &[Api] = match request {
        AnyRequest::ListGroups(_) => &[Api::LIST_GROUPS, Api::LIST_GROUPS_WITHOUT_TYPES],
        AnyRequest::OffsetFetch(_) => &[Api::OFFSET_FETCH],
        AnyRequest::DescribeGroups(it) if it.protocol == Some(Protocol::Consumer) => &[Api::CONSUMER_GROUP_DESCRIBE],
        AnyRequest::DescribeGroups(_) => &[Api::DESCRIBE_GROUPS],
        _ => &[],
    };
    choices.iter().copied().find(|api| versions.get(&api.key).is_some_and(|range| range.contains(&api.version)))
}

pub fn encode(request: &AnyRequest, api: Api, body: &mut Writer) {
    const FALSE: &[u8] = &[0];
    match request {
        // No partitions are named, and stable offsets are not required.
        AnyRequest::OffsetFetch(it) => {
            body.count(Some(it.groups.len()));
            it.groups.iter().for_each(|group| _ = body.string(group).count(None).no_tagged_fields());
            body.raw(FALSE);
        }
        // Authorized operations are not asked for.
        AnyRequest::DescribeGroups(it) => {
            body.count(Some(it.groups.len()));
            it.groups.iter().for_each(|group| _ = body.string(group));
            body.raw(FALSE);
        }
        // The filters on states and on types are empty.
        _ => (4..=api.version).for_each(|_| _ = body.count(Some(0))),
    }
    body.no_tagged_fields();
}

/// Decodes all that follows a response's correlation id. Bytes that are left over show that it was misread.
pub fn whole<T>(bytes: &[u8], api: Api, fields: impl FnOnce(&mut Reader) -> Option<T>) -> Option<T> {
    let mut body = Reader::new(bytes);
    body.is_flexible = api.is_flexible;
    body.skip_tagged_fields()?;
    let decoded = fields(&mut body)?;
    body.skip_tagged_fields().filter(|()| body.left() == 0).map(|()| decoded)
}

/// It gives `None` for bytes that are garbled, and declines a response that holds anything unusual.
pub fn decode(request: &AnyRequest, api: Api, body: &mut Reader) -> Option<Delivery> {
    let (_throttle_time, mut names) = (body.i32()?, Names::default());
    let response = match request {
        AnyRequest::OffsetFetch(it) => {
            in_order(&it.groups, body.structs(|group| offsets(group, &mut names))?).map(AnyResponse::OffsetFetch)
        }
        AnyRequest::DescribeGroups(it) => {
            let describe = if api == Api::DESCRIBE_GROUPS { classic_group } else { consumer_group };
            in_order(&it.groups, body.structs(|group| describe(group, &mut names))?).map(AnyResponse::DescribeGroups)
        }
        _ => {
            let (error, listings) = (error(body)?, body.structs(|group| listing(group, api))?);
            let listings = listings.into_iter().flatten().collect();
            return Some(Delivery::Response(error.map(|()| AnyResponse::ListGroups(listings))));
        }
    };
    Some(response.map_or(Delivery::Declined, |response| Delivery::Response(Ok(response))))
}

/// A group's name and its answer. The answer is `None` where librdkafka should judge.
type Answer<'a, T> = (&'a str, Option<Result<T, ErrorCode>>);

/// Kafka puts the groups that it denies first.
fn in_order<T>(asked: &[Name], answers: Vec<Answer<T>>) -> Option<Vec<Result<T, ErrorCode>>> {
    let mut answers: HashMap<_, _> = answers.into_iter().collect();
    asked.iter().map(|group| answers.remove(&**group)?).collect()
}

/// Groups share one copy of each topic's name.
#[derive(Default)]
struct Names<'a>(HashMap<&'a str, Name>);

impl<'a> Names<'a> {
    fn read(&mut self, body: &mut Reader<'a>) -> Option<Name> {
        Some(self.0.entry(body.text()?).or_insert_with_key(|name| Name::from(*name)).clone())
    }
}

fn error(body: &mut Reader) -> Option<Result<(), ErrorCode>> {
    Some(ErrorCode(body.i16()?.into()).check())
}

/// Keeps the answer unless its error is one that librdkafka has a meaning of its own for.
fn usual<T>(error: Result<(), ErrorCode>, answer: Option<T>) -> Option<Result<T, ErrorCode>> {
    match error {
        Ok(()) => answer.map(Ok),
        Err(code) => {
            (code.is_about_coordinator() || code == ErrorCode::GROUP_AUTHORIZATION_FAILED).then_some(Err(code))
        }
    }
}

/// The inner `None` is a group of another kind than a consumer's.
fn listing(body: &mut Reader, api: Api) -> Option<Option<Listing>> {
    let (name, protocol_type, state_name) = (body.text()?, body.text()?, body.text()?);
    let is_new = api == Api::LIST_GROUPS && body.text()?.eq_ignore_ascii_case("consumer");
    let protocol = if is_new { Protocol::Consumer } else { Protocol::Classic };
    let listing = || Listing { name: name.into(), state: state(state_name, protocol), protocol: Some(protocol) };
    Some(is_of_consumers(protocol_type).then(listing))
}

/// A group that only commits has no protocol type.
fn is_of_consumers(protocol_type: &str) -> bool {
    matches!(protocol_type, "consumer" | "")
}

fn state(name: &str, protocol: Protocol) -> GroupState {
    match name {
        "Stable" => GroupState::Stable,
        "Empty" => GroupState::Empty,
        "Dead" => GroupState::Dead,
        "PreparingRebalance" => GroupState::PreparingRebalance,
        "CompletingRebalance" => GroupState::CompletingRebalance,
        _ if protocol == Protocol::Consumer => GroupState::Rebalancing,
        _ => GroupState::Unknown,
    }
}

fn offsets<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Answer<'a, GroupOffsets>> {
    let (group, mut offsets, mut outcome) = (body.text()?, GroupOffsets::default(), Ok(()));
    body.structs(|body| {
        let topic = names.read(body)?;
        body.structs(|it| {
            let (partition, offset, _leader_epoch, _metadata) =
                (it.i32()?, it.i64()?, it.i32()?, it.nullable_string()?);
            outcome = outcome.and(offsets.push(&topic, partition, error(it)?.map(|()| offset)));
            Some(())
        })
    })?;
    offsets.topics.iter_mut().for_each(|(_, partitions)| partitions.shrink_to_fit());
    offsets.topics.shrink_to_fit();
    Some((group, usual(error(body)?.and(outcome), Some(offsets))))
}

fn classic_group<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Answer<'a, Membership>> {
    let (error, group, state, protocol_type, assignor) =
        (error(body)?, body.text()?, body.text()?, body.text()?, body.text()?);
    let members = body.structs(|it| {
        let (id, instance, client, host) = (it.text()?, it.nullable_string()?, it.text()?, it.text()?);
        let (_subscription, mut assignment) = (it.bytes()?, Reader::new(it.bytes()?));
        // Any member can write any bytes here, so they may be undecodable in a sound response.
        let partitions = match assignment.left() {
            0 => Some(Vec::new()),
            _ => assignment.i16().and_then(|_version| assignment.list(|topic| assigned(topic, names))),
        };
        Some(partitions.map(|partitions| member(id, instance, client, host, partitions)))
    })?;
    let _authorized_operations = body.i32()?;
    let members = members.into_iter().collect::<Option<_>>().filter(|_| is_of_consumers(protocol_type));
    Some((group, usual(error, members.and_then(|members| membership(state, Protocol::Classic, assignor, members)))))
}

fn consumer_group<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Answer<'a, Membership>> {
    let (error, _words, group, state) = (error(body)?, body.nullable_string()?, body.text()?, body.text()?);
    let (_group_epoch, _assignment_epoch, assignor) = (body.i32()?, body.i32()?, body.text()?);
    let members = body.structs(|it| {
        let (id, instance, _rack, _epoch) = (it.text()?, it.nullable_string()?, it.nullable_string()?, it.i32()?);
        let (client, host, _topics, _regex) =
            (it.text()?, it.text()?, it.list(|it| it.string().map(drop))?, it.nullable_string()?);
        let mut assignment = || {
            let topics = it.structs(|topic| topic.array::<16>().and_then(|_id| assigned(topic, names)))?;
            it.skip_tagged_fields().map(|()| topics)
        };
        let (current, _target) = (assignment()?, assignment()?);
        Some(member(id, instance, client, host, current))
    })?;
    let _authorized_operations = body.i32()?;
    Some((group, usual(error, membership(state, Protocol::Consumer, assignor, members))))
}

fn assigned<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Vec<TopicPartition>> {
    let topic = names.read(body)?;
    body.list(|it| Some((topic.clone(), it.i32()?)))
}

fn member(
    id: &str,
    instance: Option<&[u8]>,
    client: &str,
    host: &str,
    topics: Vec<Vec<TopicPartition>>,
) -> Arc<Member> {
    let mut partitions = topics.concat();
    partitions.sort();
    partitions.dedup();
    let instance_id = instance.filter(|id| !id.is_empty()).map(|id| String::from_utf8_lossy(id).into_owned());
    Arc::new(Member { consumer_id: id.into(), client_id: client.into(), instance_id, host: host.into(), partitions })
}

/// A group of the other protocol is described as dead, so that state is left to librdkafka, which asks both ways.
fn membership(
    state_name: &str,
    protocol: Protocol,
    assignor: &str,
    mut members: Vec<Arc<Member>>,
) -> Option<Membership> {
    members.sort_by(|a, b| a.consumer_id.cmp(&b.consumer_id));
    let (state, assignor) = (state(state_name, protocol), (!assignor.is_empty()).then(|| assignor.to_owned()));
    (state != GroupState::Dead).then_some(Membership { state, protocol: Some(protocol), assignor, members })
}
