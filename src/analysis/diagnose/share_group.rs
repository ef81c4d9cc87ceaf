//! The causes of a share group's lag.

use super::evidence::{self, each, places};
use super::{Action, Case, Code, Finding, Severity, severity};
use crate::analysis::{Flag, Row, Rule, Status};
use crate::words::{self, count, rate};

pub(super) fn beyond_the_log(case: &Case) -> Vec<Finding> {
    of(case.flagged(Flag::Negative), |rows| {
        let summary = format!("The start offset on {} is beyond the log end, so records may be skipped.", places(rows));
        Finding::new(Code::NegativeLag, Severity::Critical, rows, summary)
            .seen(each(rows, |row| Some(format!("start offset {}, log end {}.", row.committed()?, row.log()?.high_watermark))))
            .because("The log was truncated after an unclean leader election, or the offset was set by hand.")
            .say("Stop the group's members, and plan a new start offset with Kafka's kafka-share-groups --reset-offsets --dry-run.")
    })
}

pub(super) fn expired(case: &Case) -> Vec<Finding> {
    let lost = |row: &Row| Some(row.lag()? - row.backlog()?);
    of(case.rows(|row| row.has_lost_records()), |rows| {
        let summary = format!("Records on {} left the log before the group had acknowledged them.", places(rows));
        Finding::new(Code::DataExpired, Severity::Critical, rows, summary)
            .seen(each(rows, |row| Some(format!("the lag is {}, and {} of that is no longer in the log.", row.lag()?, lost(row)?))))
            .seen([evidence::retention_of(case, rows[0])])
            .because("The group fell further behind than retention allows, or the records were deleted on request. Its members go on from the oldest record that is left.")
            .say("Restore the lost records from their source, if they matter.")
    })
}

pub(super) fn halted(case: &Case) -> Vec<Finding> {
    let start = |code, rows: &[&Row], lead: &str| {
        let summary = format!("{lead} on {} for {}.", places(rows), evidence::length_of_wait(rows));
        Finding::new(code, severity(rows), rows, summary).seen([evidence::waited(rows)])
    };
    let goes_on = case
        .group
        .rows
        .iter()
        .any(|row| row.moves() > 0 && row.rule().is_none_or(Rule::is_at_work) && !row.flags.contains(Flag::Frozen));
    let mut waiting =
        case.rows(|row| case.calls_for(row, Code::StuckPartition) || case.calls_for(row, Code::Rebalancing));
    let stopped = of(if goes_on { Vec::new() } else { std::mem::take(&mut waiting) }, |rows| {
        let finding = start(Code::ConsumerStopped, rows, "The group has acknowledged nothing, and records have waited");
        match case.group.membership.as_ref().map(|membership| &membership.members[..]) {
            Some([]) => finding
                .seen(["Its members are gone: the group is empty.".to_owned()])
                .because("The consumers were stopped, or they crash too soon after each start to be seen.")
                .say("Check whether the consumers run. Start them if they were stopped."),
            members => {
                let who = |all: &[_]| format!("{} present: {}.", count(all.len(), "member"), labels(case));
                finding
                    .seen([members.map_or("Whether it has members is unknown.".to_owned(), who)])
                    .because("The consumers are blocked, release every record, or take longer over a poll than share.record.lock.duration.ms, 30s by default. A record that has been delivered too often, 5 times by default, is dropped.")
                    .say("Take a thread dump of one, and read its log. If it is only slow, lower max.poll.records or raise the group's share.record.lock.duration.ms.")
            }
        }
    });
    let stuck = of(waiting, |rows| {
        start(Code::StuckPartition, rows, "The group goes on elsewhere, but has acknowledged nothing")
            .seen(each(rows, |row| Some(format!("assigned to {}.", count(row.owner_count(), "member")))))
            .because("The members that have it are blocked, or no longer subscribe to the topic. Or one is at work on a slow record, and renews its lock.")
            .say("See which members have it, and read their logs:")
            .run(Action::ListMembers)
    });
    [stopped, stuck].concat()
}

fn labels(case: &Case) -> String {
    let members = case.group.membership.iter().flat_map(|membership| &membership.members);
    words::some_of(members.map(|member| format!("{} on {}", member.label(), member.host)))
}

pub(super) fn under_capacity(case: &Case) -> Vec<Finding> {
    of(case.rows_for(Code::UnderCapacity), |rows| {
        let sum = |of: fn(&Row) -> Option<f64>| rows.iter().map(|row| of(row)).sum::<Option<f64>>();
        let rates = sum(Row::produce_rate).zip(sum(Row::consume_rate)).filter(|(written, done)| written > done);
        let summary = format!("Lag grows on {} while records are acknowledged.", places(rows));
        Finding::new(Code::UnderCapacity, severity(rows), rows, summary)
            .seen([evidence::waited(rows)])
            .seen(rates.map(|(written, done)| format!("There, {} offsets a second are written and {} done with.", rate(written), rate(done))))
            .because("Records are written faster than the members handle them. If traffic only peaks for now, the lag will drain by itself.")
            .say("Add members: a share group can have more of them than partitions. If that changes nothing, the broker's group.share.partition.max.record.locks limits the records in flight.")
    })
}

pub(super) fn undecided(case: &Case) -> Vec<Finding> {
    let is_open = case.found.iter().all(|finding| finding.severity == Severity::Info);
    let is_undecided = |row: &Row| {
        row.is_for(Code::Undecided) && !row.flags.contains(Flag::Queued) || row.flags.contains(Flag::Frozen)
    };
    of(case.rows(|row| is_open && is_undecided(row)), |rows| {
        let summary = format!("Records wait on {}, and too little was seen to tell why.", places(rows));
        let is_long = rows.iter().filter_map(|row| row.verdict()).any(|verdict| verdict.status != Status::Ok);
        Finding::new(Code::Undecided, if is_long { Severity::Warning } else { Severity::Info }, rows, summary)
            .seen([evidence::waited(rows)])
            .because("A member that is at work on a batch looks like this, and so does one that is stuck.")
            .look_longer(case)
    })
}

fn of(rows: Vec<&Row>, finding: impl FnOnce(&[&Row]) -> Finding) -> Vec<Finding> {
    if rows.is_empty() { Vec::new() } else { vec![finding(&rows)] }
}
