//! Puts the facts, the rules and the trend together, for every partition and member of a group.

use std::sync::Arc;

use super::activity::{GroupActivity, LastCommit, Shrink, offset_at};
use super::age::MARKER;
use super::backlogs::{is_in_doubt, partitions};
use super::change::Change;
use super::criteria::GroupCriteria;
use super::facts::{GroupFacts, MemberCommits, Partition};
use super::finding::Code;
use super::flag::Flag;
use super::leaps::{Leap, Sign, Steps};
use super::observations::Observations;
use super::reading::Reading;
use super::rules::{self, Rule, Verdict};
use super::thresholds::IN_DOUBT;
use super::time::Time;
use super::trend::{self, MemberTrend, Trend};
use crate::snapshot::{Group, Member, TimestampType};

/// How one partition gets on. The partitions of a group that has wholly stopped all have the same.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    /// `None` if no record waits.
    pub verdict: Option<Verdict>,
    /// Whether the commit has rested for longer than `--window`, or without one for longer than is the group's habit.
    pub has_rested_long: bool,
    /// `None` while only one moment is known.
    pub motion: Option<Motion>,
    pub last_commit: Option<LastCommit>,
    /// The latest rewind and the latest skip, if they were recent.
    pub rewind: Option<Leap>,
    pub skip: Option<Leap>,
    /// The latest skip that is still worth a finding.
    pub latest_skip: Option<Leap>,
    /// Whether a recent step looks like a skip by producers' timestamps alone.
    pub may_have_skipped: bool,
    /// Whether new records were seen to have old timestamps.
    pub is_misdated: bool,
    pub shrink: Option<Shrink>,
}

impl Progress {
    /// A reset past one record is the cure for a poison pill, which `diagnose` must not advise to undo.
    fn forget_a_skipped_record(&mut self) {
        let is_one_record = |it: &mut Leap| it.skip == Some(Sign::WithoutMembers) && it.to - it.from <= 1 + MARKER;
        self.skip.take_if(is_one_record);
        self.latest_skip.take_if(is_one_record);
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Motion {
    /// The rates are measured over this many seconds.
    pub seconds: f64,
    /// How often the commit moved in that time.
    pub moves: usize,
    /// The lag at even steps through that time, oldest first. Set only where curves are drawn.
    pub lags: Option<Vec<i64>>,
    pub consume_rate: Option<f64>,
    /// The consume rate over whole rounds, for a member whose partitions take turns.
    pub lasting_consume_rate: Option<f64>,
    pub trend: Option<Trend>,
    /// Whether the trend has lasted, and does not rest on timestamps alone.
    pub is_trend_proven: bool,
    pub drain_seconds: Option<f64>,
    /// Whether the member's latest commit left only records that had just come.
    pub keeps_up: bool,
}

#[derive(Debug, Clone)]
pub struct MemberPace {
    /// `None` for the partitions that no member owns.
    pub member: Option<Arc<Member>>,
    /// Indices into the group's rows.
    pub rows: Vec<usize>,
    /// Offsets a second, over all of the member's partitions.
    pub produce_rate: Option<f64>,
    pub consume_rate: Option<f64>,
    /// Looked for only where the member falls behind.
    pub change: Change,
}

/// Gives the progress of each row and the rate at which it is written, or nothing where one look shows that no record has waited for long.
pub fn of_group(
    observed: &Observations,
    group: &Group,
    rows: &[Reading],
    criteria: &GroupCriteria,
) -> (Vec<(Progress, Option<f64>)>, Vec<MemberPace>) {
    let known = observed.activity.groups.get(&group.name);
    if known.is_none() && !rows.iter().any(|row| is_in_doubt(row, criteria) || row.damage().is_some()) {
        return (Vec::new(), Vec::new());
    }
    let one_look = GroupActivity::of_one_look(group, observed.latest());
    let activity = known.unwrap_or(&one_look);
    let (now, partitions) = (observed.now(), partitions(observed, group, rows));
    let mut facts = GroupFacts::new(activity, now, criteria);
    facts.is_share = group.is_share();
    facts.is_rebalancing = group.membership.as_ref().is_ok_and(|it| it.state.is_rebalancing());

    let (mut progress, mut paces) = (vec![Default::default(); rows.len()], Vec::new());
    for member in MemberCommits::of_group(&partitions) {
        let pace = MemberTrend::of(&member, now, observed.recent_seconds());
        let verdicts: Vec<_> = facts.of_member(&member).into_iter().map(|it| rules::decide(it?, pace.trend)).collect();
        let judged = JudgedMember::new(observed, activity, &member, pace, &verdicts);
        for ((index, partition), verdict) in member.indices.iter().zip(&member.partitions).zip(&verdicts) {
            progress[*index] = judged.progress(&rows[*index], partition, *verdict);
            if criteria.is_diagnosed {
                progress[*index].0.forget_a_skipped_record();
            }
        }
        let committed = member.indices.iter().filter(|index| partitions[**index].has_commit);
        let falls_behind = verdicts.iter().flatten().any(|it| it.rule.is_explained_by(Code::SlowedDown));
        paces.push(MemberPace {
            change: if falls_behind { Change::of(&member, &partitions, now) } else { Change::default() },
            member: if group.is_share() { None } else { member.partitions[0].owner.cloned() },
            produce_rate: committed.map(|index| progress[*index].1).sum(),
            consume_rate: judged.consume_rate,
            rows: member.indices.clone(),
        });
    }
    (progress, paces)
}

/// Gives a row's lag at even steps through the last `seconds`, oldest first.
pub fn curve(observed: &Observations, group: &str, row: &Reading, seconds: f64) -> Vec<i64> {
    let (activity, index) = (&observed.activity, row.partition as usize);
    let commits = activity.groups.get(group).and_then(|it| it.topics.get(&row.topic)?.partitions.get(index));
    let ends = activity.topics.get(&row.topic).and_then(|it| it.partitions.get(index));
    commits.zip(ends).map_or(Vec::new(), |(commits, ends)| trend::lags(&commits.moves, ends, observed.now(), seconds))
}

struct JudgedMember<'a> {
    observed: &'a Observations,
    activity: &'a GroupActivity,
    member: &'a MemberCommits<'a>,
    pace: MemberTrend,
    is_stuck_anywhere: bool,
    backlog: f64,
    consume_rate: Option<f64>,
}

impl<'a> JudgedMember<'a> {
    fn new(
        observed: &'a Observations,
        activity: &'a GroupActivity,
        member: &'a MemberCommits,
        pace: MemberTrend,
        verdicts: &[Option<Verdict>],
    ) -> Self {
        let committed = || member.partitions.iter().filter(|partition| partition.has_commit);
        Self {
            observed,
            activity,
            member,
            pace,
            is_stuck_anywhere: verdicts.iter().flatten().any(|verdict| verdict.rule.is_stuck()),
            backlog: committed().filter_map(|partition| Some(partition.backlog?.count as f64)).sum(),
            consume_rate: committed().map(|partition| pace.consume_rate(partition)).sum(),
        }
    }

    fn progress(&self, row: &Reading, partition: &Partition, verdict: Option<Verdict>) -> (Progress, Option<f64>) {
        let observed = self.observed;
        let has_rested_long = verdict.is_some_and(|Verdict { rule, facts, .. }| {
            let is_long = match observed.asked_window() {
                Some(window) => facts.wait >= window - 0.001,
                None => facts.wait > facts.thresholds.late,
            };
            facts.has_commit && (is_long || (rule.is_stuck() && facts.wait > 0.0))
        });
        let since = observed.events_since();
        let steps = row.log().map(|log| steps(observed, self.activity, partition, log, row.is_share()));
        let leaps = steps.as_ref().map_or(Vec::new(), |steps| steps.leaps(observed.skips_since()));
        let recent = || leaps.iter().filter(|leap| leap.at >= since);
        let mut progress = Progress {
            verdict,
            has_rested_long,
            motion: None,
            last_commit: self.last_commit(partition),
            rewind: recent().rfind(|leap| leap.skip.is_none()).copied(),
            skip: recent().rfind(|leap| leap.skip.is_some()).copied(),
            // A rewind has taken an earlier skip back.
            latest_skip: leaps
                .iter()
                .rfind(|it| it.skip.is_some() && it.at >= since)
                .or(leaps.last().filter(|it| it.skip.is_some()))
                .copied(),
            may_have_skipped: steps.is_some_and(|steps| steps.may_have_skipped(since)),
            is_misdated: partition.ends.is_misdated,
            shrink: partition.ends.shrink.filter(|shrink| shrink.at >= since),
        };
        if row.look_flags.contains(Flag::Unknown) || self.activity.since >= observed.now() {
            return (progress, None);
        }
        let written = trend::produce_rate(partition, observed.now(), observed.recent_seconds());
        let produce_rate = written.map(|(rate, _)| rate).filter(|_| progress.shrink.is_none());
        let seconds = written.map_or(observed.now() - self.activity.since, |(_, seconds)| seconds);
        progress.motion = Some(self.motion(row, partition, &progress, (produce_rate, seconds)));
        (progress, produce_rate)
    }

    fn last_commit(&self, partition: &Partition) -> Option<LastCommit> {
        let read_since = self.activity.past.known()?.read_since;
        Some(LastCommit::new(partition.commits.last()?, partition.logged_at, read_since, self.observed.now()))
    }

    fn motion(
        &self,
        row: &Reading,
        partition: &Partition,
        progress: &Progress,
        (produce_rate, seconds): (Option<f64>, f64),
    ) -> Motion {
        let (now, recent) = (self.observed.now(), self.observed.recent_seconds());
        let mut motion = Motion {
            seconds: seconds.min(recent),
            moves: partition.commits.iter().rev().take_while(|it| it.is_move() && it.at > now - recent).count(),
            ..Motion::default()
        };
        if !partition.has_commit || progress.rewind.is_some() {
            return motion;
        }
        // Commits from before a stop say nothing of the pace now.
        let has_stopped = progress.has_rested_long && progress.verdict.is_some_and(|it| !goes_on(it, partition));
        if progress.skip.is_none() {
            motion.consume_rate = if has_stopped { Some(0.0) } else { self.pace.consume_rate(partition) };
            motion.lasting_consume_rate = motion.consume_rate;
        }
        if progress.shrink.is_some() || row.look_flags.contains(Flag::Negative) {
            return motion;
        }
        if partition.backlog.is_none() {
            (motion.trend, motion.drain_seconds, motion.keeps_up) = (Some(Trend::Steady), Some(0.0), true);
        } else if has_stopped {
            motion.trend = produce_rate.map(|rate| if rate > 0.0 { Trend::Growing } else { Trend::Steady });
        } else if self.pace.keeps_up || self.keeps_up_on(partition) {
            (motion.trend, motion.keeps_up) = (Some(Trend::Steady), true);
        } else if !self.is_stuck_anywhere && progress.skip.is_none() {
            (motion.trend, motion.is_trend_proven) = (self.pace.trend, self.pace.is_proven);
            motion.drain_seconds = self.pace.drain_rate.map(|rate| self.backlog / rate);
            let behind = self.member.partitions.iter().filter(|partition| partition.backlog.is_some()).count();
            motion.lasting_consume_rate = self.consume_rate.map(|rate| rate / behind as f64);
        }
        motion
    }

    /// Whether the member's last commit passed all that the partition held before it.
    fn keeps_up_on(&self, partition: &Partition) -> bool {
        let has_passed = |after: Time, at: Time| {
            let end = partition.ends.closely(after.max(at - IN_DOUBT))?;
            Some(offset_at(partition.commits, at)? as f64 + 2.0 >= end)
        };
        self.member.times.last().and_then(|last| has_passed(last.after, last.at)).unwrap_or(false)
    }
}

/// Whether anything shows that a resting commit will move again. For a partition that was never seen to move, its
/// member's pace counts only if the member is busy with a backlog elsewhere.
fn goes_on(Verdict { rule, facts, .. }: Verdict, partition: &Partition) -> bool {
    let is_member_alive = facts.interval.is_some() || facts.member_has_committed;
    let has_a_turn = facts.is_waiting_its_turn || partition.commits.iter().any(|commit| commit.is_move());
    match rule {
        Rule::WithinHabit => is_member_alive && has_a_turn,
        Rule::WithinLimit => facts.is_waiting_its_turn && facts.silence <= facts.thresholds.late,
        _ => rule.is_at_work(),
    }
}

/// Gives what is needed to find a partition's rewinds and skips.
pub fn steps<'a>(
    observed: &Observations,
    activity: &'a GroupActivity,
    partition: &'a Partition,
    log: crate::snapshot::Log,
    is_share: bool,
) -> Steps<'a> {
    let config = observed.config(partition.topic);
    let retention = config.map(|it| it.time_limit().unwrap_or(f64::INFINITY));
    let has_broker_timestamps = config.is_some_and(|it| it.timestamp_type == Some(TimestampType::LogAppendTime));
    Steps {
        partition,
        members: &activity.members,
        log,
        retention,
        has_size_limit: config.is_some_and(|it| it.size_limit().is_some()),
        has_broker_timestamps,
        now: observed.now(),
        is_share,
    }
}
