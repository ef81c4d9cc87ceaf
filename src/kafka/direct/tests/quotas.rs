//! DescribeClientQuotas, held against the crate.

use kafka_protocol::messages::describe_client_quotas_response::{EntityData, EntryData, ValueData};
use kafka_protocol::messages::{DescribeClientQuotasRequest, DescribeClientQuotasResponse};

use super::messages::{exchange, text};
use crate::kafka::api::{DescribeClientQuotas, ErrorCode};
use crate::kafka::direct::messages::Api;
use crate::snapshot::{Quota, QuotaName};

#[test]
fn only_the_rates_of_consumers_are_kept() {
    let entry = |names: &[(&str, Option<&str>)], key| {
        let name = |(kind, name): &(&str, Option<&str>)| {
            EntityData::default().with_entity_type(text(kind)).with_entity_name(name.map(text))
        };
        let value = ValueData::default().with_key(text(key)).with_value(500.0);
        EntryData::default().with_entity(names.iter().map(name).collect()).with_values(vec![value])
    };
    let describe = |response| {
        exchange(DescribeClientQuotas, Api::DESCRIBE_CLIENT_QUOTAS, DescribeClientQuotasRequest::default(), response)
    };
    let entries = vec![
        entry(&[("client-id", Some("a"))], "consumer_byte_rate"),
        entry(&[("client-id", Some("b"))], "producer_byte_rate"),
        entry(&[("client-id", None), ("user", Some("u"))], "consumer_byte_rate"),
    ];
    let quota = |user, client_id| Quota { user, client_id, bytes_per_second: 500.0 };
    let expected = vec![
        quota(QuotaName::Absent, QuotaName::Named("a".into())),
        quota(QuotaName::Named("u".into()), QuotaName::Default),
    ];
    assert_eq!(describe(DescribeClientQuotasResponse::default().with_entries(Some(entries))), Some(Ok(expected)));
    let denial = DescribeClientQuotasResponse::default().with_error_code(31).with_entries(None);
    assert_eq!(describe(denial), Some(Err(ErrorCode::CLUSTER_AUTHORIZATION_FAILED)));
}
