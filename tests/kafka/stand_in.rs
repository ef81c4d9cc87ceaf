//! With Kafka's flags, a script reads from laglens what it reads from `kafka-consumer-groups`.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::common::*;
use crate::stage::{Cluster, Kind, Pace};

struct Stage {
    kafka: Cluster,
    _members: (Vec<Background>, BaseConsumer),
}

/// It is for one test at a time, since each looks at all groups.
fn staged() -> MutexGuard<'static, Stage> {
    static STAGE: OnceLock<Mutex<Stage>> = OnceLock::new();
    STAGE.get_or_init(|| Mutex::new(stage())).lock().unwrap_or_else(PoisonError::into_inner)
}

fn stage() -> Stage {
    let properties = "group.consumer.heartbeat.interval.ms=500\ngroup.consumer.min.heartbeat.interval.ms=500\ngroup.consumer.session.timeout.ms=900000\ngroup.consumer.max.session.timeout.ms=900000\n";
    let kafka = Cluster::start(Kind { version: String::new(), ..Kind::chosen() }, |_| properties.to_owned());
    let idle = Pace { rate: 0.0, ..Pace::QUICK };
    kafka.stage("stopped", &[5000, 20, 30], &[100, -1, 45]);
    kafka.commit_with_epoch("stopped", "stopped", 100, 0);
    kafka.commit("a-name-that-is-long-enough-to-be-quoted", "stopped", &[1]);
    for name in ["live", "modern", "moving"] {
        kafka.stage(name, &[10, 20, 30], &[4, -1, 6]);
    }
    kafka.commit("modern", "modern", &[4, 5, 6]);
    kafka.commit("live", "stopped", &[7]);
    kafka.create("uncommitted", 2, &[]);
    let (modern, first) = (("group.protocol", "consumer"), ("group.instance.id", "pod-0"));
    let closing = kafka.member("modern", &[modern, first], idle);
    let mut members = vec![
        kafka.member("live", &[], idle),
        kafka.member("live", &[], idle),
        kafka.member("modern", &[modern, ("group.instance.id", "pod-1")], idle),
        kafka.member("uncommitted", &[first], idle),
    ];
    [("live", 2), ("modern", 2), ("uncommitted", 1)]
        .into_iter()
        .for_each(|(name, count)| kafka.await_members(name, count));
    drop(closing);
    kafka.join("connect", "connect", b"");
    crate::streams_groups::application(&kafka, "streams").signal("TERM").finish();
    let state = |name: &str| kafka.laglens("groups").arg(name).json(0)["groups"][0]["state"].take();
    eventually("a stopped streams group", || state("streams") == "empty");
    // It no longer polls, so the rebalance that the next member starts cannot end.
    let stuck = kafka.consumer("moving", &[("heartbeat.interval.ms", "200"), ("max.poll.interval.ms", "900000")]);
    stuck.subscribe(&["moving"]).unwrap();
    eventually("a record", || stuck.poll(Duration::from_millis(100)).is_some());
    members.push(kafka.member("moving", &[], idle));
    eventually("a rebalance", || state("moving") == "preparing-rebalance");
    Stage { kafka, _members: (members, stuck) }
}

/// Gives the fields of each line, blank lines included. With `sorts`, each run of rows is sorted below its header.
fn fields(text: &str, sorts: bool) -> Vec<Vec<&str>> {
    let mut lines: Vec<Vec<_>> = text.lines().map(|line| line.split_whitespace().collect()).collect();
    if sorts {
        lines.split_mut(|line| line.is_empty() || line[0] == "GROUP").for_each(|rows| rows.sort());
    }
    lines
}

fn notices(stderr: &str) -> Vec<&str> {
    stderr.lines().filter(|line| line.contains("Consumer group '")).collect()
}

fn theirs(kafka: &Cluster, line: &str) -> Run {
    kafka.tool(&format!("consumer.group.ConsumerGroupCommand {line}"))
}

/// Kafka's tool prints members, lists and plans in the order of a hash table.
#[track_caller]
fn compare(kafka: &Cluster, line: &str, code: i32) {
    let sorts = !line.starts_with("--describe") || line.contains("--members");
    let (theirs, ours) = (theirs(kafka, line), kafka.laglens(line).run().exits(code));
    assert_eq!(fields(&ours.stdout, sorts), fields(&theirs.stdout, sorts), "{line}\n{ours}\n{theirs}");
    assert_eq!(notices(&ours.stderr), notices(&theirs.stderr), "{line}");
}

#[test]
fn descriptions_and_lists_are_the_same() {
    let kafka = &staged().kafka;
    for subject in ["", "--offsets --verbose", "--members", "--members --verbose", "--state", "--state --verbose"] {
        for choice in ["--all-groups", "--group stopped", "--group modern --group live"] {
            compare(kafka, &format!("--describe {choice} {subject}"), 0);
        }
    }
    for choice in ["--group nobody", "--group live --group nobody --members", "--group nobody --state"] {
        compare(kafka, &format!("--describe {choice}"), 3);
    }
    for filters in [
        "",
        "--state",
        "--type",
        "--state Empty",
        "--state stable,PreparingRebalance --type classic",
        "--type Consumer --state",
        "--state Dead",
    ] {
        compare(kafka, &format!("--list {filters}"), 0);
    }
    theirs(kafka, "--describe --all-groups").says("'stopped' has no active members").says("'moving' is rebalancing");
}

#[test]
fn what_depends_on_the_brokers_version_is_the_same() {
    let kafka = &Cluster::start(Kind::chosen(), |_| String::new());
    ["first", "third"].into_iter().for_each(|name| kafka.stage(name, &[10, 20], &[4, 5]));
    for subject in ["", "--members", "--members --verbose", "--state"] {
        compare(kafka, &format!("--describe --group first --group second --group third {subject}"), 3);
    }
    compare(kafka, "--describe --group second", 3);
    compare(kafka, "--describe --all-groups", 0);
    compare(kafka, "--list --type --state", 0);
    compare(kafka, "--reset-offsets --group first --all-topics --to-earliest --dry-run", 0);
}

#[test]
fn plans_and_exports_are_the_same() {
    let kafka = &staged().kafka;
    for (line, code) in [
        ("--group stopped --all-topics --to-earliest", 0),
        ("--group live --group stopped --all-topics --topic stopped:1 --to-earliest --dry-run", 1),
        ("--group stopped --topic stopped --to-latest --dry-run --export", 0),
        ("--group stopped --topic stopped:1 --to-datetime 2099-01-01T00:00:00.000 --dry-run", 0),
        (
            "--group stopped --group a-name-that-is-long-enough-to-be-quoted --all-topics --shift-by 2 --dry-run --export",
            0,
        ),
        ("--group stopped --topic stopped:0 --to-current --execute", 0),
        ("--group live --all-topics --to-latest --execute", 1),
        ("--group moving --group stopped --all-topics --to-latest --dry-run", 1),
    ] {
        compare(kafka, &format!("--reset-offsets {line}"), code);
    }
}

#[test]
fn deletions_are_the_same() {
    let kafka = &staged().kafka;
    for (line, code) in [
        ("--delete-offsets --group doomed --topic stopped", 0),
        ("--delete-offsets --group doomed --topic stopped:0", 0),
        ("--delete-offsets --group live --topic live", 1),
        ("--delete-offsets --group nobody --topic live", 3),
        ("--delete --group live", 1),
        ("--delete --group nobody", 3),
        ("--delete --group doomed --group live --group nobody", 3),
        ("--delete --group doomed", 0),
    ] {
        kafka.commit("doomed", "stopped", &[1, 2]);
        let theirs = theirs(kafka, line);
        kafka.commit("doomed", "stopped", &[1, 2]);
        // The commits above come as regularly as a job's.
        let ours = kafka.laglens(line).arg("--force").run().exits(code);
        assert_eq!(fields(&ours.stdout, true), fields(&theirs.stdout, true), "{line}\n{ours}\n{theirs}");
    }
}

#[test]
fn scripts_that_were_written_for_kafkas_tool_work() {
    let kafka = &staged().kafka;
    let script = |text: &str| {
        paste("bash", text).env("TOOL", format!("laglens --bootstrap-server {}", kafka.bootstrap)).run().exits(0).stdout
    };
    assert_eq!(script("$TOOL --describe --group live 2>/dev/null | awk '{s+=$6} END {print s}'"), "5023\n");
    let stopped = r#"for group in live stopped; do
        if $TOOL --describe --group $group 2>&1 | grep -q "has no active members"; then echo $group; fi
    done"#;
    assert_eq!(script(stopped), "stopped\n");

    let listed = || kafka.laglens("groups --list").run().exits(0).stdout;
    let (before, backups) = (listed(), tempfile::tempdir().unwrap());
    let backups = backups.path().display();
    script(&format!(
        r#"set -e; for group in $($TOOL --list --state Empty | awk 'NR > 1 {{print $1}}'); do
            $TOOL --delete --group "$group" --backup "{backups}/$group"
        done"#
    ));
    assert_eq!(listed(), "live\nmodern\nmoving\nstreams\nuncommitted\n");
    script(&format!(r#"set -e; for file in {backups}/*; do $TOOL reset-offsets --undo "$file" --execute; done"#));
    assert_eq!(listed(), before);
}

#[test]
fn a_static_member_that_has_closed_does_not_count() {
    let kafka = &staged().kafka;
    kafka.laglens("check modern --min-members 1").run().exits(0);
    kafka.laglens("check modern --min-members 2").run().exits(1).says("has 1 member");
    kafka.laglens("check modern --min-members 2 --no-direct").run().exits(3);
    kafka.laglens("describe modern --window 1s").run().exits(0).says("static members have closed");
    let diagnosis = kafka.laglens("diagnose modern --window 1s").run().exits(0);
    diagnosis.says("hold their partitions until their sessions end").says("Closed: pod-0").never_says("delete-offsets");
}
