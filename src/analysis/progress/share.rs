//! Whether a share group has halted on a partition. Its members share the work, so none has a rhythm of its own.

use std::collections::HashSet;

use super::halt::DEFAULT_WINDOW_SECONDS;
use super::{Halt, HaltKind, Progress};
use crate::analysis::{Flag, Row};
use crate::snapshot::Group;

/// A member that holds records for longer loses them: `share.record.lock.duration.ms` is 30s by default.
const LOCK_SECONDS: f64 = DEFAULT_WINDOW_SECONDS;

pub fn judge(group: &Group, rows: &mut [Row]) {
    let is_empty = group.membership.as_ref().is_ok_and(|it| it.members.is_empty());
    let moving = || rows.iter().filter(|row| row.moves() > 0 && row.wait().is_none_or(|it| it.seconds < LOCK_SECONDS));
    let goes_on = moving().next().is_some();
    let backlogs: HashSet<_> = moving().filter(|row| !row.keeps_up()).map(Row::partition_id).collect();
    // A member without a backlog that moves has no reason to leave a partition waiting.
    let members = group.membership.iter().flat_map(|it| &it.members);
    let free = members.filter(|member| !member.partitions.iter().any(|it| backlogs.contains(it)));
    let with_free_member: HashSet<_> = free.flat_map(|member| &member.partitions).collect();
    for row in rows {
        let Some(wait) = row.wait() else { continue };
        let halted =
            |kind| Progress::Halted(Halt { kind, seconds: wait.seconds, is_critical: row.flags.has(Flag::Stale) });
        let is_busy = row.owner_count() > 0 && !with_free_member.contains(&row.partition_id());
        let is_long = wait.seconds >= LOCK_SECONDS;
        let progress = match (goes_on, wait.fills_window) {
            // Unlike a consumer group, it cannot be read without membership.
            (_, fills_window) if is_empty && (fills_window || is_long) => halted(HaltKind::WholeMember),
            (true, true) if is_busy => Progress::Queued,
            (true, _) if is_long && !is_busy => halted(HaltKind::PassedOver),
            (false, _) if is_long => halted(HaltKind::WholeMember),
            (_, true) => Progress::Undecided,
            (_, false) => Progress::Advancing,
        };
        row.set_progress(progress, false);
    }
}
