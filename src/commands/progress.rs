//! Progress on stderr: one line that clears itself on a terminal, and a few lines in a log.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::words;

const LOG_EVERY: Duration = Duration::from_secs(10);

fn styled(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style.progress_chars("=> "))
}

/// The bar's position is in milliseconds. `may_end_sooner` is for a command that stops once it has its answer.
pub fn window_bar(window: Duration, may_end_sooner: bool) -> ProgressBar {
    let up_to = if may_end_sooner { "up to " } else { "" };
    let message = format!("sampling for {up_to}{}; Ctrl-C ends it early", words::duration(window.as_secs_f64()));
    let bar = styled(window.as_millis() as u64, "{msg} [{bar:24}] {elapsed}");
    if bar.is_hidden() {
        output::progress(&message);
    }
    bar.with_message(message)
}

pub struct StatusLine {
    bar: ProgressBar,
    logged: Option<Instant>,
}

impl StatusLine {
    pub fn new() -> Self {
        Self { bar: styled(1, "{wide_msg}"), logged: None }
    }

    pub fn show(&mut self, text: &str) {
        let text = words::printable(text).into_owned();
        if self.bar.is_hidden() && self.logged.is_none_or(|last| last.elapsed() >= LOG_EVERY) {
            output::progress(&text);
            self.logged = Some(Instant::now());
        }
        self.bar.set_message(text);
    }
}
