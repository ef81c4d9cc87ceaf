//! `--fail-on`. A missing flag passes only with a proof, and each flag has its own.

use super::{Counting, FailOn, Value};
use crate::analysis::answer::{Answer, Proof};
use crate::analysis::{Flag, GroupReport, Report, Row, Status, Trend, limits};

const NOT_WATCHED: Answer = Answer::TooEarly("neither its past nor a window was seen. Look again, with --window.");
pub const MAY_HAVE_SKIPPED: &str = "a commit leapt, and only producers' timestamps show that it passed a backlog. A producer that flushes its queue looks the same. Use --window, or a state file.";

pub fn answer(fail_on: FailOn, row: &Row, group: &GroupReport, report: &Report, counting: &Counting) -> Answer {
    let raised = match fail_on {
        FailOn::Flag(flag) => row.flags.contains(flag),
        FailOn::Growing => row.trend() == Some(Trend::Growing),
        FailOn::Critical => row.status == Status::Critical,
    };
    if raised {
        let rests_on_a_read = row.flags.contains(Flag::Frozen) && fail_on.needs_past();
        return Answer::Violated(Value::Word(fail_on.name()), if rests_on_a_read { limits::unread(row) } else { None });
    } else if row.flags.contains(Flag::Unknown) {
        return Answer::Unmeasured;
    }
    match fail_on {
        FailOn::Flag(flag) => absence_of(flag, row, group, report, counting),
        FailOn::Growing => unless_nothing_waits(row, || {
            let has_span = report.is_sampled || knows_past(row, group);
            Answer::holds_if(has_span, Proof::Watched, NOT_WATCHED).and(|| counting.proof_of_trend(row))
        }),
        FailOn::Critical => replicated(row).and(|| row.proof_of_work()).and(|| not_held_back(row)),
    }
}

fn absence_of(flag: Flag, row: &Row, group: &GroupReport, report: &Report, counting: &Counting) -> Answer {
    let was_watched = report.was_watched && row.motion().is_some();
    let nothing_happened = Answer::holds_if(was_watched || knows_past(row, group), Proof::Watched, NOT_WATCHED);
    match flag {
        Flag::Negative | Flag::Expired | Flag::NoCommit | Flag::Unknown => Answer::Holds(Proof::Measured),
        Flag::Unreplicated => replicated(row),
        Flag::LogShrank => Answer::holds_if(was_watched, Proof::Watched, NOT_WATCHED),
        Flag::Rewound => nothing_happened,
        Flag::Skipped if row.progress().is_some_and(|it| it.may_have_skipped) => Answer::Unknown(MAY_HAVE_SKIPPED),
        Flag::Skipped => nothing_happened,
        Flag::Abandoned if row.may_be_abandoned() => row.proof_of_work(),
        Flag::Abandoned => unless_nothing_waits(row, || {
            let is_known = row.owner_count() > 0 || (group.membership.is_some() && row.age_at_most().is_some());
            Answer::holds_if(is_known, Proof::Measured, Answer::Unknown("its members or the age are unknown."))
        }),
        Flag::Stale => unless_nothing_waits(row, || match limits::age(row, group.criteria.stale_after.as_secs_f64()) {
            Answer::Violated(_, remark) => Answer::Violated(Value::Word(flag.name()), remark),
            other => other,
        }),
        Flag::Frozen | Flag::Queued => unless_nothing_waits(row, || match counting.has_window && was_watched {
            true => Answer::Holds(Proof::Watched),
            false => row.proof_of_work(),
        }),
        Flag::RetentionRisk => unless_nothing_waits(row, || match row.motion() {
            _ if row.has_lost_records() => Answer::Unknown(
                "retention has already deleted unread records, so no time to loss is left. Run laglens diagnose.",
            ),
            _ if row.committed().is_none() => Answer::Unknown(
                "records wait without a commit, so their time to loss is unknown. To leave them out, use --uncommitted ignore.",
            ),
            None if row.may_be_abandoned() => row.proof_of_work(),
            None if row.keeps_up() => Answer::Holds(Proof::ShortWait),
            None if row.progress().is_none() || row.is_retention_in_doubt() => NOT_WATCHED,
            _ if row.is_retention_in_doubt() => Answer::Unknown(
                "the retention, the age or the pace is unknown. They take the DescribeConfigs and Read rights, and three commits.",
            ),
            // The consumer keeps up, or its time to loss was computed and does not raise the flag.
            _ => Answer::Holds(Proof::Watched),
        }),
        Flag::Unassigned => unless_nothing_waits(row, || {
            Answer::holds_if(
                group.membership.is_some(),
                Proof::Measured,
                Answer::Unknown("the group's members are unknown."),
            )
        }),
        Flag::OpenTransaction => not_held_back(row),
        Flag::MarkersOnly => unless_nothing_waits(row, || {
            Answer::holds_if(row.record().is_some(), Proof::Measured, Answer::Unknown("no record could be read."))
        }),
    }
}

fn unless_nothing_waits(row: &Row, answer: impl FnOnce() -> Answer) -> Answer {
    let has_waiting = row.has_backlog() || row.flags.contains(Flag::Expired);
    if row.is_expected_to_be_read() && has_waiting { answer() } else { Answer::Holds(Proof::NothingWaits) }
}

fn knows_past(row: &Row, group: &GroupReport) -> bool {
    row.motion().is_some() && group.covered_since.is_some()
}

fn replicated(row: &Row) -> Answer {
    Answer::holds_if(row.replication_fault().is_none(), Proof::Measured, Answer::Unknown(limits::NO_LOG_END))
}

/// Proves that no open transaction holds the group back. It may, if only markers lie between the commit and the
/// transaction. A record that was read, or a commit that moves, rules that out.
fn not_held_back(row: &Row) -> Answer {
    const UNREAD: &str = "a transaction is open, and no record could be read to tell whether it holds the group back.";
    unless_nothing_waits(row, || {
        let is_before_open =
            row.log().is_some_and(|log| row.committed() < Some(log.stable) && log.stable < log.high_watermark);
        let is_free = !is_before_open || row.record().is_some() || row.moves() > 0;
        Answer::holds_if(is_free, Proof::Measured, Answer::Unknown(UNREAD))
    })
}
