//! Gathers the searches by time that many groups want. Groups share topics, so most of those are the same.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::analysis::observations::Observations;
use crate::analysis::time;
use crate::snapshot::{Name, Searches};

/// For each time and topic, whether each partition is wanted.
#[derive(Default)]
pub struct SearchSet(BTreeMap<Timestamp, BTreeMap<Name, Vec<bool>>>);

/// The time to search for, to find the records that are older than `age` seconds.
pub fn time_for(observed: &Observations, age: f64) -> Option<Timestamp> {
    let at = observed.latest().taken_at.checked_sub(Duration::try_from_secs_f64(age).ok()?).ok()?;
    // ListOffsets takes negative times for other requests, such as the log end, so times near 1970 are left out.
    (time::of(at) > 1.0).then_some(at)
}

impl SearchSet {
    pub fn add(&mut self, time: Timestamp, topic: &Name, partitions: impl IntoIterator<Item = i32>) {
        let wanted = self.0.entry(time).or_default().entry(topic.clone()).or_default();
        for index in partitions.into_iter().filter_map(|partition| usize::try_from(partition).ok()) {
            wanted.resize(wanted.len().max(index + 1), false);
            wanted[index] = true;
        }
    }

    pub fn append(&mut self, other: Self) {
        for (time, topics) in other.0 {
            topics.into_iter().for_each(|(topic, wanted)| self.add(time, &topic, numbers(wanted)));
        }
    }

    pub fn into_searches(self) -> Searches {
        let of_topic = |(topic, wanted): (Name, _)| numbers(wanted).map(move |number| (topic.clone(), number));
        self.0.into_iter().map(|(time, topics)| (time, topics.into_iter().flat_map(of_topic).collect())).collect()
    }
}

fn numbers(wanted: Vec<bool>) -> impl Iterator<Item = i32> {
    (0..).zip(wanted).filter_map(|(number, is_wanted)| is_wanted.then_some(number))
}
