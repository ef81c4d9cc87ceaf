//! Snapshots on disk: recordings, and the state that one run leaves to the next.

mod changes;
mod decode;
mod encode;
mod format;
mod lines;
mod memory;
mod narrow;
mod past;
mod recorder;
mod replay;
mod replicas;
mod runs;
mod state;
mod transactions;

use crate::analysis::Horizon;

pub use recorder::Recorder;
pub use replay::Replay;
pub use state::StateFile;
#[cfg(any(test, fuzzing))]
pub use state::restore;

/// How the run that took a sample was judging, so that a replay can do the same.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mark {
    /// It is the same on all samples of one run. Looks that are judged together have none.
    pub run: Option<u32>,
    /// It did not look at earlier samples.
    pub starts_window: bool,
    pub horizon: Option<Horizon>,
}
