//! When Kafka removes the commits of an empty group.
//!
//! For a classic group that has had members it counts from when the last one left, and no reset restarts that.
//! For any other group it counts from each commit.

use std::time::Duration;

use jiff::Timestamp;

use crate::snapshot::{Cutoff, Group, GroupPast, Protocol};

/// An expiry within this time gets a warning, since someone who resets a group today may start its consumers tomorrow.
const NEAR: Duration = Duration::from_hours(24);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Expiry {
    Far,
    In(Duration),
    Unknown,
}

impl Expiry {
    /// `past` must have been read as far back as `retention`.
    pub fn of(group: &Group, past: Option<&GroupPast>, retention: Option<Duration>, now: Timestamp) -> Self {
        let is_classic = |protocol| matches!(protocol, None | Some(Protocol::Classic));
        if group.is_streams() || !is_classic(group.membership.as_ref().ok().and_then(|it| it.protocol)) {
            return Self::Far;
        }
        let Some((past, retention)) = past.zip(retention) else { return Self::Unknown };
        match past.members_changed_at {
            Some(emptied_at) => {
                let left = retention.saturating_sub(now.duration_since(emptied_at).try_into().unwrap_or_default());
                if left < NEAR { Self::In(left) } else { Self::Far }
            }
            None if past.cutoff == Some(Cutoff::Budget) => Self::Unknown,
            None => Self::Far,
        }
    }
}
