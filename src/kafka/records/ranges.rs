//! Reads every record in ranges of offsets, on several partitions of a topic at once.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::kafka::Collector;
use crate::kafka::api::{Error, ErrorCode, FETCH_MAX_BYTES, RawRecord};
use crate::kafka::collect::{self, OpenRanges};
use crate::kafka::rdkafka::Role;
use crate::kafka::rdkafka::ffi::{Fetcher, return_freed_memory};
use crate::snapshot::{Fault, FaultKind, Isolation, Name};

/// Says what to read, and takes the records.
pub trait RangeReader {
    /// The partition's first range, and another each time that one has been read to its end. No range is empty.
    /// The log has no record from the end of the last range to `next_record`.
    fn next_range(&mut self, partition: i32, next_record: i64) -> Option<Range<i64>>;

    fn take(&mut self, partition: i32, record: &RawRecord);

    /// Nothing more is read of a partition after its failure.
    fn fail(&mut self, partition: i32, error: ErrorCode);

    /// Whether to stop in the middle of the ranges.
    fn has_had_enough(&self) -> bool;
}

impl Collector {
    /// Shares the latest look's deadline, and fails with a time-out if that passes.
    pub fn read_for(
        &mut self,
        reader: &mut impl RangeReader,
        topic: &Name,
        partitions: &[i32],
        isolation: Isolation,
    ) -> Result<(), Fault> {
        let first_range = |partition: &i32| Some((*partition, reader.next_range(*partition, 0)?));
        let mut open: OpenRanges = partitions.iter().filter_map(first_range).collect();
        let mut reader = Counted { reader, records: 0, bytes: 0 };
        self.follow_up(|dispatcher, cache| {
            collect::describe_unknown(dispatcher, &mut cache.topics, [topic]);
            collect::read_ranges(dispatcher, &cache.topics, (topic, isolation), &mut open, &mut reader);
        });
        let is_done = open.is_empty() || reader.has_had_enough();
        let outcome = if is_done { Ok(()) } else { self.read_with_librdkafka(&mut reader, topic, open, isolation) };
        // The responses were on other threads, whose freed memory this one cannot use.
        if reader.bytes > FETCH_MAX_BYTES as usize {
            return_freed_memory();
        }
        self.settings.trace.step(format_args!("{topic} read; records: {}, bytes: {}", reader.records, reader.bytes));
        outcome
    }

    fn read_with_librdkafka(
        &mut self,
        reader: &mut impl RangeReader,
        topic: &Name,
        mut due: OpenRanges,
        isolation: Isolation,
    ) -> Result<(), Fault> {
        self.check_time_for_records()?;
        // A leader may have moved.
        self.cache.topics.remove(topic);
        let clients = self.clients.as_mut().ok_or_else(|| Error::LeftOut.fault())?;
        let connection = clients.fetcher(Role::OffsetsTopic(isolation))?;
        connection.bootstrap(&self.deadline)?;
        let client = connection.client.clone();
        let (mut fetcher, mut ends) = (Fetcher::new(&client), BTreeMap::new());
        loop {
            while let Some((partition, range)) = due.pop_first() {
                match fetcher.start(&(topic.clone(), partition), range.start) {
                    Ok(()) => _ = ends.insert(partition, range.end),
                    Err(error) => reader.fail(partition, error),
                }
            }
            if ends.is_empty() || reader.has_had_enough() {
                return Ok(());
            }
            self.check_time_for_records()?;
            let ended = fetcher.next_raw(self.deadline.slice(), |partition, offset, fetched| {
                let end = *ends.get(&partition)?;
                match fetched {
                    Ok(record) if record.offset < end => {
                        reader.take(partition, &record);
                        (record.offset + 1 == end).then_some((partition, Ok(end)))
                    }
                    // A new leader's log can seem to end early for a moment.
                    Err(ErrorCode::PARTITION_EOF) if offset < end => None,
                    Ok(_) | Err(ErrorCode::PARTITION_EOF) => Some((partition, Ok(offset))),
                    Err(error) => Some((partition, Err(error))),
                }
            });
            let Some((partition, outcome)) = ended.flatten() else { continue };
            ends.remove(&partition);
            fetcher.stop(&(topic.clone(), partition));
            match outcome {
                Ok(next_record) => due.extend(reader.next_range(partition, next_record).map(|it| (partition, it))),
                Err(error) => reader.fail(partition, error),
            }
        }
    }

    fn check_time_for_records(&self) -> Result<(), Fault> {
        let late = || Fault::new(FaultKind::Timeout, "its records did not come in time. Raise --timeout.");
        if self.deadline.has_passed() { Err(self.deadline.interruption().unwrap_or_else(late)) } else { Ok(()) }
    }

    /// Reads one range of each partition. `ranges` is indexed by partition, and `visit` gets that index.
    pub fn read_ranges(
        &mut self,
        topic: &Name,
        ranges: &[Range<i64>],
        visit: impl FnMut(usize, &RawRecord),
    ) -> Result<(), Fault> {
        let ranges: BTreeMap<_, _> = (0..).zip(ranges.iter().cloned()).filter(|(_, range)| !range.is_empty()).collect();
        let partitions = Vec::from_iter(ranges.keys().copied());
        let mut reader = OneRangeEach { ranges, visit, error: None };
        self.read_for(&mut reader, topic, &partitions, Isolation::Committed)?;
        reader.error.map_or(Ok(()), |error| Err(error.fault()))
    }
}

/// Counts what a reader takes, for `--verbose`.
struct Counted<'a, R> {
    reader: &'a mut R,
    records: usize,
    bytes: usize,
}

impl<R: RangeReader> RangeReader for Counted<'_, R> {
    fn next_range(&mut self, partition: i32, next_record: i64) -> Option<Range<i64>> {
        self.reader.next_range(partition, next_record)
    }

    fn take(&mut self, partition: i32, record: &RawRecord) {
        (self.records, self.bytes) = (self.records + 1, self.bytes + record.size());
        self.reader.take(partition, record);
    }

    fn fail(&mut self, partition: i32, error: ErrorCode) {
        self.reader.fail(partition, error);
    }

    fn has_had_enough(&self) -> bool {
        self.reader.has_had_enough()
    }
}

struct OneRangeEach<F> {
    ranges: BTreeMap<i32, Range<i64>>,
    visit: F,
    error: Option<ErrorCode>,
}

impl<F: FnMut(usize, &RawRecord)> RangeReader for OneRangeEach<F> {
    fn next_range(&mut self, partition: i32, _: i64) -> Option<Range<i64>> {
        self.ranges.remove(&partition)
    }

    fn take(&mut self, partition: i32, record: &RawRecord) {
        (self.visit)(partition as usize, record);
    }

    fn fail(&mut self, _: i32, error: ErrorCode) {
        self.error = Some(error);
    }

    fn has_had_enough(&self) -> bool {
        self.error.is_some()
    }
}
