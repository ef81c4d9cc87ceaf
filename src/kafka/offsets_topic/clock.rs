//! The past has the brokers' times and the look has ours, so the two clocks must agree.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::OffsetsTopic;
use crate::kafka::Collector;
use crate::kafka::api::OFFSETS_TOPIC;
use crate::snapshot::{CLOCK_TOLERANCE, Cause, Fault, FaultKind, Name, Searches};
use crate::words;

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// `newest` is the time of the last record that was read.
pub fn check_brokers(newest: Option<Timestamp>, now: Timestamp) -> Result<(), Fault> {
    match newest.map(|it| it.duration_since(now)).filter(|it| *it > CLOCK_TOLERANCE) {
        Some(ahead) => {
            Err(differ(&format!("at least {} ahead of", words::duration(ahead.as_secs_f64())))
                .because(Cause::ClockBehind))
        }
        None => Ok(()),
    }
}

impl Collector {
    /// Checks that our clock is not ahead of the brokers', which would make every group seem silent. Any group's commit
    /// shows that, so this waits for one. `look` is the time of the look, by our clock.
    pub fn check_own_clock(&mut self, look: Timestamp, patience: Duration) -> Result<(), Fault> {
        let (end, mut first) = (Instant::now() + patience, None);
        loop {
            let measured = self.partition_count().and_then(|count| {
                let all = BTreeSet::from_iter((0..).take(count));
                self.logs_and_search(&all, &Searches::new())
            });
            let logs = match measured {
                Ok((logs, _)) => logs,
                Err(fault) if fault.kind == FaultKind::Timeout => return Err(fault),
                // The topic may be hidden from us. That is no reason to drop the past of a Spark job or a mirror.
                Err(_) => break,
            };
            let ends: Vec<_> = logs.iter().map(|log| Some(log.as_ref().ok()?.high_watermark)).collect();
            let grown = |before: &[Option<i64>], index: usize| {
                before.get(index).is_some_and(|before| before.is_some() && ends[index] > *before)
            };
            let measured = (0..ends.len()).filter(|index| ends[*index].is_some());
            let asked = measured.filter(|index| first.as_deref().is_none_or(|first| grown(first, *index)));
            let asked = asked.map(|index| (Name::from(OFFSETS_TOPIC), index as i32)).collect();
            let found = self.search([(look - CLOCK_TOLERANCE, asked)].into());
            if found.values().any(|it| matches!(it, Ok(Some(_)))) {
                break;
            }
            if first.is_some() && found.values().any(Result::is_ok) {
                return Err(differ(&format!("over {} behind", words::duration(CLOCK_TOLERANCE.as_secs_f64()))));
            }
            first.get_or_insert(ends);
            if Instant::now() >= end || !self.sleep_until(Instant::now() + LOOK_EVERY) {
                break;
            }
        }
        Ok(())
    }
}

fn differ(how: &str) -> Fault {
    Fault::new(FaultKind::Unmeasured, format!("the brokers' clock is {how} this machine's. Set the one that is wrong."))
}
