//! The conditions that have a limit.

use super::{Answer, Value};
use crate::analysis::{Flag, Report, Row, Trend};

const UNREAD: &str = "no record could be read, so some of this may be transaction markers";
const UNCOMMITTED: &str = "this counts a partition without a commit; --uncommitted ignore would lift it";
pub const NO_COMMIT: &str = "there are records and no commit. Use --uncommitted ignore to leave such partitions out.";
pub const NO_AGE: &str = "the age is unknown. It takes the Read right, records with timestamps, and no --no-age.";
const SHARE_AGE: &str = "the age has bounds on both sides of the limit: Kafka does not tell which records a share group is done with. Look again, or use --max-lag.";
pub const NO_TREND: &str = "too few commits were seen to tell the trend. Use a --window of at least three commits.";

const UNREPLICATED: &str = "this counts records above a high watermark that has stopped";
pub const NO_LOG_END: &str = "too few replicas may be in sync, and whether the leader holds records above the high watermark is unknown. laglens replicas says why.";

/// A commit beyond the end has nothing to read, and is as far from caught up as can be.
fn negative(rows: &[&Row]) -> Option<Answer> {
    let lag = rows.iter().filter(|row| row.flags.has(Flag::Negative)).filter_map(|row| row.lag()).min()?;
    Some(Answer::Violated(Value::Count(lag), Some("negative lag violates every limit")))
}

pub fn unread(row: &Row) -> Option<&'static str> {
    (row.committed().is_some() && row.backlog() > Some(0) && row.record().is_none()).then_some(UNREAD)
}

/// `backlog` is that of `rows` together.
pub fn lag(rows: &[&Row], backlog: i64, limit: i64) -> Answer {
    if backlog <= limit {
        let is_in_doubt = rows.iter().any(|row| row.replication_fault().is_some());
        return negative(rows).unwrap_or(if is_in_doubt { Answer::Unknown(NO_LOG_END) } else { Answer::Holds });
    } else if rows.iter().any(|row| row.unreplicated() > 0) {
        return Answer::Violated(Value::Count(backlog), Some(UNREPLICATED));
    }
    let uncommitted = rows
        .iter()
        .filter(|row| row.committed().is_none())
        .filter_map(|row| row.backlog())
        .fold(0, i64::saturating_add);
    let remark =
        if backlog - uncommitted <= limit { Some(UNCOMMITTED) } else { rows.iter().find_map(|row| unread(row)) };
    Answer::Violated(Value::Count(backlog), remark)
}

pub fn age(row: &Row, limit: f64) -> Answer {
    match readable_age(row, limit) {
        Answer::Holds if row.unreplicated() > 0 => Answer::Unknown(
            "the partition is unreplicated: records wait above a high watermark that has stopped, where their age cannot be read. laglens diagnose says more.",
        ),
        Answer::Holds if row.replication_fault().is_some() => Answer::Unknown(NO_LOG_END),
        answer => answer,
    }
}

fn readable_age(row: &Row, limit: f64) -> Answer {
    negative(&[row]).unwrap_or_else(|| match (row.age_at_least(), row.age_at_most()) {
        _ if row.backlog() == Some(0) => Answer::Holds,
        _ if row.committed().is_none() => Answer::Unknown(NO_COMMIT),
        (Some(age), _) if row.age_seconds().map_or(age >= limit, |age| age > limit) => {
            Answer::Violated(Value::Seconds(age), unread(row))
        }
        (_, Some(age)) if age <= limit => Answer::Holds,
        (_, Some(_)) if row.is_share() => Answer::Unknown(SHARE_AGE),
        _ => Answer::Unknown(NO_AGE),
    })
}

pub fn drain_time(row: &Row, limit: f64, report: &Report) -> Answer {
    negative(&[row]).unwrap_or_else(|| match (row.trend(), row.drain_seconds()) {
        _ if row.unreplicated() > 0 => Answer::Violated(Value::Word(Flag::Unreplicated.name()), None),
        _ if row.replication_fault().is_some() => Answer::Unknown(NO_LOG_END),
        _ if row.backlog() == Some(0) => Answer::Holds,
        _ if row.committed().is_none() => Answer::Unknown(NO_COMMIT),
        _ if row.is_frozen_beyond_habit() => Answer::Violated(Value::Word("frozen"), unread(row)),
        (Some(Trend::Growing), _) => Answer::Violated(Value::Word("growing"), None),
        (Some(Trend::Steady), _) => match age(row, report.criteria.stale_after.as_secs_f64()) {
            Answer::Violated(_, remark) => Answer::Violated(Value::Word("stale"), remark),
            other => other,
        },
        (_, Some(seconds)) if seconds > limit => Answer::Violated(Value::Seconds(seconds), None),
        (_, Some(_)) => Answer::Holds,
        // A record that has only just come to a quiet partition has no trend yet, and is no backlog.
        _ if row.keeps_up() => Answer::Holds,
        _ => Answer::TooEarly(NO_TREND),
    })
}
