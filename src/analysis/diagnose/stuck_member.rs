//! A member commits on none of its partitions, two or more of which have records waiting, while
//! the rest of the group goes on.

use super::evidence::{self, places};
use super::suspect::suspects;
use super::{Case, Code, Finding, severity};
use crate::analysis::progress::HaltKind;
use crate::words::{count, duration};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let halted = case.halted(&[HaltKind::WholeMember]);
    let members =
        case.group.progress.members.iter().filter_map(|pace| pace.member.as_ref()).filter(|_| halted.len() > 1);
    let stuck = members.filter_map(|member| {
        let rows: Vec<_> = halted.iter().copied().filter(|row| row.owner.as_ref() == Some(member)).collect();
        if rows.len() < 2 {
            return None;
        }
        let summary = format!("The member {} commits on none of its {}, while others do.", member.label(), count(member.partitions.len(), "partition"));
        let finding = Finding::new(Code::StuckMember, severity(&rows), &rows, summary)
            .seen([format!("It is {}.", evidence::member(member))])
            .seen([format!("{} stood still for {}: {}", places(&rows), duration(evidence::halted_for(&rows)), evidence::waited(&rows))])
            .because("It still sends heartbeats but commits nothing: a call that never returns, a deadlock, one bad record that blocks its only thread, or a poll so slow that it may outlast max.poll.interval.ms.")
            .say(format!("Take a thread dump of {} on {}, and then restart it.", member.label(), member.host));
        Some(finding.show(case, &suspects(&rows)).may_be_slow_commits(case))
    });
    stuck.collect()
}
