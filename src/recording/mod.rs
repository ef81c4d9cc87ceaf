//! Snapshots on disk: recordings, and the state that one run leaves to the next.

mod activity;
mod changes;
mod decode;
mod encode;
mod format;
mod lines;

mod narrow;
mod past;
mod recorder;
mod replay;
mod replicas;
mod runs;
mod state;
mod state_v1;
mod transactions;

use crate::analysis::Window;

#[cfg(test)]
pub use narrow::narrow;
pub use recorder::Recorder;
pub use replay::Replay;
pub use state::StateFile;
#[cfg(any(test, fuzzing))]
pub use state::decode as decode_state;

/// How the run that took a sample was judging, so that a replay can do the same.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mark {
    /// It is the same on all samples of one run. Looks that are judged together have none.
    pub run: Option<u32>,
    /// It did not look at earlier samples.
    pub starts_window: bool,
    pub window: Window,
}
