//! Reads every record in ranges of offsets, with the direct client.

use std::collections::BTreeMap;
use std::ops::Range;

use super::dispatcher::{Answer, Calls, Dispatcher};
use super::metadata::ByTopic;
use super::search::leader;
use crate::kafka::api::{BULK_FETCH_BYTES, Batches, ErrorCode, FETCH_MAX_BYTES, FetchBatches, FetchedPartition};
use crate::kafka::deadline::Patience;
use crate::kafka::records::ranges::RangeReader;
use crate::snapshot::{Isolation, Name};

/// A fetch cannot name the offset at which to end, so its size is guessed. A commit takes about 80 bytes.
const BYTES_OF_AN_OFFSET: i64 = 128;
const LEAST_BYTES: i64 = 32 << 10;
/// Bounds the memory of the responses that have come, and wait to be decoded.
const BYTES_IN_FLIGHT: i32 = 12 << 20;

/// The offsets that each partition's range has left.
pub type OpenRanges = BTreeMap<i32, Range<i64>>;

/// Reads the open ranges, and those that the reader names after them. A partition that meets an error other than a
/// denial, or a flawed batch, stays open for librdkafka's reader.
pub fn read_ranges(
    dispatcher: &mut Dispatcher,
    topics: &ByTopic,
    (topic, isolation): (&Name, Isolation),
    open: &mut OpenRanges,
    reader: &mut impl RangeReader,
) {
    let (calls, due) = (dispatcher.calls(Patience::new(false)), open.keys().map(|it| (*it, Company::Any)).collect());
    let mut fetches = Fetches { topics, topic, isolation, calls, due, bytes_in_flight: 0 };
    fetches.send(dispatcher, open);
    while let Some(Answer { request, result, .. }) = dispatcher.next(&mut fetches.calls) {
        let mut answers = BTreeMap::from_iter(result.unwrap_or_default());
        for FetchedPartition { place, max_bytes, .. } in &request.partitions {
            fetches.bytes_in_flight -= max_bytes;
            let partition = place.1;
            match answers.remove(place) {
                _ if reader.has_had_enough() => {}
                Some(Ok(batches)) => match take(partition, &batches, open, reader) {
                    Taken::Some => _ = fetches.due.insert(partition, Company::Any),
                    Taken::Nothing if request.partitions.len() > 1 => _ = fetches.due.insert(partition, Company::None),
                    Taken::Nothing | Taken::Last => {}
                },
                Some(Err(error @ ErrorCode::TOPIC_AUTHORIZATION_FAILED)) => {
                    open.remove(&partition);
                    reader.fail(partition, error);
                }
                _ => {}
            }
        }
        if !reader.has_had_enough() {
            fetches.send(dispatcher, open);
        }
    }
}

enum Taken {
    Some,
    Nothing,
    /// The partition is done, or is left to librdkafka.
    Last,
}

fn take(partition: i32, batches: &Batches, open: &mut OpenRanges, reader: &mut impl RangeReader) -> Taken {
    let Some(range) = open.remove(&partition) else { return Taken::Last };
    let visited = batches.visit(range.start, |record| {
        (record.raw.offset < range.end && !reader.has_had_enough()).then(|| {
            reader.take(partition, &record.raw);
            record.raw.offset + 1
        })
    });
    if visited.next >= range.end {
        let Some(next) = reader.next_range(partition, visited.next) else { return Taken::Last };
        open.insert(partition, next);
        return Taken::Some;
    }
    open.insert(partition, visited.next..range.end);
    match visited.next > range.start {
        _ if visited.met_a_flaw => Taken::Last,
        true => Taken::Some,
        false => Taken::Nothing,
    }
}

/// Which other partitions may be in a partition's next fetch. Only a fetch's first partition gets a batch that is larger
/// than was asked for.
#[derive(Clone, Copy, PartialEq)]
enum Company {
    Any,
    None,
}

struct Fetches<'a> {
    topics: &'a ByTopic,
    topic: &'a Name,
    isolation: Isolation,
    calls: Calls<FetchBatches>,
    /// The partitions that wait for their next fetch.
    due: BTreeMap<i32, Company>,
    bytes_in_flight: i32,
}

impl Fetches<'_> {
    fn send(&mut self, dispatcher: &mut Dispatcher, open: &OpenRanges) {
        let (mut together, mut requests) = (BTreeMap::<_, Vec<FetchedPartition>>::new(), Vec::new());
        while self.bytes_in_flight < BYTES_IN_FLIGHT
            && let Some((partition, company)) = self.due.pop_first()
        {
            let (Ok(leader), Some(range)) = (leader(self.topics, self.topic, partition), open.get(&partition)) else {
                continue;
            };
            let guess = (range.end - range.start).saturating_mul(BYTES_OF_AN_OFFSET);
            let max_bytes = guess.clamp(LEAST_BYTES, BULK_FETCH_BYTES.into()) as i32;
            self.bytes_in_flight += max_bytes;
            let fetched = FetchedPartition { place: (self.topic.clone(), partition), from: range.start, max_bytes };
            if company == Company::None {
                requests.push((leader, vec![fetched]));
                continue;
            }
            let partitions = together.entry(leader).or_default();
            if partitions.iter().map(|it| it.max_bytes).sum::<i32>() + max_bytes > FETCH_MAX_BYTES {
                requests.push((leader, std::mem::take(partitions)));
            }
            partitions.push(fetched);
        }
        for (leader, partitions) in requests.into_iter().chain(together) {
            dispatcher.send(&self.calls, leader, FetchBatches { isolation: self.isolation, partitions });
        }
    }
}
