//! What one condition of a gate makes of one row or group. No condition holds without a proof.

use enumset::EnumSetType;

use super::violation::Value;

pub const NO_COMMIT: &str = "there are records and no commit. Use --uncommitted ignore to leave such partitions out.";
pub const EMPTIED_UNREAD: &str = "no offset was ever stored here, and all records have left the log. If they expired before they were wanted, add --uncommitted ignore.";
pub const NO_AGE: &str = "the age is unknown. It takes the Read right, records with timestamps, and no --no-age.";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Answer {
    Holds(Proof),
    Violated(Value, Option<&'static str>),
    /// The condition cannot be judged. The text gives the reason and the next step.
    Unknown(&'static str),
    /// Like `Unknown`, but more looks may tell.
    TooEarly(&'static str),
    /// Like `Unknown`, but the next commit will tell. That can take a minute.
    AwaitsCommit(&'static str),
    /// The row or the group could not be measured, which is among the report's problems already.
    Unmeasured,
}

#[derive(Debug, EnumSetType)]
pub enum Proof {
    /// The look measured everything that the condition is about.
    Measured,
    NothingWaits,
    /// No record has waited for long enough to matter.
    ShortWait,
    /// The commit was seen to move, or is proven to wait for its turn.
    AtWork,
    /// The group's owner has declared such a wait harmless.
    WithinItsLimit,
    /// Looks or the past cover the whole time in which a violation would have shown.
    Watched,
}

impl Answer {
    /// Goes on to another question if this one holds.
    pub fn and(self, next: impl FnOnce() -> Self) -> Self {
        if let Self::Holds(_) = self { next() } else { self }
    }

    /// `Holds` if `is_proven`, and else `otherwise`.
    pub fn holds_if(is_proven: bool, proof: Proof, otherwise: Self) -> Self {
        if is_proven { Self::Holds(proof) } else { otherwise }
    }
}
