//! Rates, the trend of a member's lag, and the time until it is gone.
//!
//! Commits arrive in steps, so even a healthy lag is a sawtooth. It is therefore compared only just after commits.

use super::activity::{LogEnds, TimedCommit, offset_at};
use super::facts::{CommitTime, MemberCommits, Partition};
use super::thresholds::*;
use super::time::{LONG_AGO, Time};

/// How many lags are kept for a sparkline.
const SPARKS: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Trend {
    Steady,
    Draining,
    Growing,
}

impl Trend {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How a member gets on with all its partitions together.
#[derive(Debug, Clone, Copy, Default)]
pub struct MemberTrend {
    pub trend: Option<Trend>,
    /// Whether lag has not risen for as long as a gate watches, by evidence that does not rest on timestamps alone.
    pub is_proven: bool,
    /// While lag drains, it falls by this many offsets a second.
    pub drain_rate: Option<f64>,
    /// Whether the member's last commit left only records that had just come.
    pub keeps_up: bool,
    /// The two commits between which consume rates are measured.
    rate_span: Option<(Time, Time)>,
    has_recent_commit: bool,
}

/// The member's lag just after a commit.
#[derive(Debug, Clone, Copy)]
pub struct Trough {
    pub at: Time,
    pub lag: f64,
}

impl MemberTrend {
    /// Rates are measured over the `recent` seconds.
    pub fn of(member: &MemberCommits, now: Time, recent: f64) -> Self {
        let Some(last) = member.times.last() else { return Self::default() };
        let earlier = &member.times[..member.times.len() - 1];
        let first =
            earlier.iter().rfind(|commit| commit.at <= now - recent && last.at - commit.at <= TREND_SPAN.max(recent));
        let first = first.or(earlier.iter().find(|commit| commit.at > now - recent)).or(earlier.last());
        let pace = Self {
            rate_span: first.map(|first| (first.at, last.at)),
            has_recent_commit: last.at >= now - recent,
            ..Self::default()
        };

        // A look sees a commit some time after it was made, so the records that came meanwhile are taken off the lag.
        let written =
            |it: &&Partition| Some(it.ends.estimate(last.at)? - it.ends.estimate(last.after.max(last.at - IN_DOUBT))?);
        let in_flight = member.partitions.iter().filter_map(written).sum::<f64>() + 2.0;
        let steps = member.times.windows(2).rev().take(COMMITS_OF_A_TREND);
        let step = steps.map(|pair| member.advance(pair[0].at, pair[1].at)).fold(0.0, f64::max);
        let keeps_up = match member.lag_at(last.at) {
            Some(lag) => lag <= in_flight + step / 10.0,
            None => member.age().is_some_and(|age| age <= now - last.at + CLOCK_SKEW),
        };
        // Where no timestamp is recent, the topic is quiet or they are wrong. The present lag is measured either way.
        let stamps_are_doubtful = has_doubtful_timestamps(member);
        let lag = member.partitions.iter().filter_map(|it| Some(it.backlog?.count as f64)).sum::<f64>();
        let is_within_a_commit = stamps_are_doubtful && step > 0.0 && lag <= LATE_INTERVALS * step + 2.0;
        if keeps_up || is_within_a_commit {
            return Self { trend: Some(Trend::Steady), keeps_up: true, ..pace };
        }
        let resumed_at = pace.rate_span.and_then(|(from, _)| resumed_at(member, from));
        let pace = Self { rate_span: resumed_at.map(|from| (from, last.at)).or(pace.rate_span), ..pace };
        let troughs = troughs(member, now, recent);
        let (mut trend, mut drain_rate) = compare(&troughs, in_flight, step);
        if trend == Some(Trend::Growing) && takes_all_in_each_poll(member, &troughs) {
            trend = Some(Trend::Steady);
        }
        if let Some(resumed_at) = resumed_at
            && let [first, .., last] = troughs[troughs.partition_point(|it| it.at < resumed_at)..]
            && last.lag < first.lag
        {
            drain_rate = drain_rate.and(Some((first.lag - last.lag) / (last.at - first.at)));
        }
        let is_proven = has_not_risen(&troughs, trend, in_flight, now)
            && (!stamps_are_doubtful || now - watched_since(member) >= WATCHED);
        Self { trend, is_proven, drain_rate, ..pace }
    }

    /// Gives the offsets that are committed in a second.
    pub fn consume_rate(&self, partition: &Partition) -> Option<f64> {
        match self.rate_span {
            Some((from, to)) if self.has_recent_commit || partition.backlog.is_some() => {
                let start = offset_at(partition.commits, from).or(partition.commits.first().map(|it| it.offset))?;
                let offsets = offset_at(partition.commits, to).unwrap_or(start) - start;
                (offsets >= 0).then(|| offsets as f64 / (to - from))
            }
            // One step says how far the consumer went, and not in what time.
            None if self.has_recent_commit => None,
            _ => partition.has_commit.then_some(0.0),
        }
    }
}

/// Whether the member commits once a long poll, and each poll takes all that was fetched during the one before. Its lag
/// is then what came during two polls, and grows only if each takes longer. Commits on a timer have even gaps.
fn takes_all_in_each_poll(member: &MemberCommits, troughs: &[Trough]) -> bool {
    let [.., first, second, third] = troughs else { return false };
    let is_full = member.advance(second.at, third.at) >= 0.9 * POLL_RECORDS as f64;
    let took_all = !is_full && first.lag <= 1.2 * member.advance(first.at, third.at);
    let gaps = || {
        member
            .times
            .windows(2)
            .rev()
            .take(HABIT_COMMITS)
            .map(|pair| pair[1].at - pair[0].at)
            .filter(|it| *it > IN_DOUBT)
    };
    let is_on_a_timer = gaps().zip(gaps().skip(1)).any(|(one, other)| (one - other).abs() < SAME_COMMIT);
    let polls_grow =
        troughs.windows(3).rev().take(2).all(|it| it[2].at - it[1].at > POLLS_THAT_GROW * (it[1].at - it[0].at));
    third.at - second.at > IN_DOUBT && took_all && !is_on_a_timer && !polls_grow
}

/// Gives the commit that ended a stop after `from`. A rate across a stop describes neither side of it. A rest that
/// recurs is no stop, but part of the member's usual pace.
fn resumed_at(member: &MemberCommits, from: Time) -> Option<Time> {
    let gaps = || member.times.windows(2).map(|pair| (pair[1].after - pair[0].at, pair[1].at));
    let (length, until) = gaps().filter(|(_, until)| *until > from).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let is_near = |at: Time| at != until && until - at <= CRITICAL_INTERVALS * length;
    let usual = gaps().filter(|(_, at)| is_near(*at)).map(|(length, _)| length).reduce(f64::max)?;
    (length > 2.0 * usual + LATE_SLACK && !member.after(until).is_empty()).then_some(until)
}

/// Whether the past lag of a topic rests on timestamps of which none was recent.
fn has_doubtful_timestamps(member: &MemberCommits) -> bool {
    let mut topics = member.partitions.chunk_by(|a, b| a.topic == b.topic);
    topics.any(|partitions| partitions.iter().filter_map(|it| it.ends.had_recent_timestamps()).max() == Some(false))
}

fn watched_since(member: &MemberCommits) -> Time {
    member.partitions.iter().filter_map(|it| Some(it.ends.first_look()?.at)).fold(LONG_AGO, f64::max)
}

/// Gives the time from which the member's lag can be believed. Where records have come while laglens watched, and none
/// had a recent timestamp, only its own looks count.
fn believed_since(member: &MemberCommits) -> Time {
    let has_grown =
        |it: &&Partition| it.ends.first_look().zip(it.ends.points.last()).is_some_and(|(a, b)| b.end > a.end);
    let is_misdated = has_doubtful_timestamps(member) && member.partitions.iter().any(has_grown);
    if is_misdated { watched_since(member) } else { LONG_AGO }
}

/// Whether lag has been level or falling for as long as a gate watches. Lag that grows in bursts falls after each.
fn has_not_risen(troughs: &[Trough], trend: Option<Trend>, in_flight: f64, now: Time) -> bool {
    let since = match trend {
        Some(Trend::Draining) => troughs.iter().rev().max_by(|a, b| a.lag.total_cmp(&b.lag)),
        Some(Trend::Steady) => troughs.first(),
        Some(Trend::Growing) | None => None,
    };
    since
        .zip(troughs.last())
        .is_some_and(|(first, last)| now - first.at >= WATCHED && last.lag <= first.lag + in_flight + CHANCE_RECORDS)
}

/// Chooses the commits at which lag is compared: the last few, and ever fewer of the earlier ones.
pub fn compared_commits(member: &MemberCommits, now: Time, recent: f64) -> Vec<CommitTime> {
    let (mut chosen, start) = (Vec::<CommitTime>::new(), now - TREND_SPAN.max(recent));
    let mut commits = member.times.iter().rev().peekable();
    while let Some(commit) = commits.next().filter(|it| it.at >= start || chosen.len() < COMMITS_OF_A_TREND) {
        let is_oldest = commits.peek().is_none_or(|older| older.at < start);
        let is_far_enough = chosen.last().is_none_or(|later| later.at - commit.at >= (chosen[0].at - later.at) / 2.0);
        if chosen.len() <= RISES_OF_SLOW_GROWTH || is_far_enough || is_oldest {
            chosen.push(*commit);
        }
    }
    chosen.reverse();
    chosen
}

/// Lag from before a rewind says nothing of the pace since.
fn comparable_since(member: &MemberCommits) -> Time {
    let steps = member.partitions.iter().flat_map(|partition| partition.commits.windows(2));
    let rewinds = steps.filter(|pair| pair[1].offset < pair[0].offset).map(|pair| pair[1].at);
    rewinds.fold(believed_since(member), f64::max)
}

fn trough(member: &MemberCommits, commit: &CommitTime) -> Option<Trough> {
    Some(Trough { at: commit.at, lag: member.lag_at(commit.at)? })
}

fn troughs(member: &MemberCommits, now: Time, recent: f64) -> Vec<Trough> {
    let since = comparable_since(member);
    compared_commits(member, now, recent)
        .iter()
        .filter(|it| it.at >= since)
        .filter_map(|it| trough(member, it))
        .collect()
}

/// Like `troughs`, but from the earliest commit in the span at which lag is known. Lag is often unknown at the very
/// first commit, and the next one that is compared may lie minutes later.
pub fn troughs_from_the_start(member: &MemberCommits, now: Time, span: f64) -> Vec<Trough> {
    let later = troughs(member, now, span);
    let earlier = member.after(comparable_since(member).max(now - span)).iter();
    let first =
        earlier.take_while(|it| later.first().is_some_and(|next| it.at < next.at)).find_map(|it| trough(member, it));
    first.into_iter().chain(later).collect()
}

/// A commit may or may not include the poll in hand, so troughs differ by up to one `step` without any trend.
fn compare(troughs: &[Trough], in_flight: f64, step: f64) -> (Option<Trend>, Option<f64>) {
    let [_, .., last] = troughs else { return (None, None) };
    let noise = in_flight + CHANCE_RECORDS.min(4.0 * last.lag.sqrt());
    let (least, greatest) =
        troughs.iter().fold((last.lag, last.lag), |(low, high), it| (it.lag.min(low), it.lag.max(high)));
    let since = |test: &dyn Fn(&Trough) -> bool| &troughs[troughs.iter().rposition(test).unwrap_or(0)..];

    let climb = since(&|it| it.lag <= least + noise / 2.0);
    if let [low, between @ .., _] = climb
        && last.lag - least > noise
        && last.lag >= level_to_pass(climb, greatest) - if last.lag - low.lag > 2.0 * step { step } else { 0.0 }
    {
        // One burst raises lag too. Growth is a rise in both halves of the time, or many small rises in a row.
        let middle_from = |start: &Trough| nearest(between.iter(), (start.at + last.at) / 2.0);
        let (middle, tenth) = (middle_from(low), (last.lag - low.lag) / 10.0);
        // The first half may have been a silence on the topic, so a lasting rise also counts from where it began.
        let start = between.iter().rfind(|it| it.lag - low.lag <= tenth && last.at - it.at > LONG_WAIT);
        let rose_twice = [middle, start.and_then(middle_from)]
            .into_iter()
            .flatten()
            .any(|it| it.lag - low.lag > tenth && last.lag - it.lag > step.max(noise / 2.0));
        let rises = troughs.windows(2).rev().take_while(|pair| pair[1].lag > pair[0].lag).count();
        if rose_twice || (rises >= RISES_OF_SLOW_GROWTH && middle.is_some_and(|it| it.lag - least > noise / 2.0)) {
            return (Some(Trend::Growing), None);
        }
    }

    let descent = since(&|it| it.lag == greatest);
    let (peak, middle) = (descent[0], descent[(descent.len() - 1) / 2]);
    let fall = peak.lag - last.lag;
    let is_real = fall > in_flight && (fall > step.max(noise) || descent.len() == troughs.len());
    if is_real && last.lag < middle.lag {
        // The peak may be from before the consumer started, so the later half of the time gives the pace.
        let is_well_above = |it: &&Trough| it.lag - last.lag > 2.0 * step.max(noise);
        let from = nearest(descent.iter().filter(is_well_above), (peak.at + last.at) / 2.0).unwrap_or(&peak);
        return (Some(Trend::Draining), Some((from.lag - last.lag) / (last.at - from.at)));
    }
    // Lag that has just leapt to its greatest may fall again or go on rising, so it is not called steady.
    let is_level = if troughs.len() > 2 {
        last.lag < greatest || last.lag - least <= 2.0 * step + noise
    } else {
        greatest - least <= noise
    };
    (is_level.then_some(Trend::Steady), None)
}

/// The lag that a rise must pass to count as growth. A short rise must pass the earlier peak, since it may be one more
/// burst. A lasting rise need not, and its last seconds do not count: lag that grows in bursts falls after each.
fn level_to_pass(climb: &[Trough], greatest: f64) -> f64 {
    match climb {
        [low, .., last] if last.at - low.at > LONG_WAIT => {
            climb.iter().filter(|it| last.at - it.at >= WATCHED).map(|it| it.lag).fold(0.0, f64::max)
        }
        _ => greatest,
    }
}

fn nearest<'a>(troughs: impl Iterator<Item = &'a Trough>, time: Time) -> Option<&'a Trough> {
    troughs.min_by(|a, b| (a.at - time).abs().total_cmp(&(b.at - time).abs()))
}

/// Gives the offsets that are written in a second, and the seconds over which that was measured.
pub fn produce_rate(partition: &Partition, now: Time, recent: f64) -> Option<(f64, f64)> {
    let (ends, last) = (partition.ends, partition.ends.points.last()?);
    let first = ends
        .before(now - recent + SAME_COMMIT.min(recent / 10.0))
        .or(ends.points.first())
        .filter(|first| first.at < last.at)?;
    Some(((last.end - first.end) as f64 / (last.at - first.at), last.at - first.at))
}

/// Gives the partition's lag at even steps through the last `seconds`, oldest first.
pub fn lags(commits: &[TimedCommit], ends: &LogEnds, now: Time, seconds: f64) -> Vec<i64> {
    let looks = ends.points.iter().rev().take_while(|point| point.at >= now - seconds - SAME_COMMIT / 10.0);
    let count = if looks.clone().all(|point| point.was_seen()) { looks.count().clamp(2, SPARKS) } else { SPARKS };
    let lag = |spark: usize| {
        let time = now - seconds * (1.0 - spark as f64 / (count - 1) as f64);
        // Between two looks the commit is unknown, so the nearest look stands for that time.
        let look = ends.before(time + seconds / count as f64 / 2.0).filter(|point| point.was_seen());
        let time = look.map_or(time, |look| look.at);
        let lag = ends.estimate(time)?.round() as i64 - offset_at(commits, time)?;
        Some(if look.is_some() { lag } else { lag.max(0) })
    };
    (0..count).filter_map(lag).collect()
}
