//! How much a neighbour writes to `__consumer_offsets` changes no verdict.

use std::time::Duration;

use serde_json::json;

use crate::common::*;
use crate::stage::{Cluster, Kind, PastCommit};

#[test]
fn junk_is_abandoned_and_an_outage_is_critical_below_a_neighbours_commits() {
    let properties = "offsets.topic.num.partitions=1\nlog.cleaner.min.compaction.lag.ms=864000000\n";
    let kafka = Cluster::start(Kind::chosen(), |_| properties.to_owned());
    kafka.create("archive", 1, &[]);
    kafka.producer(&[]).write_aged("archive", 0, 100, Duration::from_hours(60));
    let commit = |group: &str, offset, ago| PastCommit { group: group.to_owned(), topic: "archive", offset, ago };
    // Each of the neighbour's commits takes a 250th of a megabyte.
    let neighbour_writes = |megabytes: u32, from: Duration, to: Duration| {
        let count = 250 * megabytes;
        let commits = (0..count).map(|number| commit("neighbour", 100, to + (from - to) / count * number));
        kafka.write_commits(commits.collect(), &"m".repeat(4000));
    };
    kafka.write_commits(vec![commit("junk", 5, Duration::from_hours(72))], "");
    neighbour_writes(100, Duration::from_hours(20), Duration::from_mins(7));
    let last_minute = (0..12).map(|step| commit("stopped", 20 - step, Duration::from_secs(360 + 5 * step as u64)));
    kafka.write_commits(last_minute.collect(), "");
    neighbour_writes(30, Duration::from_secs(355), Duration::from_secs(1));
    kafka.back_date(vec![commit("neighbour", 100, Duration::ZERO)]);
    eventually("the groups to load", || kafka.laglens("groups junk --no-age").run().code == Some(0));

    for line in ["groups", "describe junk stopped", "groups --no-direct"] {
        let document = kafka.laglens(line).json(0);
        assert_has(group(&document, "junk"), json!({"status": "abandoned"}));
        assert_has(group(&document, "stopped"), json!({"status": "critical"}));
    }
    kafka.laglens("diagnose stopped").run().exits(0).says("consumer-stopped").never_says("delete-group");
    kafka.laglens("check --all-groups").run().exits(1).says("stopped");
    let plan = kafka.laglens("delete-group --idle-for 24h").json(0);
    assert_eq!(Vec::from_iter(plan["groups"].as_array().unwrap().iter().map(|it| &it["group"])), ["junk"], "{plan:#}");
}
