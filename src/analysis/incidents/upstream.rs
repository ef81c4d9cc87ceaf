//! The groups that stopped just when a topic fell silent. Kafka does not record who writes a topic, so they only may be
//! the stage before it.

use crate::analysis::GroupReport;
use crate::analysis::finding::Code;
use crate::analysis::step::Step;
use crate::analysis::thresholds::CLOCK_SKEW;
use crate::analysis::time::Time;
use crate::snapshot::Name;
use crate::words;

pub fn note(groups: &mut [GroupReport], others: &[GroupReport], now: Time) {
    for index in 0..groups.len() {
        for place in 0..groups[index].findings.len() {
            let finding = &groups[index].findings[place];
            let input = finding
                .partitions
                .first()
                .filter(|_| finding.code == Code::InputSilent)
                .and_then(|(topic, _)| groups[index].input(topic));
            let Some((topic, since)) = input.and_then(|it| Some((&it.topic, it.silent_since(now)?))) else { continue };
            let names = words::some_of(
                groups.iter().chain(others).filter(|it| stopped_with(it, topic, since)).map(|it| &it.name),
            );
            if !names.is_empty() {
                let finding = &mut groups[index].findings[place];
                finding.evidence.push(format!("In those same seconds, {names} stopped. That may be a stage upstream, though Kafka does not record who writes a topic."));
                finding.next_steps.insert(0, Step::Say(format!("Run laglens diagnose on {names} first.")));
            }
        }
    }
}

/// Records take a moment to pass through later stages. A group that has stopped on the topic itself is no stage before it.
fn stopped_with(group: &GroupReport, topic: &Name, last_write: Time) -> bool {
    let stop = group.symptoms.as_ref().and_then(|it| it.stop.as_ref());
    stop.is_some_and(|it| {
        !it.topics.contains(topic) && (it.moment.earliest..=it.moment.latest + CLOCK_SKEW).contains(&last_write)
    })
}
