//! The rounds that tell whether a topic with old timestamps has really fallen silent.

use std::time::Duration;

use super::cluster::Cluster;
use crate::analysis::questions::input;
use crate::analysis::{Criteria, Observations};
use crate::snapshot::{AfterLook, Round, Topic};

pub fn learn(criteria: &Criteria, cluster: &mut impl Cluster, observed: &mut Observations) {
    let searches = input::searches(observed, &input::suspects(observed, criteria));
    cluster.ask_for(observed, Round { searches, ..Round::default() });

    // Once a run has more than one look, those show whether a log grows.
    let (names, seconds) = input::to_watch(&input::suspects(observed, criteria), criteria);
    let pause = Duration::from_millis((seconds * 1000.0).ceil() as u64 + 1);
    if names.is_empty() || observed.sampled_seconds().is_some() || pause >= cluster.time_left() {
        return;
    }
    for (name, later) in cluster.topics_after(&Vec::from_iter(names), observed.latest().taken_at, pause) {
        let ends = |topic: &Topic| -> Option<Vec<i64>> {
            topic.partitions.as_ref().ok()?.iter().map(|it| Some(it.log.as_ref().ok()?.high_watermark)).collect()
        };
        if let Some((before, after)) = observed.latest().topics.get(&name).and_then(ends).zip(ends(&later)) {
            let outcome = if before == after { AfterLook::RestedFor(pause) } else { AfterLook::Grew };
            observed.probes.after_look.insert(name, outcome);
        }
    }
}
