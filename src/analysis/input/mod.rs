//! Whether anything is still written to a topic.
//!
//! An old timestamp proves no silence, because a backfill writes those all the time. So timestamps are believed only once
//! the log is known to have rested for longer than its traffic ever did.

pub mod last_write;
pub mod traffic;

use last_write::PartitionLog;
use traffic::Traffic;

use super::activity::{GroupActivity, TimedCommit};
use super::age::{AgeBounds, MARKER};
use super::observations::Observations;
use super::thresholds::{LONG_WAIT, WATCHED};
use super::time::Time;
use crate::snapshot::{AfterLook, Name, TimestampType};

/// One topic of one group.
#[derive(Debug, Clone)]
pub struct Input {
    pub topic: Name,
    /// The seconds since the last write on any partition.
    pub silence: AgeBounds,
    /// The last write by the timestamps. `None` unless it is known for every partition.
    pub last_write: Option<Time>,
    pub traffic: Option<Traffic>,
    /// The seconds for which looks or commits prove that the log has not grown.
    pub rest: f64,
    /// How long the log must be seen to rest before its timestamps are believed. `None` once it has.
    pub needed_rest: Option<f64>,
    /// Whether records may have come long after their timestamps.
    pub has_doubtful_timestamps: bool,
}

impl Input {
    pub fn of(observed: &Observations, group: &str, topic: &Name) -> Self {
        let (now, activity) = (observed.now(), observed.activity.groups.get(group));
        let all = Vec::from_iter(PartitionLog::of_topic(observed, topic));
        let after_look = observed.probes.after_look.get(topic).copied();
        let has_grown = after_look == Some(AfterLook::Grew);
        let rest_of = |it: &Option<PartitionLog>| {
            it.as_ref().map_or(0.0, |it| now - at_rest_since(it, activity, topic).unwrap_or(now))
        };
        // A topic without any record may have been made just now.
        let never_written = || {
            all.iter()
                .flatten()
                .filter_map(PartitionLog::seen_at_rest_since)
                .map(|at| now - at)
                .reduce(f64::min)
                .unwrap_or(0.0)
        };
        let rest = if has_grown {
            0.0
        } else {
            all.iter().map(rest_of).reduce(f64::min).filter(|it| it.is_finite()).unwrap_or_else(never_written)
        };

        let written =
            all.iter().filter(|it| it.as_ref().is_none_or(|it| !it.is_empty())).map(|it| it.as_ref()?.written());
        let at_most = written.clone().flatten().map(|it| (now - it.earliest).max(0.0)).reduce(f64::min);
        let last_write = written.map(|it| Some(it?.latest)).reduce(|one, other| Some(one?.max(other?))).flatten();
        let mut input = Self {
            topic: topic.clone(),
            silence: AgeBounds { at_least: Some(rest), at_most: if has_grown { Some(0.0) } else { at_most } },
            last_write,
            traffic: None,
            rest,
            needed_rest: None,
            has_doubtful_timestamps: all.iter().flatten().any(PartitionLog::has_old_timestamps),
        };
        let Some(last_write) = last_write.filter(|_| !has_grown) else { return input };
        let by_timestamps = (now - last_write).max(0.0);
        let came_later =
            all.iter().flatten().any(|it| was_read_long_after(commits(it, activity, topic), it, last_write));
        input.has_doubtful_timestamps |= came_later;
        input.traffic = Traffic::before(observed, topic, last_write, if came_later { rest } else { by_timestamps });

        let are_the_brokers =
            observed.config(topic).is_some_and(|it| it.timestamp_type == Some(TimestampType::LogAppendTime));
        let needed = input.traffic.map_or(WATCHED, |it| it.seconds_to_a_record().clamp(1.0, WATCHED));
        let waited = if let Some(AfterLook::RestedFor(length)) = after_look { length.as_secs_f64() } else { 0.0 };
        input.needed_rest = Some(needed).filter(|needed| !are_the_brokers && rest + waited < *needed);
        if are_the_brokers || (input.needed_rest.is_none() && !came_later) {
            input.silence.at_least = Some(by_timestamps.max(rest));
        }
        input
    }

    /// Gives the traffic from before, if it was steady and has stopped.
    pub fn stopped_traffic(&self) -> Option<Traffic> {
        self.traffic.filter(|traffic| self.silence.at_least.is_some_and(|seconds| traffic.has_stopped(seconds)))
    }

    /// Whether timestamps say that the traffic has stopped, and more looks can prove it.
    pub fn may_have_stopped(&self) -> bool {
        self.needed_rest.is_some()
            && self.traffic.zip(self.silence.at_most).is_some_and(|(it, seconds)| it.has_stopped(seconds))
    }

    /// The time of the last write, where that is believed.
    pub fn silent_since(&self, now: Time) -> Option<Time> {
        self.last_write.filter(|at| self.silence.at_least.is_some_and(|seconds| seconds >= now - at))
    }
}

fn commits<'a>(partition: &PartitionLog, activity: Option<&'a GroupActivity>, topic: &str) -> &'a [TimedCommit] {
    activity.map_or(&[], |it| it.commits_on(topic, partition.number))
}

/// The time since which the log has not grown. A commit at the present log end proves that, and so does an earlier
/// look.
fn at_rest_since(partition: &PartitionLog, activity: Option<&GroupActivity>, topic: &str) -> Option<Time> {
    let end = partition.log.high_watermark;
    let committed_at = commits(partition, activity, topic).last().filter(|it| it.offset == end).map(|it| it.at);
    let never_written = (end == 0).then_some(f64::NEG_INFINITY);
    [committed_at, partition.seen_at_rest_since(), never_written].into_iter().flatten().reduce(f64::min)
}

/// Whether a consumer that has now caught up went on reading for minutes after the last timestamp. It was far behind, or
/// the records came later than they say.
fn was_read_long_after(commits: &[TimedCommit], partition: &PartitionLog, last_write: Time) -> bool {
    match commits[commits.partition_point(|it| it.at <= last_write + LONG_WAIT || !it.is_move())..] {
        [first, .., last] => last.at - first.at > LONG_WAIT && last.offset >= partition.log.high_watermark - MARKER,
        _ => false,
    }
}
