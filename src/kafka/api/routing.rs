//! Chooses the client for each request.

use super::{
    AnyRequest, Delivery, DescribeGroups, ErrorCode, ListOffsets, OVERLAPPING_REMOTE_READS, OffsetFetch, OffsetSpec,
    Request,
};
use crate::snapshot::Protocol;

/// librdkafka's work on a ListOffsets request grows with the square of its size.
const PARTITIONS_FOR_LIBRDKAFKA: usize = 100;

/// For fewer partitions than this, a second connection and login would cost more than they save.
pub const PARTITIONS_FOR_DIRECT_CLIENT: usize = 250;

/// The same for the settings of topics.
const TOPICS_FOR_DIRECT_CLIENT: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Librdkafka,
    /// The direct client does it better. If that declines the request, librdkafka takes over.
    DirectFirst,
    /// librdkafka has no such request.
    DirectOnly,
}

impl Route {
    /// What comes of a request that its client could not serve.
    pub fn failure(self, error: ErrorCode) -> Delivery {
        if self == Self::DirectFirst { Delivery::Declined } else { Delivery::Response(Err(error)) }
    }
}

/// A pattern for the requests that the direct client never gets.
macro_rules! only_for_librdkafka {
    () => {
        AnyRequest::DescribeCluster(_)
            | AnyRequest::ListAllGroups(_)
            | AnyRequest::OffsetCommit(_)
            | AnyRequest::OffsetDelete(_)
            | AnyRequest::DeleteGroup(_)
            | AnyRequest::Metadata(_)
            | AnyRequest::AllMetadata(_)
            | AnyRequest::DescribeOffsetsRetention(_)
    };
}

/// A pattern for the requests that librdkafka cannot send.
macro_rules! only_for_direct_client {
    () => {
        AnyRequest::DescribeShareGroupOffsets(_)
            | AnyRequest::ListReplicaEnds(_)
            | AnyRequest::DescribeClientQuotas(_)
            | AnyRequest::DescribeProducers(_)
            | AnyRequest::ListTransactions(_)
            | AnyRequest::DescribeTransactions(_)
    };
}

pub(crate) use {only_for_direct_client, only_for_librdkafka};

impl ListOffsets {
    /// Lag rests on the log end, so that always comes from librdkafka.
    pub fn is_better_direct(&self) -> bool {
        match self.spec {
            OffsetSpec::HighWatermark => false,
            OffsetSpec::LogStart | OffsetSpec::LastStable => self.partitions.len() >= PARTITIONS_FOR_DIRECT_CLIENT,
            OffsetSpec::Time(_) | OffsetSpec::MaxTimestamp => true,
        }
    }
}

impl AnyRequest {
    pub fn is_search(&self) -> bool {
        matches!(self, Self::ListOffsets(it) if it.spec.is_search())
    }

    /// Whether the broker reads a log for the request. That can wait on tiered storage, and holds up all that follows on
    /// the connection.
    pub fn reads_a_log(&self) -> bool {
        self.is_search() || matches!(self, Self::FetchFirstRecords(_) | Self::FetchBatches(_))
    }

    pub fn route(&self) -> Route {
        let is_better_direct = match self {
            only_for_librdkafka!() => false,
            only_for_direct_client!() => return Route::DirectOnly,
            // Only the direct client is told each group's type.
            Self::ListGroups(_) => true,
            Self::FetchFirstRecords(_) | Self::FetchBatches(_) => true,
            Self::DescribeGroups(it) => {
                it.is_in_full || it.groups.len() > 1 || it.protocol.is_some_and(|it| it != Protocol::Classic)
            }
            Self::OffsetFetch(it) => it.groups.len() > 1 && it.partitions.is_none(),
            // librdkafka would send this to Kafka 2.8 too, which takes it for a time and gives the oldest record.
            Self::ListOffsets(ListOffsets { spec: OffsetSpec::MaxTimestamp, .. }) => return Route::DirectOnly,
            Self::ListOffsets(it) => it.is_better_direct(),
            // librdkafka asks for every setting, with its synonyms.
            Self::DescribeConfigs(it) => it.topics.len() >= TOPICS_FOR_DIRECT_CLIENT,
        };
        if is_better_direct { Route::DirectFirst } else { Route::Librdkafka }
    }

    /// Asks the same in the pieces that librdkafka takes: one group, or a few partitions, at a time.
    pub fn split_for_librdkafka(self) -> Vec<Self> {
        match self {
            Self::DescribeGroups(DescribeGroups { groups, protocol, .. }) => {
                groups.into_iter().map(|group| DescribeGroups::new(vec![group], protocol).into_any()).collect()
            }
            Self::OffsetFetch(OffsetFetch { groups, partitions }) => {
                let single = |group| OffsetFetch { groups: vec![group], partitions: partitions.clone() }.into_any();
                groups.into_iter().map(single).collect()
            }
            Self::ListOffsets(ListOffsets { spec, partitions }) => {
                let pieces = partitions.chunks(if spec.is_search() {
                    OVERLAPPING_REMOTE_READS
                } else {
                    PARTITIONS_FOR_LIBRDKAFKA
                });
                pieces.map(|piece| ListOffsets { spec, partitions: piece.to_vec() }.into_any()).collect()
            }
            // librdkafka fetches through a reader, which gets whatever is left without an answer.
            Self::FetchFirstRecords(_) | Self::FetchBatches(_) => Vec::new(),
            whole => vec![whole],
        }
    }
}
