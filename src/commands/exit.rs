//! Exit codes.

use crate::snapshot::Problem;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failed = 1,
    Usage = 2,
    Incomplete = 3,
}

/// How much of the output reached stdout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    All,
    /// The pipe is closed, which is no failure.
    ReaderLeft,
    Failed,
}

impl Exit {
    pub(super) fn of(written: Written, problems: &[Problem]) -> Self {
        if written != Written::Failed && problems.is_empty() { Self::Success } else { Self::Incomplete }
    }
}
