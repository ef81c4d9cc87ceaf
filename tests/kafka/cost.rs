//! How many rounds, searches and connections a verdict takes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use crate::common::*;
use crate::stage::{Cluster, Forwarded, Kind, PastCommit, forward, shared};

/// Gives the command, whose connections all pass through a forwarder that counts them.
fn counted(kafka: &Cluster, line: &str) -> (Laglens, Arc<Mutex<Forwarded>>) {
    let (end, forwarded) = forward(kafka.port);
    (kafka.laglens(&format!("{line} -v --connect-to {}={end}", kafka.bootstrap)), forwarded)
}

/// Gives the searches of each round.
fn searches(run: &Run) -> Vec<usize> {
    let counts = run.stderr.lines().filter_map(|line| line.split_once("partitions searched by time: "));
    counts.map(|(_, count)| count.parse().unwrap()).collect()
}

#[test]
fn stopped_groups_take_two_rounds_and_two_searches_a_partition() {
    let kafka = &Cluster::start(Kind::chosen(), |_| "offsets.topic.num.partitions=1\n".to_owned());
    let (topics, mut commits) = (["a", "b", "c", "d"], Vec::new());
    for topic in topics {
        kafka.create(topic, 1, &[]);
        kafka.producer(&[]).write_aged(topic, 0, 5, Duration::from_hours(2));
        let commit =
            |offset| PastCommit { group: format!("stopped-{offset}"), topic, offset, ago: Duration::from_hours(1) };
        commits.extend((0..3).map(commit));
    }
    kafka.back_date(commits);
    (0..3).for_each(|lag| kafka.await_lags(&format!("stopped-{lag}"), json!(vec![5 - lag; 4])));
    topics.iter().for_each(|topic| kafka.await_searches(topic));

    // librdkafka connects to the bootstrap address and to the broker. The direct client lists groups, and reads logs.
    let (command, forwarded) = counted(kafka, "describe --all-groups --json");
    let run = command.run().exits(0).says("__consumer_offsets read");
    assert_eq!((searches(&run), forwarded.lock().unwrap().connections), (vec![4, 4], 4), "{run}");
    for row in group(&run.json(), "stopped-0")["partitions"].as_array().unwrap() {
        assert_has(row, json!({"status": "critical", "flags": ["frozen", "stale", "unassigned"]}));
    }

    let (command, forwarded) = counted(kafka, "describe stopped-0");
    let run = command.run().exits(0).says("records read in bulk: 4").says("__consumer_offsets read");
    assert_eq!((searches(&run), forwarded.lock().unwrap().connections), (vec![4], 4), "{run}");
}

#[test]
fn serve_opens_no_connection_when_a_group_comes_into_doubt() {
    let kafka = shared();
    for (group, option) in [("cost-direct", ""), ("cost-no-direct", "--no-direct")] {
        kafka.create(group, 1, &[]);
        let transactions = kafka.transactions(group);
        transactions.open(1).commit();
        kafka.commit(group, group, &[2]);
        let (command, forwarded) = counted(kafka, &format!("serve {group} --interval 300ms --stale-after 2s {option}"));
        let (running, address) = serving(command);
        let await_looks = |count| eventually("looks", || running.stderr().matches("groups judged").count() >= count);
        await_looks(6);
        let at_first = forwarded.lock().unwrap().connections;

        // For a moment only markers and aborted records wait, and then records do.
        transactions.open(2).abort();
        await_looks(running.stderr().matches("groups judged").count() + 2);
        transactions.open(3).commit();
        eventually("a second read of the past", || running.stderr().matches("__consumer_offsets read").count() >= 2);
        assert!(get(&address, "/metrics").1.contains("laglens_complete 1"));
        assert_eq!(forwarded.lock().unwrap().connections, at_first, "{}", running.stderr());
        running.signal("TERM").finish().exits(0);
        kafka.delete(group);
    }
}
