//! The sentence for a flag that no finding explains.

use crate::analysis::diagnose::Action;
use crate::analysis::{Flag, GroupReport, Row, Rule};
use crate::render::table;
use crate::snapshot::GroupState;
use crate::words::{count, duration};

/// It gives `None` for a flag that always has a finding. `place` names the row.
pub(super) fn sentence(flag: Flag, place: &str, group: &GroupReport, row: &Row) -> Option<(String, Option<Action>)> {
    let (backlog, lag) = (row.backlog().unwrap_or_default(), row.lag().unwrap_or_default());
    let text = match flag {
        Flag::Expired => format!(
            "The commit on {place} is one below the start of an empty log. What was removed may be a transaction marker, or else one record."
        ),
        Flag::Frozen => {
            let why = match row.rule()? {
                Rule::WithinHabit => "That is too short to be a fault in this group.",
                Rule::WithinLimit => "That is within the group's max-age.",
                Rule::LessThanACommit => "A sink that commits only whole files looks like this.",
                _ => "The group's findings say what holds it up.",
            };
            format!(
                "The commit on {place} has not moved for {}, with {backlog} left to read. {why}",
                row.facts()?.length_of_wait()
            )
        }
        Flag::Queued => format!(
            "The commit on {place} rests while its consumer works through a backlog on other partitions. They take turns, so this is no fault."
        ),
        Flag::Stale => {
            let (age, limit) = (duration(row.age_at_least()?), duration(group.criteria.stale_after.as_secs_f64()));
            let text = match (row.age_seconds(), row.record()) {
                (Some(_), _) => format!(
                    "The oldest unread record on {place} is {age} old by its timestamp, over the limit of {limit}."
                ),
                (None, Some(_)) => format!("A record that is at least {age} old waits on {place}."),
                (None, None) => format!(
                    "What is unread on {place} is over {age} old, by a search by time. No read has confirmed that it holds a record."
                ),
            };
            return Some((text, Some(Action::Diagnose)));
        }
        Flag::OpenTransaction => {
            let age =
                table::age(row).map_or("its age is unknown".to_owned(), |age| format!("its first record is {age} old"));
            let text = format!(
                "A transaction is open on {place} from offset {} ({age}), and read_committed consumers wait there until its producer ends it.",
                row.log()?.stable
            );
            return Some((text, table::age(row).is_none().then_some(Action::DescribeWithAges)));
        }
        Flag::NoCommit if row.is_share() => format!(
            "The group has acknowledged nothing on {place} yet, so it has no lag there. The log holds {}, and the group's share.auto.offset.reset decides whether it reads them.",
            count(backlog, "offset")
        ),
        Flag::NoCommit if group.external.is_some() => format!(
            "No offset is stored for {place} yet, so it has no lag there. The log holds {}.",
            count(backlog, "offset")
        ),
        Flag::NoCommit if row.is_changelog() => format!(
            "The group commits nothing on {place}, which is compacted. It is taken for a changelog, and counts as no lag."
        ),
        Flag::NoCommit => format!(
            "The group has no commit on {place}, so it has no lag there. The log holds {}, and auto.offset.reset decides whether a consumer reads them.",
            count(backlog, "offset")
        ),
        Flag::Unassigned => {
            format!("No member owns {place}, which has {backlog} left to read. {}", why_unassigned(group, row))
        }
        Flag::MarkersOnly if row.may_hide_aborted_records() => format!(
            "The lag of {lag} on {place} is only transaction markers or aborted records, so a read_committed consumer has nothing to read. One with read_uncommitted, which is Java's default, still gets any aborted records."
        ),
        Flag::MarkersOnly => {
            format!(
                "The lag of {lag} on {place} is only a transaction marker: there is nothing to read, and nothing to do."
            )
        }
        Flag::Unknown if let Some(bound) = row.lag_at_most() => {
            format!("The broker gives no lag for {place}. It is at most {bound}.")
        }
        Flag::Unknown if row.is_share() && row.flags.contains(Flag::Negative) => {
            format!("The broker gives no lag for {place}.")
        }
        Flag::Unknown => {
            let text = format!("{place} could not be measured, so totals are lower bounds: {}", row.fault()?.message);
            return Some((text, Some(Action::DescribePatiently)));
        }
        Flag::Abandoned
        | Flag::Negative
        | Flag::LogShrank
        | Flag::Unreplicated
        | Flag::RetentionRisk
        | Flag::Rewound
        | Flag::Skipped => {
            return None;
        }
    };
    Some((text, None))
}

fn why_unassigned(group: &GroupReport, row: &Row) -> &'static str {
    match group.member_count() {
        Some(0) if row.is_share() => "The consumers have stopped.",
        _ if row.is_share() => {
            "The members no longer subscribe to the topic (--exclude-topic hides it), or have only just joined."
        }
        _ if group.departed_owner(row).is_some() => {
            "Its static member has closed, and holds it until its session ends."
        }
        _ if group.state().is_rebalancing() => "The group is rebalancing, and has owners again when that ends.",
        _ if group.state() == GroupState::NotReady => {
            "The streams group is not ready: a topic of its topology is missing, or has the wrong number of partitions."
        }
        Some(0) => {
            "Its consumers have stopped, or they run without membership, as Flink's do, and may still be committing."
        }
        _ => {
            "The members no longer subscribe to the topic (--exclude-topic hides it, and delete-offsets clears it), or a consumer without membership reads it."
        }
    }
}
