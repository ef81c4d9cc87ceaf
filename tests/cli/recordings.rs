//! Recordings and state files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::*;
use crate::mock::Mock;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn scratch() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    (folder, file)
}

pub fn fixture(name: &str) -> String {
    std::fs::read_to_string(Path::new(FIXTURES).join(name)).unwrap()
}

pub fn replay(line: &str, content: impl AsRef<[u8]>) -> Run {
    let (_folder, file) = scratch();
    std::fs::write(&file, content).unwrap();
    laglens(line).arg("--replay").arg(file).run()
}

/// Without the words that quote a record or name the cluster.
fn verdicts(mut document: Value) -> Value {
    for finding in document["groups"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .flat_map(|group| group["findings"].as_array_mut().unwrap())
    {
        (finding["evidence"], finding["next_steps"]) = (Value::Null, Value::Null);
    }
    document
}

#[test]
fn a_replay_reaches_the_same_verdicts() {
    let (_folder, file) = scratch();
    for (command, options, code) in
        [("diagnose", "--window 1s --interval 100ms", 0), ("check --max-age 1m --fail-on growing", "--window 1s", 1)]
    {
        let live = laglens(&format!("{command} --demo {options} --record")).arg(&file).json(code);
        assert_eq!(verdicts(laglens(&format!("{command} --replay")).arg(&file).json(code)), verdicts(live));
    }
    assert!(!std::fs::read_to_string(&file).unwrap().contains("orders-480"), "a key was recorded");

    std::fs::remove_file(&file).unwrap();
    let lines = |run: Laglens| {
        run.arg(&file).run().exits(0).stdout.lines().map(|line| verdicts(document(line))).collect::<Vec<_>>()
    };
    let live = lines(laglens("watch --demo --json --count 12 --interval 50ms --window 200ms --record"));
    assert_eq!(lines(laglens("watch --json --replay")), live);
}

#[test]
fn runs_that_share_a_file_each_replay_as_they_ran() {
    let (mock, (_folder, file)) = (Mock::with(1, &[10], &[4]), scratch());
    mock.commit("h", "t", &[10]);
    let watch = |group| {
        mock.laglens(&format!("watch {group} --topic t --json --count 15 --interval 100ms --window 500ms --record"))
            .arg(&file)
            .spawn()
    };
    let [of_g, of_h] = ["g", "h"].map(watch).map(|running| running.finish().exits(0));
    let lines =
        |run: &Run| run.stdout.lines().map(|line| verdicts(document(line))["groups"].take()).collect::<Vec<_>>();
    let recorded = std::fs::read_to_string(&file).unwrap();
    // A released version wrote no run's id.
    let without_ids = regex::Regex::new(r#""run":\d+,"#).unwrap().replace_all(&recorded, "").into_owned();
    assert_ne!(without_ids, recorded);
    for content in [&recorded, &without_ids] {
        assert_eq!(lines(&replay("watch g --json", content).exits(0)), lines(&of_g));
        assert_eq!(lines(&replay("watch h --json", content).exits(0)), lines(&of_h));
        replay("check h --fail-on frozen", content).exits(0);
        for choice in ["g", "g h", "--all-groups"] {
            replay(&format!("check {choice} --fail-on frozen"), content).exits(1).never_says("has nothing");
        }
        let history = replay("history --json", content).exits(0).json();
        assert_eq!(history["groups"].as_array().unwrap().len(), 2);
        replay("check nobody", content).exits(3).says("has nothing");
        replay("--describe --all-groups", content).exits(3).says("another run recorded it");
    }
    let record = |line: &str| mock.laglens(&format!("{line} --topic t --record")).arg(&file);
    std::fs::remove_file(&file).unwrap();
    record("watch g h --count 2 --interval 100ms").run().exits(0);
    record("describe h").run().exits(0);
    laglens("check g h --max-lag 0 --replay").arg(&file).run().exits(1).never_says("has nothing");

    // The last sample of one run failed, and another run's came after it.
    std::fs::remove_file(&file).unwrap();
    let failing = record("watch g --interval 100ms --timeout 300ms").spawn();
    await_samples(&file, 1);
    mock.cluster.broker_down(1).unwrap();
    eventually("a failed sample", || failing.stderr().contains("error:"));
    failing.signal("TERM").finish();
    mock.cluster.broker_up(1).unwrap();
    record("describe h").run().exits(0);
    laglens("check --all-groups --max-lag 0 --replay").arg(&file).run().exits(3);
}

#[test]
fn a_recording_of_version_1_opens() {
    let recording = fixture("recording-v1.jsonl");
    insta::assert_snapshot!(
        replay("diagnose", &recording)
            .exits(0)
            .stdout
            .lines()
            .filter(|line| !line.contains("--replay"))
            .collect::<Vec<_>>()
            .join("\n")
    );
    assert_eq!(replay("groups billing --json", &recording).exits(0).json()["groups"].as_array().unwrap().len(), 1);
    for choice in ["nobody", "--topic nothing", "--group-regex nothing", "billing --exclude-topic orders"] {
        replay(&format!("check --max-lag 0 {choice}"), &recording).exits(3);
    }
}

#[test]
fn a_recording_of_a_stopped_high_watermark_opens() {
    let run = replay("diagnose", fixture("recording-v1-unreplicated.jsonl")).exits(0);
    run.says("unreplicated (critical): No consumer can read the last 3500 offsets on orders/0");
}

#[test]
fn a_recording_reads_the_same_however_it_was_saved() {
    let recording = fixture("recording-v1.jsonl");
    let shown = |content: Vec<u8>| replay("describe -o csv", content).exits(0).stdout;
    let windows = format!("\u{feff}{}", recording.replace('\n', "\r\n\r\n"));
    let plain = shown(recording.clone().into());
    assert_eq!(shown(windows.encode_utf16().flat_map(u16::to_le_bytes).collect()), plain);
    assert_eq!(shown(windows.into()), plain);
    assert_eq!(shown(recording.trim_end().into()), plain);
}

#[test]
fn damage_is_named_with_its_line() {
    let recording = fixture("recording-v1.jsonl");
    let lines: Vec<_> = recording.lines().collect();
    let with_second = |second: &str| format!("{}\n{second}\n{}\n", lines[0], lines[2]);
    for (content, words) in [
        (with_second(&lines[1][..200]), "line 2: it is damaged"),
        (with_second(&lines[1].replace("\"start\":0", "\"start\":-1")), "line 2: it is damaged"),
        (with_second(&lines[1].replace("\"start\":0", "\"start\":99999999")), "ends before it starts"),
        (with_second(r#"{"format":"laglens-recording","version":3}"#), "line 2: it has version 3"),
        (with_second(r#"{"schema_version":1}"#), "line 2: it is not a sample"),
        ("topic,partition".to_owned(), "line 1: it is damaged, or is no recording"),
        (String::new(), "no whole sample"),
    ] {
        replay("describe", content).exits(2).says(words);
    }
}

#[test]
fn no_change_of_a_number_crashes_a_replay() {
    let (recording, mut random) = (fixture("recording-v1.jsonl"), fastrand::Rng::with_seed(5));
    let numbers = regex::Regex::new(r"([:\[,])\d+([,}\]])").unwrap();
    let mut judged = 0;
    for _ in 0..60 {
        let changed = numbers.replace_all(&recording, |found: &regex::Captures| match random.usize(..150) {
            pick @ ..3 => format!("{}{}{}", &found[1], [0, i32::MAX.into(), i64::MAX][pick], &found[2]),
            _ => found[0].to_owned(),
        });
        let run = replay("diagnose", changed.as_bytes());
        assert!(matches!(run.code, Some(0 | 2 | 3)), "{run}");
        judged += usize::from(run.code != Some(2) && changed != recording && run.stdout.contains("orders-service: "));
    }
    assert!(judged >= 15, "only {judged} changed recordings reached the analysis");
}

#[test]
fn a_line_that_was_cut_off_loses_only_its_sample() {
    let (recording, (_folder, file)) = (fixture("recording-v1.jsonl"), scratch());
    std::fs::write(&file, &recording[..recording.len() - 100]).unwrap();
    let samples = || laglens("watch --json --replay").arg(&file).run().exits(0);
    assert_eq!(samples().says("is cut off").stdout.lines().count(), recording.lines().count() - 1);
    laglens("describe --demo --record").arg(&file).run().exits(0);
    assert_eq!(samples().never_says("is cut off").stdout.lines().count(), recording.lines().count());
}

#[test]
fn a_file_of_another_kind_is_left_alone() {
    let (_folder, file) = scratch();
    for content in [
        "my notes",
        "\nmy notes",
        "\0\x01binary",
        "{\n  \"mine\": 1\n}",
        "{\"mine\":1}\n",
        "{\"format\":\"laglens-state\",\"version\":3}",
    ] {
        std::fs::write(&file, content).unwrap();
        for option in ["--record", "--state-file"] {
            laglens("describe --demo").arg(option).arg(&file).run().exits(2);
            assert_eq!(std::fs::read_to_string(&file).unwrap(), content);
        }
    }
    laglens("describe --demo --state-file").arg(&file).run().says("Upgrade laglens");
}

#[test]
fn a_large_file_of_another_kind_is_refused_by_its_start() {
    // The pipe never ends, so to read it whole would end at the size limit, with other words.
    for (option, words) in [
        ("reset-offsets --undo", "it is not a backup"),
        ("reset-offsets g --from-file", "it holds no offsets"),
        ("describe --replay", "it is not a sample"),
    ] {
        let line =
            format!(r#"(echo -n '{{"commits":['; yes 1, | tr -d '\n') | laglens {option} /dev/stdin -b 127.0.0.1:1"#);
        paste("bash", &line).run().exits(2).says(words);
    }
    let (_folder, file) = scratch();
    std::fs::write(&file, format!("[{}1]", "1,".repeat(1 << 20))).unwrap();
    laglens("describe --demo --state-file").arg(&file).run().exits(2).says("it is not a state file");
    laglens("describe --demo --record").arg(&file).run().exits(2).says("it is not a sample");
    std::fs::write(&file, "\n".repeat(1 << 20)).unwrap();
    laglens("describe --demo --record").arg(&file).run().exits(0);
    laglens("describe --replay").arg(&file).run().exits(0).says("orders-service");
}

#[test]
fn a_copy_that_a_kill_left_is_removed_and_nothing_else() {
    let (folder, file) = scratch();
    let [leftover, other] = [".laglens-unsaved-Ab3dE9", ".tmpAb3dE9"].map(|name| folder.path().join(name));
    [&leftover, &other].iter().for_each(|path| std::fs::write(path, &fixture("state-v1.json")[..50]).unwrap());
    laglens("describe --demo --state-file").arg(&file).run().exits(0);
    assert_eq!([&leftover, &other, &file].map(|path| path.exists()), [false, true, true]);
}

#[test]
fn a_lock_that_is_never_released_holds_no_run() {
    let (mock, (folder, file)) = (Mock::with(1, &[10], &[4]), scratch());
    let recording = folder.path().join("recording");
    let locks = [std::fs::File::open(folder.path()).unwrap(), std::fs::File::create(&recording).unwrap()];
    locks.iter().for_each(|lock| lock.lock().unwrap());
    let wait =
        |option, path| mock.laglens("wait g --topic t --max-lag 6 --for 1s --timeout 2s").arg(option).arg(path).run();
    wait("--state-file", &file).exits(3).says("was not saved, since another run holds the lock");
    wait("--record", &recording).exits(3).says("was not recorded, since another run holds the lock");
}

#[test]
fn runs_continue_each_other_through_a_state_file() {
    let (mock, (_folder, file)) = (Mock::with(1, &[10], &[4]), scratch());
    mock.commit("other", "t", &[1]);
    let run = |line: &str| mock.laglens(line).arg("--topic=t").arg("--state-file").arg(&file);
    assert_eq!(column(&run("describe g").json(0), "flags"), json!([[]]));
    let mut state: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let first_look = jiff::Timestamp::now().as_millisecond() - 14 * 60_000;
    for time in ["/groups/g/since", "/groups/g/topics/t/partitions/0/0/2", "/topics/t/partitions/0/points/0/0"] {
        *state.pointer_mut(time).unwrap() = first_look.into();
    }
    std::fs::write(&file, state.to_string()).unwrap();

    let overlapping: Vec<_> = (0..12).map(|index| run(["describe g", "describe other"][index % 2]).spawn()).collect();
    overlapping.into_iter().for_each(|running| drop(running.finish().exits(0)));
    run("describe g").run().exits(0).says("for 14m").says("critical");
    run("check g --fail-on frozen").run().exits(1).never_says("sampling");

    mock.commit("g", "t", &[5]);
    assert_eq!(column(&run("describe g").json(0), "flags"), json!([[]]));
    laglens("describe --demo --state-file").arg(&file).run().exits(2).says("belongs to cluster");
}

#[test]
fn a_state_file_of_each_version_opens() {
    let (mock, (_folder, file)) = (Mock::with(1, &[10], &[4]), scratch());
    let describe = || mock.laglens("describe g --topic t --state-file").arg(&file).json(0);
    let ids = |text: &str| {
        let state: Value = serde_json::from_str(text).unwrap();
        let topic_id = state.pointer("/stills/0/topic_id").unwrap_or(&state["topics"]["t"]["id"]);
        [&state["cluster_id"], topic_id].map(Value::to_string)
    };
    describe();
    let ours = ids(&std::fs::read_to_string(&file).unwrap());
    // Each file is moved into the past, and to this cluster.
    for (name, time, earlier) in [("state-v1.json", "2026-", "2020-"), ("state-v2.json", "17985", "15985")] {
        let (stored, old) = (fixture(name), ids(&fixture(name)));
        std::fs::write(&file, stored.replace(time, earlier).replace(&old[0], &ours[0]).replace(&old[1], &ours[1]))
            .unwrap();
        assert!(rows(&describe())[0]["frozen_seconds"].as_f64() > Some(86_400.0), "{name}");
    }
}

#[test]
fn a_state_file_of_version_1_keeps_its_commits_and_members_in_version_2() {
    let (mock, (_folder, file)) = (Mock::with(1, &[10], &[4]), scratch());
    let describe = || mock.laglens("describe g --topic t --state-file").arg(&file).run().exits(0);
    let saved = || serde_json::from_slice::<Value>(&std::fs::read(&file).unwrap()).unwrap();
    describe();
    let our_cluster = saved()["cluster_id"].to_string();
    let today = jiff::Timestamp::now().checked_sub(jiff::SignedDuration::from_hours(1)).unwrap().strftime("%FT%H");
    let stored = fixture("state-v1-rhythms.json").replace("2026-12-25T18", &today.to_string());
    std::fs::write(&file, stored.replace("\"Aew7ahkKY9EAWVe3N0blcw\"", &our_cluster)).unwrap();
    describe();
    let state = saved();
    let group = &state["groups"]["spare-members"];
    let commits = group["topics"]["spare-members"]["partitions"][0].as_array().unwrap();
    assert_eq!(state["version"], 2);
    assert_eq!(Vec::from_iter(commits.iter().map(|commit| &commit[0])), [0, 50, 99, 148]);
    assert!(group["members"].to_string().contains("spare-members-4"), "{group}");
}

#[test]
fn a_recording_keeps_the_members_that_were_seen_between_samples() {
    // It covers 10s, which is too short for a verdict by default.
    let recording = fixture("recording-v1-brief-members.jsonl");
    replay("diagnose --stale-after 5s", recording).exits(0).says("crash-loop (critical)");
}

#[test]
fn the_screen_copes_with_ten_thousand_rows() {
    let (_folder, file) = scratch();
    let mut sample: Value = serde_json::from_str(fixture("recording-v1.jsonl").lines().next().unwrap()).unwrap();
    let partitions = &mut sample["topics"]["orders"]["partitions"]["ok"];
    *partitions = vec![partitions[0].clone(); 10_000].into();
    std::fs::write(&file, sample.to_string()).unwrap();
    let terminal = Terminal::run(laglens("watch billing --replay").arg(&file), 80, 24);
    terminal.shows("billing");
    terminal.press("\rG");
    terminal.shows("10000 of 10000");
    terminal.shows("end of replay");
    terminal.press("\x03");
    terminal.exits(0);
}

#[test]
fn a_recording_keeps_share_groups_streams_groups_followers_and_transactions() {
    let recording = fixture("recording-v1-kinds.jsonl");
    let report = replay("diagnose --json", &recording).exits(0).json();
    assert_has(group(&report, "wordcount"), json!({"protocol": "streams", "total_lag": 5000}));
    assert_has(&group(&report, "jobs")["partitions"][0], json!({"owner_count": 2}));
    assert!(group(&report, "auditor")["findings"].to_string().contains("transactional id ledger-writer"));
    let replicas = replay("replicas --lagging --json", &recording).exits(0).json();
    assert_has(&replicas["replicas"][0], json!({"follower": 3, "leader_end_offset": 9000, "in_sync": false}));
    replay("replicas --exclude-topic orders", &recording).exits(3).says("nothing in the recording matches");
    replay("replicas", fixture("recording-v1.jsonl")).exits(3).says("does not hold all followers");
}

#[test]
fn a_follower_that_stalls_is_a_warning_before_kafka_counts_it_as_out_of_sync() {
    let recorded = |ends: fn(i64) -> (i64, i64)| {
        let sample = |(second, line): (i64, &str)| {
            let (mut sample, (leader, own)) = (serde_json::from_str::<Value>(line).unwrap(), ends(second));
            sample["groups"] = json!([]);
            sample["replicas"]["followers"]["orders"] = json!([{"partition": 0, "broker": 2, "leader": 1,
                "in_sync": true, "leader_end": {"ok": leader}, "end": {"ok": own}}]);
            format!("{sample}\n")
        };
        (0..).zip(fixture("recording-v1-kinds.jsonl").lines()).map(sample).collect::<String>()
    };
    let broker = |ends| replay("replicas --json", recorded(ends)).exits(0).json()["brokers"][0].take();
    assert_has(&broker(|_| (9000, 4000)), json!({"status": "warning", "catch_up_seconds": null}));
    assert_has(&broker(|t| (9000 + 500 * t, 8990 + 500 * t)), json!({"status": "ok", "catch_up_seconds": 0.0}));
    replay("groups", recorded(|_| (1, 1))).exits(3).says("laglens replicas --replay");
}
