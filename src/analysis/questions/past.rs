//! Whose past to read, and how far back.

use crate::analysis::criteria::GroupCriteria;
use crate::analysis::facts::{MemberCommits, Trickle};
use crate::analysis::observations::Observations;
use crate::analysis::reading::Reading;
use crate::analysis::thresholds::*;
use crate::analysis::{abandoned, backlogs, reading, time};
use crate::snapshot::{Group, LEAST_SILENCE, Reach};

/// This many seconds of the past are enough for a verdict, unless the group usually pauses for longer between commits.
pub const SETTLING_SECONDS: f64 = 300.0;
/// How many seconds of the past to read, to see how often a job runs.
const JOB_SECONDS: f64 = 3600.0;
/// How many seconds of the past to read for a partition that nobody has read for long. They show a nightly job, or that
/// it is abandoned.
const DAYS_SECONDS: f64 = 8.0 * 86_400.0;

/// Says how much of a group's past to read, or `None` if it is not in doubt. With `is_patient` nobody waits for the
/// answer, so days of the past may take the whole time-out.
pub fn reach(
    observed: &Observations,
    group: &Group,
    rows: &[Reading],
    criteria: &GroupCriteria,
    is_patient: bool,
) -> Option<Reach> {
    let (whole, age) = whole_reach(observed, group, rows, criteria, is_patient)?;
    // Looks miss repeated commits, and members that leave at once. So a run that goes on reads what is new.
    let evidence = observed.activity.groups.get(&group.name).map(|it| &it.past);
    let Some((evidence, read_at)) = evidence.and_then(|it| Some((it, it.tried_at()?))) else { return Some(whole) };
    let elapsed = observed.now() - read_at;
    // Looks also merge the commits between them, which hides the turns of a group at work.
    let moved_at = observed.activity.groups.get(&group.name).and_then(|it| it.last_move_at());
    let moves = evidence.known().is_some() && moved_at.is_some_and(|at| at > read_at);
    if group.is_share() || elapsed < (age / 8.0).clamp(LATE_SLACK, if moves { LATE_SLACK } else { SETTLING_SECONDS }) {
        return None;
    }
    let since = ago(observed, elapsed + IN_DOUBT);
    let goes_on = evidence.known().is_some() && elapsed <= 2.0 * SETTLING_SECONDS;
    Some(if goes_on { Reach { needed: since, wanted: since, ..Reach::default() } } else { whole })
}

fn ago(observed: &Observations, seconds: f64) -> jiff::Timestamp {
    time::timestamp((observed.now() - seconds).max(1.0))
}

/// Gives a longer reach if the budget cut the past too short to tell whether the group has slowed to a trickle.
pub fn reach_for_a_trickle(
    observed: &Observations,
    group: &Group,
    criteria: &GroupCriteria,
    before: &Reach,
) -> Option<Reach> {
    let (activity, now) = (observed.activity.groups.get(&group.name)?, observed.now());
    let is_cut_off = observed.past.as_ref()?.of(&group.name)?.whole_since > before.wanted;
    if !is_cut_off || activity.last_move_at().is_none_or(|at| now - at > LONG_WAIT) {
        return None;
    }
    let partitions = backlogs::partitions(observed, group, &reading::of_group(observed, group, criteria));
    let members = MemberCommits::of_group(&partitions);
    let open = members.iter().filter(|member| Trickle::of(member, activity.since, now) == Trickle::Possible);
    let age = open.filter_map(MemberCommits::age).reduce(f64::max)?;
    let needed = ago(observed, age.min(JOB_SECONDS) + Trickle::EARLIER_SECONDS);
    (needed < before.needed).then(|| Reach { needed, wanted: needed.min(before.wanted), ..*before })
}

/// Gives the reach of a first read, whatever was read before, and the age of the oldest record that is in doubt.
pub fn whole_reach(
    observed: &Observations,
    group: &Group,
    rows: &[Reading],
    criteria: &GroupCriteria,
    is_patient: bool,
) -> Option<(Reach, f64)> {
    let in_doubt = rows
        .iter()
        .filter(|row| backlogs::is_in_doubt(row, criteria) || backlogs::is_stranded(row) || row.lacks_a_leader());
    let is_unread_for_long = in_doubt.clone().any(|row| {
        backlogs::is_stranded(row)
            || (row.owner_count() == 0
                && row.age_at_least().is_some_and(|age| age >= criteria.at_most_the_limit(LONG_WAIT)))
    });
    if group.is_known_to_be_empty() && abandoned::is_console_consumer(&group.name) {
        return None;
    }
    let age = in_doubt
        .map(|row| row.age_at_least().or(row.searched_age().at_least).unwrap_or(SETTLING_SECONDS))
        .reduce(f64::max)?;
    let wanted = match (is_unread_for_long, group.has_members()) {
        (true, _) => DAYS_SECONDS.max(JOB_RUNS * age),
        (false, true) => age.min(JOB_SECONDS) + TREND_SPAN,
        (false, false) => JOB_SECONDS,
    };
    let old = criteria.abandoned_after.as_secs_f64();
    let may_be_abandoned = rows.iter().any(|row| row.owner_count() == 0 && abandoned::has_waited(observed, row, old));
    let needed = match (is_unread_for_long && is_patient, may_be_abandoned) {
        (true, _) => DAYS_SECONDS,
        (false, true) => LEAST_SILENCE.as_secs_f64() + 1.0,
        (false, false) => (age + IN_DOUBT).min(SETTLING_SECONDS),
    };
    let reach = Reach {
        needed: ago(observed, needed),
        wanted: ago(observed, wanted.max(needed)),
        needs_a_record: group.has_members() && age >= LONG_WAIT,
        old_before: may_be_abandoned.then(|| ago(observed, old)),
        is_exhaustive: false,
    };
    Some((reach, age))
}
