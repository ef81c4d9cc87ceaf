//! One page that needs nothing else: no script, no font and no request.

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::curve::{Axis, Curve};
use super::entries::{Entry, entries};
use super::{UNEVENTFUL, caveat, drawn, end_label, is_uneventful};
use crate::analysis::diagnose::{Finding, Step};
use crate::analysis::timeline::{HistoryReport, Timeline};
use crate::analysis::{GroupReport, Status};
use crate::render::{Invocation, messages, table};
use crate::words::{printable, some_of};

const STYLE: &str = include_str!("page.css");
const PARTITIONS: usize = 6;
/// More marks than this would hide the chart.
const MOST_MARKS: usize = 24;
/// This is a mark's share of the chart's width. The style sheet shrinks the marks to it on a narrow screen.
const MARK_WIDTH: f64 = 0.04;

pub fn write(out: &mut impl Write, history: &HistoryReport, invocation: &Invocation) -> io::Result<()> {
    let report = &history.report;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Consumer lag: " (printable(&some_of(report.groups.iter().map(|group| &group.name)))) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                @for text in messages::by_cause(&report.problems) {
                    p .card.critical { b { "Not measured: " } (printable(&text)) }
                }
                @for group in &report.groups { (of_group(history, group, invocation)) }
                footer {
                    @for note in &report.note_texts() { p { "Note: " (printable(note)) } }
                    p { "Lag is counted in offsets, and times are in UTC. Made by laglens " (env!("CARGO_PKG_VERSION")) "." }
                }
            }
        }
    };
    writeln!(out, "{}", page.into_string())
}

fn of_group(history: &HistoryReport, group: &GroupReport, invocation: &Invocation) -> Markup {
    let drawn = drawn(history, group);
    html! {
        article {
            h1 { (printable(&group.name)) " " span class={ "badge " (group.totals.status.name()) } { (group.totals.status.name()) } }
            @if let Some((timeline, axis)) = drawn { (past(history, timeline, axis)) }
            h2 { (drawn.map_or("State".to_owned(), |(_, axis)| end_label(history, axis))) }
            p { "Status " (table::summary(group)) }
            @for it in &group.findings { (finding(group, it, invocation)) }
        }
    }
}

fn past(history: &HistoryReport, timeline: &Timeline, axis: Axis) -> Markup {
    let (points, entries) = (&timeline.points, entries(&timeline.events, axis));
    let total = Curve::total(points, axis);
    let worst = Curve::worst(points, axis, if points.partitions().nth(1).is_some() { PARTITIONS } else { 0 });
    let top = worst.iter().map(|(_, curve)| curve.peak).max().unwrap_or(0);
    html! {
        p .faint { "Total lag " (axis.title()) ": " (total.figures()) "." }
        (chart("large", &total, total.peak, axis, if entries.len() <= MOST_MARKS { &entries } else { &[] }))
        @if let Some(text) = caveat(points) { p .faint { (text) } }
        h2 { "Timeline" }
        table {
            @for (number, entry) in (1..).zip(&entries) {
                tr class=(class(entry)) {
                    td { span .number { (number) } }
                    td { time datetime=(entry.at) { (axis.time(entry.at)) } }
                    th scope="row" { (entry.kind) }
                    td { (printable(&entry.text)) }
                }
            }
        }
        @if is_uneventful(history, timeline) { p { (UNEVENTFUL) } }
        @if !worst.is_empty() {
            h2 { "Partitions with the most lag" }
            div .partitions {
                @for ((topic, partition), curve) in &worst {
                    figure {
                        figcaption { b { (printable(topic)) "/" (partition) } " " span .faint { (curve.figures()) } }
                        (chart("small", curve, top, axis, &[]))
                    }
                }
            }
        }
    }
}

fn class(entry: &Entry) -> &'static str {
    entry.status.map_or("plain", Status::name)
}

/// Only the lines are stretched to the page's width. Text stands over them, and keeps its size.
fn chart(size: &str, curve: &Curve, peak: i64, axis: Axis, marks: &[Entry]) -> Markup {
    let (levels, is_large) = (levels(peak), size == "large");
    let top = levels.last().copied().unwrap_or(1) as f64;
    let point =
        |&(place, lag): &(f64, i64)| format!("{:.1},{:.1}", 1000.0 * place, 1000.0 * (1.0 - lag.max(0) as f64 / top));
    let left = |place: f64| format!("left:{:.2}%", 100.0 * place);
    let rows = rows(marks, axis);
    html! {
        div class={ "chart " (size) } style={ "--rows:" (rows.iter().max().map_or(1, |last| last + 1)) } {
            @for level in levels.iter().filter(|level| is_large || [0.0, top].contains(&(**level as f64))) {
                div .level style={ "bottom:" (format!("{:.2}%", 100.0 * *level as f64 / top)) } { span { (level) } }
            }
            svg viewBox="0 0 1000 1000" preserveAspectRatio="none" role="img" aria-label={ "Lag over time: " (curve.figures()) } {
                @for line in &curve.lines {
                    @let drawn = line.iter().map(point).collect::<Vec<_>>().join(" ");
                    @let (first, last) = (line[0], line[line.len() - 1]);
                    polygon points={ (point(&(first.0, 0))) " " (drawn) " " (point(&(last.0, 0))) } {}
                    // A line of one point shows as a dot.
                    polyline points={ (drawn) " " (point(&last)) } {}
                }
            }
            @for (place, label) in axis.ticks(if is_large { 7 } else { 3 }) { span .tick style=(left(place)) { (label) } }
            @for ((number, entry), row) in (1..).zip(marks).zip(&rows) {
                div class={ "mark " (class(entry)) } style={ (left(axis.place(entry.at))) ";--row:" (row) } {
                    span .number title={ (axis.time(entry.at)) " " (entry.kind) } { (number) }
                }
            }
        }
    }
}

/// Round lags from 0 up to the first that is no less than the peak.
fn levels(peak: i64) -> Vec<i64> {
    let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    let step = steps.find(|step| *step > (peak - 1) / 6).unwrap_or(peak);
    (0..=(peak.max(1) - 1) / step + 1).map(|index| index.saturating_mul(step)).collect()
}

/// Marks that would overlap go into further rows, as many as that takes.
fn rows(marks: &[Entry], axis: Axis) -> Vec<usize> {
    let mut ends = Vec::<f64>::new();
    let row = |entry: &Entry| {
        let place = axis.place(entry.at);
        let row = ends.iter().position(|end| place - end > MARK_WIDTH).unwrap_or(ends.len());
        ends.resize(ends.len().max(row + 1), place);
        ends[row] = place;
        row
    };
    marks.iter().map(row).collect()
}

fn finding(group: &GroupReport, finding: &Finding, invocation: &Invocation) -> Markup {
    html! {
        section class={ "card " (finding.severity.status().name()) } {
            h3 { (finding.code.name()) " (" (finding.severity.name()) ")" }
            p { (printable(&finding.summary)) }
            ul { @for line in &finding.evidence { li { (printable(line)) } } }
            p { b { "Cause: " } (printable(&finding.cause)) }
            @for (index, step) in finding.next_steps.iter().enumerate() {
                @let text = invocation.step(&group.name, step);
                @match step {
                    Step::Say(_) => p { @if index == 0 { b { "Next: " } } (printable(&text)) },
                    Step::Run(_) => pre { (printable(&text)) },
                    Step::Declare(_) => pre { (text) },
                }
            }
        }
    }
}
