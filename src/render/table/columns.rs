//! The columns of each table.

use std::borrow::Cow;
use std::io::{self, Write};

use jiff::Timestamp;

use crate::analysis::thresholds::IN_DOUBT;
use crate::analysis::{
    AgeBounds, Flag, GroupReport, LastCommit, MemberReport, Row, Rule, Status, TopicTotals, Totals, Trend,
};
use crate::render::Screen;
use crate::render::grid::{self, Cell, Column, Fit};
use crate::snapshot::Listing;
use crate::snapshot::{Protocol, TopicPartition};
use crate::words;

#[derive(Clone, Copy)]
pub struct Shape {
    pub several_groups: bool,
    pub window: bool,
    pub last_commits: bool,
    pub last_writes: bool,
}

fn group<'a, T>() -> Column<(&'a GroupReport, T)> {
    Column::<(&GroupReport, T)>::text("GROUP", |(group, _), cell| cell.text(&group.name)).fit(Fit::Heading)
}

pub fn partitions<'a>(shape: Shape) -> Vec<Column<(&'a GroupReport, &'a Row)>> {
    type C<'a> = Column<(&'a GroupReport, &'a Row)>;
    let mut columns = Vec::from_iter(shape.several_groups.then(group));
    columns.extend([
        C::text("TOPIC", |(_, row), cell| cell.text(&row.topic)).fit(Fit::Heading),
        C::number("PARTITION", |(_, row), cell| cell.number(Some(row.partition))).short("PART"),
        C::number("CURRENT-OFFSET", |(_, row), cell| cell.number(row.committed())).short("CURRENT"),
        C::number("LOG-END-OFFSET", |(_, row), cell| cell.number(row.log().map(|log| log.high_watermark)))
            .short("LOG-END"),
        C::number("LAG", |(_, row), cell| lag(cell, row)),
        C::number("AGE", |(_, row), cell| cell.value(age(row))),
    ]);
    if shape.last_commits {
        columns.push(C::number("LAST-COMMIT", |(_, row), cell| cell.value(ago(row.last_commit()))).short("COMMIT"));
    }
    if shape.last_writes {
        let column = C::number("LAST-WRITE", |(group, row), cell| {
            cell.value(group.last_write(row).map(|at| since(at, group.taken_at)))
        });
        columns.push(column.short("WRITE").fit(Fit::Drop));
    }
    if shape.window {
        columns.extend([
            C::number("IN/S", |(_, row), cell| cell.value(row.produce_rate().map(words::rate))).fit(Fit::Drop),
            C::number("OUT/S", |(_, row), cell| cell.value(row.consume_rate().map(words::rate))).fit(Fit::Drop),
            C::text("TREND", |(_, row), cell| cell.value(row.trend().map(Trend::name))).fit(Fit::DropLast),
            C::number("DRAIN", |(_, row), cell| cell.value(row.drain_seconds().map(words::duration))).fit(Fit::Drop),
        ]);
    }
    columns.extend([
        C::text("OWNER", |(_, row), cell| cell.text(&owner(row).unwrap_or_default())).fit(Fit::Shorten),
        C::text("STATUS", |(_, row), cell| cell.list(conditions(row))).fit(Fit::Wrap).coloured(|(_, row)| row.status),
    ]);
    columns
}

fn lag(cell: &mut Cell, row: &Row) {
    let bound = row.lag_at_most().inspect(|_| cell.word("<="));
    cell.number(row.lag().or(bound));
}

/// Several members of a share group are counted, in one word like any other cell.
pub fn owner(row: &Row) -> Option<Cow<'_, str>> {
    match row.owner_count() {
        0 | 1 => Some(row.owner.as_ref()?.label().into()),
        members => Some(format!("{members}-members").into()),
    }
}

/// A bound is marked as one.
pub fn age(row: &Row) -> Option<String> {
    let AgeBounds { at_least, at_most } = row.age_bounds().unwrap_or_default();
    [("", row.age_seconds()), (">", at_least), ("<", at_most)].into_iter().find_map(marked)
}

/// The age of a group's oldest unread record. Of two bounds, the lower says more once records have waited for a while.
pub fn oldest(totals: &Totals) -> Option<String> {
    let AgeBounds { at_least, at_most } = totals.age;
    let bounds = if totals.flags.contains(Flag::Stale) || at_least.is_some_and(|age| age >= IN_DOUBT) {
        [(">", at_least), ("<", at_most)]
    } else {
        [("<", at_most), (">", at_least)]
    };
    [("", totals.age.exact())].into_iter().chain(bounds).find_map(marked)
}

pub fn ago(last: Option<LastCommit>) -> Option<String> {
    marked((if last?.at.is_some() { "" } else { ">" }, Some(last?.seconds)))
}

/// A write that came just after the look counts as one at the look.
pub fn since(time: Timestamp, now: Timestamp) -> String {
    words::duration(now.duration_since(time).as_secs_f64().max(0.0))
}

fn marked((sign, seconds): (&str, Option<f64>)) -> Option<String> {
    let mut text = words::duration(seconds?);
    text.insert_str(0, sign);
    Some(text)
}

/// What is the matter with a row, which is not always a flag.
pub fn conditions(row: &Row) -> impl Iterator<Item = &'static str> {
    let has_no_flag = row.flags.iter().next().is_none();
    // What else is the matter with an abandoned row matters to nobody.
    let flags = row.flags.iter().filter(|flag| row.status != Status::Abandoned || *flag == Flag::Abandoned);
    let unflagged = if row.damage().is_some() {
        Some("damaged")
    } else if row.rule() == Some(Rule::Growing) {
        Some(Trend::Growing.name())
    } else {
        has_no_flag.then(|| row.status.name())
    };
    unflagged.into_iter().chain(flags.map(Flag::name))
}

pub fn topics<'a>(shape: Shape) -> Vec<Column<(&'a GroupReport, TopicTotals)>> {
    type C<'a> = Column<(&'a GroupReport, TopicTotals)>;
    let mut columns = Vec::from_iter(shape.several_groups.then(group));
    columns.extend([
        C::text("TOPIC", |(_, it), cell| cell.text(&it.topic)).fit(Fit::OwnLine),
        C::number("PARTITIONS", |(_, it), cell| cell.number(Some(it.partition_count))).short("PARTS"),
        C::number("TOTAL-LAG", |(_, it), cell| total(cell, &it.totals, it.totals.total_lag)).short("TOTAL"),
        C::number("MAX-LAG", |(_, it), cell| total(cell, &it.totals, it.totals.max_lag))
            .short("MAX")
            .fit(Fit::DropLast),
        C::number("AGE", |(_, it), cell| cell.value(oldest(&it.totals))),
        C::text("STATUS", |(_, it), cell| cell.text(it.totals.status.name())).coloured(|(_, it)| it.totals.status),
        C::text("FLAGS", |(_, it), cell| cell.list(it.totals.flags.iter().map(Flag::name))).fit(Fit::Wrap),
    ]);
    columns
}

pub fn members<'a>(shape: Shape) -> Vec<Column<(&'a GroupReport, MemberReport)>> {
    type C<'a> = Column<(&'a GroupReport, MemberReport)>;
    let mut columns = Vec::from_iter(shape.several_groups.then(group));
    columns.extend([
        C::text("CONSUMER-ID", |(_, it), cell| cell.text(it.member.as_ref().map_or("", |member| &member.consumer_id)))
            .fit(Fit::Shorten),
        C::text("HOST", |(_, it), cell| cell.text(it.member.as_ref().map_or("", |member| &member.host))),
        C::text("CLIENT-ID", |(_, it), cell| cell.text(it.member.as_ref().map_or("", |member| &member.client_id)))
            .fit(Fit::Shorten),
        C::number("#PARTITIONS", |(_, it), cell| cell.number(Some(it.partitions.len()))).short("#"),
        C::number("LAG", |(_, it), cell| total(cell, &it.totals, it.totals.total_lag)),
        C::text("STATUS", |(_, it), cell| cell.text(it.totals.status.name())).coloured(|(_, it)| it.totals.status),
        C::text("ASSIGNMENT", |(_, it), cell| cell.text(&assignment(&it.partitions))).fit(Fit::Wrap),
        C::text("SUBSCRIPTION", |(_, it), cell| cell.text(&it.subscription().unwrap_or_default().join(",")))
            .fit(Fit::Drop),
    ]);
    columns
}

/// `orders:0-2,5;audit:1`.
pub fn assignment(partitions: &[TopicPartition]) -> String {
    let of_topic = |same: &[TopicPartition]| {
        let run = |run: &[TopicPartition]| match run {
            [(_, first), .., (_, last)] => format!("{first}-{last}"),
            _ => run[0].1.to_string(),
        };
        let runs: Vec<_> = same.chunk_by(|a, b| a.1.checked_add(1) == Some(b.1)).map(run).collect();
        format!("{}:{}", same[0].0, runs.join(","))
    };
    partitions.chunk_by(|a, b| a.0 == b.0).map(of_topic).collect::<Vec<_>>().join(";")
}

type OfGroup<'a> = Column<&'a GroupReport>;

fn group_basics<'a>() -> [OfGroup<'a>; 3] {
    [
        OfGroup::text("GROUP", |group, cell| cell.text(&group.name)).fit(Fit::OwnLine),
        OfGroup::text("STATE", |group, cell| cell.value(group.state().name())).fit(Fit::DropLast),
        OfGroup::number("MEMBERS", |group, cell| cell.number(group.member_count())),
    ]
}

fn group_status<'a>() -> OfGroup<'a> {
    OfGroup::text("STATUS", |group, cell| cell.text(group.totals.status.name())).coloured(|it| it.totals.status)
}

/// A terminal may have no room for FLAGS, so there a group without a finding shows its first flag.
fn finding<'a>(screen: Screen) -> OfGroup<'a> {
    fn code(group: &GroupReport) -> Option<&'static str> {
        Some(group.findings.first()?.code.name())
    }
    fn reason(group: &GroupReport) -> Option<&'static str> {
        let flag = || group.totals.flags.iter().next().filter(|_| group.totals.status != Status::Ok);
        code(group).or_else(|| flag().map(Flag::name))
    }
    match screen.width {
        Some(_) => OfGroup::text("FINDING", |group, cell| cell.value(reason(group))),
        None => OfGroup::text("FINDING", |group, cell| cell.value(code(group))),
    }
}

pub fn groups<'a>(shape: Shape, screen: Screen) -> Vec<OfGroup<'a>> {
    let [name, state, members] = group_basics();
    let mut columns = vec![
        name,
        state.fit(Fit::Spare { rank: 2 }),
        members.fit(Fit::Spare { rank: 4 }),
        OfGroup::number("TOTAL-LAG", |group, cell| total(cell, &group.totals, group.totals.total_lag)).short("TOTAL"),
        OfGroup::number("MAX-LAG", |group, cell| total(cell, &group.totals, group.totals.max_lag))
            .short("MAX")
            .fit(Fit::Spare { rank: 1 }),
        OfGroup::number("AGE", |group, cell| cell.value(oldest(&group.totals))).fit(Fit::Spare { rank: 5 }),
    ];
    if shape.last_commits {
        let column = OfGroup::number("LAST-COMMIT", |group, cell| cell.value(ago(group.last_commit())));
        columns.push(column.short("COMMIT").fit(Fit::Spare { rank: 6 }));
    }
    if shape.window {
        let column = OfGroup::text("TREND", |group, cell| cell.value(group.totals.trend.map(Trend::name)));
        columns.push(column.fit(Fit::Spare { rank: 3 }));
    }
    let flags = OfGroup::text("FLAGS", |group, cell| cell.list(group.totals.flags.iter().map(Flag::name)));
    columns.extend([group_status(), flags.fit(Fit::Spare { rank: 0 }), finding(screen)]);
    columns
}

pub fn overview<'a>(screen: Screen) -> Vec<OfGroup<'a>> {
    let [name, _, members] = group_basics();
    vec![
        name,
        group_status(),
        members.fit(Fit::Spare { rank: 0 }),
        OfGroup::number("LAG", |group, cell| total(cell, &group.totals, group.totals.total_lag)),
        OfGroup::number("AGE", |group, cell| cell.value(oldest(&group.totals))).fit(Fit::Spare { rank: 1 }),
        finding(screen),
    ]
}

pub fn states<'a>() -> Vec<OfGroup<'a>> {
    let mut columns = Vec::from(group_basics());
    columns.extend([
        OfGroup::number("COORDINATOR", |group, cell| cell.number(group.coordinator)),
        OfGroup::text("TYPE", |group, cell| cell.value(group.protocol_name())),
        OfGroup::text("ASSIGNMENT-STRATEGY", |group, cell| {
            cell.text(group.membership.as_ref().and_then(|it| it.assignor.as_deref()).unwrap_or_default());
        })
        .short("STRATEGY"),
    ]);
    columns
}

/// A lower bound is marked as one.
pub fn total(cell: &mut Cell, totals: &Totals, number: Option<i64>) {
    if number.is_some() && !totals.complete {
        cell.text(">=");
    }
    cell.number(number);
}

/// Bare names, as Kafka's `--list` prints them, or a table if a column is asked for.
pub fn listings(
    out: &mut impl Write,
    screen: Screen,
    listings: &[Listing],
    state: bool,
    protocol: bool,
) -> io::Result<()> {
    if !state && !protocol {
        return listings.iter().try_for_each(|listing| writeln!(out, "{}", words::identifying(&listing.name)));
    }
    type C = Column<Listing>;
    let mut columns = vec![C::text("GROUP", |listing, cell| cell.text(&listing.name)).fit(Fit::OwnLine)];
    columns.extend(protocol.then(|| C::text("TYPE", |listing, cell| cell.value(listing.protocol.map(Protocol::name)))));
    columns.extend(state.then(|| C::text("STATE", |listing, cell| cell.value(listing.state.name()))));
    grid::write(out, screen, &columns, listings)
}
