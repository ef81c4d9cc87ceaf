//! The direct client's requests and responses, as bytes.
//!
//! They are written here because the `kafka-protocol` crate allocates by the counts that it reads, so a
//! garbled response could abort the process. The tests hold them against that crate.

mod configs;
mod fetch;
mod groups;
mod members;
mod offsets;
mod quotas;
mod transactions;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use crate::kafka::api::wire::{Reader, Writer};
use crate::kafka::api::{AnyRequest, AnyResponse, ByPartition, Delivery, ErrorCode, OffsetSpec, only_for_librdkafka};
use crate::snapshot::{KafkaRelease, Name, Protocol, TopicPartition};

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
    pub const CONSUMER_GROUP_DESCRIBE: Self = Self { key: 69, version: 1, is_flexible: true };
    pub const CONSUMER_GROUP_DESCRIBE_WITHOUT_TYPES: Self = Self { version: 0, ..Self::CONSUMER_GROUP_DESCRIBE };
    pub const STREAMS_GROUP_DESCRIBE: Self = Self { key: 89, version: 0, is_flexible: true };
    pub const SHARE_GROUP_DESCRIBE: Self = Self { key: 77, version: 1, is_flexible: true };
    pub const SHARE_GROUP_OFFSETS: Self = Self { key: 90, version: 1, is_flexible: true };
    pub const SHARE_GROUP_OFFSETS_WITHOUT_LAG: Self = Self { version: 0, ..Self::SHARE_GROUP_OFFSETS };
    /// From this version on, a new leader whose high watermark still trails says so, and gives no offset.
    pub const LIST_OFFSETS: Self = Self { key: 2, version: 5, is_flexible: false };
    pub const LIST_OFFSETS_OF_MAX_TIMESTAMP: Self = Self { key: 2, version: 7, is_flexible: true };
    pub const LIST_OFFSETS_WITHOUT_EPOCHS: Self = Self { version: 2, ..Self::LIST_OFFSETS };
    /// The first version that a broker answers with zstd batches, and the last that it never refers to a follower.
    pub const FETCH: Self = Self { key: 1, version: 10, is_flexible: false };
    pub const DESCRIBE_CONFIGS: Self = Self { key: 32, version: 1, is_flexible: false };
    pub const DESCRIBE_CLIENT_QUOTAS: Self = Self { key: 48, version: 0, is_flexible: false };
    pub const DESCRIBE_PRODUCERS: Self = Self { key: 61, version: 0, is_flexible: true };
    pub const LIST_TRANSACTIONS: Self = Self { key: 66, version: 0, is_flexible: true };
    pub const DESCRIBE_TRANSACTIONS: Self = Self { key: 65, version: 0, is_flexible: true };
}

/// The versions that a broker speaks, by the key of each request.
pub type Versions = BTreeMap<i16, RangeInclusive<i16>>;

pub fn versions(body: &mut Reader) -> Option<Versions> {
    let (error, all) = (body.i16()?, body.list(|it| Some((it.i16()?, it.i16()?..=it.i16()?)))?);
    (error == 0).then(|| Versions::from_iter(all))
}

pub fn release(versions: &Versions) -> KafkaRelease {
    let newest = |api: Api| versions.get(&api.key).map_or(0, |range| *range.end());
    if newest(Api::LIST_GROUPS) < Api::LIST_GROUPS.version {
        KafkaRelease::Before3_8
    } else if newest(Api::DESCRIBE_GROUPS) <= Api::DESCRIBE_GROUPS.version {
        KafkaRelease::Before4
    } else {
        KafkaRelease::Recent
    }
}

/// It gives `None` where the broker is too old.
pub fn api(request: &AnyRequest, versions: &Versions) -> Option<Api> {
    let choices: &[Api] = match request {
        AnyRequest::ListGroups(_) => &[Api::LIST_GROUPS, Api::LIST_GROUPS_WITHOUT_TYPES],
        AnyRequest::OffsetFetch(_) => &[Api::OFFSET_FETCH],
        AnyRequest::DescribeGroups(it) => match it.protocol {
            Some(Protocol::Classic) | None => &[Api::DESCRIBE_GROUPS],
            Some(Protocol::Consumer) => &[Api::CONSUMER_GROUP_DESCRIBE, Api::CONSUMER_GROUP_DESCRIBE_WITHOUT_TYPES],
            Some(Protocol::Streams) => &[Api::STREAMS_GROUP_DESCRIBE],
            Some(Protocol::Share) => &[Api::SHARE_GROUP_DESCRIBE],
        },
        AnyRequest::DescribeShareGroupOffsets(_) => &[Api::SHARE_GROUP_OFFSETS, Api::SHARE_GROUP_OFFSETS_WITHOUT_LAG],
        AnyRequest::ListOffsets(it) if it.spec == OffsetSpec::MaxTimestamp => &[Api::LIST_OFFSETS_OF_MAX_TIMESTAMP],
        AnyRequest::ListOffsets(_) => &[Api::LIST_OFFSETS],
        AnyRequest::FetchFirstRecords(_) | AnyRequest::FetchBatches(_) => &[Api::FETCH],
        AnyRequest::ListReplicaEnds(_) => &[Api::LIST_OFFSETS_WITHOUT_EPOCHS],
        AnyRequest::DescribeConfigs(_) => &[Api::DESCRIBE_CONFIGS],
        AnyRequest::DescribeClientQuotas(_) => &[Api::DESCRIBE_CLIENT_QUOTAS],
        AnyRequest::DescribeProducers(_) => &[Api::DESCRIBE_PRODUCERS],
        AnyRequest::ListTransactions(_) => &[Api::LIST_TRANSACTIONS],
        AnyRequest::DescribeTransactions(_) => &[Api::DESCRIBE_TRANSACTIONS],
        only_for_librdkafka!() => &[],
    };
    choices.iter().copied().find(|api| versions.get(&api.key).is_some_and(|range| range.contains(&api.version)))
}

pub fn encode(request: &AnyRequest, api: Api, body: &mut Writer) {
    const FALSE: &[u8] = &[0];
    const CONSUMER: i32 = -1;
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
        AnyRequest::DescribeShareGroupOffsets(it) => {
            body.count(Some(it.groups.len()));
            it.groups.iter().for_each(|group| _ = body.string(group).count(None).no_tagged_fields());
        }
        AnyRequest::ListOffsets(it) => {
            const ANY_LEADER_EPOCH: i32 = -1;
            let is_read_committed = u8::from(it.spec == OffsetSpec::LastStable);
            let mut wanted = Writer { is_flexible: api.is_flexible, ..Writer::default() };
            wanted.i32(ANY_LEADER_EPOCH).i64(it.spec.timestamp()).no_tagged_fields();
            write_partitions(
                body.raw(&CONSUMER.to_be_bytes()).raw(&[is_read_committed]),
                &it.partitions,
                &wanted.bytes,
            );
        }
        AnyRequest::FetchFirstRecords(it) => fetch::encode_for_first_records(it, body),
        AnyRequest::FetchBatches(it) => fetch::encode(it.isolation, &it.partitions, body),
        // It asks for the latest offset, whatever transactions are open.
        AnyRequest::ListReplicaEnds(it) => {
            const ANY_REPLICA: i32 = -2;
            let replica_id = if it.as_consumer { CONSUMER } else { ANY_REPLICA };
            write_partitions(body.raw(&replica_id.to_be_bytes()).raw(FALSE), &it.partitions, &(-1_i64).to_be_bytes());
        }
        AnyRequest::DescribeConfigs(it) => configs::encode(&it.topics, body),
        // A filter that is empty and not strict matches every quota.
        AnyRequest::DescribeClientQuotas(_) => _ = body.count(Some(0)).raw(FALSE),
        AnyRequest::DescribeProducers(it) => write_partitions(body, &it.partitions, &[]),
        // The filter on states is empty.
        AnyRequest::ListTransactions(it) => {
            body.count(Some(0)).count(Some(it.producer_ids.len()));
            it.producer_ids.iter().for_each(|id| _ = body.raw(&id.to_be_bytes()));
        }
        AnyRequest::DescribeTransactions(it) => _ = body.count(Some(1)).string(&it.transactional_id),
        // The filters on states and on types are empty.
        AnyRequest::ListGroups(_) => (4..=api.version).for_each(|_| _ = body.count(Some(0))),
        only_for_librdkafka!() => {}
    }
    body.no_tagged_fields();
}

/// Writes sorted partitions topic by topic. `suffix` follows each number.
fn write_partitions(body: &mut Writer, partitions: &[TopicPartition], suffix: &[u8]) {
    let topics = || partitions.chunk_by(|a, b| a.0 == b.0);
    body.count(Some(topics().count()));
    for topic in topics() {
        body.string(&topic[0].0).count(Some(topic.len()));
        topic.iter().for_each(|(_, number)| _ = body.raw(&number.to_be_bytes()).raw(suffix));
        body.no_tagged_fields();
    }
}

/// Decodes all that follows a response's correlation id. Bytes that are left over show that it was misread.
pub fn whole<T>(bytes: &[u8], api: Api, fields: impl FnOnce(&mut Reader) -> Option<T>) -> Option<T> {
    let mut body = Reader::new(bytes);
    body.is_flexible = api.is_flexible;
    body.skip_tagged_fields()?;
    let decoded = fields(&mut body)?;
    body.skip_tagged_fields().filter(|()| body.left() == 0).map(|()| decoded)
}

/// Gives the first field of any response that `decode` takes, and leaves it unread.
pub fn throttle_time_ms(body: &Reader) -> Option<i32> {
    { *body }.i32()
}

/// It gives `None` for bytes that are garbled, and declines a response that holds anything unusual.
pub fn decode(request: &AnyRequest, api: Api, body: &mut Reader) -> Option<Delivery> {
    let (_throttle_time, names) = (body.i32()?, &mut Names::default());
    let response = match request {
        AnyRequest::OffsetFetch(it) => {
            in_order(&it.groups, body.structs(|it| offsets::commits(it, names))?).map(AnyResponse::OffsetFetch).map(Ok)
        }
        AnyRequest::DescribeGroups(it) => {
            let groups = body.structs(|group| match api {
                Api::CONSUMER_GROUP_DESCRIBE | Api::CONSUMER_GROUP_DESCRIBE_WITHOUT_TYPES => {
                    members::consumer_group(group, api, names)
                }
                Api::STREAMS_GROUP_DESCRIBE => members::streams_group(group, names),
                Api::SHARE_GROUP_DESCRIBE => members::share_group(group, names),
                _ => members::classic_group(group, names),
            })?;
            in_order(&it.groups, groups).map(AnyResponse::DescribeGroups).map(Ok)
        }
        AnyRequest::DescribeShareGroupOffsets(it) => {
            let groups = in_order(&it.groups, body.structs(|group| offsets::share_offsets(group, api, names))?)?;
            Some(Ok(AnyResponse::DescribeShareGroupOffsets(groups)))
        }
        AnyRequest::ListOffsets(it) if it.spec.is_search() => {
            Some(Ok(AnyResponse::ListOffsets(by_partition(body, names, offsets::searched)?)))
        }
        AnyRequest::ListOffsets(it) => {
            let listed = by_partition(body, names, offsets::listed)?;
            // An error may only mean that our address for the broker is wrong, so librdkafka asks again.
            let is_whole = listed.len() == it.partitions.len() && listed.iter().all(|(_, offset)| offset.is_ok());
            is_whole.then_some(Ok(AnyResponse::ListOffsets(listed)))
        }
        AnyRequest::FetchFirstRecords(it) => {
            let batches = fetch::batches(it.isolation, body, names)?;
            Some(Ok(AnyResponse::FetchFirstRecords(fetch::first_records(it, batches))))
        }
        AnyRequest::FetchBatches(it) => Some(Ok(AnyResponse::FetchBatches(fetch::batches(it.isolation, body, names)?))),
        AnyRequest::ListReplicaEnds(_) => {
            Some(Ok(AnyResponse::ListReplicaEnds(by_partition(body, names, offsets::replica_end)?)))
        }
        AnyRequest::DescribeConfigs(_) => Some(Ok(AnyResponse::DescribeConfigs(body.list(configs::topic)?))),
        AnyRequest::DescribeClientQuotas(_) => Some(quotas::all(body)?.map(AnyResponse::DescribeClientQuotas)),
        AnyRequest::DescribeProducers(_) => {
            Some(Ok(AnyResponse::DescribeProducers(by_partition(body, names, transactions::producers)?)))
        }
        AnyRequest::ListTransactions(_) => Some(transactions::list(body)?.map(AnyResponse::ListTransactions)),
        AnyRequest::DescribeTransactions(_) => {
            Some(body.structs(|it| transactions::described(it, names))?.pop()?.map(AnyResponse::DescribeTransactions))
        }
        AnyRequest::ListGroups(_) => Some(groups::list(body, api)?.map(AnyResponse::ListGroups)),
        only_for_librdkafka!() => None,
    };
    Some(response.map_or(Delivery::Declined, Delivery::Response))
}

/// Reads topics of partitions that each start with their number and error. `rest` reads the other fields.
fn by_partition<'a, T>(
    body: &mut Reader<'a>,
    names: &mut Names<'a>,
    rest: fn(&mut Reader) -> Option<Result<T, ErrorCode>>,
) -> Option<ByPartition<T>> {
    let topics = body.structs(|body| {
        let topic = names.read(body)?;
        body.structs(|it| Some(((topic.clone(), it.i32()?), error(it)?.and(rest(it)?))))
    })?;
    Some(topics.into_iter().flatten().collect())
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
        Err(code @ (ErrorCode::GROUP_AUTHORIZATION_FAILED | ErrorCode::TOPIC_AUTHORIZATION_FAILED)) => Some(Err(code)),
        Err(code) => code.is_about_coordinator().then_some(Err(code)),
    }
}

fn assigned<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Vec<TopicPartition>> {
    let topic = names.read(body)?;
    body.list(|it| Some((topic.clone(), it.i32()?)))
}
