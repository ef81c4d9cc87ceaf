//! A plan as the CSV that Kafka's tool reads: no header, and the group first unless exactly one was named.

use anyhow::{Result, ensure};
use csv::QuoteStyle;

use crate::analysis::reset::{Move, Plan};
use crate::render::csv::text;

/// With `quotes_as_kafka`, names are quoted where Kafka's tool quotes them, and not only where they must be.
pub fn csv(plan: &Plan, with_group: bool, quotes_as_kafka: bool) -> Result<Vec<u8>> {
    let style = if quotes_as_kafka { QuoteStyle::Never } else { QuoteStyle::Necessary };
    let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(Vec::new());
    let name = |name: String| if quotes_as_kafka { quoted_as_by_kafka(name) } else { name };
    for Move { place: (group, topic, partition), new, .. } in &plan.moves {
        // Kafka's tool would take an escaped name for another group.
        ensure!(
            !with_group || text(group) == **group,
            "the name {group} is not safe in a CSV file. Export that group alone, with --group."
        );
        let Some(offset) = new else { continue };
        let cells =
            [name(group.to_string()), name(text_unless_plain(topic)), partition.to_string(), offset.to_string()];
        writer.write_record(&cells[usize::from(!with_group)..])?;
    }
    Ok(writer.into_inner()?)
}

/// Its CSV library does not search a long text for what needs quotes.
fn quoted_as_by_kafka(name: String) -> String {
    if name.encode_utf16().count() > 24 || name.contains(|c| c <= ',') {
        format!("\"{}\"", name.replace('"', "\"\""))
    } else {
        name
    }
}

/// Kafka allows a topic's name a leading dash, but nothing that would make it a formula.
fn text_unless_plain(topic: &str) -> String {
    if topic.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) { topic.to_owned() } else { text(topic) }
}
