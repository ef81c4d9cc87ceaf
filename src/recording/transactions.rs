//! The stored form of open transactions. It is a part of version 1.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::decode::signed;
use super::format::Outcome;
use super::{decode, encode};
use crate::snapshot::{Fault, Name, OpenTransaction, TopicPartition, TransactionState};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    topic: Name,
    partition: u32,
    transaction: Outcome<Transaction>,
}

#[derive(Serialize, Deserialize)]
struct Transaction {
    producer_id: i64,
    first_offset: u64,
    transactional_id: Option<Name>,
    state: State,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Ongoing { started_at: Timestamp, times_out_at: Option<Timestamp> },
    Ending,
    Hanging,
}

pub fn encode(((topic, partition), found): (&TopicPartition, &Result<OpenTransaction, Fault>)) -> Entry {
    let transaction = encode::outcome(found, |it| Transaction {
        producer_id: it.producer_id,
        first_offset: it.first_offset.cast_unsigned(),
        transactional_id: it.transactional_id.clone(),
        state: match it.state {
            TransactionState::Ongoing { started_at, times_out_at } => State::Ongoing { started_at, times_out_at },
            TransactionState::Ending => State::Ending,
            TransactionState::Hanging => State::Hanging,
        },
    });
    Entry { topic: topic.clone(), partition: partition.cast_unsigned(), transaction }
}

pub fn decode(entry: Entry) -> Result<(TopicPartition, Result<OpenTransaction, Fault>)> {
    let found = decode::outcome(entry.transaction, |it| {
        Ok(OpenTransaction {
            producer_id: it.producer_id,
            first_offset: signed(it.first_offset)?,
            transactional_id: it.transactional_id,
            state: match it.state {
                State::Ongoing { started_at, times_out_at } => TransactionState::Ongoing { started_at, times_out_at },
                State::Ending => TransactionState::Ending,
                State::Hanging => TransactionState::Hanging,
            },
        })
    })?;
    Ok(((entry.topic, signed(entry.partition)?), found))
}
