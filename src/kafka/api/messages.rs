//! Each request, and the type of its response.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{Batches, ErrorCode};
use crate::snapshot::{
    Isolation, KafkaRelease, Listing, Membership, Name, Placement, Protocol, Quota, Read, ShareLags, StoredCommit,
    TopicConfig, TopicPartition,
};

#[derive(Debug, Clone)]
pub struct DescribeCluster;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Broker {
    pub id: i32,
    /// The list that comes with connecting has no addresses.
    pub address: Option<String>,
}

/// A broker lists the groups that it coordinates, and no others.
#[derive(Debug, Clone)]
pub struct ListGroups;

#[derive(Debug, Default, PartialEq)]
pub struct ListedGroups {
    pub groups: Vec<Listing>,
    /// librdkafka leaves out all but consumer groups, without a word.
    pub is_of_consumers_only: bool,
    pub release: KafkaRelease,
}

/// This is librdkafka's older listing. It has every name with its coordinator, but tells only classic groups' types.
/// It asks all brokers at once, whichever it is sent to.
#[derive(Debug, Clone)]
pub struct ListAllGroups {
    pub timeout: Duration,
}

/// It is sent as ConsumerGroupDescribe, StreamsGroupDescribe or ShareGroupDescribe for those protocols.
#[derive(Debug, Clone)]
pub struct DescribeGroups {
    pub groups: Vec<Name>,
    /// All of the groups were listed with this protocol.
    pub protocol: Option<Protocol>,
    /// Whether it is for what librdkafka leaves out: epochs and subscriptions.
    pub is_in_full: bool,
}

impl DescribeGroups {
    pub fn new(groups: Vec<Name>, protocol: Option<Protocol>) -> Self {
        Self { groups, protocol, is_in_full: false }
    }
}

/// Stable offsets are not asked for, so an open transaction gives the last completed commit
/// instead of holding the response back.
#[derive(Debug, Clone)]
pub struct OffsetFetch {
    pub groups: Vec<Name>,
    /// `None` asks for every commit.
    pub partitions: Option<Arc<[TopicPartition]>>,
}

#[derive(Debug, Default, PartialEq)]
pub struct GroupOffsets {
    /// Partitions without a commit are left out, and so are topics without any.
    pub topics: Vec<(Name, Vec<PartitionOffset>)>,
    /// These two are given only where the partitions were named.
    pub metadata: HashMap<TopicPartition, Vec<u8>>,
    pub leader_epochs: HashMap<TopicPartition, i32>,
    pub share_lags: Option<Arc<ShareLags>>,
}

/// The offsets that it gives are start offsets.
#[derive(Debug, Clone)]
pub struct DescribeShareGroupOffsets {
    pub groups: Vec<Name>,
}

impl GroupOffsets {
    /// Adds a partition as Kafka gives it. It fails where an older broker has put the group's error on each partition.
    pub fn push(&mut self, topic: &Name, partition: i32, offset: Result<i64, ErrorCode>) -> Result<(), ErrorCode> {
        match (offset, self.topics.last_mut()) {
            (Err(error), _) if error.is_about_coordinator() => return Err(error),
            (Ok(..0), _) => {}
            (_, Some((last, offsets))) if Arc::ptr_eq(last, topic) => offsets.push((partition, offset)),
            _ => self.topics.push((topic.clone(), vec![(partition, offset)])),
        }
        Ok(())
    }
}

pub type PartitionOffset = (i32, Result<i64, ErrorCode>);

#[derive(Debug, Clone)]
pub struct OffsetCommit {
    pub group: Name,
    pub commits: Vec<(Name, i32, StoredCommit)>,
}

#[derive(Debug, Clone)]
pub struct OffsetDelete {
    pub group: Name,
    pub partitions: Vec<TopicPartition>,
}

#[derive(Debug, Clone)]
pub struct DeleteGroup {
    pub group: Name,
}

#[derive(Debug, Clone)]
pub struct Metadata {
    pub topics: Vec<Name>,
}

/// It gives every topic that may be described. librdkafka chooses the broker, whichever it is sent to.
#[derive(Debug, Clone)]
pub struct AllMetadata {
    pub timeout: Duration,
}

#[derive(Debug, Clone)]
pub struct TopicMetadata {
    pub id: Option<u128>,
    /// The index is the partition's number.
    pub partitions: Vec<Arc<Placement>>,
}

#[derive(Debug, Clone)]
pub struct DescribeConfigs {
    pub topics: Vec<Name>,
}

#[derive(Debug, Clone)]
pub struct DescribeClientQuotas;

/// This is DescribeConfigs for a broker's `offsets.retention.minutes`.
#[derive(Debug, Clone)]
pub struct DescribeOffsetsRetention;

#[derive(Debug, Clone)]
pub struct ListOffsets {
    pub spec: OffsetSpec,
    /// Those of one topic stand together.
    pub partitions: Vec<TopicPartition>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OffsetSpec {
    HighWatermark,
    LogStart,
    LastStable,
    /// It asks for the first offset whose record is at least this late.
    Time(Timestamp),
    /// The offset with the newest timestamp. Kafka gives it from 3.0 on.
    MaxTimestamp,
}

impl OffsetSpec {
    /// Whether the broker has to read the log for it.
    pub fn is_search(self) -> bool {
        matches!(self, Self::Time(_) | Self::MaxTimestamp)
    }

    /// What Kafka's request has for it. The isolation level tells the two kinds of end apart.
    pub fn timestamp(self) -> i64 {
        match self {
            Self::HighWatermark | Self::LastStable => -1,
            Self::LogStart => -2,
            Self::MaxTimestamp => -3,
            Self::Time(time) => time.as_millisecond().max(0),
        }
    }
}

/// The offset comes with its record's timestamp. It is `None` if no record is as late as was asked.
pub type ListedOffset = (TopicPartition, Result<Option<(i64, Timestamp)>, ErrorCode>);

/// Fetch, for the first record at or after each of many offsets. The batches are decoded as they come, and dropped.
#[derive(Debug, Clone)]
pub struct FetchFirstRecords {
    pub isolation: Isolation,
    /// Sorted by topic and partition.
    pub partitions: Vec<WantedRecords>,
}

#[derive(Debug, Clone)]
pub struct WantedRecords {
    pub place: TopicPartition,
    /// Where to fetch. No record lies between the first of the offsets and this one.
    pub from: i64,
    /// Sorted.
    pub offsets: Vec<i64>,
}

#[derive(Debug, Default, PartialEq)]
pub struct FoundRecords {
    /// One for each of the first offsets, as far as the response reached.
    pub reads: Vec<Read>,
    /// Where to fetch for the other offsets. `None` after an error or a flawed batch.
    pub next: Option<i64>,
}

/// Fetch, for all records from an offset on.
#[derive(Debug, Clone)]
pub struct FetchBatches {
    pub isolation: Isolation,
    /// Sorted by topic and partition.
    pub partitions: Vec<FetchedPartition>,
}

#[derive(Debug, Clone)]
pub struct FetchedPartition {
    pub place: TopicPartition,
    pub from: i64,
    pub max_bytes: i32,
}

/// The default of `max.partition.fetch.bytes`, for reading in bulk.
pub const BULK_FETCH_BYTES: i32 = 1 << 20;
/// One record is wanted from each partition, so little is fetched.
pub const PARTITION_FETCH_BYTES: i32 = 16 << 10;
pub const FETCH_MAX_BYTES: i32 = 4 << 20;

/// How many partitions one fetch or one search by time may name. Each can start a read from tiered storage. A broker
/// has room for 110 of those, and rejects other consumers' reads beyond that. A default consumer starts up to 50.
/// A broker works on one request of a connection at a time, so any number of such requests may be in flight on one.
pub const REMOTE_READS_AT_ONCE: usize = 50;
/// The same for librdkafka, which fetches and searches on two connections. It fetches ahead, so its last fetch can
/// still be under way when the next search comes.
pub const OVERLAPPING_REMOTE_READS: usize = REMOTE_READS_AT_ONCE / 2;

/// Kafka 3.7 takes `fetch.wait.max.ms` as the deadline of a read from tiered storage, and to
/// interrupt that read closes an index that other consumers need. So it is ten times the default.
/// No other fetch waits, since ours ask for a minimum of 0 bytes.
pub const FETCH_WAIT_MS: i32 = 5000;

/// This is ListOffsets with the replica id -2, to which any replica gives its own log end offset.
#[derive(Debug, Clone)]
pub struct ListReplicaEnds {
    /// With this, only a leader answers, which shows who is at the other end of a connection.
    pub as_consumer: bool,
    /// Sorted.
    pub partitions: Vec<TopicPartition>,
}

pub type ByPartition<T> = Vec<(TopicPartition, Result<T, ErrorCode>)>;

/// It gives the producers that have a transaction open on each partition.
#[derive(Debug, Clone)]
pub struct DescribeProducers {
    /// Sorted.
    pub partitions: Vec<TopicPartition>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ActiveProducer {
    pub producer_id: i64,
    pub first_offset: i64,
}

/// A coordinator gives the transactional id of each of these producers that it knows, and that may be described.
#[derive(Debug, Clone)]
pub struct ListTransactions {
    pub producer_ids: Vec<i64>,
}

#[derive(Debug, Clone)]
pub struct DescribeTransactions {
    pub transactional_id: Name,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DescribedTransaction {
    pub is_ongoing: bool,
    pub timeout_ms: i32,
    pub started_at: Option<Timestamp>,
    /// These have yet to get their marker.
    pub partitions: Vec<TopicPartition>,
}

/// A request with the type of its response. Transports see requests of any kind.
pub trait Request: Sized {
    type Response;

    fn into_any(self) -> AnyRequest;
    fn from_any(request: AnyRequest) -> Option<Self>;
    fn response(response: AnyResponse) -> Option<Self::Response>;
}

macro_rules! requests {
    ($($name:ident => $response:ty,)*) => {
        #[derive(Debug, Clone)]
        pub enum AnyRequest {
            $($name($name),)*
        }

        #[derive(Debug)]
        pub enum AnyResponse {
            $($name($response),)*
        }

        $(impl Request for $name {
            type Response = $response;

            fn into_any(self) -> AnyRequest {
                AnyRequest::$name(self)
            }

            fn from_any(request: AnyRequest) -> Option<Self> {
                if let AnyRequest::$name(request) = request { Some(request) } else { None }
            }

            fn response(response: AnyResponse) -> Option<$response> {
                if let AnyResponse::$name(response) = response { Some(response) } else { None }
            }
        })*
    };
}

// Groups are answered in the order of the request. A write is answered with the partitions that it failed on.
requests! {
    DescribeCluster => Vec<Broker>,
    ListGroups => ListedGroups,
    ListAllGroups => Vec<(i32, Listing)>,
    DescribeGroups => Vec<Result<Membership, ErrorCode>>,
    OffsetFetch => Vec<Result<GroupOffsets, ErrorCode>>,
    DescribeShareGroupOffsets => Vec<Result<GroupOffsets, ErrorCode>>,
    OffsetCommit => Vec<(TopicPartition, ErrorCode)>,
    OffsetDelete => Vec<(TopicPartition, ErrorCode)>,
    DeleteGroup => (),
    Metadata => Vec<(Name, Result<TopicMetadata, ErrorCode>)>,
    AllMetadata => Vec<(Name, Result<TopicMetadata, ErrorCode>)>,
    DescribeConfigs => Vec<(Name, Result<TopicConfig, ErrorCode>)>,
    DescribeOffsetsRetention => Duration,
    DescribeClientQuotas => Vec<Quota>,
    ListOffsets => Vec<ListedOffset>,
    FetchFirstRecords => ByPartition<FoundRecords>,
    FetchBatches => ByPartition<Batches>,
    ListReplicaEnds => ByPartition<i64>,
    DescribeProducers => ByPartition<Vec<ActiveProducer>>,
    ListTransactions => Vec<(i64, Name)>,
    DescribeTransactions => DescribedTransaction,
}

impl AnyResponse {
    /// Whether it holds more than errors.
    pub fn is_useful(&self) -> bool {
        match self {
            Self::DescribeGroups(groups) => groups.iter().any(Result::is_ok),
            Self::OffsetFetch(groups) | Self::DescribeShareGroupOffsets(groups) => groups.iter().any(Result::is_ok),
            Self::ListOffsets(offsets) => offsets.iter().any(|(_, offset)| offset.is_ok()),
            _ => true,
        }
    }

    /// Whether it came from the broker that it was sent to. librdkafka makes up a response of errors for offsets that
    /// it could not ask for.
    pub fn came_from_broker(&self) -> bool {
        match self {
            Self::ListOffsets(_) => self.is_useful(),
            Self::ListAllGroups(_) | Self::AllMetadata(_) => false,
            _ => true,
        }
    }
}
