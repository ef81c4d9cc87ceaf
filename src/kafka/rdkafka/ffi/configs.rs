//! DescribeConfigs, for topics or a broker. rdkafka's own call drops each resource's error.

use std::collections::HashMap;
use std::ffi::c_int;
use std::time::Duration;

use rdkafka::bindings::{self as rd, rd_kafka_ResourceType_t as Kind};

use super::owned::{Owned, c_name, items, text};
use super::request::Call;
use crate::kafka::api::{AnyResponse, ErrorCode, topic_config};
use crate::snapshot::Name;

unsafe extern "C" {
    // These are declared again to return what the broker sent as an integer.
    fn rd_kafka_ConfigResource_error(resource: *const rd::rd_kafka_ConfigResource_t) -> c_int;
    fn rd_kafka_ConfigResource_type(resource: *const rd::rd_kafka_ConfigResource_t) -> c_int;
}

pub(super) fn of_topics(call: &Call, topics: &[Name]) -> Result<(), ErrorCode> {
    send(call, Kind::RD_KAFKA_RESOURCE_TOPIC, topics)
}

pub(super) fn of_broker(call: &Call, broker: i32) -> Result<(), ErrorCode> {
    send(call, Kind::RD_KAFKA_RESOURCE_BROKER, &[broker.to_string().into()])
}

fn send(call: &Call, kind: Kind, names: &[Name]) -> Result<(), ErrorCode> {
    // SAFETY: each resource is new and ours, and copies the name.
    let resource = |name: &Name| unsafe {
        Owned::new(rd::rd_kafka_ConfigResource_new(kind, c_name(name).as_ptr()), rd::rd_kafka_ConfigResource_destroy)
    };
    let resources = names.iter().map(resource).collect::<Option<Vec<_>>>().ok_or(ErrorCode::INVALID_ARG)?;
    let mut pointers: Vec<_> = resources.iter().map(Owned::get).collect();
    let Call { client, options } = call;
    // SAFETY: everything is live for the call, which copies the resources.
    unsafe {
        rd::rd_kafka_DescribeConfigs(
            client.handle.get(),
            pointers.as_mut_ptr(),
            pointers.len(),
            options.get(),
            client.events.get(),
        );
    }
    Ok(())
}

/// # Safety
/// `result` is a live DescribeConfigs result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
    // SAFETY: the resources and their entries live as long as the result.
    unsafe {
        let entry = |entry| text(rd::rd_kafka_ConfigEntry_name(entry)).zip(text(rd::rd_kafka_ConfigEntry_value(entry)));
        let entries = |resource| -> Result<HashMap<_, _>, ErrorCode> {
            ErrorCode(rd_kafka_ConfigResource_error(resource)).check()?;
            Ok(items(resource, rd::rd_kafka_ConfigResource_configs).into_iter().filter_map(entry).collect())
        };
        let resources = items(result, rd::rd_kafka_DescribeConfigs_result_resources);
        if let [broker] = resources[..]
            && rd_kafka_ConfigResource_type(broker) == Kind::RD_KAFKA_RESOURCE_BROKER as c_int
        {
            let minutes = entries(broker)?.get("offsets.retention.minutes").and_then(|it| it.parse::<u32>().ok());
            let minutes = minutes.ok_or(ErrorCode::UNSUPPORTED_FEATURE)?;
            return Ok(AnyResponse::DescribeOffsetsRetention(Duration::from_mins(minutes.into())));
        }
        let topic = |resource| {
            let config = entries(resource).and_then(|entries| topic_config::parse(&entries));
            (text(rd::rd_kafka_ConfigResource_name(resource)).unwrap_or_default().into(), config)
        };
        Ok(AnyResponse::DescribeConfigs(resources.into_iter().map(topic).collect()))
    }
}
