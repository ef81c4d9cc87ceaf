//! Each call against librdkafka's mock cluster. They are few and quick enough for valgrind.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::*;
use crate::kafka::api::*;
use crate::snapshot::{Placement, Read, StoredCommit, TopicPartition};

const PATIENCE: Duration = Duration::from_secs(60);

/// The client is dropped before the cluster.
struct Fixture {
    client: Client,
    cluster: MockCluster<'static, DefaultProducerContext>,
}

/// Topic `t` with three records on partition 0, and group `g` at 1.
fn fixture() -> Fixture {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("t", 2, 1).unwrap();
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", cluster.bootstrap_servers());
    let producer: BaseProducer = config.create().unwrap();
    for _ in 0..3 {
        producer
            .send(
                BaseRecord::to("t")
                    .partition(0)
                    .key("k")
                    .payload("value")
                    .timestamp(1_000)
                    .headers(OwnedHeaders::new().insert(Header { key: "h", value: Some("v") })),
            )
            .unwrap();
    }
    producer.flush(PATIENCE).unwrap();
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset("t", 0, Offset::Offset(1)).unwrap();
    config.set("group.id", "g").create::<BaseConsumer>().unwrap().commit(&offsets, CommitMode::Sync).unwrap();

    let client = Client::admin(Conf::new().unwrap(), &cluster.bootstrap_servers(), Default::default()).unwrap();
    assert_eq!(client.first_brokers(PATIENCE).len(), 1);
    Fixture { client, cluster }
}

impl Fixture {
    fn ask<R: Request>(&self, request: R) -> Result<R::Response, ErrorCode> {
        self.client.send(7, 1, &request.into_any(), PATIENCE)?;
        let result = (0..600).find_map(|_| match self.client.poll(Duration::from_millis(100)) {
            Some(Event::Response(7, result)) => Some(result),
            _ => None,
        });
        result.expect("a response").map(|response| R::response(response).unwrap())
    }

    fn commits(&self) -> Result<GroupOffsets, ErrorCode> {
        self.ask(OffsetFetch { groups: vec!["g".into()], partitions: Some(both().into()) })?.remove(0)
    }

    fn high_watermarks(&self) -> Vec<Result<i64, ErrorCode>> {
        let offsets = self.ask(ListOffsets { spec: OffsetSpec::HighWatermark, partitions: both() }).unwrap();
        offsets.into_iter().map(|(_, found)| found.map(|found| found.unwrap().0)).collect()
    }
}

fn both() -> Vec<TopicPartition> {
    vec![("t".into(), 0), ("t".into(), 1)]
}

#[test]
fn a_partition_without_a_commit_is_left_out() {
    assert_eq!(fixture().commits().unwrap().topics, [("t".into(), vec![(0, Ok(1))])]);
}

#[test]
fn a_commit_is_written_with_its_metadata() {
    let fixture = fixture();
    let commit = StoredCommit { offset: 9, metadata: b"note".to_vec(), leader_epoch: None };
    assert_eq!(fixture.ask(OffsetCommit { group: "g".into(), commits: vec![("t".into(), 1, commit)] }), Ok(vec![]));
    let commits = fixture.commits().unwrap();
    assert_eq!((commits.topics[0].1[1], &commits.metadata[&("t".into(), 1)][..]), ((1, Ok(9)), &b"note"[..]));
    assert!(fixture.client.cluster_id(PATIENCE).is_some());
}

#[test]
fn not_coordinator_is_an_error_and_no_crash() {
    let fixture = fixture();
    fixture.cluster.request_errors(RDKafkaApiKey::OffsetFetch, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_COORDINATOR]);
    assert_eq!(fixture.commits(), Err(ErrorCode::NOT_COORDINATOR));
}

#[test]
fn leaders_and_offsets_are_copied_out() {
    let fixture = fixture();
    let broker = Broker { id: 1, address: Some(fixture.cluster.bootstrap_servers()) };
    assert_eq!(fixture.ask(DescribeCluster), Ok(vec![broker]));
    let topics = fixture.ask(Metadata { topics: vec!["t".into()] }).unwrap();
    let placement = Placement { leader: Some(1), replicas: vec![1], out_of_sync: Vec::new() };
    assert_eq!(topics[0].1.as_ref().unwrap().partitions, [placement.clone().into(), placement.into()]);
    assert_eq!(fixture.high_watermarks(), [Ok(3), Ok(0)]);
}

#[test]
fn each_job_runs_on_the_main_thread() {
    let (fixture, (sender, receiver)) = (fixture(), std::sync::mpsc::channel());
    for round in 0..100 {
        for sender in vec![sender.clone(); round % 3 + 1] {
            let job = move |_| sender.send(std::thread::current().id()).unwrap();
            // SAFETY: the handle is the client's own, and a sender may be used on any thread.
            unsafe { fixture.client.main_thread.run(fixture.client.handle.get(), job) };
        }
        (0..=round % 3).for_each(|_| assert_ne!(receiver.recv_timeout(PATIENCE).unwrap(), std::thread::current().id()));
    }
}

#[test]
fn calls_that_the_broker_lacks_are_errors() {
    let fixture = fixture();
    let errors = [
        fixture.ask(ListGroups).err(),
        fixture.ask(DescribeGroups::new(vec!["g".into()], None)).err(),
        fixture.ask(DescribeConfigs { topics: vec!["t".into()] }).err(),
        fixture.ask(OffsetDelete { group: "g".into(), partitions: both() }).err(),
    ];
    assert_eq!(errors, [Some(ErrorCode::UNSUPPORTED_FEATURE); 4]);
}

#[test]
fn a_fetch_gives_a_record_or_the_end() {
    let fixture = fixture();
    let mut conf = Conf::new().unwrap();
    conf.set("enable.partition.eof", "true").unwrap();
    let reader = Client::reader(conf, &fixture.cluster.bootstrap_servers(), Default::default()).unwrap();
    let first = |offset| {
        let mut fetcher = Fetcher::new(&reader);
        fetcher.start(&("t".into(), 0), offset).unwrap();
        (0..600).find_map(|_| fetcher.next(Duration::from_millis(100))).unwrap().outcome.unwrap()
    };
    let Read::Record(record) = first(1) else { panic!("no record") };
    assert_eq!((record.offset, record.size, record.timestamp.unwrap().0.as_second()), (1, 8, 1));
    assert_eq!(record.content.unwrap().header_names[0].start, b"h");
    assert_eq!(first(3), Read::NothingBefore(3));
}
