//! The sentence for each flag.

use super::{Case, Explanation, share};
use crate::analysis::diagnose::{Action, Reset, longer_window};
use crate::analysis::progress::HaltKind;
use crate::analysis::{Flag, Progress, Report};
use crate::render::{Invocation, table};
use crate::snapshot::GroupState;
use crate::words::{count, duration};

pub(super) fn flag_explained(flag: Flag, case: Case, report: &Report, invocation: &Invocation) -> Explanation {
    let Case { group, row, place, .. } = &case;
    let next = |action| Some(invocation.command(&group.name, &action));
    let diagnose = || next(Action::Diagnose);
    let watch = || next(Action::DescribeFor(longer_window(group.window_seconds, group.progress.commit_interval)));
    let commit = row.committed().unwrap_or_default();
    let (start, stable, end) = row.log().map_or((0, 0, 0), |log| (log.start, log.stable, log.high_watermark));
    let (text, command) = match flag {
        _ if let Some((text, action)) = share::sentence(flag, &case) => (text, action.and_then(next)),
        Flag::Negative => (
            format!(
                "The commit on {place} is {} beyond the log end, so records may be skipped: the topic was re-created or truncated, or the offset was set by hand.",
                commit - end
            ),
            diagnose(),
        ),
        Flag::Expired if row.lost_at_most_a_marker() => (
            format!(
                "The commit on {place} is one below the start of an empty log. What was removed may be a transaction marker, or else one record."
            ),
            None,
        ),
        Flag::Expired => (
            format!(
                "The commit on {place} is {commit} but the log now starts at {start}: up to {} lost before the group read them.",
                were(start - commit)
            ),
            diagnose(),
        ),
        Flag::Unreplicated => (
            format!(
                "The high watermark of {place} has stopped {} below the log end, since too few replicas follow. Those records were acknowledged, but no consumer can read them and no lag counts them.",
                count(row.unreplicated(), "offset")
            ),
            diagnose(),
        ),
        Flag::Frozen => match row.progress() {
            Progress::Halted(_) => (frozen(&case), diagnose()),
            Progress::InRhythm => (frozen(&case), None),
            _ => (frozen(&case), watch()),
        },
        Flag::Queued => (
            format!(
                "The commit on {place} rests while its consumer works through a backlog on other partitions. They take turns, so this is no fault."
            ),
            None,
        ),
        Flag::Stale => (
            match row.age_seconds().map(duration) {
                Some(age) => format!(
                    "The oldest unread record on {place} is {age} old by its timestamp, over the limit of {}.",
                    duration(report.criteria.stale_after.as_secs_f64())
                ),
                None => format!(
                    "What is unread on {place} is over {} old, by a search by time. No read has confirmed that it holds a record.",
                    duration(row.age_at_least().unwrap_or_default())
                ),
            },
            diagnose(),
        ),
        Flag::Rewound => {
            let (from, to) = row.motion().and_then(|motion| motion.rewind).unwrap_or_default();
            let text = format!(
                "The commit on {place} went back from {from} to {to}, so records will be handled twice: it was reset, or two consumers commit to this group."
            );
            (text, next(Action::ListMembers))
        }
        Flag::Skipped => {
            let (from, to) = row.motion().and_then(|motion| motion.skip).map_or((0, 0), |skip| (skip.from, skip.to));
            let text = format!(
                "The commit on {place} leapt from {from} to {to}, which looks more like a reset than like consuming. Only if those records were not handled, plan the way back:"
            );
            (text, next(Action::PlanReset(vec![row.partition_id()], Reset::ToOffset(from))))
        }
        Flag::LogShrank => {
            let (from, to) = row.shrink().unwrap_or_default();
            (
                format!(
                    "The log end of {place} went from {from} to {to}: the topic was re-created, or its log truncated."
                ),
                diagnose(),
            )
        }
        Flag::RetentionRisk => {
            let left = duration(row.risk().map_or(0.0, |risk| risk.seconds_left));
            (
                format!(
                    "At this pace, retention reaches the commit on {place} in about {left}, and unread records will be lost."
                ),
                diagnose(),
            )
        }
        Flag::OpenTransaction => {
            let age =
                table::age(row).map_or("its age is unknown".to_owned(), |age| format!("its first record is {age} old"));
            let text = format!(
                "A transaction is open on {place} from offset {stable} ({age}), and read_committed consumers wait there until its producer ends it."
            );
            (text, if row.age_seconds().is_some() { diagnose() } else { next(Action::DescribeWithAges) })
        }
        Flag::NoCommit => (
            format!(
                "The group has no commit on {place}, so it has no lag there. The log holds {}, and auto.offset.reset decides whether a consumer reads them.",
                count(end - start, "offset")
            ),
            if report.window_seconds.is_none() && row.owner.is_some() { diagnose() } else { None },
        ),
        Flag::Unassigned => {
            let why = match group.member_count() {
                _ if group.departed_owner(row).is_some() => {
                    "Its static member has closed, and holds it until its session ends."
                }
                _ if group.state().is_rebalancing() => "The group is rebalancing, and has owners again when that ends.",
                _ if group.state() == GroupState::NotReady => {
                    "The streams group is not ready: a topic of its topology is missing, or has the wrong number of partitions."
                }
                Some(0) => {
                    "Its consumers have stopped, or they run without membership, as Flink's and Spark's do, and may still be committing."
                }
                _ => {
                    "The members no longer subscribe to the topic (--exclude-topic hides it, and delete-offsets clears it), or a consumer without membership reads it."
                }
            };
            (
                format!("No member owns {place}, which has {} left to read. {why}", row.backlog().unwrap_or_default()),
                watch(),
            )
        }
        Flag::MarkersOnly if row.may_hide_aborted_records() => (
            format!(
                "The lag of {} on {place} is only transaction markers or aborted records, so a read_committed consumer has nothing to read. One with read_uncommitted, which is Java's default, still gets any aborted records.",
                end - commit
            ),
            None,
        ),
        Flag::MarkersOnly => (
            format!(
                "The lag of {} on {place} is only a transaction marker: there is nothing to read, and nothing to do.",
                end - commit
            ),
            None,
        ),
        Flag::Unknown => (
            format!(
                "{place} could not be measured, so totals are lower bounds: {}",
                row.fault().map_or("", |fault| &fault.message)
            ),
            next(Action::DescribePatiently),
        ),
    };
    case.explained(flag.name(), text, command)
}

fn were(records: i64) -> String {
    format!("{} {}", count(records, "record"), if records == 1 { "was" } else { "were" })
}

fn frozen(Case { row, place, .. }: &Case) -> String {
    let seconds = duration(row.frozen_seconds().unwrap_or_default());
    let (commit, backlog) = (row.committed().unwrap_or_default(), row.backlog().unwrap_or_default());
    let mut text = format!("The commit on {place} stayed at {commit} for {seconds} with {backlog} left to read");
    text += match row.progress() {
        Progress::Halted(halt) => why_halted(halt.kind),
        Progress::InRhythm => ". This group's commits are often that far apart.",
        _ => ". A consumer that commits less often than that looks the same.",
    };
    if let Some(owner) = &row.owner {
        text += &format!(" Its owner is {} on {}.", owner.label(), owner.host);
    }
    if row.record().is_none() {
        text += " No read has confirmed it: what is left may be only transaction markers.";
    }
    text
}

pub(super) fn why_halted(kind: HaltKind) -> &'static str {
    match kind {
        HaltKind::DamagedBatch => ", and the batch there is damaged.",
        HaltKind::CrashLoop => ", while members came and went.",
        HaltKind::Rebalancing => ", while the group did not settle.",
        HaltKind::PassedOver => ", while the group's other commits moved.",
        HaltKind::FarBehind => ", and trails its consumer's other partitions by more than a turn.",
        HaltKind::MayBeBuffered => ". A sink that commits only whole files looks the same.",
        HaltKind::WholeMember => ".",
    }
}
