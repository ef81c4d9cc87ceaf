//! When one partition was last written: by its newest timestamp, unless looks show that to be wrong.

use jiff::Timestamp;

use crate::analysis::activity::LogEnds;
use crate::analysis::observations::Observations;
use crate::analysis::thresholds::{CLOCK_SKEW, SLOW_COMMIT_INTERVAL};
use crate::analysis::time::{self, Time};
use crate::snapshot::{AfterLook, Log, Name};

const TOLERANCE: f64 = 2.0 * CLOCK_SKEW;

/// The last write came between these two times.
#[derive(Debug, Clone, Copy)]
pub struct Written {
    pub earliest: Time,
    pub latest: Time,
}

/// One partition of the latest look.
#[derive(Clone, Copy)]
pub struct PartitionLog<'a> {
    observed: &'a Observations,
    topic: &'a Name,
    pub number: i32,
    pub log: Log,
}

impl<'a> PartitionLog<'a> {
    pub fn new(observed: &'a Observations, topic: &'a Name, number: i32) -> Option<Self> {
        Some(Self { observed, topic, number, log: observed.latest().topics.get(topic)?.log(number)? })
    }

    /// Gives `None` for each partition that could not be measured.
    pub fn of_topic(observed: &'a Observations, topic: &'a Name) -> impl Iterator<Item = Option<Self>> + Clone {
        let count = observed.latest().topics.get(topic).and_then(|it| it.partitions.as_ref().ok()).map_or(1, Vec::len);
        (0..).take(count).map(move |number| Self::new(observed, topic, number))
    }

    pub fn is_empty(&self) -> bool {
        self.log.start == self.log.high_watermark
    }

    fn ends(&self) -> Option<&'a LogEnds> {
        self.observed.activity.topics.get(self.topic)?.partitions.get(self.number as usize)
    }

    /// The newest timestamp and its offset, however wrong it may be.
    pub fn newest(&self) -> Option<(i64, Time)> {
        let (offset, at) =
            (*self.observed.probes.last_writes.get(&(self.topic.clone(), self.number))?.as_ref().ok()?)?;
        Some((offset, time::of(at))).filter(|(_, at)| *at > 0.0)
    }

    /// The two looks between which the log last grew.
    pub fn seen_growing(&self) -> Option<Written> {
        let (ends, last) = (self.ends()?, self.log.high_watermark - 1);
        let before = ends.last_without(last).filter(|point| point.was_seen())?;
        Some(Written { earliest: before.at, latest: ends.first_seen(last)? })
    }

    /// The first look that found the log as long as it is now.
    pub fn seen_at_rest_since(&self) -> Option<Time> {
        self.ends()?.first_seen(self.log.high_watermark - 1)
    }

    /// Whether the log is known to have grown long after its newest timestamp.
    pub fn has_old_timestamps(&self) -> bool {
        let Some((offset, at)) = self.newest() else { return false };
        let has_just_grown = offset >= self.log.high_watermark
            || self.observed.probes.after_look.get(self.topic) == Some(&AfterLook::Grew);
        let grew_after =
            if has_just_grown { Some(self.observed.now()) } else { self.seen_growing().map(|it| it.earliest) };
        grew_after.is_some_and(|after| at < after - TOLERANCE) || self.ends().is_some_and(|ends| ends.is_misdated)
    }

    pub fn written(&self) -> Option<Written> {
        let seen = self.seen_growing();
        let at_the_latest = seen.map_or(self.observed.now(), |seen| seen.latest) + TOLERANCE;
        match self.newest() {
            Some((_, at)) if at <= at_the_latest && !self.has_old_timestamps() => {
                Some(Written { earliest: at, latest: at })
            }
            _ => seen,
        }
    }

    /// `None` if the write is only known to lie between two looks that were far apart.
    pub fn last_write(&self) -> Option<Timestamp> {
        self.written().filter(|it| it.latest - it.earliest <= SLOW_COMMIT_INTERVAL).map(|it| time::timestamp(it.latest))
    }
}

/// The last write on any partition. A write seen by the latest look is the last, even if other partitions are unknown.
pub fn of_topic(observed: &Observations, topic: &Name) -> Option<Timestamp> {
    let partitions = PartitionLog::of_topic(observed, topic);
    let latest = partitions.clone().flatten().filter_map(|it| it.last_write()).max()?;
    let is_known = |it: Option<PartitionLog>| {
        let has_rested = |it: &PartitionLog| it.seen_at_rest_since().is_some_and(|since| since <= time::of(latest));
        it.is_some_and(|it| it.is_empty() || it.last_write().is_some() || has_rested(&it))
    };
    (observed.seconds_since(latest) <= TOLERANCE || partitions.into_iter().all(is_known)).then_some(latest)
}
