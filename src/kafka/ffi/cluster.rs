//! Which brokers there are: DescribeCluster, and the first metadata request.

use std::ffi::c_int;
use std::ptr;
use std::time::Duration;

use rdkafka::bindings as rd;

use super::client::Client;
use super::error::{Code, Error, check};
use super::links::address;
use super::owned::{items, millis, slice, text};
use super::request::{Call, Reply};
use crate::snapshot::Name;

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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Broker {
    pub id: i32,
    pub address: String,
}

impl Client {
    /// From the metadata that has come so far.
    pub fn cluster_id(&self) -> Option<Name> {
        // SAFETY: the handle is live. The result is null, or a C string that is ours to free.
        unsafe {
            let pointer = rd::rd_kafka_clusterid(self.handle.get(), 0);
            let id = text(pointer);
            rd::rd_kafka_mem_free(self.handle.get(), pointer.cast());
            id.map(Name::from)
        }
    }

    /// Blocks until any broker has answered. Call it on a new client only: later on it also
    /// names the cached topics, and lets the broker create them whatever the settings say.
    pub fn first_brokers(&self, timeout: Duration) -> Result<Vec<Broker>, Error> {
        let mut metadata = ptr::null();
        // SAFETY: on success `metadata` is ours, and is freed once its brokers are copied.
        unsafe {
            check(rd_kafka_metadata(self.handle.get(), 0, ptr::null_mut(), &mut metadata, millis(timeout)))?;
            let found = metadata.as_ref().ok_or(Code::PARTIAL)?;
            let broker = |broker: &rd::rd_kafka_metadata_broker| Broker {
                id: broker.id,
                address: address(&text(broker.host).unwrap_or_default(), broker.port),
            };
            let brokers = slice(found.brokers, found.broker_cnt).iter().map(broker).collect();
            rd::rd_kafka_metadata_destroy(metadata);
            Ok(brokers)
        }
    }
}

pub(super) fn send(call: &Call) {
    // SAFETY: all three are live, and the call copies the options.
    unsafe { rd::rd_kafka_DescribeCluster(call.client.handle.get(), call.options.get(), call.client.events.get()) }
}

/// # Safety
/// `result` is a live DescribeCluster result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<Reply, Error> {
    // SAFETY: the nodes live as long as the result.
    let brokers = unsafe {
        let broker = |node| Broker {
            id: rd::rd_kafka_Node_id(node),
            address: address(
                &text(rd::rd_kafka_Node_host(node)).unwrap_or_default(),
                rd::rd_kafka_Node_port(node).into(),
            ),
        };
        items(result, rd::rd_kafka_DescribeCluster_result_nodes).into_iter().map(broker).collect()
    };
    Ok(Reply::Brokers(brokers))
}
