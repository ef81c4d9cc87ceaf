//! `--fail-on rewound` and `skipped` over a span of the past. They tell of a moment, which may lie anywhere in it.

use super::{Conditions, FailOn, Value, Violation};
use crate::analysis::past::gaps;
use crate::analysis::timeline::{Span, TimelineBuilder};
use crate::analysis::{Flag, History, Report};
use crate::snapshot::{Fault, FaultKind, Problem};

impl Conditions {
    /// Adds to a report that `judge` has been through.
    pub fn judge_events(&self, report: &mut Report, history: &History) {
        let wanted = [Flag::Rewound, Flag::Skipped].into_iter().filter(|it| self.fail_on.contains(&FailOn::Flag(*it)));
        let wanted: Vec<_> = wanted.map(Flag::name).collect();
        let Some(past) = history.past.as_deref().filter(|_| !wanted.is_empty()) else { return };
        report.problems.extend(gaps::problems(past, history.latest()));
        let mut builder = TimelineBuilder::new(Span::default(), report.criteria);
        builder.add_latest(history);
        let (timelines, violations) = (builder.finish(), report.violations.get_or_insert_default());
        for group in &report.groups {
            if let Some(known) = past.of(&group.name).filter(|it| it.whole_since > past.asked_since) {
                let why = format!(
                    "--fail-on cannot be judged: the past is whole only from {:.0}. Use a shorter --since.",
                    known.whole_since
                );
                report.problems.push(Problem::of_group(&group.name, Fault::new(FaultKind::Unmeasured, why)));
            }
            let events = timelines.get(&group.name).into_iter().flat_map(|it| &it.events);
            for event in events.filter(|it| it.at >= past.asked_since && wanted.contains(&it.kind.name())) {
                let (partition, value) = (event.partition.clone(), Value::Word(event.kind.name()));
                if !violations.iter().any(|it| (&it.group, &it.partition, it.value) == (&group.name, &partition, value))
                {
                    let (group, remark) = (group.name.clone(), Some("laglens history shows when"));
                    violations.push(Violation { condition: "fail-on", group, partition, value, limit: None, remark });
                }
            }
        }
    }
}
