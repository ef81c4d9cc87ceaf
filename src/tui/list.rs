//! The list of groups, or of one group's partitions. Only the lines in view are formatted.

use ratatui::Frame;
use ratatui::layout::{Alignment, Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Row as TableRow, Table};

use super::frame::ink;
use super::state::{Item, State};
use crate::analysis::{Flag, Row, Status};
use crate::render::diagnosis::sparkline;
use crate::render::table::{age, conditions, oldest, owner};
use crate::words::{duration, printable, rate, shorten};

const HEADERS: [&str; 10] = ["", "", "LAG", "HISTORY", "IN/S", "OUT/S", "DRAIN", "AGE", "TREND", "STATUS"];
const NUMBERS: [usize; 5] = [2, 4, 5, 6, 7];
/// The columns that a narrow screen gives up, in this order.
const SPARE: [usize; 4] = [8, 1, 6, 4];
const STATUS: usize = 9;

pub fn draw(frame: &mut Frame, area: Rect, state: &mut State) {
    let folded = match (&state.shown, &state.opened) {
        (Some((report, _)), None) => state.groups(report).1,
        _ => 0,
    };
    let [area, last_line] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length((folded > 0).into())]).areas(area);
    let text = format!("{folded} abandoned groups are not shown. Type /abandoned to see them.");
    frame.render_widget(Line::styled(text, ink(Status::Abandoned)), last_line);
    let (page, width) = (usize::from(area.height).saturating_sub(1).max(1), usize::from(area.width));
    let (items, selected) = state.items();
    let top =
        state.cursor.top.min(items.len().saturating_sub(page)).clamp((selected + 1).saturating_sub(page), selected);
    let sparks = if width < 110 { 10 } else { 20 };
    let lines: Vec<_> = items.iter().skip(top).take(page).map(|item| cells(*item, state, sparks)).collect();

    let mut header = HEADERS.map(str::to_owned);
    (header[0], header[1]) =
        if state.opened.is_some() { ("PARTITION".into(), "OWNER".into()) } else { ("GROUP".into(), "MEMBERS".into()) };
    let widest = |column: usize| {
        lines.iter().map(|(cells, _)| cells).chain([&header]).map(|it| Line::from(&*it[column]).width()).max()
    };
    let widths = fit(std::array::from_fn(|column| widest(column).unwrap_or(0)), width);
    let line = |cells: &[String; 10], status: Option<Status>| {
        let cell = |column: usize| {
            let side = if NUMBERS.contains(&column) { Alignment::Right } else { Alignment::Left };
            let style = match status {
                Some(status) if column == STATUS => ink(status),
                _ => Style::new(),
            };
            Line::styled(shorten(&cells[column], widths[column]), style).alignment(side)
        };
        TableRow::new((0..10).filter(|column| widths[*column] > 0).map(cell))
    };
    let rows = (top..).zip(&lines).map(|(index, (cells, status))| match line(cells, Some(*status)) {
        row if index == selected => row.reversed(),
        row => row,
    });
    let constraints = widths.iter().filter(|width| **width > 0).map(|width| Constraint::Length(*width as u16));
    frame.render_widget(Table::new(rows, constraints).header(line(&header, None).bold()).column_spacing(2), area);
    (state.cursor.top, state.page) = (top, page);
}

/// Names and flags give way, and then whole columns. A number is never cut.
fn fit(mut widths: [usize; 10], limit: usize) -> [usize; 10] {
    let excess = |widths: &[usize; 10]| {
        widths.iter().filter(|it| **it > 0).map(|it| it + 2).sum::<usize>().saturating_sub(limit + 2)
    };
    let steps = [(1, 16), (0, 30), (STATUS, 26)].into_iter().chain(SPARE.map(|column| (column, 0)));
    for (column, least) in steps.chain([(5, 0), (0, 14), (3, 0), (STATUS, 12), (7, 0)]) {
        widths[column] = match excess(&widths) {
            0 => break,
            _ if least == 0 => 0,
            excess => widths[column].saturating_sub(excess).max(least.min(widths[column])),
        };
    }
    widths
}

fn cells(item: Item, state: &State, sparks: usize) -> ([String; 10], Status) {
    let latest =
        |lags: &[i64]| Some(sparkline(&lags[lags.len().saturating_sub(sparks)..])).filter(|line| !line.is_empty());
    // The status comes first, since a narrow screen cuts the rest.
    let verdict = |status: Status, mut why: Vec<&str>| {
        why.retain(|word| *word != status.name());
        Some(format!("{} {}", status.name(), why.join(",")).trim_end().to_owned())
    };
    let (cells, status) = match item {
        Item::Group(group) => {
            let (totals, rows) = (&group.totals, || group.rows.iter().filter(|row| row.committed().is_some()));
            let sum = |of: fn(&Row) -> Option<f64>| rows().map(of).reduce(|a, b| Some(a? + b?)).flatten();
            let cause = group.findings.first().map(|finding| finding.code.name());
            let cells = [
                Some(printable(&group.name).into()),
                group.member_count().map(|count| count.to_string()),
                totals.total_lag.map(|lag| format!("{}{lag}", if totals.complete { "" } else { ">=" })),
                state.total_lags.get(&group.name).and_then(|lags| latest(lags)),
                sum(Row::produce_rate).map(rate),
                sum(Row::consume_rate).map(rate),
                group.drain_seconds().map(duration),
                oldest(totals),
                totals.trend.map(|trend| trend.name().to_owned()),
                verdict(
                    totals.status,
                    cause.map_or_else(|| totals.flags.iter().map(Flag::name).collect(), |cause| vec![cause]),
                ),
            ];
            (cells, totals.status)
        }
        Item::Partition(_, row) => {
            let cells = [
                Some(printable(&row.place()).into()),
                owner(row).map(|owner| printable(&owner).into()),
                row.lag().map(|lag| lag.to_string()),
                row.motion().and_then(|motion| latest(motion.lags.as_ref()?)),
                row.produce_rate().map(rate),
                row.consume_rate().map(rate),
                row.drain_seconds().map(duration),
                age(row),
                row.trend().map(|trend| trend.name().to_owned()),
                verdict(row.status, conditions(row).collect()),
            ];
            (cells, row.status)
        }
    };
    (cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned())), status)
}
