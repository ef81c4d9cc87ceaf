//! Ctrl-C and SIGTERM as a request to finish with what has been seen.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

/// How long any wait may go without noticing a signal.
pub const RESPONSE_TIME: Duration = Duration::from_millis(50);

/// How long a command has to finish after a signal.
pub const LAST_WORDS: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Default)]
pub struct Interrupt {
    flag: Arc<AtomicBool>,
    /// When the flag was first seen raised. A signal handler cannot note that itself.
    noticed: Arc<OnceLock<Instant>>,
    delay: Duration,
}

impl Interrupt {
    /// A signal raises the flag. A second one does no more: `timeout` sends two at once, and
    /// the screen must be restored. Every wait is bounded and looks at the flag.
    pub fn on_signals() -> std::io::Result<Self> {
        let interrupt = Self::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, interrupt.flag.clone())?;
        }
        // Output that nobody reads is the one wait that is not.
        let watched = interrupt.clone();
        std::thread::spawn(move || {
            while !watched.is_raised() {
                std::thread::sleep(Duration::from_millis(250));
            }
            std::thread::sleep(LAST_WORDS);
            signal_hook::low_level::exit(3);
        });
        Ok(interrupt)
    }

    /// One that is raised this long after the signal.
    pub fn delayed(&self, delay: Duration) -> Self {
        Self { delay, ..self.clone() }
    }

    pub fn raise(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn is_raised(&self) -> bool {
        self.flag.load(Ordering::Relaxed) && self.noticed.get_or_init(Instant::now).elapsed() >= self.delay
    }

    /// Whether the time came before a signal did.
    pub fn sleep_until(&self, until: Instant, mut tick: impl FnMut()) -> bool {
        while !self.is_raised() {
            let Some(left) = until.checked_duration_since(Instant::now()) else { return true };
            tick();
            std::thread::sleep(left.min(RESPONSE_TIME));
        }
        false
    }
}
