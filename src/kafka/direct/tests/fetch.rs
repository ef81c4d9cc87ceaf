//! Fetch and its batches, held against the crate.

use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::{AbortedTransaction, FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::{FetchRequest, FetchResponse, TopicName};
use kafka_protocol::records::{self as theirs, Compression, RecordBatchEncoder, RecordEncodeOptions};

use super::messages::{exchange, text};
use crate::kafka::api::{ErrorCode, FetchFirstRecords, FoundRecords, WantedRecords};
use crate::kafka::direct::messages::Api;
use crate::snapshot::{Isolation, Read, Record, TimestampType};

/// Each record was written at 1,000 milliseconds plus its offset.
fn batch(offsets: &[i64], is_marker: bool) -> Vec<u8> {
    batch_of(1, offsets, is_marker)
}

fn batch_of(producer_id: i64, offsets: &[i64], is_marker: bool) -> Vec<u8> {
    let record = |offset: &i64| theirs::Record {
        transactional: true,
        control: is_marker,
        delete_horizon: false,
        partition_leader_epoch: 0,
        producer_id,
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
    PartitionData::default().with_last_stable_offset(100).with_records(Some(batches.concat().into()))
}

fn fetch(offsets: &[i64], answer: PartitionData) -> Result<FoundRecords, ErrorCode> {
    let asked = FetchPartition::default().with_fetch_offset(offsets[0]).with_partition_max_bytes(16_384);
    let topic = FetchTopic::default().with_topic(TopicName(text("t"))).with_partitions(vec![asked]);
    let expected = FetchRequest::default().with_max_wait_ms(5000).with_max_bytes(4 << 20).with_isolation_level(1);
    let answer = FetchableTopicResponse::default().with_topic(TopicName(text("t"))).with_partitions(vec![answer]);
    let request = FetchFirstRecords {
        isolation: Isolation::Committed,
        partitions: vec![WantedRecords { place: ("t".into(), 0), from: offsets[0], offsets: offsets.to_vec() }],
    };
    let response = FetchResponse::default().with_responses(vec![answer]);
    let mut found = exchange(request, Api::FETCH, expected.with_topics(vec![topic]), response).unwrap().unwrap();
    found.remove(0).1
}

/// Gives the offset of each record that was found, and where the next fetch would start.
fn offsets_of(found: Result<FoundRecords, ErrorCode>) -> (Vec<i64>, Option<i64>) {
    let FoundRecords { reads, next } = found.unwrap();
    (
        reads
            .iter()
            .map(|read| if let Read::Record(record) = read { record.offset } else { panic!("{read:?}") })
            .collect(),
        next,
    )
}

#[test]
fn each_offset_gets_the_next_record_across_gaps_and_markers() {
    let log = holding(&[batch(&[0, 1, 4], false), batch(&[5], true), batch(&[6, 7], false)]);
    assert_eq!(offsets_of(fetch(&[1, 2, 3, 5, 7, 8], log.clone())), (vec![1, 4, 4, 6, 7], Some(8)));
    let header = (&b"trace"[..], Some(&b"abc"[..]));
    let record = Record::new(4, TimestampType::CreateTime.at(1004), None, Some(b"value"), [header]);
    // Its batch of three takes 129 bytes.
    assert_eq!(fetch(&[4], log).unwrap().reads, [Read::Record(Record { stored_size: Some(43), ..record })]);
}

#[test]
fn nothing_is_answered_from_a_flawed_batch_on() {
    let (first, second, third) = (batch(&[0], false), batch(&[1], false), batch(&[2], false));
    let mut damaged = second.clone();
    *damaged.last_mut().unwrap() ^= 1;
    assert_eq!(offsets_of(fetch(&[0, 1, 2], holding(&[first.clone(), damaged, third]))), (vec![0], None));
    assert_eq!(offsets_of(fetch(&[0, 1], holding(&[first, second[..second.len() - 1].to_vec()]))), (vec![0], Some(1)));
}

#[test]
fn aborted_records_are_passed_over_until_their_marker() {
    let batches =
        [batch(&[0, 1], false), batch_of(2, &[2], false), batch(&[3], false), batch(&[4], true), batch(&[5], false)];
    let aborted = AbortedTransaction::default().with_producer_id(1.into()).with_first_offset(0);
    let log = holding(&batches).with_aborted_transactions(Some(vec![aborted]));
    assert_eq!(offsets_of(fetch(&[0, 3], log)).0, [2, 5]);
}

#[test]
fn only_a_response_that_reaches_the_end_shows_that_no_record_waits() {
    let marker = || holding(&[batch(&[4], true)]);
    assert_eq!(fetch(&[4], marker().with_last_stable_offset(5)).unwrap().reads, [Read::NothingBefore(5)]);
    assert_eq!(offsets_of(fetch(&[4], marker().with_last_stable_offset(6))), (vec![], Some(5)));
    assert_eq!(offsets_of(fetch(&[4], holding(&[]).with_last_stable_offset(4))), (vec![], Some(4)));
    assert_eq!(fetch(&[4], marker().with_error_code(6)), Err(ErrorCode::NOT_LEADER_OR_FOLLOWER));
}
