//! DescribeConfigs, held against the crate.

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{DescribeConfigsResourceResult, DescribeConfigsResult};
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};

use super::messages::{exchange, text};
use crate::kafka::api::{DescribeConfigs, ErrorCode, topic_config};
use crate::kafka::direct::messages::Api;

#[test]
fn each_topic_has_its_settings_or_its_own_error() {
    let names = ["plain", "denied", "without-retention"];
    let resource = |name| {
        let resource = DescribeConfigsResource::default().with_resource_type(2).with_resource_name(text(name));
        resource.with_configuration_keys(Some(topic_config::KEYS.map(text).into()))
    };
    let result = |name, entries: &[(&str, &str)]| {
        let entry = |(key, value): &(&str, &str)| {
            DescribeConfigsResourceResult::default().with_name(text(key)).with_value(Some(text(value)))
        };
        DescribeConfigsResult::default()
            .with_resource_name(text(name))
            .with_configs(entries.iter().map(entry).collect())
    };
    let results = vec![
        result("plain", &[("cleanup.policy", "delete"), ("retention.ms", "1000"), ("retention.bytes", "-1")]),
        result("denied", &[]).with_error_code(29),
        result("without-retention", &[("cleanup.policy", "delete")]),
    ];
    let found = exchange(
        DescribeConfigs { topics: names.map(Into::into).into() },
        Api::DESCRIBE_CONFIGS,
        DescribeConfigsRequest::default().with_resources(names.map(resource).into()),
        DescribeConfigsResponse::default().with_results(results),
    );
    let limits = found.unwrap().unwrap().into_iter().map(|(_, it)| it.map(|it| (it.retention_ms, it.retention_bytes)));
    let expected =
        [Ok((Some(1000), None)), Err(ErrorCode::TOPIC_AUTHORIZATION_FAILED), Err(ErrorCode::UNSUPPORTED_FEATURE)];
    assert_eq!(Vec::from_iter(limits), expected);
}
