//! Names of groups and topics, as they are typed.

use crate::snapshot::Name;

pub fn name(text: &str) -> Result<Name, &'static str> {
    match text.len() {
        0 => Err("it is empty. Check that the shell variable is set"),
        // Kafka's protocol cannot carry more.
        32_768.. => Err("it is longer than Kafka allows. Check the quoting of the command"),
        _ => Ok(text.into()),
    }
}
