//! The live screen. Reports come from another thread, so nothing here waits on the network.

mod details;
mod frame;
mod help;
mod keys;
mod list;
mod state;

use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};

use crate::analysis::Report;
use crate::interrupt::{Interrupt, RESPONSE_TIME};
use crate::render::Invocation;
use crate::snapshot::Problem;
use state::State;

pub struct Options {
    pub invocation: Invocation,
    pub is_replay: bool,
    /// After the last report.
    pub stays_open: bool,
}

/// Returns the problems of the last report, if one came.
pub fn run(reports: Receiver<Report>, interrupt: &Interrupt, options: Options) -> Result<Option<Vec<Problem>>> {
    // This also installs a hook that restores the terminal on a panic.
    let mut terminal = ratatui::try_init().context("cannot use the terminal. Pipe the output, or use -o json")?;
    let mut state = State::new(options);
    // The terminal fails only when it has gone away, and then there is nobody to tell.
    let _ = show(&mut terminal, &mut state, &reports, interrupt);
    let _ = (terminal.show_cursor(), ratatui::try_restore());
    Ok(state.last_problems)
}

fn show(
    terminal: &mut DefaultTerminal,
    state: &mut State,
    reports: &Receiver<Report>,
    interrupt: &Interrupt,
) -> std::io::Result<()> {
    let mut drawn: Option<Instant> = None;
    while !interrupt.is_raised() {
        if state.wants_reports() {
            match reports.try_recv() {
                Ok(report) => {
                    state.receive(report);
                    drawn = None;
                }
                Err(TryRecvError::Disconnected) if state.options.stays_open => state.has_ended = true,
                Err(TryRecvError::Disconnected) => break,
                Err(TryRecvError::Empty) => {}
            }
        }
        // The age of the data ticks on without any event.
        if drawn.is_none_or(|time| time.elapsed() > Duration::from_millis(250)) {
            terminal.draw(|frame| frame::draw(frame, state))?;
            drawn = Some(Instant::now());
        }
        if event::poll(RESPONSE_TIME)? {
            drawn = None;
            if matches!(event::read()?, Event::Key(key) if key.is_press() && !keys::press(state, key)) {
                break;
            }
        }
    }
    Ok(())
}
