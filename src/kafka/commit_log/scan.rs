//! Reads partitions of the commit log backwards, in runs that grow, until a budget is used up.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use jiff::Timestamp;

use super::budget::Budget;
use super::group::{Extent, Gatherer, disagreement};
use super::record::Key;
use super::silence::Silence;
use super::wholeness::{Run, Wholeness};
use super::{OFFSETS_TOPIC, fault};
use crate::kafka::api::{ErrorCode, partition_of};
use crate::kafka::rdkafka::ffi::RawRecord;
use crate::kafka::records::ranges::RangeReader;
use crate::snapshot::{Cutoff, Fault, FaultKind, GroupPast, Log, Name, Snapshot, TopicPartition};

/// So many records show whether groups are placed as we expect.
const PLACEMENT_SAMPLE: usize = 200;

/// How far back to read one partition of the commit log.
#[derive(Clone, Copy)]
pub struct Span {
    /// This is the time from which records are wanted.
    pub since: Timestamp,
    pub first_needed: i64,
    pub first_wanted: i64,
    /// So many more offsets show what held when the span began.
    pub lead_in: i64,
}

/// One partition of the commit log.
pub struct Scan<'a> {
    place: TopicPartition,
    partitions: usize,
    log: Log,
    span: Span,
    silence: Silence,
    /// The run under way. All that follows it has been read.
    offsets: Range<i64>,
    run: Run,
    records_in_run: i64,
    records: usize,
    last_at: Option<Timestamp>,
    wholeness: Wholeness,
    groups: HashMap<&'a [u8], Gatherer<'a>>,
    /// Whether the commits from the last stable offset on are hidden.
    has_open_transaction: bool,
    fault: Option<Fault>,
}

#[derive(Default)]
pub struct Cost {
    bytes: usize,
    kept_bytes: usize,
    unneeded_bytes: usize,
}

impl<'a> Scan<'a> {
    /// `partitions` is the topic's number of them.
    pub fn new(partition: i32, partitions: usize, log: Log, span: Span) -> Self {
        let within = |offset: i64| offset.clamp(log.start, log.stable.max(log.start));
        Self {
            place: (OFFSETS_TOPIC.into(), partition),
            partitions,
            log,
            span: Span { first_needed: within(span.first_needed), first_wanted: within(span.first_wanted), ..span },
            silence: Silence::default(),
            offsets: log.stable..log.stable,
            run: Run::from(log.stable),
            records_in_run: 0,
            records: 0,
            last_at: None,
            wholeness: Wholeness::default(),
            groups: HashMap::new(),
            has_open_transaction: log.stable < log.high_watermark,
            fault: None,
        }
    }

    pub fn add(&mut self, gatherer: Gatherer<'a>) {
        self.groups.insert(gatherer.group.name.as_bytes(), gatherer);
    }

    /// Starts the next older run, if there is one. `scans` is how many share the budget.
    fn start_run(&mut self, budget: &Budget, scans: i64, cost: &Cost) {
        let (end, length) = (self.offsets.start, self.offsets.end - self.offsets.start);
        // Where most offsets are gone, the rest is compacted too, and quick to read.
        let is_sparse = self.records_in_run < length / 8;
        let length = if is_sparse { length.saturating_mul(8) } else { (2 * length).min(budget.longest_run / scans) };
        let (length, needed) = (length.max(budget.first_run / scans).max(1), end - self.span.first_needed);
        let lowest_wanted = (self.span.first_wanted - self.span.lead_in).max(self.log.start);
        let start = if needed > budget.first_run / scans {
            // Each run costs a fetch beyond its end, so what is needed anyway is read in few of them.
            end - needed.min(length.max(budget.longest_run / scans.min(8)))
        } else if self.groups.values().any(Gatherer::lacks_a_needed_record) && end < self.log.stable {
            end.saturating_sub(length).max(self.log.start)
        } else if cost.unneeded_bytes < budget.optional_bytes {
            end.saturating_sub(if is_sparse { length } else { budget.first_run / scans }).max(lowest_wanted)
        } else {
            self.span.first_needed
        };
        self.offsets = start.min(end)..end;
        self.silence.start_run();
        (self.run, self.records_in_run) = (Run::from(self.offsets.start), 0);
    }

    fn note(&mut self, record: &RawRecord, cost: &mut Cost) {
        let (key, at) = (record.key.unwrap_or_default(), record.timestamp.or(self.last_at).unwrap_or_default());
        self.run.note(record.offset, at, key);
        self.last_at = self.last_at.max(Some(at));
        (self.records, self.records_in_run) = (self.records + 1, self.records_in_run + 1);
        let bytes = record.size();
        cost.bytes += bytes;
        cost.unneeded_bytes += if record.offset < self.span.first_needed { bytes } else { 0 };
        if let Some(key) = Key::parse(key) {
            self.silence.note(at, key.group);
            let place_of = |group| partition_of(str::from_utf8(group).ok()?, self.partitions);
            if self.records <= PLACEMENT_SAMPLE && place_of(key.group).is_some_and(|it| it != self.place.1) {
                self.fault = Some(disagreement());
            }
            cost.kept_bytes += self.groups.get_mut(key.group).map_or(0, |group| group.note(at, &key, record.value));
        }
    }

    fn complete_run(&mut self) {
        self.silence.complete_run();
        self.wholeness.add(std::mem::replace(&mut self.run, Run::from(0)), self.offsets.end);
        self.groups.values_mut().for_each(Gatherer::complete_run);
    }

    /// The time of the newest record.
    pub fn last_at(&self) -> Option<Timestamp> {
        self.last_at
    }

    pub fn finish(self, look: &Snapshot) -> impl Iterator<Item = (Name, Result<GroupPast, Fault>)> {
        let extent = self.fault.clone().map_or_else(|| self.extent(self.span.since, look.taken_at), Err);
        let finish =
            move |it: Gatherer| (it.group.name.clone(), extent.clone().and_then(|extent| it.finish(extent, look)));
        self.groups.into_values().map(finish)
    }

    fn extent(&self, since: Timestamp, look: Timestamp) -> Result<Extent, Fault> {
        let (reached, first_at) = (self.offsets.end, self.wholeness.first_at);
        if reached == self.log.stable && !self.offsets.is_empty() {
            let why =
                "__consumer_offsets could not be read in time. Check the group's coordinator, or raise --timeout.";
            return Err(Fault::new(FaultKind::Timeout, why));
        }
        let has_span = reached <= self.span.first_wanted;
        // Below a log start that has moved, records of the span may have been deleted.
        let may_lack_start = reached == self.log.start && self.log.start > 0;
        let read_since = match has_span && !may_lack_start {
            true => first_at.map_or(since, |first| first.min(since)),
            false => first_at.unwrap_or(look),
        };
        let whole_since = read_since.max(self.wholeness.compacted_before().unwrap_or(read_since));
        let cutoff = if has_span || whole_since > read_since { Cutoff::Compaction } else { Cutoff::Budget };
        Ok(Extent {
            read_since,
            whole_since,
            cutoff: (whole_since > since).then_some(cutoff),
            whole_until: self.has_open_transaction.then(|| self.last_at.unwrap_or(read_since)),
            shared_silence: self.silence.latest(look),
            is_all: reached == 0 && self.wholeness.compacted_before().is_none(),
        })
    }
}

pub struct Scans<'a> {
    pub all: BTreeMap<i32, Scan<'a>>,
    budget: Budget,
    cost: Cost,
}

impl Scans<'_> {
    pub fn new(budget: Budget) -> Self {
        Self { all: BTreeMap::new(), budget, cost: Cost::default() }
    }
}

impl RangeReader for Scans<'_> {
    fn next_range(&mut self, partition: i32) -> Option<Range<i64>> {
        let count = self.all.len() as i64;
        let scan = self.all.get_mut(&partition).filter(|scan| scan.fault.is_none())?;
        if !scan.offsets.is_empty() {
            scan.complete_run();
        }
        scan.start_run(&self.budget, count, &self.cost);
        Some(scan.offsets.clone()).filter(|offsets| !offsets.is_empty())
    }

    fn take(&mut self, partition: i32, record: &RawRecord) {
        self.all.get_mut(&partition).into_iter().for_each(|scan| scan.note(record, &mut self.cost));
    }

    fn fail(&mut self, partition: i32, error: ErrorCode) {
        self.all.get_mut(&partition).into_iter().for_each(|scan| scan.fault = Some(fault(error)));
    }

    fn has_had_enough(&self) -> bool {
        self.cost.bytes >= self.budget.most_bytes || self.cost.kept_bytes >= self.budget.most_kept_bytes
    }
}
