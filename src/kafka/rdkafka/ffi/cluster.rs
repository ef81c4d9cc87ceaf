//! Which brokers there are: from the metadata that comes with connecting, or by DescribeCluster.

use std::time::{Duration, Instant};

use rdkafka::bindings as rd;

use super::client::Client;
use super::links::address;
use super::owned::{items, millis, slice, text};
use super::request::Call;
use crate::kafka::api::{AnyResponse, Broker, ErrorCode};
use crate::snapshot::Name;

impl Client {
    /// Waits for the first metadata, at most this long.
    pub fn cluster_id(&self, timeout: Duration) -> Option<Name> {
        // SAFETY: the handle is live. The result is null, or a C string that is ours to free.
        unsafe {
            let pointer = rd::rd_kafka_clusterid(self.handle.get(), millis(timeout));
            let id = text(pointer);
            rd::rd_kafka_mem_free(self.handle.get(), pointer.cast());
            id.map(Name::from)
        }
    }

    /// Blocks until a broker has named them. Empty if none has in time.
    ///
    /// librdkafka asks for them by itself. `rd_kafka_metadata` would take another round trip,
    /// fetch every topic on a new client, and on a used one let the broker create topics.
    pub fn first_brokers(&self, timeout: Duration) -> Vec<Broker> {
        // librdkafka can miss the wake-up of a wait for the id, so it is asked in short slices.
        const SLICE: Duration = Duration::from_millis(20);
        let started = Instant::now();
        loop {
            let asked = Instant::now();
            // The id is stored after the last broker. A cluster without one answers null at once.
            if self.cluster_id(SLICE).is_some() || asked.elapsed() < SLICE {
                break;
            }
            if started.elapsed() >= timeout {
                return Vec::new();
            }
        }
        let mut count = 0;
        // SAFETY: the handle is live. The array has `count` ids, and is ours to free.
        unsafe {
            let ids = rd::rd_kafka_brokers_learned_ids(self.handle.get(), &mut count);
            let brokers =
                slice(ids, count).iter().filter(|id| **id >= 0).map(|&id| Broker { id, address: None }).collect();
            rd::rd_kafka_mem_free(self.handle.get(), ids.cast());
            brokers
        }
    }
}

pub(super) fn send(call: &Call) -> Result<(), ErrorCode> {
    // librdkafka would crash on the answer of a cluster that has no id.
    call.client.cluster_id(Duration::ZERO).ok_or(ErrorCode::UNSUPPORTED_FEATURE)?;
    // SAFETY: all three are live, and the call copies the options.
    unsafe { rd::rd_kafka_DescribeCluster(call.client.handle.get(), call.options.get(), call.client.events.get()) };
    Ok(())
}

/// # Safety
/// `result` is a live DescribeCluster result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
    // SAFETY: the nodes live as long as the result.
    let brokers = unsafe {
        let broker = |node| Broker {
            id: rd::rd_kafka_Node_id(node),
            address: text(rd::rd_kafka_Node_host(node)).map(|host| address(&host, rd::rd_kafka_Node_port(node).into())),
        };
        items(result, rd::rd_kafka_DescribeCluster_result_nodes).into_iter().map(broker).collect()
    };
    Ok(AnyResponse::DescribeCluster(brokers))
}
