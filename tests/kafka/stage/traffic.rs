//! Live producers and consumers.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use rdkafka::Message;
use rdkafka::consumer::Consumer;
use rdkafka::producer::Producer as _;

use super::Cluster;
use crate::common::*;

/// How a consumer works through what it is given.
#[derive(Clone, Copy)]
pub struct Pace {
    /// Records a second on each partition.
    pub rate: f64,
    /// It handles nothing on a partition from an offset on for which this holds.
    pub chokes: fn(i32, i64) -> bool,
    /// 1 to commit the next offset, as a consumer should.
    pub commit_ahead: i64,
}

impl Pace {
    pub const QUICK: Self = Self { rate: f64::INFINITY, chokes: |_, _| false, commit_ahead: 1 };
}

impl Cluster {
    /// Writes these many records to the partitions, ten times a second.
    pub fn traffic(&self, topic: &'static str, counts: &'static [i64]) -> Background {
        let producer = self.producer(&[]);
        every(100, move || (0..).zip(counts).for_each(|(partition, count)| producer.write(topic, partition, *count)))
    }

    /// A member of the group that is named like the topic. It commits ten times a second.
    pub fn member(&self, topic: &'static str, settings: Settings, pace: Pace) -> Background {
        let quick = [("heartbeat.interval.ms", "200")];
        let classic = !settings.contains(&("group.protocol", "consumer"));
        let common = [("fetch.wait.max.ms", "50"), ("client.id", "worker")];
        let consumer = self.consumer(topic, &[&common[..], if classic { &quick[..] } else { &[] }, settings].concat());
        consumer.subscribe(&[topic]).unwrap();
        let mut waiting = BTreeMap::<i32, VecDeque<i64>>::new();
        let (mut last, mut credit) = (Instant::now(), 0.0);
        every(100, move || {
            while let Some(message) = consumer.poll(Duration::from_millis(1)) {
                if let Ok(message) = message {
                    waiting.entry(message.partition()).or_default().push_back(message.offset());
                }
            }
            let assigned = consumer.assignment().unwrap();
            waiting.retain(|partition, _| assigned.find_partition(topic, *partition).is_some());
            credit = (credit % 1.0 + pace.rate * std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64())
                .min(1e9);
            let handle = |(partition, offsets): (&i32, &mut VecDeque<i64>)| {
                let next = |_| offsets.pop_front_if(|offset| !(pace.chokes)(*partition, *offset));
                Some((*partition, (0..credit as u64).map_while(next).last()? + pace.commit_ahead))
            };
            let handled: Vec<_> = waiting.iter_mut().filter_map(handle).collect();
            if !handled.is_empty() {
                commit(&consumer, topic, handled);
            }
        })
    }

    /// Until the group is stable, with this many members that own partitions.
    pub fn await_members(&self, name: &str, count: usize) {
        eventually("the members", || {
            let document = self.laglens("describe --no-age --members --json").arg(name).run().json();
            let members = document["groups"][0]["members"].as_array().into_iter().flatten();
            let owners = members.filter(|member| member["partitions"][0].is_object());
            document["groups"][0]["state"] == "stable" && owners.count() == count
        });
    }

    pub fn await_lags(&self, name: &str, lags: serde_json::Value) {
        eventually(&format!("lags of {lags}"), || {
            let document = self.laglens("describe --no-age --json").arg(name).run().json();
            document["groups"][0].is_object() && column(&document, "lag") == lags
        });
    }

    pub fn transactions(&self, topic: &'static str) -> Transactions {
        let producer = self.producer(&[("transactional.id", topic), ("transaction.timeout.ms", "300000")]);
        producer.0.init_transactions(PATIENCE).unwrap();
        Transactions { producer, topic }
    }
}

/// A transactional producer for partition 0.
pub struct Transactions {
    producer: Producer,
    topic: &'static str,
}

impl Transactions {
    pub fn open(&self, records: i64) -> &Self {
        self.producer.0.begin_transaction().unwrap();
        self.producer.write(self.topic, 0, records);
        self
    }

    pub fn commit(&self) {
        self.producer.0.commit_transaction(PATIENCE).unwrap();
    }

    pub fn abort(&self) {
        self.producer.0.abort_transaction(PATIENCE).unwrap();
    }
}
