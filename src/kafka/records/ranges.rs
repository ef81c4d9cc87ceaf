//! Reads every record in ranges of offsets, on several partitions of a topic at once.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::kafka::Collector;
use crate::kafka::api::{Error, ErrorCode};
use crate::kafka::rdkafka::Role;
use crate::kafka::rdkafka::ffi::{Fetcher, RawRecord};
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
        let clients = self.clients.as_mut().ok_or_else(|| Error::LeftOut.fault())?;
        let connection = clients.fetcher(Role::OffsetsTopic(isolation))?;
        connection.bootstrap(&self.deadline)?;
        let (mut fetcher, mut ends) = (Fetcher::new(&connection.client), BTreeMap::new());
        let mut due = Vec::from_iter(partitions.iter().map(|partition| (*partition, 0)));
        let (mut records, mut bytes) = (0, 0);
        let outcome = loop {
            for (partition, next_record) in due.drain(..) {
                let Some(range) = reader.next_range(partition, next_record) else { continue };
                match fetcher.start(&(topic.clone(), partition), range.start) {
                    Ok(()) => _ = ends.insert(partition, range.end),
                    Err(error) => reader.fail(partition, error),
                }
            }
            if ends.is_empty() || reader.has_had_enough() {
                break Ok(());
            }
            let wait = self.deadline.slice();
            if wait.is_zero() {
                let late = Fault::new(FaultKind::Timeout, "its records did not come in time. Raise --timeout.");
                break Err(self.deadline.interruption().unwrap_or(late));
            }
            let ended = fetcher.next_raw(wait, |partition, offset, fetched| {
                let end = *ends.get(&partition)?;
                match fetched {
                    Ok(record) if record.offset < end => {
                        (records, bytes) = (records + 1, bytes + record.size());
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
                Ok(next_record) => due.push((partition, next_record)),
                Err(error) => reader.fail(partition, error),
            }
        };
        self.settings.trace.step(format_args!("{topic} read; records: {records}, bytes: {bytes}"));
        outcome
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
