//! Reads the first record at each of many positions.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::budget::MOST_RECORD_BYTES;
use crate::kafka::api::{ErrorCode, OVERLAPPING_REMOTE_READS};
use crate::kafka::clients::Clients;
use crate::kafka::deadline::Deadline;
use crate::kafka::rdkafka::Connection;
use crate::kafka::rdkafka::ffi::{Fetched, Fetcher};
use crate::snapshot::{Fault, FaultKind, Isolation, Position, Read, TopicPartition};

/// A later position this close is likely in the batch at hand, and is not worth a new fetch.
const NEAR: i64 = 50;
/// librdkafka fetches ahead on every partition that is started, and holds each record in memory.
const PARTITIONS_AT_ONCE: usize = 1000;

/// The offsets still to read in each partition, rising.
type Wanted = BTreeMap<TopicPartition, VecDeque<i64>>;

type LeaderOf<'a> = &'a dyn Fn(&TopicPartition) -> Option<i32>;

/// One leader's partitions. Only so many are started at a time, since librdkafka fetches all of those together.
#[derive(Default)]
struct Queue {
    waiting: VecDeque<TopicPartition>,
    started: usize,
}

/// Adds to `reads`, whose records count against the limit on bytes too.
pub fn read(
    clients: &mut Clients,
    deadline: &Deadline,
    mut positions: Vec<Position>,
    leader_of: LeaderOf,
    reads: &mut Vec<(Position, Read)>,
) {
    positions.sort();
    positions.dedup();
    for isolation in [Isolation::Committed, Isolation::Uncommitted] {
        let mut wanted = Wanted::new();
        for position in positions.iter().filter(|position| position.isolation == isolation) {
            wanted.entry((position.topic.clone(), position.partition)).or_default().push_back(position.offset);
        }
        let bytes = reads.iter().map(|(_, read)| read.record_size()).sum();
        let mut reader = Reader { deadline, isolation, wanted, bytes, reads };
        if !reader.wanted.is_empty()
            && let Err(fault) = reader.check_limits().and_then(|()| reader.run(clients.reader(isolation)?, leader_of))
        {
            reader.fail_all(&fault);
        }
    }
}

struct Reader<'a> {
    deadline: &'a Deadline,
    isolation: Isolation,
    wanted: Wanted,
    bytes: usize,
    reads: &'a mut Vec<(Position, Read)>,
}

impl Reader<'_> {
    fn run(&mut self, connection: &mut Connection, leader_of: LeaderOf) -> Result<(), Fault> {
        connection.bootstrap(self.deadline)?;
        let client = connection.client.clone();
        let mut fetcher = Fetcher::new(&client);
        let mut queues = BTreeMap::<_, Queue>::new();
        for place in self.wanted.keys() {
            queues.entry(leader_of(place)).or_default().waiting.push_back(place.clone());
        }
        while !self.wanted.is_empty() {
            self.check_limits()?;
            let mut fetched = fetcher.next(Duration::ZERO);
            if fetched.is_none() {
                // Partitions start together, since each start makes librdkafka go through all of a broker's partitions.
                for queue in queues.values_mut() {
                    while queue.started < OVERLAPPING_REMOTE_READS
                        && fetcher.count() < PARTITIONS_AT_ONCE
                        && let Some(place) = queue.waiting.pop_front()
                    {
                        self.start(&mut fetcher, &place)?;
                        queue.started += 1;
                    }
                }
                fetched = fetcher.next(self.deadline.slice());
            }
            let Some(Fetched { topic, partition, outcome }) = fetched else { continue };
            // A partition is read at one offset at a time, so groups that share it take turns.
            let place = (topic, partition);
            if fetcher.is_started(&place) && !self.accept(&place, outcome) {
                fetcher.stop(&place);
                let queue = queues.entry(leader_of(&place)).or_default();
                queue.started -= 1;
                if self.wanted.contains_key(&place) {
                    queue.waiting.push_back(place);
                }
            }
        }
        Ok(())
    }

    fn check_limits(&self) -> Result<(), Fault> {
        if self.deadline.has_passed() {
            let late =
                format!("records were not read within {}. Raise --timeout, or use --no-age.", self.deadline.shown());
            return Err(self.deadline.interruption().unwrap_or_else(|| Fault::new(FaultKind::Timeout, late)));
        }
        if self.bytes > MOST_RECORD_BYTES {
            let message = "reading stopped after 256 MB of records. Choose fewer groups or topics, or use --no-age.";
            return Err(Fault::new(FaultKind::Timeout, message));
        }
        Ok(())
    }

    /// From the next offset that is wanted there, if any is.
    fn start(&self, fetcher: &mut Fetcher, place: &TopicPartition) -> Result<(), Fault> {
        let next = self.wanted.get(place).and_then(VecDeque::front);
        next.map_or(Ok(()), |offset| fetcher.start(place, *offset).map_err(fault))
    }

    /// Settles the positions that this answers. Returns whether to go on reading the partition.
    fn accept(&mut self, key: &TopicPartition, outcome: Result<Read, ErrorCode>) -> bool {
        let Some(offsets) = self.wanted.get_mut(key) else { return false };
        let (read, reached) = match outcome {
            Ok(Read::Record(record)) => {
                let offset = record.offset;
                self.bytes += record.size;
                (Read::Record(record), offset)
            }
            Ok(Read::NothingBefore(end)) => (Read::NothingBefore(end), end),
            Ok(Read::Damaged(damage)) => (Read::Damaged(damage), damage.first),
            Ok(failed) => (failed, i64::MAX),
            // Only this offset has gone from the log, or cannot be decoded. Those after it may be sound.
            Err(error) if error == ErrorCode::AUTO_OFFSET_RESET || error.is_undecodable() => {
                (Read::Failed(fault(error)), offsets.front().copied().unwrap_or(0))
            }
            Err(error) => (Read::Failed(fault(error)), i64::MAX),
        };
        // Anything but a record answers the first position, whatever its offset. Otherwise the same fetch could repeat for ever.
        let mut first = !matches!(read, Read::Record(_));
        while let Some(offset) = offsets.pop_front_if(|offset| *offset <= reached || first) {
            let position = Position { topic: key.0.clone(), partition: key.1, offset, isolation: self.isolation };
            self.reads.push((position, read.clone()));
            first = false;
        }
        match offsets.front() {
            Some(next) => matches!(read, Read::Record(_)) && next - reached <= NEAR,
            None => {
                self.wanted.remove(key);
                false
            }
        }
    }

    fn fail_all(&mut self, fault: &Fault) {
        for ((topic, partition), offsets) in std::mem::take(&mut self.wanted) {
            let position = |offset| Position { topic: topic.clone(), partition, offset, isolation: self.isolation };
            self.reads.extend(offsets.into_iter().map(|offset| (position(offset), Read::Failed(fault.clone()))));
        }
    }
}

fn fault(error: ErrorCode) -> Fault {
    match error {
        ErrorCode::TOPIC_AUTHORIZATION_FAILED => Fault::new(FaultKind::Authorization, "reading records is denied."),
        ErrorCode::AUTO_OFFSET_RESET => {
            Fault::new(FaultKind::Broker, "the record left the log while it was being read. Look again.")
        }
        ErrorCode::BAD_COMPRESSION => Fault::new(
            FaultKind::Client,
            "the batch of records at the commit unpacks to over 100 MB, which is laglens's limit, or its producer packed it wrongly. Inspect the segment with kafka-dump-log.",
        ),
        code if code.is_undecodable() => Fault::new(
            FaultKind::Client,
            "laglens cannot decode the batch of records at the commit, which may be damaged. Consumers may fail on it too: check their logs, and the segment with kafka-dump-log.",
        ),
        _ => error.fault(),
    }
}
