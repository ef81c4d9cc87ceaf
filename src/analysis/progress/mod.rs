//! Whether a group, each member and each partition advance, at what pace and with what rhythm.
//! Flags, trends, gates and rules all read this, and none decides it anew.
//!
//! A *member* here is a set of partitions that one consumer works through: those that a group
//! member owns, or all that no member owns.

mod halt;
pub mod memory;
mod motion;
mod pace;
pub mod rhythm;
mod share;
mod sink;
pub mod turnover;
pub mod turns;
mod wait;

use std::collections::HashMap;
use std::sync::Arc;

use super::series::Point;
use super::{Criteria, History, Row};
use crate::snapshot::{Group, Member};

pub use halt::POLL_RECORDS;
pub use motion::{Motion, Trend, motion};
pub use pace::MemberPace;
pub use wait::{Wait, Window, wait};

/// What becomes of the records that wait on a partition.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Progress {
    /// Nothing waits, or not for long enough to remark on.
    #[default]
    Advancing,
    /// Its member works through a backlog on other partitions first.
    Queued,
    /// The commit rests, but no longer than this group's commits do.
    InRhythm,
    /// The commit rests, and a healthy consumer's might too.
    Undecided,
    Halted(Halt),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Halt {
    pub kind: HaltKind,
    /// For how long it was seen to last.
    pub seconds: f64,
    /// Whether no healthy consumer would show the same.
    pub is_critical: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HaltKind {
    /// The batch at the commit fails its CRC check.
    DamagedBatch,
    /// Members came and soon left, and none got past the commit.
    CrashLoop,
    /// The group does not settle for long enough to commit.
    Rebalancing,
    /// Its member went on with newer records on its other partitions.
    PassedOver,
    /// Its member is behind everywhere, and here by more than taking turns explains.
    FarBehind,
    /// Its member goes on elsewhere, in a way that a sink which commits whole files would.
    MayBeBuffered,
    /// Its member commits on none of its partitions.
    WholeMember,
}

#[derive(Debug, Clone, Default)]
pub struct GroupProgress {
    /// The members that have a partition, in the order of their first.
    pub members: Vec<MemberPace>,
    /// The seconds from one commit of a member to its next, if that was seen.
    pub commit_interval: Option<f64>,
}

/// Settles each row's progress and trend. `points` has an entry for each row.
pub(super) fn judge(
    history: &History,
    group: &Group,
    rows: &mut [Row],
    points: &[Vec<Point>],
    criteria: &Criteria,
) -> GroupProgress {
    if group.is_share() {
        share::judge(group, rows);
        return GroupProgress::default();
    }
    let Some(memory) = history.memory.groups.get(&group.name) else { return GroupProgress::default() };
    let members = by_member(rows.iter().map(|row| row.owner.as_ref()));
    let context = halt::Context::new(history, group, memory, criteria);
    let verdicts: Vec<_> = members.iter().flat_map(|indices| context.judge_member(rows, indices)).collect();
    for (index, progress, is_late) in verdicts {
        rows[index].set_progress(progress, is_late);
    }
    let members = members.into_iter().map(|indices| pace::measure(rows, points, indices)).collect();
    GroupProgress { members, commit_interval: memory.rhythm.interval() }
}

/// The indices of each member's partitions, given each partition's owner.
fn by_member<'a>(owners: impl Iterator<Item = Option<&'a Arc<Member>>>) -> Vec<Vec<usize>> {
    let (mut members, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (index, owner) in owners.enumerate() {
        let place = *places.entry(owner.map(Arc::as_ptr)).or_insert(members.len());
        members.resize_with(members.len().max(place + 1), Vec::new);
        members[place].push(index);
    }
    members
}

fn seconds(from: jiff::Timestamp, to: jiff::Timestamp) -> f64 {
    to.duration_since(from).as_secs_f64()
}
