//! What the offsets topic tells of consumers without membership, such as Flink's and Spark's.
//!
//! Their group is empty, so Kafka lets a reset through, and their next commit overwrites it.

use jiff::{SignedDuration, Timestamp};

use crate::analysis::thresholds::SLOW_COMMIT_INTERVAL;
use crate::snapshot::{CommitHistory, Cutoff, GroupPast};

/// A consumer that has not committed for this long is taken to be gone.
pub const SILENCE: SignedDuration = SignedDuration::from_hours(1);

/// Commits that are further apart than this come from scheduled work, which may itself be a reset.
const LONGEST_INTERVAL: f64 = 900.0;

/// An interval may be this many times as long as its neighbour, and this many seconds more.
const JITTER_FACTOR: f64 = 1.5;
const JITTER_SECONDS: f64 = 0.5;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unseen {
    RuledOut,
    Possible,
    /// The group committed a moment ago, and compaction has removed what would show whether it does so regularly.
    JustCommitted {
        last_at: Timestamp,
    },
    /// An open transaction may hold a commit, which is in no backup, and which would overwrite a reset.
    Pending,
    AtWork {
        interval_seconds: f64,
        last_at: Timestamp,
        overdue_at: Timestamp,
    },
}

impl Unseen {
    /// For an empty group only. While a group has members, Kafka takes no commit from anyone else.
    pub fn of(past: Option<&GroupPast>, now: Timestamp) -> Self {
        let Some(past) = past else { return Self::Possible };
        if past.whole_until.is_some() {
            return Self::Pending;
        }
        let is_outside = |at: &Timestamp| past.members_changed_at.is_none_or(|emptied_at| *at > emptied_at);
        let Some(last_at) = past.last_commit_at().filter(|at| is_outside(at) && *at > now - SILENCE) else {
            let is_too_short = past.cutoff == Some(Cutoff::Budget) && past.read_since > now - SILENCE;
            return if is_too_short && past.members_changed_at.is_none() { Self::Possible } else { Self::RuledOut };
        };
        let mut series: Vec<Vec<Timestamp>> = past.commits.values().map(advances).collect();
        series.iter_mut().for_each(|times| times.retain(is_outside));
        // With little traffic, many of a job's commits only repeat its offsets.
        let went_back_at =
            past.commits.values().filter_map(|history| Some(history.changes[went_back(history)?].0)).max();
        series.push(
            past.latest_commits.iter().copied().filter(|at| is_outside(at) && Some(*at) > went_back_at).collect(),
        );
        let regular = series.iter().filter_map(|times| interval(times)).reduce(f64::max);
        let overdue_at =
            |seconds| last_at + SignedDuration::from_secs_f64(JITTER_FACTOR * seconds + 2.0 * JITTER_SECONDS);
        let is_compacted = past.cutoff == Some(Cutoff::Compaction)
            && last_at.duration_since(past.whole_since).as_secs_f64() < 2.0 * SLOW_COMMIT_INTERVAL;
        match regular {
            Some(interval_seconds) if now < overdue_at(interval_seconds) => {
                Self::AtWork { interval_seconds, last_at, overdue_at: overdue_at(interval_seconds) }
            }
            None if is_compacted && now < overdue_at(SLOW_COMMIT_INTERVAL) => Self::JustCommitted { last_at },
            _ => Self::Possible,
        }
    }
}

/// Gives the times of the commits that have advanced since the offset last went back.
fn advances(history: &CommitHistory) -> Vec<Timestamp> {
    history.changes.iter().skip(went_back(history).map_or(1, |index| index + 1)).map(|(at, _)| *at).collect()
}

/// Gives the place of the last change that went back, which only a reset does.
fn went_back(history: &CommitHistory) -> Option<usize> {
    Some(history.changes.windows(2).rposition(|pair| pair[1].1 < pair[0].1)? + 1)
}

/// Gives the seconds between the last three times, if they are regular.
fn interval(times: &[Timestamp]) -> Option<f64> {
    let [first, second, third] = times.last_chunk()?;
    let (one, other) = (second.duration_since(*first).as_secs_f64(), third.duration_since(*second).as_secs_f64());
    let longer = one.max(other);
    (longer <= JITTER_FACTOR * one.min(other) + JITTER_SECONDS && longer <= LONGEST_INTERVAL).then_some(longer)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each commit is a pair of seconds ago and offset.
    fn judge(commits: &[(i64, i64)], members_left: Option<i64>, compacted_before: Option<i64>) -> &'static str {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let at = |ago: i64| now - SignedDuration::from_secs(ago);
        let latest_commits: Vec<_> = commits.iter().map(|(ago, _)| at(*ago)).collect();
        let mut changes = vec![(at(90_000), None)];
        changes.extend(commits.iter().map(|(ago, offset)| (at(*ago), Some(*offset))));
        changes.dedup_by_key(|(_, offset)| *offset);
        let past = GroupPast {
            commits: [(
                ("t".into(), 0),
                CommitHistory { changes: changes.into(), last_at: latest_commits.last().copied() },
            )]
            .into(),
            members_changed_at: members_left.map(at),
            latest_commits,
            whole_since: compacted_before.map(at).unwrap_or_default(),
            cutoff: compacted_before.map(|_| Cutoff::Compaction),
            ..GroupPast::default()
        };
        match Unseen::of(Some(&past), now) {
            Unseen::RuledOut => "ruled out",
            Unseen::Possible => "possible",
            Unseen::AtWork { .. } => "at work",
            Unseen::JustCommitted { .. } => "just committed",
            Unseen::Pending => "pending",
        }
    }

    #[test]
    fn a_job_is_told_from_its_look_alikes() {
        for (case, commits, members_left, expected) in [
            ("a checkpoint every 10s", &[(25, 1), (15, 2), (5, 3)][..], None, "at work"),
            ("a checkpoint every minute", &[(168, 1), (105, 2), (45, 3)], None, "at work"),
            ("a job on a quiet topic", &[(300, 1), (200, 2), (25, 2), (15, 2), (5, 2)], None, "at work"),
            ("a job that only repeats its commit", &[(3, 2), (2, 2), (1, 2)], None, "at work"),
            ("a job that has stopped", &[(60, 1), (50, 2), (40, 3)], None, "possible"),
            ("a reset after that job", &[(200, 1), (140, 2), (80, 3), (70, 0)], None, "possible"),
            ("resets by hand", &[(100, 1), (20, 2), (5, 3)], None, "possible"),
            ("regular rewinds", &[(25, 9), (15, 8), (5, 7)], None, "possible"),
            ("a daily reset", &[(172_900, 1), (86_500, 2), (100, 3)], None, "possible"),
            ("members that have just left", &[(12, 1), (7, 2), (2, 3)], Some(1), "ruled out"),
            ("a reset after they left", &[(15, 1), (10, 2), (5, 3)], Some(9), "possible"),
            ("a job of yesterday", &[(86_020, 1), (86_010, 2), (86_000, 3)], None, "ruled out"),
        ] {
            assert_eq!(judge(commits, members_left, None), expected, "{case}");
        }
    }

    #[test]
    fn compaction_can_hide_a_rhythm() {
        assert_eq!(judge(&[(1, 2)], None, Some(1)), "just committed");
        assert_eq!(judge(&[(1, 2)], None, Some(600)), "possible");
        assert_eq!(judge(&[(100, 2)], None, Some(100)), "possible");
    }
}
