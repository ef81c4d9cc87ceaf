//! A member falls behind, and handles fewer records a second than a peer shows to be possible.

use super::evidence::{self, SHOWN, places};
use super::{Action, Case, Code, Finding, severity};
use crate::analysis::thresholds::{FASTER_PEER, FASTER_PEER_WITH_A_BACKLOG};
use crate::words::{self, rate};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    // Each peer with its pace, and the pace below which another member counts as slow beside it.
    let peers = case.group.paces.iter().filter_map(|peer| {
        let (keeps_up, pace) = (case.rows_of(peer).iter().all(|row| row.keeps_up()), peer.consume_rate?);
        Some((peer.member.as_deref()?, pace, pace / if keeps_up { FASTER_PEER } else { FASTER_PEER_WITH_A_BACKLOG }))
    });
    let peers: Vec<_> = peers.collect();
    let limit = peers.iter().map(|(_, _, limit)| *limit).fold(0.0, f64::max);
    // If members are idle, spreading the partitions is the first cure, and another finding says so.
    let has_idle = evidence::idle_members(case).is_some();
    let slow = case.falling_behind().into_iter().filter_map(|(pace, rows)| {
        let consumed = pace.consume_rate.filter(|rate| *rate < limit && (!has_idle || pace.rows.len() == 1))?;
        Some((pace.member.as_deref()?, consumed, pace.produce_rate?, rows))
    });
    let slow: Vec<_> = slow.collect();
    // Many members that are slow together have one cause.
    let findings = slow.chunks(if slow.len() > SHOWN { slow.len() } else { 1 }).map(|slow| {
        let (member, consumed, written, _) = slow[0];
        let rows: Vec<_> = slow.iter().flat_map(|(.., rows)| rows).copied().collect();
        let faster = peers.iter().filter(|(_, _, limit)| consumed < *limit);
        let faster = words::some_of(faster.map(|(peer, pace, _)| format!("{} handles {}", peer.label(), rate(*pace))));
        let summary = match slow.len() {
            1 => format!("The member {} is slower than its peers, and lag grows on {}.", member.label(), places(&rows)),
            many => format!("{many} members are slower than their peers, and lag grows on {}.", places(&rows)),
        };
        Finding::new(Code::SlowMember, severity(&rows), &rows, summary)
            .seen([format!("Slow: {}.", words::some_of(slow.iter().map(|(member, ..)| evidence::member(case, member))))])
            .seen([format!("{} handles {} offsets a second, of {} that are written. Beside it, {faster}.", member.label(), rate(consumed), rate(written))])
            .seen([evidence::waited(&rows)])
            .because("Something slows it that spares its peers, such as its host, its garbage collector or its way to a dependency. Or the records on its partitions take more work.")
            .say(format!("Compare {} on {} with a peer. It is at work, so a restart would only repeat its poll. To see who has what:", member.label(), member.host))
            .run(Action::ListMembers)
    });
    findings.collect()
}
