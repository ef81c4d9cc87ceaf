//! What each key does.

use ratatui::crossterm::event::KeyCode::*;
use ratatui::crossterm::event::{KeyEvent, KeyModifiers};

use super::state::{Mode, State};

/// Whether to go on.
pub fn press(state: &mut State, key: KeyEvent) -> bool {
    let page = state.page as isize;
    let lines = match key.code {
        Up | Char('k') => Some(-1),
        Down | Char('j') => Some(1),
        PageUp => Some(-page),
        PageDown => Some(page),
        Home | Char('g') => Some(isize::MIN),
        End | Char('G') => Some(isize::MAX),
        _ => None,
    };
    match (state.mode, key.code, lines) {
        // In raw mode it is a key, and no signal.
        (_, Char('c'), _) if key.modifiers.contains(KeyModifiers::CONTROL) => return false,
        (Mode::Filtering, Char(c), _) => state.cursor.filter.push(c),
        (Mode::Filtering, Backspace, _) => _ = state.cursor.filter.pop(),
        (Mode::Filtering, Esc, _) => (state.mode, state.cursor.filter) = (Mode::Browsing, String::new()),
        (_, Char('q'), _) => return false,
        (Mode::Reading(scroll), _, Some(lines)) => {
            state.mode = Mode::Reading(scroll.saturating_add_signed(lines.clamp(-999, 999) as i16));
        }
        (Mode::Filtering | Mode::Help | Mode::Reading(_), ..) => state.mode = Mode::Browsing,
        (_, _, Some(lines)) => state.step(lines),
        (_, Enter | Right | Char('l'), _) => state.open(),
        (_, Esc | Left | Backspace | Char('h'), _) => state.back(),
        (_, Char('f'), _) => state.mode = Mode::Reading(0),
        (_, Char('s'), _) => state.next_sort(),
        (_, Char('/'), _) => state.mode = Mode::Filtering,
        (_, Char('p' | ' '), _) => state.is_paused = !state.is_paused,
        (_, Char('?'), _) => state.mode = Mode::Help,
        _ => {}
    }
    true
}
