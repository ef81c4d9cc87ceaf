//! The findings of the selected group: in brief under the list, or in full.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Wrap};

use super::frame::ink;
use super::state::{Item, State};
use crate::analysis::{Flag, Row};
use crate::render::{Screen, diagnosis, table};
use crate::words::printable;

pub fn draw_brief(frame: &mut Frame, area: Rect, state: &State) {
    let (items, selected) = state.items();
    let (group, row) = match items.get(selected) {
        Some(Item::Group(group)) => (group, None),
        Some(Item::Partition(group, row)) => (group, Some(*row)),
        None if state.shown.is_some() => return frame.render_widget(Line::from("Nothing to show."), area),
        None => return,
    };
    let mut lines = vec![Line::from(printable(&row.map_or_else(|| table::summary(group), offsets)).into_owned())];
    for finding in group.findings.iter().filter(|finding| row.is_none_or(|row| finding.covers(row))) {
        let code = Span::styled(finding.code.name(), ink(finding.severity.status()));
        lines.push(Line::from(vec![code, format!(": {}", printable(&finding.summary)).into()]));
    }
    let name = row.map_or_else(|| group.name.to_string(), |row| row.place());
    let place = Line::from(format!(" {} of {} ", selected + 1, items.len())).right_aligned();
    let block = Block::new().borders(Borders::TOP).title(format!(" {} ", printable(&name))).title(place);
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: true }).block(block), area);
}

fn offsets(row: &Row) -> String {
    let known = |offset: Option<i64>| offset.map_or("unknown".to_owned(), |offset| offset.to_string());
    let flags: String = row.flags.iter().map(Flag::name).map(|flag| format!(", {flag}")).collect();
    let owner =
        row.owner.as_ref().map_or(String::new(), |owner| format!(" Owner {} on {}.", owner.label(), owner.host));
    let fault = row.fault().map_or(String::new(), |fault| format!(" {}", fault.message));
    let (commit, end) = (known(row.committed()), known(row.log().map(|log| log.high_watermark)));
    let from = if row.is_share() { "Start offset" } else { "Commit" };
    format!("{}{flags}. {from} {commit}, log end {end}.{owner}{fault}", row.status.name())
}

/// Returns how far it could be scrolled.
pub fn draw_whole(frame: &mut Frame, area: Rect, state: &State, scroll: u16) -> u16 {
    let (items, selected) = state.items();
    let Some(Item::Group(group) | Item::Partition(group, _)) = items.get(selected) else { return 0 };
    let (screen, mut text) = (Screen::of_width(area.width.into()), Vec::new());
    // Writing to memory cannot fail.
    let _ = diagnosis::write_group(&mut text, screen, group, None, &state.options.invocation);
    let lines: Vec<_> =
        String::from_utf8_lossy(&text).lines().flat_map(|line| continued(line, area.width.into())).collect();
    let scroll = scroll.min(u16::try_from(lines.len()).unwrap_or(u16::MAX).saturating_sub(area.height));
    frame.render_widget(Paragraph::new(lines.join("\n")).wrap(Wrap { trim: false }).scroll((scroll, 0)), area);
    scroll
}

/// Commands are the only lines that run over. A backslash keeps one whole when it is pasted.
fn continued(line: &str, width: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    for (index, part) in line.split(" -").enumerate() {
        let last = lines.len() - 1;
        let is_quoted = lines[last].matches('\'').count() % 2 == 1;
        if index > 0
            && !is_quoted
            && line.len() > width
            && line.contains("$ laglens ")
            && lines[last].len() + part.len() + 4 > width
        {
            lines[last] += " \\";
            lines.push(format!("{:13}-{part}", ""));
        } else {
            lines[last] += &format!("{}{part}", if index > 0 { " -" } else { "" });
        }
    }
    lines
}
