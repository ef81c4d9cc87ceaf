//! A backlog is being worked off, and lag grows nowhere in the group.

use super::evidence::{self, SHOWN, places};
use super::{Action, Case, Code, Finding, Severity, consumers_needed};
use crate::analysis::step::whole_minutes;
use crate::analysis::thresholds::IN_DOUBT;
use crate::analysis::{Flag, Row, Trend};
use crate::words::{duration, rate};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let is_draining = |row: &Row| row.trend() == Some(Trend::Draining) && row.drain_seconds().is_some();
    let rows = case.rows(is_draining);
    let is_worth_a_word = rows.iter().any(|row| !row.is_younger_than(IN_DOUBT));
    if !is_worth_a_word || case.group.rows.iter().any(|row| row.is_for(Code::UnderCapacity) || row.is_stuck()) {
        return Vec::new();
    }
    let seconds = case.group.drain_seconds();
    let end = seconds
        .map_or("Not every backlog was seen to fall, so there is no time for the whole.".to_owned(), |seconds| {
            format!("It will be gone in about {}.", duration(seconds))
        });
    let members = case.group.paces.iter().filter_map(|pace| {
        let draining = case.rows_of(pace).into_iter().filter(|row| is_draining(row));
        let left = duration(draining.filter_map(Row::drain_seconds).reduce(f64::max)?);
        let who = pace.member.as_ref().map_or("The group", |member| member.label());
        let takes_turns = case.rows_of(pace).iter().any(|row| row.flags.contains(Flag::Queued));
        let turns = if takes_turns { " Its partitions take turns." } else { "" };
        let (consumed, written) = (rate(pace.consume_rate?), rate(pace.produce_rate?));
        Some(format!(
            "{who} handles {consumed} offsets a second while {written} are written, and has about {left} left.{turns}"
        ))
    });
    let busy: Vec<_> = case.group.paces.iter().filter(|pace| case.rows_of(pace).into_iter().any(is_draining)).collect();
    let (consumers_needed, to_drain) = consumers_needed::by_pace_of(case, &busy).unzip();
    let is_too_slow = seconds.is_none_or(|seconds| seconds > case.criteria.drain_within.as_secs_f64());
    let finding = Finding::new(
        Code::Draining,
        Severity::Info,
        &rows,
        format!("A backlog on {} is being worked off. {end}", places(&rows)),
    )
    .seen([evidence::waited(&rows)])
    .seen(members.take(SHOWN))
    .seen(if is_too_slow { to_drain } else { None })
    .because("A replay, a burst of records, or a pause of the consumers that is over.")
    .say("Nothing, if that is soon enough. To block until it is done:")
    .run(Action::WaitUntilCurrent(whole_minutes((2.0 * seconds.unwrap_or(1800.0)).max(600.0))));
    vec![Finding { consumers_needed, ..finding }]
}
