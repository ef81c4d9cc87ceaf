//! Fetch and its batches, held against the crate.

use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::{AbortedTransaction, FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::{FetchRequest, FetchResponse, TopicName};
use kafka_protocol::records::{self as theirs, Compression, RecordBatchEncoder, RecordEncodeOptions};

use super::messages::{exchange, text};
use crate::kafka::api::Fetch;
use crate::kafka::direct::messages::Api;
use crate::snapshot::{Isolation, Record, TimestampType};

/// Each record was written at 1,000 milliseconds plus its offset.
fn batch(offsets: &[i64], is_marker: bool) -> Vec<u8> {
    let record = |offset: &i64| theirs::Record {
        transactional: is_marker,
        control: is_marker,
        delete_horizon: false,
        partition_leader_epoch: 0,
        producer_id: 1,
        producer_epoch: 0,
        timestamp_type: theirs::TimestampType::Creation,
        offset: *offset,
        sequence: *offset as i32,
        timestamp: 1000 + offset,
        key: None,
        value: Some("value".into()),
        headers: [(text("trace"), Some("abc".into()))].into(),
    };
    let (mut bytes, options) = (Vec::new(), RecordEncodeOptions { version: 2, compression: Compression::None });
    RecordBatchEncoder::encode(&mut bytes, &Vec::from_iter(offsets.iter().map(record)), &options).unwrap();
    bytes
}

fn holding(batches: &[Vec<u8>]) -> PartitionData {
    PartitionData::default().with_records(Some(batches.concat().into()))
}

/// Gives each offset that was answered, with its record.
fn fetch(offsets: &[i64], answer: PartitionData) -> Vec<(i64, Record)> {
    let asked = FetchPartition::default().with_fetch_offset(offsets[0]).with_partition_max_bytes(16_384);
    let topic = FetchTopic::default().with_topic(TopicName(text("t"))).with_partitions(vec![asked]);
    let expected = FetchRequest::default().with_max_wait_ms(5000).with_max_bytes(4 << 20).with_isolation_level(1);
    let answer = FetchableTopicResponse::default().with_topic(TopicName(text("t"))).with_partitions(vec![answer]);
    let request = Fetch { isolation: Isolation::Committed, partitions: vec![(("t".into(), 0), offsets.to_vec())] };
    let response = FetchResponse::default().with_responses(vec![answer]);
    let found = exchange(request, Api::FETCH, expected.with_topics(vec![topic]), response).unwrap().unwrap();
    found.into_iter().map(|(position, record)| (position.offset, record)).collect()
}

fn offsets_of(found: Vec<(i64, Record)>) -> Vec<(i64, i64)> {
    found.into_iter().map(|(asked, record)| (asked, record.offset)).collect()
}

#[test]
fn each_offset_gets_the_next_record_across_gaps_and_markers() {
    let log = holding(&[batch(&[0, 1, 4], false), batch(&[5], true), batch(&[6, 7], false)]);
    assert_eq!(offsets_of(fetch(&[1, 2, 3, 5, 7, 8], log.clone())), [(1, 1), (2, 4), (3, 4), (5, 6), (7, 7)]);
    let header = (&b"trace"[..], Some(&b"abc"[..]));
    assert_eq!(
        fetch(&[4], log),
        [(4, Record::new(4, TimestampType::CreateTime.at(1004), None, Some(b"value"), [header]))]
    );
}

#[test]
fn nothing_is_answered_from_a_flawed_batch_on() {
    let (first, second, third) = (batch(&[0], false), batch(&[1], false), batch(&[2], false));
    let mut damaged = second.clone();
    *damaged.last_mut().unwrap() ^= 1;
    assert_eq!(offsets_of(fetch(&[0, 1, 2], holding(&[first.clone(), damaged, third]))), [(0, 0)]);
    assert_eq!(offsets_of(fetch(&[0, 1], holding(&[first, second[..second.len() - 1].to_vec()]))), [(0, 0)]);
}

#[test]
fn errors_and_aborted_transactions_are_left_to_librdkafka() {
    let log = holding(&[batch(&[0], false)]);
    assert_eq!(fetch(&[0], log.clone().with_error_code(6)), []);
    assert_eq!(fetch(&[0], log.with_aborted_transactions(Some(vec![AbortedTransaction::default()]))), []);
}
