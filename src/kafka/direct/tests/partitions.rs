//! The messages about replicas and transactions, held against the crate.

use kafka_protocol::messages::{self as theirs, TopicName, TransactionalId};

use super::messages::{exchange, text};
use crate::kafka::api::*;
use crate::kafka::direct::messages::Api;
use crate::snapshot::TopicPartition;

fn partitions() -> Vec<TopicPartition> {
    vec![("t".into(), 0), ("t".into(), 2)]
}

#[test]
fn any_replica_is_asked_for_its_latest_offset() {
    use theirs::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
    use theirs::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
    let asked = [0, 2].map(|number| ListOffsetsPartition::default().with_partition_index(number).with_timestamp(-1));
    let topic = ListOffsetsTopic::default().with_name(TopicName(text("t"))).with_partitions(asked.into());
    let expected = theirs::ListOffsetsRequest::default().with_replica_id((-2).into()).with_topics(vec![topic]);
    let answer = |number| ListOffsetsPartitionResponse::default().with_partition_index(number);
    let answers = vec![answer(0).with_offset(1 << 40), answer(2).with_error_code(6)];
    let topic = ListOffsetsTopicResponse::default().with_name(TopicName(text("t"))).with_partitions(answers);
    let response = theirs::ListOffsetsResponse::default().with_topics(vec![topic]);
    let ends = partitions().into_iter().zip([Ok(1 << 40), Err(ErrorCode::NOT_LEADER_OR_FOLLOWER)]).collect();
    assert_eq!(
        exchange(
            ListReplicaEnds { as_consumer: false, partitions: partitions() },
            Api::LIST_OFFSETS_WITHOUT_EPOCHS,
            expected,
            response
        ),
        Some(Ok(ends))
    );
}

#[test]
fn starts_and_stable_offsets_are_taken_only_if_all_are_given() {
    use theirs::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
    use theirs::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
    let list = |spec, timestamp, isolation_level, answers: &[ListOffsetsPartitionResponse]| {
        let asked = [0, 2].map(|it| ListOffsetsPartition::default().with_partition_index(it).with_timestamp(timestamp));
        let topic = ListOffsetsTopic::default().with_name(TopicName(text("t"))).with_partitions(asked.into());
        let expected = theirs::ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(vec![topic]);
        let topic = ListOffsetsTopicResponse::default().with_name(TopicName(text("t"))).with_partitions(answers.into());
        let response = theirs::ListOffsetsResponse::default().with_topics(vec![topic]);
        let request = ListOffsets { spec, partitions: partitions() };
        let listed = exchange(request, Api::LIST_OFFSETS, expected.with_isolation_level(isolation_level), response);
        listed.map(|all| Vec::from_iter(all.unwrap().into_iter().map(|(_, found)| found.unwrap().unwrap().0)))
    };
    let answer =
        |number, offset| ListOffsetsPartitionResponse::default().with_partition_index(number).with_offset(offset);
    let whole = [answer(0, 1 << 40), answer(2, 0).with_leader_epoch(7)];
    assert_eq!(list(OffsetSpec::LogStart, -2, 0, &whole), Some(vec![1 << 40, 0]));
    assert_eq!(list(OffsetSpec::LastStable, -1, 1, &whole), Some(vec![1 << 40, 0]));
    for flawed in [&whole[..1], &[answer(0, 5), answer(2, -1)], &[answer(0, 5), answer(2, 5).with_error_code(78)]] {
        assert_eq!(list(OffsetSpec::LastStable, -1, 1, flawed), None);
    }
}

#[test]
fn only_producers_with_an_open_transaction_are_given() {
    use theirs::describe_producers_response::{PartitionResponse, ProducerState, TopicResponse};
    let asked = theirs::describe_producers_request::TopicRequest::default().with_name(TopicName(text("t")));
    let expected =
        theirs::DescribeProducersRequest::default().with_topics(vec![asked.with_partition_indexes(vec![0, 2])]);
    let producer = |(id, first): (i64, i64)| {
        ProducerState::default().with_producer_id(id.into()).with_current_txn_start_offset(first)
    };
    let answer = |number| PartitionResponse::default().with_partition_index(number);
    let answers =
        vec![answer(0).with_active_producers([(5, -1), (6, 40)].map(producer).into()), answer(2).with_error_code(29)];
    let topic = TopicResponse::default().with_name(TopicName(text("t"))).with_partitions(answers);
    let response = theirs::DescribeProducersResponse::default().with_topics(vec![topic]);
    let found =
        [Ok(vec![ActiveProducer { producer_id: 6, first_offset: 40 }]), Err(ErrorCode::TOPIC_AUTHORIZATION_FAILED)];
    let found = partitions().into_iter().zip(found).collect();
    assert_eq!(
        exchange(DescribeProducers { partitions: partitions() }, Api::DESCRIBE_PRODUCERS, expected, response),
        Some(Ok(found))
    );
}

#[test]
fn a_producer_leads_to_its_transaction() {
    let id = || TransactionalId(text("writer"));
    let listed = theirs::list_transactions_response::TransactionState::default().with_transactional_id(id());
    let response =
        theirs::ListTransactionsResponse::default().with_transaction_states(vec![listed.with_producer_id(6.into())]);
    let expected = theirs::ListTransactionsRequest::default().with_producer_id_filters(vec![6.into()]);
    let list = |response| {
        exchange(ListTransactions { producer_ids: vec![6] }, Api::LIST_TRANSACTIONS, expected.clone(), response)
    };
    assert_eq!(list(response.clone()), Some(Ok(vec![(6, "writer".into())])));
    assert_eq!(list(response.with_error_code(14)), Some(Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS)));

    use theirs::describe_transactions_response::{TopicData, TransactionState};
    let topic = TopicData::default().with_topic(TopicName(text("t"))).with_partitions(vec![0, 2]);
    let state = TransactionState::default().with_transaction_state(text("Ongoing")).with_transaction_timeout_ms(60_000);
    let state = state.with_transaction_start_time_ms(1_000).with_topics(vec![topic]);
    let found = exchange(
        DescribeTransactions { transactional_id: "writer".into() },
        Api::DESCRIBE_TRANSACTIONS,
        theirs::DescribeTransactionsRequest::default().with_transactional_ids(vec![id()]),
        theirs::DescribeTransactionsResponse::default().with_transaction_states(vec![state]),
    );
    let started_at = jiff::Timestamp::from_second(1).ok();
    assert_eq!(
        found,
        Some(Ok(DescribedTransaction { is_ongoing: true, timeout_ms: 60_000, started_at, partitions: partitions() }))
    );
}
