//! Each request, and the type of its response.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::ErrorCode;
use crate::snapshot::{Listing, Membership, Name, Placement, Protocol, StoredCommit, TopicConfig, TopicPartition};

#[derive(Debug, Clone)]
pub struct DescribeCluster;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Broker {
    pub id: i32,
    /// The list that comes with connecting has no addresses.
    pub address: Option<String>,
}

/// A broker lists the consumer groups that it coordinates, and no others.
#[derive(Debug, Clone)]
pub struct ListGroups;

/// For the consumer protocol of KIP-848 it is sent as ConsumerGroupDescribe.
#[derive(Debug, Clone)]
pub struct DescribeGroups {
    pub groups: Vec<Name>,
    /// All of the groups were listed with this protocol.
    pub protocol: Option<Protocol>,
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
    /// Few commits have any. It is given only in the response for a single group.
    pub metadata: HashMap<TopicPartition, Vec<u8>>,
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
pub struct Metadata {
    pub topics: Vec<Name>,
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
pub struct ListOffsets {
    pub spec: OffsetSpec,
    pub partitions: Vec<TopicPartition>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OffsetSpec {
    HighWatermark,
    LogStart,
    LastStable,
    /// It asks for the first offset whose record is at least this late.
    Time(Timestamp),
}

/// The offset comes with its record's timestamp. It is `None` if no record is as late as was asked.
pub type ListedOffset = (TopicPartition, Result<Option<(i64, Timestamp)>, ErrorCode>);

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
    ListGroups => Vec<Listing>,
    DescribeGroups => Vec<Result<Membership, ErrorCode>>,
    OffsetFetch => Vec<Result<GroupOffsets, ErrorCode>>,
    OffsetCommit => Vec<(TopicPartition, ErrorCode)>,
    OffsetDelete => Vec<(TopicPartition, ErrorCode)>,
    Metadata => Vec<(Name, Result<TopicMetadata, ErrorCode>)>,
    DescribeConfigs => Vec<(Name, Result<TopicConfig, ErrorCode>)>,
    ListOffsets => Vec<ListedOffset>,
}

impl AnyRequest {
    pub fn has_many_groups(&self) -> bool {
        matches!(self, Self::DescribeGroups(DescribeGroups { groups, .. }) | Self::OffsetFetch(OffsetFetch { groups, .. }) if groups.len() > 1)
    }

    /// Asks the same with one request for each group, which is all that librdkafka can send.
    pub fn split(self) -> Vec<Self> {
        match self {
            Self::DescribeGroups(DescribeGroups { groups, protocol }) => {
                groups.into_iter().map(|group| DescribeGroups { groups: vec![group], protocol }.into_any()).collect()
            }
            Self::OffsetFetch(OffsetFetch { groups, partitions }) => {
                let single = |group| OffsetFetch { groups: vec![group], partitions: partitions.clone() }.into_any();
                groups.into_iter().map(single).collect()
            }
            other => vec![other],
        }
    }
}

impl AnyResponse {
    /// Whether it holds more than errors.
    pub fn is_useful(&self) -> bool {
        match self {
            Self::DescribeGroups(groups) => groups.iter().any(Result::is_ok),
            Self::OffsetFetch(groups) => groups.iter().any(Result::is_ok),
            Self::ListOffsets(offsets) => offsets.iter().any(|(_, offset)| offset.is_ok()),
            _ => true,
        }
    }

    /// librdkafka makes up a response of errors for offsets that it could not ask for.
    pub fn came_from_broker(&self) -> bool {
        !matches!(self, Self::ListOffsets(_)) || self.is_useful()
    }
}
