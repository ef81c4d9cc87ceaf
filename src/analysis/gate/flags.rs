//! `--fail-on`. That a flag is absent counts only where all that it needs was measured.

use super::limits::{self, NO_TREND};
use super::{Answer, FailOn, Value};
use crate::analysis::progress::HaltKind;
use crate::analysis::{Flag, GroupReport, Report, Row, Status, Trend, retention};

pub fn answer(fail_on: FailOn, row: &Row, group: &GroupReport, report: &Report) -> Answer {
    let raised = match fail_on {
        FailOn::Flag(flag) => row.flags.has(flag),
        FailOn::Growing => row.trend() == Some(Trend::Growing),
        FailOn::Critical => row.status == Status::Critical,
    };
    let violated = |remark| Answer::Violated(Value::Word(fail_on.name()), remark);
    if raised {
        let rests_on_a_read = row.flags.has(Flag::Frozen) && fail_on.needs_window();
        return violated(limits::unread(row).filter(|_| rests_on_a_read));
    }
    if row.flags.has(Flag::Unknown) {
        return Answer::Holds;
    }
    let waiting = row.committed().is_some() && row.backlog() > Some(0);
    let watched = row.motion().zip(group.window_seconds).is_some_and(|(motion, window)| motion.seconds >= window / 2.0);
    let stale = || limits::age(row, report.criteria.stale_after.as_secs_f64());
    let is_buffered = row.halt().is_some_and(|halt| halt.kind == HaltKind::MayBeBuffered);
    let may_be_stale = row.is_frozen_beyond_rhythm() || row.flags.has(Flag::OpenTransaction);
    // Only markers may lie between the commit and the transaction. A commit that moves is not held.
    let is_before_open =
        row.log().is_some_and(|log| row.committed() < Some(log.stable) && log.stable < log.high_watermark);
    let may_be_held_back = is_before_open && row.record().is_none() && row.moves() == 0;
    match fail_on {
        _ if fail_on.needs_window() && !watched => {
            Answer::Unknown("it was not seen through a window. Look again, with --window.")
        }
        FailOn::Flag(Flag::Unreplicated) | FailOn::Critical if row.replication_fault().is_some() => {
            Answer::Unknown(limits::NO_LOG_END)
        }
        _ if !waiting => Answer::Holds,
        FailOn::Flag(Flag::Stale) => match stale() {
            Answer::Violated(_, remark) => violated(remark),
            other => other,
        },
        FailOn::Critical if may_be_stale && matches!(stale(), Answer::Unknown(_)) => Answer::Unknown(limits::NO_AGE),
        FailOn::Critical if may_be_stale && !is_buffered && !matches!(stale(), Answer::Holds) => Answer::Unknown(
            "old records wait, and the window is too short to tell a halt from slow progress. Use a longer --window, or laglens diagnose.",
        ),
        FailOn::Critical if row.flags.has(Flag::Queued) && row.age_at_least().is_none() => {
            Answer::Unknown(limits::NO_AGE)
        }
        FailOn::Growing if row.trend().is_none() && !row.keeps_up() => Answer::Unknown(NO_TREND),
        FailOn::Flag(Flag::Unassigned) if group.membership.is_none() => {
            Answer::Unknown("the group's members are unknown.")
        }
        FailOn::Flag(Flag::OpenTransaction) | FailOn::Critical if may_be_held_back => Answer::Unknown(
            "a transaction is open, and no record could be read to tell whether it holds the group back.",
        ),
        FailOn::Flag(Flag::MarkersOnly) if row.record().is_none() => Answer::Unknown("no record could be read."),
        FailOn::Flag(Flag::RetentionRisk) if retention::matters(row) && !row.is_retention_judged() => Answer::Unknown(
            "the retention, the age or the pace is unknown. They take the DescribeConfigs and Read rights, and a window of three commits.",
        ),
        _ => Answer::Holds,
    }
}
