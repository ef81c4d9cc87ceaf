//! Two or more partitions of one member are halted and none of its others moves, while the rest
//! of the group does.

use super::evidence::{self, places};
use super::{Case, Code, Finding, severity};
use crate::words::{count, duration};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let halted = case.unexplained_halts();
    let members = case.group.membership.iter().flat_map(|membership| &membership.members).filter(|_| halted.len() > 1);
    let stuck = members.filter_map(|member| {
        let rows: Vec<_> = halted.iter().copied().filter(|row| row.owner.as_ref() == Some(member)).collect();
        if rows.len() < 2 || case.group.rows.iter().any(|row| row.owner.as_ref() == Some(member) && case.is_moving(row)) {
            return None;
        }
        let seconds = rows.iter().filter_map(|row| case.halted(row)).reduce(f64::min)?;
        let summary = format!("The member {} commits on none of its {}, while others do.", member.label(), count(member.partitions.len(), "partition"));
        let finding = Finding::new(Code::StuckMember, severity(&rows), &rows, summary)
            .seen([format!("It is {}.", evidence::member(member))])
            .seen([format!("{} stood still for {}: {}", places(&rows), duration(seconds), evidence::waited(&rows))])
            .because("It still sends heartbeats but does no work: a deadlock, a call that never returns, or one bad record that blocks its only thread.")
            .say(format!("Take a thread dump of {} on {} and read its log, then restart it.", member.label(), member.host));
        Some(finding.may_be_slow_commits(case, &rows))
    });
    stuck.collect()
}
