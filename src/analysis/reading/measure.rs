//! Measures a group's rows, and raises the flags that one look can raise.

use std::sync::Arc;

use super::{Detail, Offset, Reading, Share, Uncommitted, lag};
use crate::analysis::age::{self, MARKER, OldOffsets, Searched};
use crate::analysis::criteria::GroupCriteria;
use crate::analysis::flag::{Flag, Flags};
use crate::analysis::observations::Observations;
use crate::analysis::row_inputs::{self, RowInputs};
use crate::analysis::thresholds::LONG_WAIT;
use crate::analysis::unread::{Found, unread};
use crate::snapshot::{Fault, FaultKind, Group, Log};

const NO_SHARE_LAG: &str = "the broker gives no lag for the share group, so only an upper bound is known. Kafka gives it from version 4.2 on, unless the start offset is beyond the log end or was stored by an older version.";

/// A group's rows, sorted by topic and partition, and what the searches by time have found for each.
pub struct Measured {
    pub rows: Vec<Reading>,
    /// Empty if nothing was searched.
    pub searched: Vec<Searched>,
}

pub fn of_group(observed: &Observations, group: &Group, criteria: &GroupCriteria) -> Vec<Reading> {
    Measured::new(observed, group, criteria, |_| {}).rows
}

impl Measured {
    /// `visit` sees the inputs of each row, which saves its caller a second walk.
    pub fn new(
        observed: &Observations,
        group: &Group,
        criteria: &GroupCriteria,
        mut visit: impl FnMut(&RowInputs),
    ) -> Self {
        let count = group.commits.as_ref().map_or(0, |commits| commits.count());
        let (mut rows, mut searched) = (Vec::with_capacity(count), Vec::new());
        searched.reserve(if observed.probes.search.is_empty() { 0 } else { count });
        row_inputs::for_each(observed, group, |inputs| {
            let (row, found) = Reading::measure(observed, &inputs, criteria);
            rows.push(row);
            if !observed.probes.search.is_empty() {
                searched.push(found);
            }
            visit(&inputs);
        });
        if rows.iter().any(|row| row.committed.is_none()) {
            explain_uncommitted(observed, group, &mut rows);
        }
        believe_searches(&mut rows, &searched, criteria);
        Self { rows, searched }
    }
}

fn explain_uncommitted(observed: &Observations, group: &Group, rows: &mut [Reading]) {
    let is_changelog = |topic: &[Reading]| {
        observed.config(&topic[0].topic).is_some_and(|it| it.cleanup_policy.contains("compact"))
            && topic.iter().all(|row| row.committed.is_none() && row.owner.is_some() && row.fault().is_none())
    };
    let commits_on_its_input = rows.iter().any(|row| row.committed.is_some());
    for topic in rows.chunk_by_mut(|a, b| a.topic == b.topic) {
        let kind = if group.external.is_some() {
            Uncommitted::OfExternal
        } else if group.unassigned_topics().contains(&topic[0].topic) {
            Uncommitted::Unassigned
        } else if commits_on_its_input && is_changelog(topic) {
            Uncommitted::Changelog
        } else {
            continue;
        };
        topic.iter_mut().filter(|row| row.committed.is_none()).for_each(|row| row.detail().uncommitted = Some(kind));
    }
}

/// Decides which searches prove an old record. A search finds old offsets, but those may be markers, aborted records, a
/// compaction gap or records without a timestamp. So the group's oldest run of offsets is read, and what it holds
/// decides whether the other searches are believed.
fn believe_searches(rows: &mut [Reading], searched: &[Searched], criteria: &GroupCriteria) {
    let refuted = rows.iter().zip(searched).filter(|(row, _)| row.is_age_settled()).filter_map(|(row, searched)| {
        let old = searched.oldest_run?;
        // The margin is for rounding, which differs between a search and a read of the same timestamp.
        row.record_age().is_none_or(|age| age < old.seconds - 0.01).then_some(old.count)
    });
    let harmless = refuted.max().unwrap_or(MARKER);
    let is_stale = |old: &OldOffsets| old.seconds >= criteria.stale_after.as_secs_f64();
    let mut shared = None::<Arc<Detail>>;
    for (row, searched) in
        rows.iter_mut().zip(searched).filter(|(row, it)| it.oldest.is_some() && !row.is_age_settled())
    {
        // Neither a transaction nor a log begins with a marker.
        let begins_with_a_record = row.committed().is_none()
            || (row.look_flags.contains(Flag::OpenTransaction) && row.committed() == row.log().map(|log| log.stable));
        let believed = match begins_with_a_record {
            true => searched.oldest.filter(|old| old.count > 0),
            false => searched.oldest_run.filter(|old| old.count > harmless),
        };
        let is_believed_stale = believed.as_ref().is_some_and(is_stale);
        row.look_flags |= Flag::Stale.only_if(is_believed_stale && row.committed.is_some());
        if let Some(old) = searched.oldest.filter(|old| is_stale(old) && !is_believed_stale) {
            row.detail().maybe_stale = Some(old.count);
        }
        let Some(searched_at_least) = believed.map(|old| Some(old.seconds)) else { continue };
        if row.detail.is_some() {
            row.detail().searched_at_least = searched_at_least;
            continue;
        }
        // Most rows of a stopped group have this bound, and no other detail.
        shared.take_if(|it| it.searched_at_least != searched_at_least);
        row.detail =
            Some(shared.get_or_insert_with(|| Arc::new(Detail { searched_at_least, ..Detail::default() })).clone());
    }
}

/// Whether a search found offsets older than the limit that may or may not hold a record.
pub fn stale_is_in_doubt<'a>(rows: impl Iterator<Item = &'a Reading> + Clone) -> bool {
    let open = rows.clone().filter(|row| row.committed.is_some() && !row.look_flags.contains(Flag::Stale));
    let mut old = open.filter_map(|row| Some((&row.topic, row.detail.as_ref()?.maybe_stale?)));
    // Where the topic is written in transactions, a record and its marker would be two offsets.
    let has_markers = |topic| rows.clone().any(|row| row.topic == topic && row.gap() == Some(MARKER));
    old.any(|(topic, count)| count != MARKER || !has_markers(topic.clone()))
}

impl Reading {
    fn measure(observed: &Observations, inputs: &RowInputs, criteria: &GroupCriteria) -> (Self, Searched) {
        let mut row = Self {
            topic: inputs.topic.clone(),
            partition: inputs.partition,
            committed: inputs.share.map_or(inputs.commit, |share| share.start).map(Offset::new),
            log: inputs.log.map(|log| (Offset::new(log.start), Offset::new(log.high_watermark))),
            owner: inputs.owner.cloned(),
            look_flags: Flags::default(),
            searched_at_most: f32::NAN,
            is_read: true,
            detail: None,
        };
        if let Some(log) = inputs.log.filter(|log| log.stable != log.high_watermark) {
            row.detail().last_stable = Some(log.stable);
        }
        if let Some(share) = inputs.share {
            row.detail().share = Some(Box::new(Share { lag: share.lag, members: share.members, ..Share::default() }));
        }
        let fault = inputs.fault.clone().or_else(|| row.share_fault(inputs));
        let (Some(log), None) = (inputs.log, &fault) else {
            row.look_flags |= Flag::Unknown;
            row.detail().fault = fault.map(Box::new);
            return (row, Searched::default());
        };
        let stopped = &observed.latest().replicas.stopped;
        if !stopped.is_empty()
            && let Some(log_end) = stopped.get(&row.partition_id())
        {
            let above = log_end.clone().map(|end| end.saturating_sub(log.high_watermark).max(0));
            row.detail().unreplicated = Some(Box::new(above));
            row.look_flags |= Flag::Unreplicated.only_if(row.unreplicated() > 0);
        }

        let searched = age::searched(observed, inputs, inputs.commit.unwrap_or(log.start), log);
        row.searched_at_most = searched.at_most.map_or(f32::NAN, |seconds| seconds as f32);
        match inputs.commit {
            Some(commit) => row.measure_unread(observed, inputs, commit, log),
            None => row.look_flags |= Flag::NoCommit,
        }
        let age = row.age_seconds().or(row.record_age());
        row.look_flags |= Flag::Stale.only_if(age.is_some_and(|age| age > criteria.stale_after.as_secs_f64()));
        (row, searched)
    }

    fn measure_unread(&mut self, observed: &Observations, inputs: &RowInputs, commit: i64, log: Log) {
        let unread = unread(observed, (inputs.topic, inputs.partition), commit, log);
        self.look_flags |= Flag::Negative.only_if(lag(commit, log) < 0);
        self.look_flags |= Flag::Expired.only_if(commit < log.start);
        self.look_flags |= Flag::OpenTransaction.only_if(unread.held_back);
        let only_markers = unread.found == Found::MarkersOnly && self.committed() == Some(commit);
        self.look_flags |= Flag::MarkersOnly.only_if(only_markers);
        self.is_read = !matches!(unread.found, Found::Needs(_));
        match unread.found {
            Found::Record(record) => {
                self.detail().record = Some(Box::new((age::age(observed, inputs, &record), record)))
            }
            Found::Denied(written) => self.detail().bracket = Some(age::bounds(observed, inputs, written)),
            Found::Damaged(damage) => self.detail().damage = Some(damage),
            Found::Failed(fault) => self.detail().read_fault = Some(Box::new(fault)),
            Found::Needs(_)
                if let Some(fault) = inputs.searches.iter().find_map(|(_, it)| it.as_ref().err())
                    && self.searched_at_most.is_nan()
                    && inputs
                        .searches
                        .iter()
                        .all(|(time, it)| it.is_err() || observed.seconds_since(*time) < LONG_WAIT) =>
            {
                self.detail().read_fault = Some(Box::new(fault.clone()))
            }
            _ => {}
        }
        self.bound_share_age(observed, inputs, log);
    }

    fn detail(&mut self) -> &mut Detail {
        Arc::make_mut(self.detail.get_or_insert_default())
    }

    /// Makes a share group's lag unknown if the broker gives none. A start offset beyond the log end is still flagged.
    fn share_fault(&mut self, inputs: &RowInputs) -> Option<Fault> {
        let start = inputs.share.filter(|share| share.lag.is_none())?.start?;
        self.look_flags |= Flag::Negative.only_if(start > inputs.log?.high_watermark);
        Some(Fault::new(FaultKind::Unsupported, NO_SHARE_LAG))
    }

    /// Bounds a share group's age by the record at its start offset, since no waiting record is older.
    fn bound_share_age(&mut self, observed: &Observations, inputs: &RowInputs, log: Log) {
        let Some(start) = inputs.share.and_then(|share| share.start) else { return };
        let (is_same_record, at_most) = match unread(observed, (inputs.topic, inputs.partition), start, log).found {
            Found::Record(first) => (self.record() == Some(&first), age::age(observed, inputs, &first)),
            Found::Denied(written) => (false, age::bounds(observed, inputs, written).at_most),
            _ => (false, age::searched(observed, inputs, start, log).at_most),
        };
        self.detail().share.iter_mut().for_each(|it| (it.is_age_exact, it.age_at_most) = (is_same_record, at_most));
    }
}
