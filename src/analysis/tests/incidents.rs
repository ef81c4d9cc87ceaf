//! Holds the incidents against recordings of whole clusters. `Incidents.java` says what happens in them, and when.

use std::sync::LazyLock;

use super::recorded::{Application, Truth, unnamed};
use super::replayed::Access;
use super::table::has_words;
use crate::analysis::incidents::{Incident, Kind};
use crate::analysis::timeline::EventKind;
use crate::analysis::{GroupReport, Report, Status};
use crate::render::{Invocation, Screen, diagnosis};

static SHARED: LazyLock<Application> = LazyLock::new(|| Application::load("incidents", "incidents", &Truth::default()));
static BROKERS: LazyLock<Application> = LazyLock::new(|| Application::load("incidents", "brokers", &Truth::default()));

/// Gives the index of the first look from this second on.
fn at(run: &Application, second: i64) -> usize {
    let start = run.samples[0].0.taken_at;
    run.samples.partition_point(|(look, _)| look.taken_at.duration_since(start).as_secs() < second).min(run.seconds())
}

fn on_a_screen(report: &Report) -> String {
    let mut text = Vec::new();
    diagnosis::write(&mut text, Screen::of_width(80), report, &Invocation::default()).unwrap();
    String::from_utf8(text).unwrap()
}

fn group<'a>(report: &'a Report, name: &str) -> &'a GroupReport {
    report.groups.iter().find(|group| *group.name == *name).unwrap()
}

/// Each cause with its second, the start of its groups' names, and their number.
fn causes() -> [(Kind, i64, &'static str, usize); 4] {
    [
        (Kind::StoppedTogether { host: None }, 101, "database-", 12),
        (Kind::TrafficSurge { topic: "clicks".into() }, 120, "analytics-", 6),
        (Kind::StoppedTogether { host: Some("/127.0.0.7".into()) }, 150, "pods-", 7),
        (Kind::BrokerFault { broker: 2 }, 200, "zone-", 5),
    ]
}

#[test]
fn each_shared_cause_is_one_incident_in_every_command() {
    let served = SHARED.follow((SHARED.seconds() % 3..=SHARED.seconds()).step_by(3), Access::Whole);
    let start = SHARED.samples[0].0.taken_at;
    for (index, served) in &served {
        let second = SHARED.samples[*index].0.taken_at.duration_since(start).as_secs();
        for report in [served, &SHARED.diagnose(*index), &SHARED.once(*index, unnamed(), Access::Whole)] {
            let mut expected = 0;
            for (kind, begins, prefix, count) in causes() {
                let is_its = |it: &&Incident| it.groups.iter().all(|name| name.starts_with(prefix));
                let found = report.incidents.iter().find(is_its);
                expected += usize::from(found.is_some());
                if second >= begins + 100 {
                    let found = found.unwrap_or_else(|| panic!("{prefix} at {second}: {:#?}", report.incidents));
                    assert_eq!((&found.kind, found.groups.len()), (&kind, count), "at {second}");
                    assert!((found.since.unwrap().duration_since(start).as_secs() - begins).abs() <= 8, "{found:?}");
                }
            }
            assert_eq!(report.incidents.len(), expected, "at {second}: {:#?}", report.incidents);
        }
    }
}

#[test]
fn an_incident_takes_the_place_of_advice_that_blames_a_group() {
    let report = SHARED.diagnose(SHARED.seconds());
    for group in report.groups.iter().filter(|group| report.incident_of(group).is_some()) {
        for finding in &group.findings {
            has_words(finding, &["!poison", "!skip", "!thread dump", "!cale the group", "!oldest unread record"]);
        }
    }
    assert_eq!(Vec::from_iter(group(&report, "zone-1").findings.iter().map(|it| it.code.name())), ["broker-fault"]);
    assert!(report.incident_of(group(&report, "database-1")).unwrap().evidence[0].contains("Kafka is not the cause"));
    has_words(&group(&report, "poisoned").findings[0], &["poison pill", "--skip-record"]);
    has_words(&group(&report, "shipping").findings[0], &["shipping-v2 has probably taken over", "!Start them"]);
}

#[test]
fn an_incident_changes_no_status() {
    let observed = SHARED.observed(SHARED.seconds());
    let alone =
        crate::analysis::judge_groups(&observed, &Vec::from_iter(&observed.latest().groups), &Default::default());
    let statuses = |groups: &[GroupReport]| Vec::from_iter(groups.iter().map(|group| group.totals.status));
    assert_eq!(statuses(&Report::new(&observed, &Default::default()).groups), statuses(&alone));
}

#[test]
fn twelve_groups_with_one_cause_fit_on_one_screen() {
    let mut report = SHARED.diagnose(at(&SHARED, 220));
    report.groups.retain(|group| group.name.starts_with("database-") || group.totals.status == Status::Ok);
    report.incidents.retain(|incident| incident.groups.len() == 12);
    let text = on_a_screen(&report);
    assert!(text.lines().count() < 24 && text.contains("database-12"), "{text}");
}

#[test]
fn history_has_the_surge_and_the_shared_stop() {
    let history = SHARED.history(SHARED.seconds());
    let events = |name| {
        let events = history.timeline(group(&history.report, name)).unwrap().events.iter().map(|it| it.kind.clone());
        Vec::from_iter(
            events.filter(|it| matches!(it, EventKind::TrafficSurge { .. } | EventKind::StoppedTogether { .. })),
        )
    };
    assert_eq!(events("database-3"), [EventKind::StoppedTogether { others: 11 }]);
    let is_tenfold = |before: f64, after: f64| (10.0..14.0).contains(&before) && (105.0..135.0).contains(&after);
    let surges = events("analytics-4");
    assert!(
        matches!(surges[..], [EventKind::TrafficSurge { before, after, .. }] if is_tenfold(before, after)),
        "{surges:?}"
    );
    assert_eq!([events("clicks"), events("poisoned"), events("orders")].concat(), []);
}

#[test]
fn a_broker_is_named_whether_groups_read_on_or_not() {
    let brief = |report: &Report| {
        Vec::from_iter(report.incidents.iter().map(|it| (it.kind.clone(), it.severity.name(), it.groups.len())))
    };
    let first =
        |report: &Report, name| group(report, name).findings.first().map(|it| (it.code.name(), it.severity.name()));
    let [sound, hung, behind, dead] = [40, 62, 170, 220].map(|second| BROKERS.diagnose(at(&BROKERS, second)));
    assert_eq!([brief(&sound), brief(&behind)].concat(), []);

    assert_eq!(brief(&hung), [(Kind::BrokerFault { broker: 3 }, "warning", 0)]);
    assert!(hung.groups.iter().all(|group| group.totals.status == Status::Ok));

    assert_eq!(first(&behind, "nearby"), Some(("follower-behind", "critical")));
    assert_eq!(first(&behind, "faraway"), Some(("replicas-behind", "info")));
    has_words(&group(&behind, "nearby").findings[0], &["broker 3", "client.rack", "!poison", "!skip"]);

    assert_eq!(brief(&dead), [(Kind::BrokerFault { broker: 2 }, "critical", 3)]);
    assert_eq!(first(&dead, "unreplicated"), Some(("no-leader", "critical")));
    assert_eq!(group(&dead, "replicated").totals.status, Status::Ok);
    assert!(dead.incidents[0].since.is_some() && !on_a_screen(&dead).contains("--timeout"));
}
