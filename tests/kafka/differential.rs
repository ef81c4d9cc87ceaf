//! Every row equals that of Kafka's own tool.

use std::collections::BTreeSet;

use crate::common::*;
use crate::stage::shared;

#[test]
fn seeded_topics_and_commits_match_kafka_consumer_groups() {
    let kafka = shared();
    let mut random = fastrand::Rng::with_seed(20);
    let topics: Vec<_> = (0..6).map(|number| (format!("diff-{number}"), random.i32(1..9))).collect();
    for (topic, partitions) in &topics {
        kafka.create(topic, *partitions, &[]);
        let ends: Vec<_> = (0..*partitions).map(|_| random.i64(0..300)).collect();
        kafka.fill(topic, &ends);
        kafka.delete_records(topic, 0, random.i64(0..=ends[0]));
    }
    let transactions = kafka.transactions("diff-0");
    transactions.open(7).abort();
    transactions.open(5);
    let mut named = String::new();
    for number in 0..8 {
        let name = format!("diff-group-{number}");
        let consumer = kafka.consumer(&name, &[]);
        for (topic, partitions) in random.choose_multiple(&topics, number % 4 + 1) {
            // Some are beyond the end, some below the start, and the negative ones are left out.
            let offsets: Vec<_> =
                (0..*partitions).map(|index| (index, random.i64(-60 * i64::from(index.min(1))..350))).collect();
            eventually("a commit", || commit(&consumer, topic, offsets.clone()));
        }
        named += &format!(" --group {name}");
    }

    let theirs = kafka.tool(&format!("consumer.group.ConsumerGroupCommand --describe {named}")).stdout;
    let first_six = |table: &str| -> BTreeSet<String> {
        let lines = table.lines().map(|line| line.split_whitespace().take(6).collect::<Vec<_>>());
        let rows = lines.filter(|row| row.len() == 6 && row[1].starts_with("diff-") && row[3] != "-");
        rows.map(|row| row.join(" ")).collect()
    };
    assert!(first_six(&theirs).len() > 50, "{theirs}");
    for choice in [named.as_str(), "--group-regex ^diff-group-"] {
        let ours = kafka.laglens(&format!("--describe {choice}")).run().exits(0).stdout;
        assert_eq!(first_six(&ours), first_six(&theirs));
    }
}
