//! The whole screen: a status line, the list, the details, and the keys.

use std::io;

use clap::ValueEnum;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};

use super::state::{Mode, State};
use super::{details, help, list};
use crate::analysis::Status;
use crate::render::{self, Screen};
use crate::words::{count, duration, printable, shorten};

const LONGEST_CLUSTER_NAME: usize = 24;

pub fn draw(frame: &mut Frame, state: &mut State) {
    let incidents = incidents(state, frame.area().width);
    let shown = Constraint::Length(incidents.len() as u16);
    let [head, above, alert, body, foot] = Layout::vertical([
        Constraint::Length(1),
        shown,
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(frame.area());
    frame.render_widget(Text::from(incidents), above);
    frame.render_widget(status_line(state), head);
    if let Some(problem) = state.last_problems.iter().flatten().next() {
        let lead = if state.is_outage { "cannot measure" } else { "incomplete" };
        frame.render_widget(
            Line::styled(format!("{lead}: {}", printable(&problem.fault.message)), ink(Status::Critical)),
            alert,
        );
    }
    match state.mode {
        Mode::Help => frame.render_widget(help::panel(), body),
        Mode::Reading(scroll) => state.mode = Mode::Reading(details::draw_whole(frame, body, state, scroll)),
        _ => {
            let [rows, brief] =
                Layout::vertical([Constraint::Fill(1), Constraint::Length((body.height / 3).min(7))]).areas(body);
            list::draw(frame, rows, state);
            details::draw_brief(frame, brief, state);
        }
    }
    let keys = match state.mode {
        Mode::Filtering => format!("filter: {}_   Enter keeps it, Esc clears it", printable(&state.cursor.filter)),
        _ if frame.area().width < 90 => help::HINT.replace("↑↓ move  ", ""),
        _ => help::HINT.to_owned(),
    };
    frame.render_widget(Line::from(keys).reversed(), foot);
}

/// Gives the lines of the worst incidents, which leave most of the screen to the groups.
fn incidents(state: &State, width: u16) -> Vec<Line<'static>> {
    const SHOWN: usize = 3;
    let (all, mut lines) = (state.shown.as_ref().map_or(&[][..], |(report, _)| &report.incidents), Vec::new());
    for incident in all.iter().take(SHOWN) {
        let mut text = Vec::new();
        // Writing to memory cannot fail.
        let _ = render::incidents::in_brief(&mut text, Screen::of_width(width.into()), [incident]);
        let style = ink(incident.severity.status());
        lines.extend(String::from_utf8_lossy(&text).lines().take(2).map(|line| Line::styled(line.to_owned(), style)));
    }
    lines.extend((all.len() > SHOWN).then(|| format!("and {}", count(all.len() - SHOWN, "more incident")).into()));
    lines
}

/// What matters most comes first, since a narrow screen cuts the rest.
fn status_line(state: &State) -> Line<'static> {
    let id = state.shown.as_ref().and_then(|(report, _)| report.cluster_id.as_deref());
    let name = state.options.invocation.cluster_name(id);
    let title = format!("laglens  {}  ", shorten(&printable(name), LONGEST_CLUSTER_NAME)).bold();
    let Some((report, came)) = &state.shown else {
        return Line::from(vec![title, if state.is_outage { "no data yet" } else { "connecting" }.into()]);
    };
    let old = duration(came.elapsed().as_secs() as f64);
    let freshness = match (state.is_paused, state.options.is_replay) {
        (true, _) => Span::from(format!("PAUSED at {:.0}", report.taken_at)).reversed(),
        (_, true) => {
            format!("{} {:.0}", if state.has_ended { "end of replay" } else { "replay" }, report.taken_at).into()
        }
        _ if state.is_outage => Span::styled(format!("data is {old} old"), ink(Status::Critical).reversed()),
        _ => format!("data is {old} old").into(),
    };
    let mut parts = vec![
        state.opened.as_ref().map_or_else(|| count(report.groups.len(), "group"), |(name, _)| printable(name).into()),
    ];
    parts.extend((!state.cursor.filter.is_empty()).then(|| format!("filter {}", printable(&state.cursor.filter))));
    parts.extend(state.sort.to_possible_value().map(|sort| format!("by {}", sort.get_name())));
    parts.extend(report.window_seconds.map(|seconds| format!("window {}", duration(seconds.round()))));
    parts.extend(id.filter(|id| *id != name).map(|id| format!("cluster {}", printable(id))));
    Line::from(vec![title, freshness, format!("  {}", parts.join("  ")).into()])
}

pub fn ink(status: Status) -> Style {
    match status {
        _ if !Screen::of(io::stdout()).colour => Style::new(),
        Status::Abandoned => Style::new().dim(),
        Status::Ok => Style::new().fg(Color::Green),
        Status::Warning => Style::new().fg(Color::Yellow),
        Status::Unknown => Style::new().fg(Color::Magenta),
        Status::Critical => Style::new().fg(Color::Red).bold(),
    }
}
