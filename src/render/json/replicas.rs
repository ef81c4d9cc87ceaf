//! The document of `replicas`. Its fields are a promise too.

use serde::Serialize;

use super::document::{Error, SCHEMA_VERSION};
use crate::analysis::{BrokerReport, FollowerReport, Trend};
use crate::render::replicas::Shown;
use crate::words::{round, time};

#[derive(Serialize)]
pub struct Document<'a> {
    schema_version: u32,
    taken_at: String,
    cluster_id: Option<&'a str>,
    window_seconds: Option<f64>,
    complete: bool,
    replicas: Vec<Replica<'a>>,
    brokers: Vec<Broker>,
    errors: Vec<Error<'a>>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Replica<'a> {
    topic: &'a str,
    partition: i32,
    leader: Option<i32>,
    follower: i32,
    leader_end_offset: Option<i64>,
    follower_end_offset: Option<i64>,
    lag: Option<i64>,
    in_sync: bool,
    trend: Option<&'static str>,
    catch_up_seconds: Option<f64>,
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct Broker {
    broker: i32,
    status: &'static str,
    followers: usize,
    out_of_sync: usize,
    unknown: usize,
    total_lag: Option<i64>,
    max_lag: Option<i64>,
    trend: Option<&'static str>,
    catch_up_seconds: Option<f64>,
}

pub fn document<'a>(shown: &'a Shown) -> Document<'a> {
    Document {
        schema_version: SCHEMA_VERSION,
        taken_at: time(shown.report.taken_at),
        cluster_id: shown.report.cluster_id.as_deref(),
        window_seconds: shown.report.window_seconds.map(round),
        complete: shown.problems.is_empty(),
        replicas: shown.followers.iter().copied().map(replica).collect(),
        brokers: shown.brokers.iter().map(broker).collect(),
        errors: shown.problems.iter().map(Error::new).collect(),
        notes: &shown.notes,
    }
}

fn replica(FollowerReport { follower, lag, trend, catch_up_seconds, .. }: &FollowerReport) -> Replica<'_> {
    Replica {
        topic: &follower.topic,
        partition: follower.partition,
        leader: follower.leader,
        follower: follower.broker,
        leader_end_offset: follower.leader_end.as_ref().ok().copied(),
        follower_end_offset: follower.end.as_ref().ok().copied(),
        lag: *lag,
        in_sync: follower.is_in_sync,
        trend: trend.map(Trend::name),
        catch_up_seconds: catch_up_seconds.map(round),
        error: follower.fault().map(|fault| &*fault.message),
    }
}

fn broker(it: &BrokerReport) -> Broker {
    Broker {
        broker: it.id,
        status: it.status.name(),
        followers: it.followers,
        out_of_sync: it.out_of_sync,
        unknown: it.unknown,
        total_lag: it.total_lag,
        max_lag: it.max_lag,
        trend: it.trend.map(Trend::name),
        catch_up_seconds: it.catch_up_seconds.map(round),
    }
}
