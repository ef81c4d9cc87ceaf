//! For each topic: its settings, its partitions, and the groups that read it.

use std::io::{self, Write};

use jiff::Timestamp;

use super::columns::{oldest, since, total};
use crate::analysis::{Flag, PartitionFacts, TopicReport, TopicsReport, Totals, diagnose};
use crate::render::Screen;
use crate::render::grid::{self, Cell, Column, Fit};
use crate::snapshot::{GroupState, Log, Name};
use crate::words::{count, rate};

pub fn topics(out: &mut impl Write, screen: Screen, report: &TopicsReport) -> io::Result<()> {
    for (index, topic) in report.topics.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        screen.paragraph(out, &topic.name, None, &summary(topic, report))?;
        writeln!(out)?;
        grid::write(
            out,
            screen,
            &partitions(report.at.is_some()),
            &Vec::from_iter(topic.partitions.iter().map(|it| (it, report.taken_at))),
        )?;
        writeln!(out)?;
        match (topic.readers.is_empty(), report.problems.is_empty()) {
            (true, true) => writeln!(out, "No group that you may describe reads it.")?,
            (true, false) => writeln!(out, "No group was found to read it.")?,
            (false, _) => grid::write(out, screen, &readers(), &topic.readers)?,
        }
    }
    Ok(())
}

fn summary(topic: &TopicReport, report: &TopicsReport) -> String {
    let settings = topic.config.as_ref().map_or("Retention unknown.".to_owned(), |config| {
        let timestamps = config.timestamp_type.map_or("unknown", |kind| kind.name());
        format!(
            "Retention {}. Cleanup {}. Timestamps {timestamps}.",
            diagnose::retention(config),
            config.cleanup_policy
        )
    });
    let at = report.at.map_or(String::new(), |time| format!(" OFFSET-AT is the first offset from {time:.3} on."));
    format!("{}. {settings}{at}", count(topic.partitions.len(), "partition"))
}

/// Each row comes with the time of the look.
fn partitions<'a>(with_time: bool) -> Vec<Column<(&'a PartitionFacts, Timestamp)>> {
    type C<'a> = Column<(&'a PartitionFacts, Timestamp)>;
    fn log(it: &PartitionFacts) -> Option<&Log> {
        it.partition.log.as_ref().ok()
    }
    fn brokers(cell: &mut Cell, ids: &[i32]) {
        cell.list(ids.iter().map(i32::to_string).collect::<Vec<_>>().iter().map(String::as_str));
    }
    let mut columns = vec![
        C::number("PARTITION", |(it, _), cell| cell.number(Some(it.number))).short("PART"),
        C::number("LOG-START-OFFSET", |(it, _), cell| cell.number(log(it).map(|log| log.start))).short("START"),
        C::number("LOG-END-OFFSET", |(it, _), cell| cell.number(log(it).map(|log| log.high_watermark))).short("END"),
        C::number("LAST-STABLE", |(it, _), cell| cell.number(log(it).map(|log| log.stable))).short("STABLE"),
    ];
    columns.extend(with_time.then(|| C::number("OFFSET-AT", |(it, _), cell| cell.number(it.offset_at))));
    columns.extend([
        C::number("LAST-WRITE", |(it, now), cell| cell.value(it.last_write.map(|at| since(at, *now)))).short("WRITE"),
        C::number("IN/S", |(it, _), cell| cell.value(it.produce_rate.map(rate))).fit(Fit::Drop),
        C::number("LEADER", |(it, _), cell| cell.number(it.partition.placement.leader)),
        C::text("REPLICAS", |(it, _), cell| brokers(cell, &it.partition.placement.replicas)),
        C::text("OUT-OF-SYNC", |(it, _), cell| match &it.partition.placement.out_of_sync[..] {
            [] => cell.text("none"),
            ids => brokers(cell, ids),
        }),
    ]);
    columns
}

fn readers() -> [Column<(Name, GroupState, Totals)>; 7] {
    type C = Column<(Name, GroupState, Totals)>;
    [
        C::text("GROUP", |(name, ..), cell| cell.text(name)).fit(Fit::OwnLine),
        C::text("STATE", |(_, state, _), cell| cell.value(state.name())),
        C::number("TOTAL-LAG", |(.., totals), cell| total(cell, totals, totals.total_lag)),
        C::number("MAX-LAG", |(.., totals), cell| total(cell, totals, totals.max_lag)),
        C::number("AGE", |(.., totals), cell| cell.value(oldest(totals))),
        C::text("STATUS", |(.., totals), cell| cell.text(totals.status.name())).coloured(|(.., totals)| totals.status),
        C::text("FLAGS", |(.., totals), cell| cell.list(totals.flags.iter().map(Flag::name))).fit(Fit::Wrap),
    ]
}
