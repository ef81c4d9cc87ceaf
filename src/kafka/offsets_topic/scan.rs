//! Reads partitions of the offsets topic backwards, in runs that grow, until a budget is used up.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use jiff::Timestamp;

use super::group::Gatherer;
use super::record::Key;
use super::runs::Extent;
use super::wholeness::{Run, Wholeness};
use super::{disagreement, fault};
use crate::budget::ReadBudget;
use crate::kafka::api::RawRecord;
use crate::kafka::api::{ErrorCode, partition_of};
use crate::kafka::records::ranges::RangeReader;
use crate::snapshot::{Cutoff, Fault, FaultKind, GroupPast, Isolation, Log, Name};

/// How many records are checked, to see whether groups are on the partitions where we expect them.
const PLACEMENT_SAMPLE: usize = 200;

/// A time, and the first offset of a partition from then on.
#[derive(Clone, Copy)]
pub struct Mark {
    pub time: Timestamp,
    pub offset: i64,
}

/// One partition of the offsets topic.
pub struct Scan<'a> {
    number: i32,
    partitions: usize,
    log: Log,
    needed: Mark,
    wanted: Mark,
    /// The offsets of the run under way. All later offsets have been read.
    offsets: Range<i64>,
    run: Run,
    records_in_run: i64,
    records: usize,
    last_at: Option<Timestamp>,
    wholeness: Wholeness,
    groups: HashMap<&'a [u8], Gatherer<'a>>,
    /// How many commits the groups have now.
    commits: i64,
    fault: Option<Fault>,
}

#[derive(Default)]
struct Cost {
    records: usize,
    bytes: usize,
    kept_bytes: usize,
    optional_bytes: usize,
}

impl<'a> Scan<'a> {
    /// `partitions` is the number of partitions of the offsets topic.
    pub fn new(
        number: i32,
        partitions: usize,
        log: Log,
        [needed, wanted]: [Mark; 2],
        groups: Vec<Gatherer<'a>>,
    ) -> Self {
        Self {
            number,
            partitions,
            log,
            needed,
            wanted,
            offsets: log.high_watermark..log.high_watermark,
            run: Run::from(log.high_watermark),
            records_in_run: 0,
            records: 0,
            last_at: None,
            wholeness: Wholeness::default(),
            commits: groups.iter().flat_map(|it| &it.group.commits).map(|it| it.count() as i64).sum(),
            groups: groups.into_iter().map(|it| (it.group.name.as_bytes(), it)).collect(),
            fault: None,
        }
    }

    /// Where the next older run starts. `scans` is how many share the budget.
    fn next_start(&self, budget: &ReadBudget, scans: i64, cost: &Cost) -> i64 {
        let (end, length) = (self.offsets.start, self.offsets.end - self.offsets.start);
        // The first run is long enough to hold one commit for each of the groups' partitions.
        let first_run = (budget.first_run / scans).max(self.commits.min(budget.first_run)).max(1);
        // If most offsets of a run were compacted away, the older ones are too, so the next run can be much longer.
        let is_sparse = self.records_in_run < length / 8;
        let length = if is_sparse { length.saturating_mul(8) } else { (2 * length).min(budget.longest_run / scans) };
        let (length, needed) = (length.max(first_run), end - self.needed.offset);
        if needed > first_run {
            // Each run costs a fetch beyond its end, so what is needed anyway is read in few of them.
            end - needed.min(length.max(budget.longest_run / scans.min(8)))
        } else if self.groups.values().any(|it| it.lacks_a_needed_record) && end < self.log.high_watermark {
            end.saturating_sub(length)
        } else if cost.optional_bytes < budget.optional_bytes {
            let length = if is_sparse { length } else { self.optional_length(budget, scans, cost).max(first_run) };
            end.saturating_sub(length).max(self.wanted.offset - budget.lead_in / scans)
        } else {
            self.needed.offset
        }
    }

    /// Runs beyond the needed span grow fourfold, as long as all scans together can afford that.
    fn optional_length(&self, budget: &ReadBudget, scans: i64, cost: &Cost) -> i64 {
        let bytes_of_a_record = (cost.bytes / cost.records.max(1)).max(1);
        let affordable = ((budget.optional_bytes - cost.optional_bytes) / bytes_of_a_record) as i64;
        (self.offsets.end - self.offsets.start).saturating_mul(4).min(affordable.min(budget.longest_run) / scans)
    }

    fn note(&mut self, record: &RawRecord, cost: &mut Cost) {
        let (key, at) = (record.key.unwrap_or_default(), record.timestamp.or(self.last_at).unwrap_or_default());
        self.run.note(record.offset, at, key);
        self.last_at = self.last_at.max(Some(at));
        (self.records, self.records_in_run) = (self.records + 1, self.records_in_run + 1);
        (cost.records, cost.bytes) = (cost.records + 1, cost.bytes + record.size());
        cost.optional_bytes += if record.offset < self.needed.offset { record.size() } else { 0 };
        let Some(key) = Key::parse(key) else { return };
        let place_of = |group| partition_of(str::from_utf8(group).ok()?, self.partitions);
        if self.records <= PLACEMENT_SAMPLE && place_of(key.group).is_some_and(|it| it != self.number) {
            self.fault = Some(disagreement());
        }
        if let Some(group) = self.groups.get_mut(key.group) {
            cost.kept_bytes += group.note(at, &key, record.value, record.offset >= self.log.stable);
        }
    }

    /// Ends the run under way. A group that has kept more than `share` bytes keeps only last commits from then on.
    fn complete_run(&mut self, share: usize) {
        self.wholeness.add(std::mem::replace(&mut self.run, Run::from(0)), self.offsets.end);
        for group in self.groups.values_mut() {
            group.complete_run();
            if let Some(first_at) = self.wholeness.first_at.filter(|_| group.kept_bytes > share) {
                group.keep_less_before(first_at);
            }
        }
    }

    /// All from this offset on has been read.
    pub fn reached(&self) -> i64 {
        self.offsets.end
    }

    pub fn finish(
        self,
        look: Timestamp,
        why_cut_short: &Fault,
    ) -> impl Iterator<Item = (Name, Result<GroupPast, Fault>)> + use<'a> {
        let extent = match &self.fault {
            Some(fault) => Err(fault.clone()),
            None if self.reached() == self.log.high_watermark && self.log.start < self.reached() => {
                Err(why_cut_short.clone())
            }
            None => Ok(self.extent(look)),
        };
        let finish = move |it: Gatherer| (it.group.name.clone(), extent.clone().and_then(|extent| it.finish(extent)));
        self.groups.into_values().map(finish)
    }

    fn extent(&self, look: Timestamp) -> Extent {
        let reached = self.reached();
        // Below a log start that has moved, records of the span may have been deleted.
        let may_lack_start = reached == self.log.start && self.log.start > 0;
        let passed = [self.needed, self.wanted].into_iter().filter(|mark| reached <= mark.offset && !may_lack_start);
        let read_since = passed.map(|mark| mark.time).chain(self.wholeness.first_at).min().unwrap_or(look);
        let compacted_before = self.wholeness.compacted_before();
        let whole_since = read_since.max(compacted_before.unwrap_or(read_since));
        let is_compacted = reached <= self.wanted.offset || whole_since > read_since;
        let cutoff = if is_compacted { Cutoff::Compaction } else { Cutoff::Budget };
        Extent {
            read_since,
            whole_since,
            cutoff: (whole_since > self.wanted.time).then_some(cutoff),
            is_all_read: reached == 0,
            is_all_whole: reached == 0 && compacted_before.is_none(),
        }
    }
}

/// The partitions that are read together, on one budget.
pub struct Scans<'a> {
    pub all: BTreeMap<i32, Scan<'a>>,
    /// The offsets beyond the last stable offset are read first, as `Uncommitted`. Otherwise one open transaction would
    /// hide the latest commits of every group on its partition.
    pub isolation: Isolation,
    budget: ReadBudget,
    cost: Cost,
    groups: usize,
}

impl<'a> Scans<'a> {
    pub fn new(all: BTreeMap<i32, Scan<'a>>, budget: ReadBudget) -> Self {
        let groups = all.values().map(|scan| scan.groups.len()).sum();
        Self { all, isolation: Isolation::Uncommitted, budget, cost: Cost::default(), groups }
    }

    /// The partitions whose next offsets are to be read at the present isolation level.
    pub fn due(&self) -> Vec<i32> {
        let is_due = |scan: &Scan| (scan.reached() > scan.log.stable) == (self.isolation == Isolation::Uncommitted);
        self.all.values().filter(|scan| is_due(scan)).map(|scan| scan.number).collect()
    }

    /// The time of the newest record.
    pub fn last_at(&self) -> Option<Timestamp> {
        self.all.values().filter_map(|scan| scan.last_at).max()
    }

    pub fn bytes_left(&self) -> usize {
        self.budget.most_bytes.saturating_sub(self.cost.bytes)
    }

    /// Why a partition of which not even one run was read has no past.
    pub fn why_cut_short(&self) -> Fault {
        if self.has_had_enough() {
            let why =
                "the latest commits in __consumer_offsets take more bytes than laglens reads. Choose fewer groups.";
            return Fault::new(FaultKind::Unmeasured, why);
        }
        let why = "__consumer_offsets could not be read in time. Check the group's coordinator, or raise --timeout.";
        Fault::new(FaultKind::Timeout, why)
    }
}

impl RangeReader for Scans<'_> {
    fn next_range(&mut self, partition: i32, _: i64) -> Option<Range<i64>> {
        let count = self.all.len() as i64;
        let scan = self.all.get_mut(&partition).filter(|scan| scan.fault.is_none())?;
        if !scan.offsets.is_empty() {
            let is_full = self.cost.kept_bytes > self.budget.most_kept_bytes;
            scan.complete_run(if is_full { self.budget.most_kept_bytes / self.groups } else { usize::MAX });
        }
        let lowest = if self.isolation == Isolation::Uncommitted { scan.log.stable } else { scan.log.start };
        let (start, end) = (scan.next_start(&self.budget, count, &self.cost), scan.offsets.start);
        scan.offsets = start.max(lowest).min(end)..end;
        (scan.run, scan.records_in_run) = (Run::from(scan.offsets.start), 0);
        Some(scan.offsets.clone()).filter(|offsets| !offsets.is_empty())
    }

    fn take(&mut self, partition: i32, record: &RawRecord) {
        self.all.get_mut(&partition).into_iter().for_each(|scan| scan.note(record, &mut self.cost));
    }

    fn fail(&mut self, partition: i32, error: ErrorCode) {
        self.all.get_mut(&partition).into_iter().for_each(|scan| scan.fault = Some(fault(error)));
    }

    fn has_had_enough(&self) -> bool {
        self.bytes_left() == 0
    }
}
