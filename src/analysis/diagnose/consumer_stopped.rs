//! Records wait and no commit of the group moves, or none on a topic that its members have left.

use std::collections::BTreeSet;

use super::evidence::{self, places};
use super::restoring_state::reconsider;
use super::suspect::suspects;
use super::{Action, Case, Code, Finding, Severity, Step, severity};
use crate::analysis::{Flag, Row, Rule};
use crate::snapshot::GroupState;
use crate::words::{self, count};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let is_settled = case.group.member_count().is_some_and(|count| count > 0) && !case.group.state().is_rebalancing();
    let is_kept = |row: &Row| case.group.departed_owner(row).is_some();
    let waits = |row: &Row| case.calls_for(row, Code::ConsumerStopped);
    let kept = case.rows(|row| is_kept(row) && (waits(row) || row.flags.contains(Flag::Frozen)));
    let (unowned, halted): (Vec<_>, Vec<_>) =
        case.rows(|row| waits(row) && !is_kept(row)).into_iter().partition(|row| is_settled && row.owner.is_none());
    // Members with nothing to read show no sign of life either way.
    let is_at_work = |rows: Vec<&Row>| {
        let is_recent = |row: &&Row| {
            row.moves() > 0
                && row.rule().is_none_or(Rule::is_at_work)
                && row.last_commit().is_none_or(|last| last.unchanged_seconds < evidence::stuck_for(&halted) / 2.0)
        };
        !rows.iter().any(|row| row.is_for(Code::ConsumerStopped)) && rows.iter().any(is_recent)
    };
    let has_stopped = !halted.is_empty() && !case.group.paces.iter().any(|pace| is_at_work(case.rows_of(pace)));
    let findings = [
        has_stopped.then(|| reconsider(case, stopped(case, &halted), &halted)),
        of_departed(case, &kept),
        of_unowned(case, &unowned),
    ];
    findings.into_iter().flatten().collect()
}

fn of_departed(case: &Case, rows: &[&Row]) -> Option<Finding> {
    let owners: BTreeSet<_> = rows.iter().filter_map(|row| Some(case.group.departed_owner(row)?.label())).collect();
    owners.first()?;
    let summary = format!(
        "Nobody consumes {}: static members have closed, and hold their partitions until their sessions end.",
        places(rows)
    );
    let finding = Finding::new(Code::ConsumerStopped, severity(rows), rows, summary)
        .seen([evidence::waited(rows), format!("Closed: {}.", words::some_of(owners))])
        .because("Kafka keeps a static member's partitions for its restart. Other members get them after group.consumer.session.timeout.ms, 45s by default.")
        .say("Start those consumers again, each with its own group.instance.id.");
    Some(finding)
}

fn stopped(case: &Case, rows: &[&Row]) -> Finding {
    let seconds = evidence::length_of_wait(rows);
    let summary = format!("The group has stopped, and records have waited for {seconds} on {}.", places(rows));
    let finding = Finding::new(Code::ConsumerStopped, severity(rows), rows, summary)
        .seen([evidence::waited(rows)])
        .seen(evidence::last_commit(case, rows));
    let members = case.group.membership.as_ref().map(|membership| &membership.members[..]);
    let connector = case.group.name.strip_prefix("connect-");
    let finding = match members {
        Some([]) => {
            let finding = finding
                .seen(["Its members are gone: the group is empty.".to_owned()])
                .because("The consumers were stopped, or crash soon after each start. Or they run without membership, as Flink's do, and no longer commit.");
            match connector {
                Some(_) => finding,
                None => finding.say("Check whether the consumers run. Start them if they were stopped.").offer_a_limit(
                    case,
                    rows,
                    "it is a job that seldom runs",
                ),
            }
        }
        Some(members) => {
            let who = evidence::on_hosts(members.iter().map(|member| &**member));
            finding
                .seen([format!("{} present but silent: {who}.", count(members.len(), "member"))])
                .because(match rows {
                    [only] if only.lag() == Some(1) => "A blocked consumer, a poison pill, a sink that buffers, or an application that commits the last offset instead of the next.",
                    [_] => "On one partition, a blocked consumer, a pause, a buffering sink and a poison pill all look the same. A thread dump tells.",
                    _ => "The consumers are alive, and commit nothing. They may wait on something that they share, such as a database, or be in one long poll.",
                })
        }
        None => finding
            .seen(["Whether it has members is unknown.".to_owned()])
            .because("The consumers are down, or alive and blocked.")
            .say("Check whether the consumers run."),
    };
    let finding = connector.into_iter().fold(finding, |finding, name| {
        let step = "see whether a task has failed: GET /connectors/NAME/status shows its error. A failed task is not restarted by itself.";
        finding.say(format!("If this is Kafka Connect's sink {}, {step}", words::shell(name)))
    });
    let suspects = suspects(rows);
    let finding = match (members, rows) {
        (Some([]), _) => finding.keep_suspects(case, &suspects),
        (_, [_]) if finding.severity == Severity::Critical => {
            return finding.show(case, rows).offer_to_skip(case, rows);
        }
        (_, [_]) => finding.show(case, rows),
        (None, _) => finding.mention(case, &suspects),
        (Some(_), _) => finding
            .say("Take a thread dump of one. If it is only slow, lower max.poll.records or raise max.poll.interval.ms.")
            .mention(case, &suspects),
    };
    let offers_a_limit = finding.next_steps.iter().any(|step| matches!(step, Step::Declare(_)));
    if offers_a_limit { finding.seen(evidence::interval(rows)) } else { finding.may_be_slow_commits(rows) }
}

fn of_unowned(case: &Case, rows: &[&Row]) -> Option<Finding> {
    let topic = rows.first()?.topic.clone();
    if case.group.state() == GroupState::NotReady {
        let summary = format!("The streams group is not ready, so nobody consumes {}.", places(rows));
        let finding = Finding::new(Code::ConsumerStopped, severity(rows), rows, summary)
            .seen([evidence::waited(rows)])
            .because("Kafka assigns no task while a source or internal topic of the topology is missing, or has the wrong number of partitions.")
            .say("Read the application's log, which names the topic. Create it, or give it the right partitions.");
        return Some(finding);
    }
    let summary = format!("Nobody consumes {}: the group has members, but none owns it.", places(rows));
    let finding = Finding::new(Code::ConsumerStopped, severity(rows), rows, summary)
        .seen([evidence::waited(rows)])
        .because("The members no longer subscribe to the topic and its commits are left over, or the consumers that read it are gone.")
        .say("If the group should read it, check the subscription. If not, leave it out:")
        .run(Action::DiagnoseWithout(topic.clone()))
        .say("If it has left the topic for good, see this plan to delete those commits. It changes nothing:")
        .run(Action::PlanDeletion(topic));
    Some(finding)
}
