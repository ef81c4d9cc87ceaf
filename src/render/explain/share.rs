//! The flags that mean something else for a share group, which has start offsets and no commits.

use super::Case;
use crate::analysis::diagnose::Action;
use crate::analysis::{Flag, Progress};
use crate::words::{count, duration};

/// It gives `None` where the sentence for a consumer group holds.
pub(super) fn sentence(flag: Flag, Case { group, row, place, .. }: &Case) -> Option<(String, Option<Action>)> {
    let (log, backlog) = (row.log().filter(|_| row.is_share())?, row.backlog().unwrap_or_default());
    let diagnose = Some(Action::Diagnose);
    Some(match flag {
        Flag::Negative => {
            let beyond = row.committed()? - log.high_watermark;
            (
                format!("The start offset on {place} is {beyond} beyond the log end, so records may be skipped."),
                diagnose,
            )
        }
        Flag::Expired => {
            let lost = count(row.lag()? - backlog, "offset");
            (format!("The lag on {place} is more than the log holds: {lost} left it unacknowledged."), diagnose)
        }
        Flag::Frozen => {
            let doubt = match row.progress() {
                Progress::Halted(_) => "",
                _ => " A member that is at work on a batch looks the same.",
            };
            let seconds = duration(row.frozen_seconds()?);
            (
                format!("Nothing was acknowledged on {place} for {seconds}, with {backlog} left to read.{doubt}"),
                diagnose,
            )
        }
        Flag::Queued => {
            (format!("The members work through a backlog on other partitions first, so {place} waits."), None)
        }
        Flag::Stale if row.record().is_some() => {
            (format!("A record that is at least {} old waits on {place}.", duration(row.age_at_least()?)), diagnose)
        }
        Flag::Rewound => (format!("The start offset on {place} was reset, so records will be handled twice."), None),
        Flag::NoCommit => {
            let held = count(backlog, "offset");
            let text = format!(
                "The group has acknowledged nothing on {place} yet, so it has no lag there. The log holds {held}, and the group's share.auto.offset.reset decides whether it reads them."
            );
            (text, None)
        }
        Flag::Unassigned => {
            let why = match group.member_count() {
                Some(0) => "The consumers have stopped.",
                _ => {
                    "The members no longer subscribe to the topic (--exclude-topic hides it), or have only just joined."
                }
            };
            (format!("No member has {place}, which has {backlog} left to read. {why}"), None)
        }
        Flag::Unknown if row.lag_at_most().is_some() => {
            (format!("The broker gives no lag for {place}. It is at most {}.", row.lag_at_most()?), None)
        }
        Flag::Unknown if row.flags.has(Flag::Negative) => (format!("The broker gives no lag for {place}."), None),
        _ => return None,
    })
}
