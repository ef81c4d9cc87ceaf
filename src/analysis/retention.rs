//! When retention will reach a commit. Every command, gate and series takes its figure from here.
//!
//! Kafka deletes whole segments, and only now and then. So the figure is the earliest time at which records can go.

use super::facts::Facts;
use super::flag::Flag;
use super::observations::Observations;
use super::progress::Progress;
use super::reading::Reading;
use super::thresholds::{CLOCK_SKEW, IN_DOUBT, NEAR_RETENTION, RETENTION_HORIZON};
use super::trend::Trend;
use crate::snapshot::{Isolation, Log, Name, Position, Read, Record, TopicConfig};

/// Where its batch was not seen, a record is taken to have one to itself: 61 bytes of header, and its own fields.
const BATCH_OVERHEAD: usize = 61 + 10;
const OUTSIZE: usize = 64 * 1024;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Loss {
    pub seconds: f64,
    /// The bytes that a record is taken to need, if the limit of size comes first.
    pub record_bytes: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Outlook {
    /// `None` for unknown or never.
    pub loss: Option<Loss>,
    /// Whether the backlog has used up most of a limit.
    pub is_near: bool,
    /// Whether missing data may be the only reason why no loss is predicted.
    pub is_in_doubt: bool,
}

impl Outlook {
    pub fn is_within_a_day(&self) -> bool {
        self.loss.is_some_and(|loss| loss.seconds < RETENTION_HORIZON)
    }
}

/// Offsets a second.
#[derive(Clone, Copy)]
struct Pace {
    written: Option<f64>,
    consumed: f64,
    /// Whether lag grows. If it does not, the rates are too rough to predict a loss, unless a limit is near.
    is_losing: bool,
}

/// The outlook at the present pace. A consumer that is not seen to be at work counts as stopped.
pub fn outlook(observed: &Observations, row: &Reading, progress: &Progress, written: Option<f64>) -> Outlook {
    if row.committed().is_none() || !row.has_backlog() || row.look_flags.contains(Flag::Expired) {
        return Outlook::default();
    }
    // Traffic that began within the span of the rate is faster than that average.
    let began = row
        .age_seconds()
        .filter(|age| progress.motion.as_ref().is_some_and(|it| (CLOCK_SKEW..it.seconds).contains(age)));
    let since_then = began.zip(row.backlog()).map_or(0.0, |(age, backlog)| backlog as f64 / age);
    let written = written.map(|rate| rate.max(since_then));
    // A long wait may be within what is allowed for an unknown habit, and yet nothing shows a pace.
    let rests_unexplained =
        |it: &Facts| it.interval.is_none() && !it.member_has_committed && it.possible_wait > IN_DOUBT;
    let pace = match &progress.motion {
        _ if progress.verdict.is_some_and(|it| !it.rule.is_at_work() || rests_unexplained(&it.facts)) => {
            Some(Pace { written, consumed: 0.0, is_losing: true })
        }
        Some(motion) if motion.keeps_up => return Outlook::default(),
        Some(motion) => motion.lasting_consume_rate.zip(motion.trend).map(|(consumed, trend)| Pace {
            written,
            consumed,
            is_losing: trend == Trend::Growing || consumed == 0.0,
        }),
        None => None,
    };
    match pace {
        Some(pace) => at_pace(observed, row, pace, 0.0),
        // An age grows no faster than the clock, whatever the pace.
        None => {
            let worst = if_stopped(observed, row, written, 0.0);
            Outlook { is_in_doubt: worst.is_in_doubt || worst.is_within_a_day(), ..Outlook::default() }
        }
    }
}

/// The outlook if the consumer stopped now. `stamp_age` is how old new records are by their timestamps when they come.
pub fn if_stopped(observed: &Observations, row: &Reading, written: Option<f64>, stamp_age: f64) -> Outlook {
    at_pace(observed, row, Pace { written, consumed: 0.0, is_losing: true }, stamp_age)
}

fn at_pace(observed: &Observations, row: &Reading, pace: Pace, stamp_age: f64) -> Outlook {
    let (Some(config), Some(log), Some(backlog)) = (observed.config(&row.topic), row.log(), row.backlog()) else {
        return Outlook { is_in_doubt: true, ..Outlook::default() };
    };
    // The broker goes by a record's timestamp, however wrong that is. Of two bounds on the age, the greater is the safe
    // one.
    let age = match row.record().and_then(|record| record.timestamp) {
        _ if backlog == 0 => Some(stamp_age),
        _ if row.is_share() => row.age_at_most(),
        Some((at, _)) => Some(observed.seconds_since(at)),
        None => row.bracket().and_then(|bounds| bounds.at_most),
    };
    let backlog = Backlog { offsets: backlog as f64, age, pace };
    let by_time = config.time_limit().map(|limit| backlog.by_time(limit));
    let by_size =
        config.size_limit().map(|limit| backlog.by_size(limit, record_bytes(observed, row, limit)?, log, config));

    let mut outlook = Outlook::default();
    for reach in [by_time, by_size].into_iter().flatten() {
        let Some((used, loss)) = reach else {
            outlook.is_in_doubt = true;
            continue;
        };
        outlook.is_near |= used >= NEAR_RETENTION;
        let loss = loss.filter(|_| pace.is_losing || used >= NEAR_RETENTION);
        outlook.loss = outlook.loss.into_iter().chain(loss).min_by(|a, b| a.seconds.total_cmp(&b.seconds));
    }
    outlook
}

struct Backlog {
    offsets: f64,
    age: Option<f64>,
    pace: Pace,
}

/// The share of a limit that is used up, and when the rest will be.
type Reach = (f64, Option<Loss>);

impl Backlog {
    /// The offsets a second at which the backlog was written.
    fn density(&self) -> Option<f64> {
        Some(self.offsets / self.age?.max(1.0))
    }

    fn by_time(&self, limit: f64) -> Option<Reach> {
        let age = self.age?;
        // The oldest record ages by one second each second. Consuming takes off the seconds in which those records were
        // written.
        let ageing = match self.pace.consumed {
            0.0 => 1.0,
            consumed => 1.0 - consumed / self.pace.written?.max(self.density()?),
        };
        let seconds = if age >= limit { Some(0.0) } else { (ageing > 0.0).then(|| (limit - age) / ageing) };
        Some((age / limit.max(0.001), seconds.map(|seconds| Loss { seconds, record_bytes: None })))
    }

    /// A segment goes once the log would still be as large as the limit without it.
    fn by_size(&self, limit: f64, each: f64, log: Log, config: &TopicConfig) -> Option<Reach> {
        let (fit, written) = ((limit / each).max(1.0), self.pace.written.or(self.density().filter(|it| *it > 0.0))?);
        let growth = written - self.pace.consumed;
        let seconds =
            if self.offsets >= fit { Some(0.0) } else { (growth > 0.0).then(|| (fit - self.offsets) / growth) };
        let seconds = match self.until_first_roll(each, written, log, config) {
            Some(roll) => seconds.map(|seconds| seconds.max(roll + fit / written)).filter(|it| it.is_finite()),
            None => seconds,
        };
        Some((self.offsets / fit, seconds.map(|seconds| Loss { seconds, record_bytes: Some(each) })))
    }

    /// In how many seconds a log's first segment ends. `None` where the log may have more than one already.
    fn until_first_roll(&self, each: f64, written: f64, log: Log, config: &TopicConfig) -> Option<f64> {
        let held = (log.start == 0 && self.offsets > 0.0).then_some(log.high_watermark as f64)?;
        // Records that have been read are taken to have come at the pace of the unread ones, or at today's if slower.
        let slowest = if written > 0.0 { self.density()?.min(written) } else { self.density()? };
        let by_time = config.segment_ms? as f64 / 1000.0 - self.age? - (held - self.offsets) / slowest;
        let by_size = (config.segment_bytes? as f64 / each - held) / written;
        Some(by_time.min(by_size)).filter(|seconds| *seconds > 0.0)
    }
}

/// Where to read one of the newest records. The last offset may be a transaction marker.
pub fn newest_position(topic: &Name, partition: i32, log: Log) -> Option<Position> {
    let offset = (log.high_watermark - 2).max(log.start);
    (offset < log.high_watermark).then(|| Position {
        topic: topic.clone(),
        partition,
        offset,
        isolation: Isolation::Uncommitted,
    })
}

/// The bytes that a record takes in the log. The oldest unread record and a new one are measured, and the larger
/// counts.
fn record_bytes(observed: &Observations, row: &Reading, limit: f64) -> Option<f64> {
    let log = row.log()?;
    let newest = newest_position(&row.topic, row.partition, log).and_then(|it| observed.probes.reads.get(&it));
    let newest = if let Some(Read::Record(record)) = newest { Some(record) } else { None };
    let room = |it: &Record| it.stored_size.map_or(it.size.saturating_add(BATCH_OVERHEAD), |size| size as usize) as f64;
    // An outsized record is ignored, since a consumer is often stuck on a record just because it is huge.
    let is_usual = |it: &&Record| it.size <= OUTSIZE || room(it) * (log.high_watermark - log.start) as f64 <= limit;
    row.record().filter(is_usual).into_iter().chain(newest).map(room).reduce(f64::max).map(|bytes| bytes.max(1.0))
}
