//! A plan as the CSV that Kafka's tool reads: no header, and the group first unless exactly one was named.

use anyhow::{Result, ensure};

use crate::analysis::reset::{Move, Plan};
use crate::render::csv::text;

pub fn csv(plan: &Plan, with_group: bool) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for Move { place: (group, topic, partition), new, .. } in &plan.moves {
        // Kafka's tool would take an escaped name for another group.
        ensure!(
            !with_group || text(group) == **group,
            "the name {group} is not safe in a CSV file. Export that group alone, with --group."
        );
        let Some(offset) = new else { continue };
        let cells = [group.to_string(), text_unless_plain(topic), partition.to_string(), offset.to_string()];
        writer.write_record(&cells[usize::from(!with_group)..])?;
    }
    Ok(writer.into_inner()?)
}

/// Kafka allows a topic's name a leading dash, but nothing that would make it a formula.
fn text_unless_plain(topic: &str) -> String {
    if topic.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) { topic.to_owned() } else { text(topic) }
}
