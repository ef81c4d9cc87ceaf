//! A partition receives far more than the rest of its topic, and falls behind.

use super::evidence::{each, places};
use super::{Case, Code, Finding, Severity};
use crate::analysis::Row;
use crate::analysis::thresholds::HOT_PARTITION;
use crate::words::{count, rate};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let outpaced: Vec<_> = case.falling_behind().into_iter().flat_map(|(_, rows)| rows).collect();
    let is_outpaced = |row: &Row| outpaced.iter().any(|other| std::ptr::eq(*other, row));
    let mut shares = Vec::new();
    for topic in case.group.rows.chunk_by(|a, b| a.topic == b.topic).filter(|rows| rows.len() > 1) {
        let Some(total) = topic.iter().map(Row::produce_rate).sum::<Option<f64>>() else { continue };
        for (row, own) in topic.iter().filter_map(|row| Some((row, row.produce_rate()?))) {
            if own > 0.0 && own >= HOT_PARTITION * (total - own) / (topic.len() - 1) as f64 && is_outpaced(row) {
                shares.push((row, own / total, topic.len()));
            }
        }
    }
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let rows: Vec<_> = shares.iter().map(|(row, ..)| *row).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let traffic = |row: &Row| {
        let (_, share, partitions) = shares.iter().find(|(hot, ..)| std::ptr::eq(*hot, row))?;
        let consumed =
            row.consume_rate().map_or(String::new(), |consumed| format!(", and {} consumed", rate(consumed)));
        Some(format!(
            "{:.0}% of the traffic of {partitions} partitions; {} a second are written{consumed}.",
            share * 100.0,
            rate(row.produce_rate()?)
        ))
    };
    let summary = format!("Far more is written to {} than to the rest, and lag grows there.", places(&rows));
    let finding = Finding::new(Code::HotPartition, Severity::Warning, &rows, summary)
        .seen(each(&rows, traffic))
        .seen(each(&rows, |row| Some(keys(case, row))))
        .because("One key dominates, or a producer always picks this partition.")
        .say(match rows.iter().filter_map(|row| shares_its_owner(case, row)).max() {
            Some(true) => {
                "Its owner also reads other busy partitions, so more consumers help until it has one to itself."
            }
            Some(false) => "More consumers will not help, since one reads a partition alone.",
            None => "Its owner is unknown. More consumers help only if that one also reads other busy partitions.",
        })
        .say("Have the producers spread those records, or handle them in parallel within the consumer.");
    vec![finding]
}

/// `None` if the partition's owner is unknown.
fn shares_its_owner(case: &Case, hot: &Row) -> Option<bool> {
    hot.owner.as_ref()?;
    let mut others = case.group.rows.iter().filter(|row| !std::ptr::eq(*row, hot));
    Some(others.any(|row| row.owner == hot.owner && row.produce_rate().is_some_and(|rate| rate > 0.0)))
}

fn keys(case: &Case, row: &Row) -> String {
    let Some(sample) = case.observed.probes.keys.get(&row.partition_id()).filter(|it| it.records > 0) else {
        return "its keys were not sampled. That takes laglens diagnose, and the Read right.".to_owned();
    };
    let of = |part: usize| format!("{part} of its latest {}", count(sample.records, "record"));
    let key = if case.criteria.show_keys { sample.key.as_ref() } else { None };
    match key {
        _ if sample.without_key * 2 > sample.records => format!("{} have no key.", of(sample.without_key)),
        _ if sample.commonest * 5 < sample.records => {
            format!("no key dominates; the commonest is on {}.", of(sample.commonest))
        }
        Some(key) => format!("the key {key} is on {}.", of(sample.commonest)),
        None => format!("one key is on {}.", of(sample.commonest)),
    }
}
