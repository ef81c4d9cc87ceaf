//! A member falls behind, and handles fewer records a second than a peer shows to be possible.

use super::evidence::{self, places};
use super::{Action, Case, Code, Finding, Severity};
use crate::analysis::progress::MemberPace;
use crate::words::{self, rate};

/// How many times its pace a peer must reach that keeps up, and one that has a backlog too. The pace
/// of that one is rough, since each commit may or may not include a whole poll.
const FASTER: f64 = 1.2;
const FASTER_WITH_A_BACKLOG: f64 = 2.0;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let behind = case.falling_behind();
    let keeps_up = |pace: &MemberPace| pace.rows.iter().all(|index| case.group.rows[*index].keeps_up());
    // Where members are idle, to spread the partitions comes first.
    let has_idle = evidence::idle_members(case).is_some();
    let slow = behind.iter().filter(|(pace, _)| !has_idle || pace.rows.len() == 1).filter_map(|(pace, rows)| {
        let (member, consumed, written) = (pace.member.as_ref()?, pace.consume_rate?, pace.produce_rate?);
        let peers = case.group.progress.members.iter().filter_map(|peer| {
            let least = consumed * if keeps_up(peer) { FASTER } else { FASTER_WITH_A_BACKLOG };
            let pace = peer.consume_rate.filter(|pace| *pace > least)?;
            Some(format!("{} handles {}", peer.member.as_ref()?.label(), rate(pace)))
        });
        let peers = Some(words::some_of(peers)).filter(|peers| !peers.is_empty())?;
        let summary = format!("The member {} is slower than its peers, and lag grows on {}.", member.label(), places(rows));
        let finding = Finding::new(Code::SlowMember, Severity::Warning, rows, summary)
            .seen([format!("It is {}.", evidence::member(member))])
            .seen([format!("It handles {} offsets a second, of {} that are written. Beside it, {peers}.", rate(consumed), rate(written))])
            .seen([evidence::waited(rows)])
            .because("Something slows this one member, such as its host, its garbage collector or its way to a dependency. Or the records on its partitions take more work.")
            .say(format!("Compare {} on {} with a peer, and restart or move it. If the lag then follows the partitions, the records are the cause:", member.label(), member.host))
            .run(Action::ListMembers);
        Some(finding)
    });
    slow.collect()
}
