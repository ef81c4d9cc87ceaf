//! What has been read of one topic of offsets.
//!
//! The topic is read newest first, since Kafka may leave days of it uncompacted. Each look reads what is new, and then
//! goes on further back for as long as its time allows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use jiff::Timestamp;

use super::record::{self, Key, Value};
use crate::kafka::Collector;
use crate::kafka::offsets_topic::wholeness::{Run, Wholeness};
use crate::snapshot::{Cutoff, Fault, FaultKind, Name, Topic};

/// How many offsets of each partition the first round reads. Later rounds grow until they have `RECORDS_OF_A_ROUND`.
const FIRST_RUN: i64 = 4000;
const RECORDS_OF_A_ROUND: usize = 200_000;
/// Beyond this, the older half of the past is dropped.
const MOST_KEPT_RECORDS: usize = 500_000;
const MOST_KEYS: usize = 200_000;
const LONGEST_KEY: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub struct Written {
    /// The record's own offset.
    offset: i64,
    pub at: Timestamp,
    pub value: Value,
}

pub fn is_in_use(records: &[Written]) -> bool {
    records.last().is_some_and(|last| last.value != Value::Removed)
}

#[derive(Default)]
pub struct OffsetsTopic {
    pub id: Option<u128>,
    partitions: Vec<ReadSoFar>,
    /// For each partition of this topic, the place of each key in `sources`.
    places: Vec<HashMap<Vec<u8>, usize>>,
    /// The records of one key in one partition, oldest first.
    sources: Vec<(Key, Vec<Written>)>,
    /// Whether a mirror's key was seen in a spelling that MirrorMaker does not read.
    pub has_misspelled_keys: bool,
    /// Of the records up to this time, only the last of each key is kept.
    thinned_until: Option<Timestamp>,
}

struct ReadSoFar {
    log_start: i64,
    read: Range<i64>,
    wholeness: Wholeness,
}

impl ReadSoFar {
    fn is_done(&self) -> bool {
        self.read.start <= self.log_start
    }
}

impl OffsetsTopic {
    /// Fails unless the newest records were read.
    pub fn read(&mut self, collector: &mut Collector, name: &Name, topic: &Topic) -> Result<(), Fault> {
        let partitions = topic.partitions.as_ref().map_err(Fault::clone)?;
        let logs = partitions.iter().map(|partition| partition.log.clone()).collect::<Result<Vec<_>, _>>()?;
        let goes_on = self.id == topic.id
            && self.partitions.len() == logs.len()
            && self.partitions.iter().zip(&logs).all(|(known, log)| (log.start..=log.stable).contains(&known.read.end));
        if !goes_on {
            let fresh = |end| ReadSoFar { log_start: 0, read: end..end, wholeness: Wholeness::default() };
            *self = Self {
                id: topic.id,
                places: vec![HashMap::new(); logs.len()],
                partitions: logs.iter().map(|log| fresh(log.stable)).collect(),
                ..Self::default()
            };
        }
        let newer: Vec<_> = self.partitions.iter().zip(&logs).map(|(known, log)| known.read.end..log.stable).collect();
        if let Err(fault) = self.read_round(collector, name, &newer) {
            // After a long outage there may be more that is new than one look can read.
            self.partitions.clear();
            return Err(fault);
        }
        for (known, log) in self.partitions.iter_mut().zip(&logs) {
            (known.log_start, known.read.end) = (log.start, log.stable);
        }

        let mut length = FIRST_RUN;
        while !self.is_read_whole() {
            let older = |it: &ReadSoFar| it.read.start.saturating_sub(length).max(it.log_start)..it.read.start;
            let ranges: Vec<_> = self.partitions.iter().map(older).collect();
            let (runs, count) = match self.read_round(collector, name, &ranges) {
                Err(fault) if fault.kind == FaultKind::Timeout => break,
                outcome => outcome?,
            };
            for ((known, run), range) in self.partitions.iter_mut().zip(runs).zip(ranges) {
                if !range.is_empty() {
                    known.wholeness.add(run, range.end);
                    known.read.start = range.start;
                }
            }
            if count < RECORDS_OF_A_ROUND {
                length = length.saturating_mul(4);
            }
        }
        Ok(())
    }

    /// Reads a range of each partition, and counts the records. It keeps none unless it has read all, since a record
    /// could otherwise pass for the last of its key.
    fn read_round(
        &mut self,
        collector: &mut Collector,
        name: &Name,
        ranges: &[Range<i64>],
    ) -> Result<(Vec<Run>, usize), Fault> {
        let mut runs: Vec<_> = ranges.iter().map(|range| Run::from(range.start)).collect();
        let (mut found, mut count) = (Vec::new(), 0);
        collector.read_ranges(name, ranges, |partition, record| {
            let (key, at) = (record.key.unwrap_or_default(), record.timestamp.unwrap_or_default());
            runs[partition].note(record.offset, at, key);
            count += 1;
            if let Some(place) = self.place_of(partition, key) {
                found.push((place, Written { offset: record.offset, at, value: record::parse_value(record.value) }));
            }
        })?;
        if self.sources.len() >= MOST_KEYS {
            let why = format!(
                "it holds offsets of {MOST_KEYS} partitions or more, which is beyond laglens's limit. Check that it is the right topic."
            );
            return Err(Fault::new(FaultKind::Unsupported, why));
        }
        found.into_iter().for_each(|(place, written)| self.sources[place].1.push(written));
        self.sources.iter_mut().for_each(|(_, records)| records.sort_by_key(|it| it.offset));
        self.thin();
        Ok((runs, count))
    }

    fn place_of(&mut self, partition: usize, key: &[u8]) -> Option<usize> {
        if let Some(place) = self.places[partition].get(key) {
            return Some(*place);
        } else if key.len() > LONGEST_KEY || self.sources.len() >= MOST_KEYS {
            return None;
        }
        let parsed = record::parse_key(key)?;
        if !parsed.is_spelled_as(key) {
            self.has_misspelled_keys = true;
            return None;
        }
        self.sources.push((parsed, Vec::new()));
        self.places[partition].insert(key.to_vec(), self.sources.len() - 1);
        Some(self.sources.len() - 1)
    }

    fn thin(&mut self) {
        let all = || self.sources.iter().flat_map(|(_, records)| records);
        if all().count() > MOST_KEPT_RECORDS + self.sources.len() {
            let mut times: Vec<_> = all().map(|record| record.at).collect();
            let place = times.len() - MOST_KEPT_RECORDS / 2;
            self.thinned_until = self.thinned_until.max(Some(*times.select_nth_unstable(place).1));
        }
        let Some(until) = self.thinned_until else { return };
        for (_, records) in &mut self.sources {
            records.drain(..records.iter().rposition(|record| record.at <= until).unwrap_or(0));
            records.shrink_to(2 * records.len());
        }
    }

    pub fn is_read_whole(&self) -> bool {
        self.partitions.iter().all(ReadSoFar::is_done)
    }

    /// Gives the time before which records may be missing, and why.
    pub fn missing_before(&self) -> Option<(Timestamp, Cutoff)> {
        let mut gaps = Vec::from_iter(self.thinned_until.map(|time| (time, Cutoff::Budget)));
        for known in &self.partitions {
            gaps.extend(known.wholeness.compacted_before().map(|time| (time, Cutoff::Compaction)));
            if let Some(first_at) = known.wholeness.first_at.filter(|_| known.read.start > 0) {
                gaps.push((first_at, if known.is_done() { Cutoff::Compaction } else { Cutoff::Budget }));
            }
        }
        gaps.into_iter().max_by_key(|(time, _)| *time)
    }

    /// Gives each key's records, oldest first. A producer of another kind may have put the key in a second partition,
    /// and a running worker then goes by the one that was written last.
    pub fn records(&self) -> BTreeMap<&Key, &[Written]> {
        let mut all = BTreeMap::new();
        let last_at = |records: &[Written]| records.last().map(|last| last.at);
        for (key, records) in self.sources.iter().filter(|(_, records)| !records.is_empty()) {
            let known = all.entry(key).or_insert(&records[..]);
            if last_at(records) > last_at(known) {
                *known = records;
            }
        }
        all
    }

    /// Gives the aliases of the clusters from which anything is copied.
    pub fn aliases(&self) -> BTreeSet<&Name> {
        self.records()
            .into_iter()
            .filter(|(_, records)| is_in_use(records))
            .map(|(key, _)| &key.source.cluster)
            .collect()
    }
}
