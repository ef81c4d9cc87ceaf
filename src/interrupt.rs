//! Ctrl-C and SIGTERM as a request to finish with what has been seen.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

/// How long any wait may go without noticing a signal.
pub const RESPONSE_TIME: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// The first signal raises the flag. One that finds it raised ends the process.
    pub fn on_signals() -> std::io::Result<Self> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 3, flag.clone())?;
            signal_hook::flag::register(signal, flag.clone())?;
        }
        Ok(Self(flag))
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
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
