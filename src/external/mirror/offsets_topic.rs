//! What has been read of one topic of offsets.
//!
//! The topic is read newest first, since Kafka may leave days of it uncompacted. Each look reads what is new, and then
//! goes on further back for as long as its time allows.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use jiff::Timestamp;

use super::record::{self, Key, Value};
use crate::kafka::Collector;
use crate::kafka::offsets_topic::wholeness::{Run, Wholeness};
use crate::snapshot::{Cutoff, Fault, FaultKind, Name, Topic};

/// So many offsets of each partition are read at first. Each later round reads more, until it has about so many records.
const FIRST_RUN: i64 = 4000;
const RECORDS_OF_A_ROUND: usize = 200_000;
/// Beyond this, the older half of the past is dropped.
const MOST_KEPT_RECORDS: usize = 500_000;
const MOST_KEYS: usize = 200_000;
const LONGEST_KEY: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub struct Written {
    /// This is the record's own offset. The records of one key are all in one partition.
    offset: i64,
    pub at: Timestamp,
    pub value: Value,
}

#[derive(Default)]
pub struct OffsetsTopic {
    id: Option<u128>,
    partitions: Vec<ReadSoFar>,
    /// It gives each key's place in `sources`.
    places: HashMap<Vec<u8>, usize>,
    /// Each has its records, oldest first.
    sources: Vec<(Key, Vec<Written>)>,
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
    /// It fails unless the newest records were read.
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
            if let Some(place) = self.place_of(key) {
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

    fn place_of(&mut self, key: &[u8]) -> Option<usize> {
        if let Some(place) = self.places.get(key) {
            return Some(*place);
        } else if key.len() > LONGEST_KEY || self.sources.len() >= MOST_KEYS {
            return None;
        }
        self.sources.push((record::parse_key(key)?, Vec::new()));
        self.places.insert(key.to_vec(), self.sources.len() - 1);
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

    /// Gives the aliases of the clusters from which anything is copied.
    pub fn aliases(&self) -> impl Iterator<Item = &Name> {
        let is_in_use = |records: &[Written]| records.last().is_some_and(|last| last.value != Value::Removed);
        self.sources.iter().filter(move |(_, records)| is_in_use(records)).map(|(key, _)| &key.source.cluster)
    }

    /// Gives the records of each partition of one source cluster. A connector that was replaced has left its offsets
    /// behind, so each topic has only those of the connector that copied from it last.
    pub fn records_of(&self, alias: &str) -> Vec<(&Name, i32, &[Written])> {
        let all = || self.sources.iter().filter(|(key, _)| *key.source.cluster == *alias);
        let mut newest = BTreeMap::new();
        for (key, records) in all() {
            let copied_at = records.iter().rfind(|record| record.value != Value::Removed).map(|record| record.at);
            let known = newest.entry(&key.source.topic).or_insert((copied_at, &key.connector));
            *known = (*known).max((copied_at, &key.connector));
        }
        let current =
            all().filter(|(key, records)| !records.is_empty() && *newest[&key.source.topic].1 == key.connector);
        current.map(|(key, records)| (&key.source.topic, key.source.partition, &records[..])).collect()
    }
}
