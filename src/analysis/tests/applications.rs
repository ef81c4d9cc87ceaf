//! What particular recorded applications must show, beyond their scores.

use std::time::Duration;

use super::recorded::{APPLICATIONS, Application, application, each, unnamed};
use super::replayed::Access;
use super::scores::{Gate, STEP, check, gate, status};
use crate::analysis::diagnose::Code;
use crate::analysis::gate::{Conditions, FailOn};
use crate::analysis::timeline::EventKind;
use crate::analysis::{Flag, Status};
use crate::config::Limits;
use crate::snapshot::Snapshot;

#[test]
fn a_stuck_partition_stays_critical_whatever_its_siblings_do() {
    for name in ["kafkajs-pausing", "spring-retries-forever", "seek-back"] {
        let application = application(name);
        let reports = application.follow((0..=application.seconds()).step_by(3), Access::Whole);
        let statuses: Vec<_> = reports.values().map(status).skip_while(|it| *it != Status::Critical).collect();
        assert!(statuses.len() > 50 && statuses.iter().all(|it| *it == Status::Critical), "{name}: {statuses:?}");
    }
}

#[test]
fn a_new_group_passes_while_its_partitions_wait_for_their_turn() {
    let application = application("newcomer");
    for second in (40..application.seconds()).step_by(STEP) {
        assert_eq!(check(&application.diagnose(second)), Gate::Passes, "at {second}");
    }
}

#[test]
fn a_stream_that_backs_off_has_one_finding() {
    let application = application("backing-off");
    for second in (application.truth.begins() + 120..application.seconds()).step_by(STEP) {
        assert_eq!(application.diagnose(second).groups[0].findings.len(), 1, "at {second}");
    }
}

#[test]
fn a_silent_topic_teaches_no_habit() {
    let application = application("silent-then-blocked");
    assert_eq!(status(&application.diagnose(application.truth.begins() + 95)), Status::Critical);
}

#[test]
fn a_failed_connect_task_is_stopped_a_minute_later() {
    let application = application("connect-failed-task");
    let report = application.diagnose(application.truth.begins() + 60);
    assert_eq!((report.groups[0].findings[0].code, check(&report)), (Code::ConsumerStopped, Gate::CannotTell));
}

#[test]
fn gates_pass_what_is_healthy_at_once() {
    let (max_drain_time, fail_on) = (Some(Duration::from_hours(1)), vec![FailOn::Flag(Flag::Frozen), FailOn::Critical]);
    let conditions =
        Conditions { limits: Limits { max_drain_time, ..Limits::default() }, fail_on, ..Conditions::default() };
    for name in [
        "replay",
        "minute-commits",
        "minute-job",
        "streams",
        "connect-archive",
        "flink-checkpoints",
        "python-backfill",
        "own-state",
    ] {
        let application = application(name);
        for second in (190..application.seconds()).step_by(STEP) {
            let report = application.diagnose(second);
            assert_eq!(
                gate(&conditions, &report),
                Gate::Passes,
                "{name} at {second}: {:?}",
                conditions.assess(&report).unknown
            );
        }
    }
}

#[test]
fn a_backlog_is_draining_throughout_and_its_time_is_true() {
    for application in APPLICATIONS.iter().filter(|it| it.truth.shows.as_deref() == Some("draining")) {
        for second in (200..application.seconds()).step_by(STEP) {
            let group = application.diagnose(second).groups.remove(0);
            let codes: Vec<_> = group.findings.iter().map(|finding| finding.code).collect();
            assert!(
                codes.contains(&Code::Draining) || group.totals.backlog < Some(100),
                "{} at {second}: {codes:?}",
                application.name
            );
        }
    }
    for second in (60..280).step_by(STEP) {
        // At 8 ms a record, it handles a little under 125 a second.
        let group = application("replay").diagnose(second).groups.remove(0);
        let expected = group.totals.backlog.unwrap() as f64 / 123.0;
        assert!((0.85..1.15).contains(&(group.drain_seconds().unwrap() / expected)), "{:?}", group.drain_seconds());
    }
}

#[test]
fn a_static_member_that_restarts_is_replaced_without_a_rebalance() {
    let application = application("static-restart");
    let observed = application.history(application.seconds());
    let events = &observed.timeline(&observed.report.groups[0]).unwrap().events;
    let kinds = events.iter().map(|event| event.kind.name());
    let after_joining: Vec<_> = kinds.skip_while(|kind| *kind != "replaced").collect();
    assert!(!after_joining.is_empty() && !after_joining.contains(&"rebalanced"), "{events:?}");
}

#[test]
fn timelines_show_each_outage_and_nothing_in_a_group_that_never_paused() {
    // Each of these does leave records waiting for a while.
    let pausing = [
        "killed-once",
        "static-restart",
        "bursts",
        "librdkafka-bursts",
        "retry-topic",
        "aiokafka-quota",
        "out-of-order",
        "long-batches",
        "minute-retries",
        "two-minute-job",
        "sarama-uploads",
        "spring-short-outage",
        "camel-exports",
    ];
    let wrongs = each(&APPLICATIONS, |it| {
        let wrongs =
            [("past", it.history(it.seconds())), ("recording", it.replayed_history())].map(|(source, observed)| {
                let events = &observed.timeline(&observed.report.groups[0]).unwrap().events;
                let events: Vec<_> =
                    events.iter().filter_map(|it| Some((it.partition.as_ref()?.1, it.kind.clone()))).collect();
                let are_stalls = events
                    .iter()
                    .all(|(_, kind)| matches!(kind, EventKind::Stalled { .. } | EventKind::Resumed { .. }));
                let is_stalled = |partition| {
                    matches!(events.iter().rfind(|it| it.0 == partition), Some((_, EventKind::Stalled { .. })))
                };
                let is_right = match it.truth.culprit {
                    // Looks miss a member that leaves at once, and the commit that it makes on the way seems to end a stall.
                    Some((partition, _)) if source == "past" => is_stalled(partition),
                    // A trickle has no stall, and a topic that nobody was given has no commit that could stall.
                    _ if it.truth.is_outage()
                        && !matches!(it.truth.fault.as_deref(), Some("slowed-down" | "not-assigned")) =>
                    {
                        events.iter().any(|(partition, _)| is_stalled(*partition))
                    }
                    _ => events.is_empty() || it.truth.fault.is_some() || pausing.contains(&&*it.name),
                };
                (!is_right || !are_stalls).then(|| format!("{} ({source}): {events:?}", it.name))
            });
        Vec::from_iter(wrongs.into_iter().flatten())
    });
    assert!(wrongs.concat().is_empty(), "{}", wrongs.concat().join("\n"));
}

/// The members are read before the past, so one that is expelled in between is in the first and not in the second.
#[test]
fn a_hung_member_stays_critical_in_the_look_during_which_it_is_expelled() {
    let name = "vertx-never-resumes";
    let mut hung = Application::load("frameworks", name, &application(name).truth);
    let has_a_member = |look: &Snapshot| look.groups[0].membership.as_ref().is_ok_and(|it| !it.members.is_empty());
    let last = hung.samples.iter().rposition(|(look, _)| has_a_member(look)).unwrap();
    hung.samples[last + 1].0.groups[0].membership = hung.samples[last].0.groups[0].membership.clone();
    assert_eq!(status(&hung.diagnose(last + 1)), Status::Critical);
    assert_eq!(status(&hung.once(last + 1, unnamed(), Access::Whole)), Status::Critical);
}
