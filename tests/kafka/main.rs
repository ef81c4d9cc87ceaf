//! The binary against Apache Kafka. Run with `cargo test --test kafka`. `KAFKA_VERSION` chooses the version.

#[path = "../common/mod.rs"]
mod common;
mod stage;

mod alerts;
mod applications;
mod broker_lost;
mod busy_neighbour;
mod careful_writes;
mod checkpoints;
mod connecting;
mod cost;
mod damaged;
mod diagnosing;
mod differential;
mod external;
mod frozen;
mod harmless;
mod hidden_past;
mod history;
mod housekeeping;
mod idle;
mod incidents;
mod kerberos;
mod measuring;
mod members;
mod monitoring;
mod newest;
mod outage;
mod replicas;
mod resetting;
mod retention;
mod rights;
mod share_groups;
mod shared_cluster;
mod shells;
mod sick;
mod silence;
mod stale;
mod stand_in;
mod streams_groups;
mod topic;
mod transactions;
mod tunnels;
mod witness;
