//! When retention will reach a commit, at the measured pace.

use super::flag::Flag;
use super::observations::Observations;
use super::progress::{Motion, Progress};
use super::reading::Reading;
use super::thresholds::RETENTION_HORIZON;
use super::trend::Trend;
use crate::snapshot::TopicConfig;
/// What a record takes in a batch besides its key, value and headers.
const RECORD_OVERHEAD: usize = 10;
const OUTSIZE: usize = 64 * 1024;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Risk {
    pub seconds_left: f64,
    pub by_size: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Outlook {
    pub risk: Option<Risk>,
    /// Whether the lack of a risk may be a lack of data.
    pub is_in_doubt: bool,
}

pub fn outlook(observed: &Observations, row: &Reading, progress: &Progress, produce_rate: Option<f64>) -> Outlook {
    let matters = row.committed().is_some() && row.has_backlog() && !row.look_flags.contains(Flag::Expired);
    let (Some(motion), true) = (&progress.motion, matters) else { return Outlook::default() };
    let Some(Ok(config)) = observed.probes.configs.get(&row.topic) else {
        return Outlook { risk: None, is_in_doubt: true };
    };
    if !config.deletes() {
        return Outlook::default();
    }
    // The broker goes by a record's timestamp, however lately it came.
    let by_timestamp = row.record().and_then(|record| record.timestamp).map(|(at, _)| observed.seconds_since(at));
    let age = by_timestamp.filter(|age| *age >= 0.0);
    let (age_at_least, age_at_most) = (age.or(row.age_at_least()), age.or(row.age_at_most()));

    let has_pace = produce_rate.is_some() && motion.consume_rate.is_some();
    // An age grows no faster than the clock, whatever the pace.
    let is_far = |age: f64| config.retention_ms.is_none_or(|limit| limit as f64 / 1000.0 - age > RETENTION_HORIZON);
    let can_tell = age_at_most.is_some_and(|age| has_pace || (is_far(age) && config.retention_bytes.is_none()));
    let risk = produce_rate.and_then(|written| risk(row, motion, written, config, age_at_least, age_at_most));
    Outlook { risk, is_in_doubt: !can_tell }
}

fn risk(
    row: &Reading,
    motion: &Motion,
    written: f64,
    config: &TopicConfig,
    age_at_least: Option<f64>,
    age_at_most: Option<f64>,
) -> Option<Risk> {
    let (backlog, log) = (row.backlog()? as f64, row.log()?);
    let consumed = motion.lasting_consume_rate?;
    let losing =
        motion.trend == Some(Trend::Growing) || (consumed == 0.0 && motion.trend.is_some() && !motion.keeps_up);

    let by_time = || {
        let (age, limit) = (age_at_least?, config.retention_ms? as f64 / 1000.0);
        // Each second adds one to the age, less the seconds' worth of records that are consumed.
        let ageing = 1.0 - consumed / written.max(backlog / age.max(1.0));
        // The pace is too rough to go by for a consumer that holds its own, unless it is at the edge.
        let closing = ageing > 0.0 && (losing || age > 0.8 * limit);
        closing
            .then(|| (limit - age).max(0.0) / ageing)
            .or((age >= limit && motion.trend.is_some() && !motion.keeps_up).then_some(0.0))
    };
    let by_size = || {
        let size = row.record()?.size;
        let fit = config.retention_bytes? as f64 / record_bytes(row)?;
        // A consumer is often stuck on a record just because it is the one huge one.
        if size > OUTSIZE && fit < (log.high_watermark - log.start) as f64 {
            return None;
        }
        // Compression makes room for more, and what the log holds now evidently fits.
        let room = fit.max((log.high_watermark - log.start) as f64) - backlog;
        (losing && written > consumed).then(|| room / (written - consumed))
    };
    // Nothing is deleted from a segment before it has rolled, and the limit has passed behind it.
    let after_roll = |earliest: f64, wait: f64| {
        until_roll(row, config, written, age_at_most).map_or(earliest, |roll| earliest.max(roll + wait))
    };
    let by_time =
        by_time().zip(config.retention_ms).map(|(earliest, limit)| after_roll(earliest, limit as f64 / 1000.0));
    let by_size = by_size().zip(config.retention_bytes.zip(record_bytes(row)));
    let by_size = by_size.map(|(earliest, (limit, each))| after_roll(earliest, limit as f64 / each / written));
    let risks = [(by_time, false), (by_size, true)].into_iter();
    let risks = risks.filter_map(|(seconds, by_size)| Some(Risk { seconds_left: seconds?, by_size }));
    risks.filter(|risk| risk.seconds_left <= RETENTION_HORIZON).min_by(|a, b| a.seconds_left.total_cmp(&b.seconds_left))
}

fn record_bytes(row: &Reading) -> Option<f64> {
    Some(row.record()?.size.saturating_add(RECORD_OVERHEAD) as f64)
}

/// In how many seconds the log's only segment rolls. `None` where it may have more than one, since
/// their bounds are unknown, and where nothing is written, since then the whole log expires at once.
fn until_roll(row: &Reading, config: &TopicConfig, written: f64, age: Option<f64>) -> Option<f64> {
    let (log, each, written) = (row.log()?, record_bytes(row)?, Some(written).filter(|rate| *rate > 0.0)?);
    let held = (log.high_watermark - log.start) as f64;
    // Records that have been read are taken to have come at the pace of the unread ones, or at today's if slower.
    let (age, backlog) = (age?, row.backlog()? as f64);
    let oldest = age + (held - backlog) * (age / backlog).max(1.0 / written);
    let by_time = config.segment_ms? as f64 / 1000.0 - oldest;
    let by_size = (config.segment_bytes? as f64 / each - held) / written;
    Some(by_time.min(by_size)).filter(|seconds| *seconds > 0.0)
}
