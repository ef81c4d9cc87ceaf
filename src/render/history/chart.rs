//! Charts in a terminal.

use std::io::{self, Write};

use super::curve::{Axis, Curve};
use crate::analysis::timeline::Points;
use crate::render::Screen;
use crate::render::diagnosis::BARS;
use crate::words::{printable, shorten, width_of};

const HEIGHT: usize = 8;
const PARTITIONS: usize = 5;
/// In a pipe too, so that it can be pasted into a ticket.
const USUAL_WIDTH: usize = 100;
const UNKNOWN: char = '·';

/// The total lag, and under it on the same axis that of the worst partitions.
pub fn write(out: &mut impl Write, screen: Screen, points: &Points, axis: Axis) -> io::Result<()> {
    let total = Curve::total(points, axis);
    let several = points.partitions().nth(1).is_some();
    let worst = Curve::worst(points, axis, if several { PARTITIONS } else { 0 });
    let width = screen.width.unwrap_or(USUAL_WIDTH).clamp(40, 140);
    let name = |(topic, partition): &(_, i32)| shorten(&printable(&format!("{topic}/{partition}")), width / 4);
    let names: Vec<_> = worst.iter().map(|(partition, _)| name(partition)).collect();
    let margin = names.iter().map(|name| width_of(name)).fold(total.peak.to_string().len(), usize::max);
    let figures = worst.iter().map(|(_, curve)| format!(" peak {}", curve.peak).len()).max().unwrap_or(0);
    let count = width.saturating_sub(margin + 3 + figures).max(10);

    let columns = total.columns(count);
    let height = if total.peak > 0 { HEIGHT } else { 1 };
    for row in (0..height).rev() {
        let label = if row + 1 == height && total.peak > 0 { total.peak.to_string() } else { String::new() };
        let line = format!(
            "{label:>margin$} {}{}",
            if label.is_empty() { '│' } else { '┤' },
            bars(&columns, total.peak, row, height)
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    let (rule, labels) = time_axis(axis, count);
    writeln!(out, "{:>margin$} └{rule}", 0)?;
    writeln!(out, "{}", format!("{:margin$}  {labels}", "").trim_end())?;

    // One scale for all, so that they can be compared.
    let top = worst.iter().map(|(_, curve)| curve.peak).max().unwrap_or(0);
    let mut has_unknown = columns.contains(&None);
    for (name, (_, curve)) in names.iter().zip(&worst) {
        let (padding, columns) = (" ".repeat(margin - width_of(name)), curve.columns(count));
        writeln!(out, "{padding}{name} │{} peak {}", bars(&columns, top, 0, 1), curve.peak)?;
        has_unknown |= columns.contains(&None);
    }
    if has_unknown {
        screen.item(out, "", &format!("A {UNKNOWN} marks a time at which the lag is unknown."))?;
    }
    super::caveat(points).map_or(Ok(()), |text| screen.item(out, "", text))
}

/// One of `height` rows, counted from the bottom. Any lag at all shows.
fn bars(columns: &[Option<i64>], top: i64, row: usize, height: usize) -> String {
    let bar = |lag: &Option<i64>| match *lag {
        None if row == 0 => UNKNOWN,
        Some(lag @ 1..) => {
            let eighths = ((lag as f64 / top as f64 * (8 * height) as f64).round() as usize).max(1);
            eighths.checked_sub(8 * row + 1).map_or(' ', |level| BARS[level.min(7)])
        }
        _ => ' ',
    };
    columns.iter().map(bar).collect()
}

/// The rule with its ticks, and the line of times under it.
fn time_axis(axis: Axis, count: usize) -> (String, String) {
    let (mut rule, mut labels) = (vec!['─'; count], String::new());
    for (place, label) in axis.ticks(count / 10) {
        let column = ((place * count as f64) as usize).min(count - 1);
        let start = column.saturating_sub(label.len() / 2).min(count.saturating_sub(label.len()));
        if labels.is_empty() || start > labels.len() {
            rule[column] = '┬';
            labels = format!("{labels:start$}{label}");
        }
    }
    (rule.into_iter().collect(), labels)
}
