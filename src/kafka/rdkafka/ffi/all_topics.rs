//! The metadata of every topic. A request for all of them creates none.

use std::collections::HashMap;
use std::ffi::c_int;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::bindings as rd;

use super::client::Client;
use super::error::check_field;
use super::owned::{millis, slice, text};
use crate::kafka::api::{ErrorCode, TopicMetadata};
use crate::snapshot::{Name, Placement};

unsafe extern "C" {
    // Declared again to return the code as an integer.
    fn rd_kafka_metadata(
        client: *mut rd::rd_kafka_t,
        all_topics: c_int,
        only_topic: *mut rd::rd_kafka_topic_t,
        metadata: *mut *const rd::rd_kafka_metadata,
        timeout_ms: c_int,
    ) -> c_int;
}

type Topics = Vec<(Name, Result<TopicMetadata, ErrorCode>)>;

impl Client {
    /// Blocks.
    pub fn all_topics(&self, timeout: Duration) -> Result<Topics, ErrorCode> {
        let mut metadata = ptr::null();
        // SAFETY: on success `metadata` is set, and is ours to free. All that is kept is copied first. Topics and
        // partitions are reached only by pointers, since their error fields may hold codes that the enum lacks.
        unsafe {
            ErrorCode(rd_kafka_metadata(self.handle.get(), 1, ptr::null_mut(), &mut metadata, millis(timeout)))
                .check()?;
            let all = metadata.as_ref().ok_or(ErrorCode::PARTIAL)?;
            let live: Vec<_> = slice(all.brokers, all.broker_cnt).iter().map(|broker| broker.id).collect();
            let topic = |index| {
                let topic = all.topics.add(index);
                (text((*topic).topic).unwrap_or_default().into(), layout(topic, &live))
            };
            let topics = (0..usize::try_from(all.topic_cnt).unwrap_or(0)).map(topic).collect();
            rd::rd_kafka_metadata_destroy(metadata);
            Ok(topics)
        }
    }
}

/// # Safety
/// `topic` is live.
unsafe fn layout(topic: *const rd::rd_kafka_metadata_topic, live: &[i32]) -> Result<TopicMetadata, ErrorCode> {
    // SAFETY: the partitions and their lists live as long as the topic, and have the lengths that it gives.
    unsafe {
        check_field(&raw const (*topic).err)?;
        let count = usize::try_from((*topic).partition_cnt).unwrap_or(0);
        let (mut partitions, mut distinct) = (vec![Arc::default(); count], HashMap::new());
        for partition in (0..count).map(|index| (*topic).partitions.add(index)) {
            let replicas = slice((*partition).replicas, (*partition).replica_cnt).to_vec();
            let in_sync = slice((*partition).isrs, (*partition).isr_cnt);
            let placement = Placement {
                leader: Some((*partition).leader).filter(|leader| live.contains(leader)),
                out_of_sync: replicas.iter().copied().filter(|id| !in_sync.contains(id)).collect(),
                replicas,
            };
            if let Some(slot) = usize::try_from((*partition).id).ok().and_then(|index| partitions.get_mut(index)) {
                *slot = Arc::clone(distinct.entry(placement).or_insert_with_key(|it| Arc::new(it.clone())));
            }
        }
        Ok(TopicMetadata { id: None, partitions })
    }
}
