//! Commits, share groups' start offsets, and the offsets of logs.

use jiff::Timestamp;

use super::{Answer, Api, Names, error, usual};
use crate::kafka::api::wire::Reader;
use crate::kafka::api::{ErrorCode, GroupOffsets};
use crate::snapshot::{FirstOffset, ShareLags};

pub fn commits<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Answer<'a, GroupOffsets>> {
    let (group, mut offsets, mut outcome) = (body.text()?, GroupOffsets::default(), Ok(()));
    body.structs(|body| {
        let topic = names.read(body)?;
        body.structs(|it| {
            let (partition, offset, _leader_epoch, _metadata) =
                (it.i32()?, it.i64()?, it.i32()?, it.nullable_string()?);
            outcome = outcome.and(offsets.push(&topic, partition, error(it)?.map(|()| offset)));
            Some(())
        })
    })?;
    for (_, partitions) in &mut offsets.topics {
        // Here the sorting overlaps with the wait for other brokers.
        partitions.sort_by_key(|(partition, _)| *partition);
        partitions.shrink_to_fit();
    }
    offsets.topics.shrink_to_fit();
    Some((group, usual(error(body)?.and(outcome), Some(offsets))))
}

pub fn share_offsets<'a>(body: &mut Reader<'a>, api: Api, names: &mut Names<'a>) -> Option<Answer<'a, GroupOffsets>> {
    let (group, mut offsets, mut lags) = (body.text()?, GroupOffsets::default(), ShareLags::new());
    body.structs(|body| {
        let (topic, _id) = (names.read(body)?, body.array::<16>()?);
        let partitions = body.structs(|it| {
            let (partition, start, _leader_epoch) = (it.i32()?, it.i64()?, it.i32()?);
            let lag = if api == Api::SHARE_GROUP_OFFSETS { it.i64()? } else { -1 };
            let (start, _words) = (error(it)?.map(|()| start), it.nullable_string()?);
            lags.extend((lag >= 0 && start.is_ok_and(|start| start >= 0)).then(|| ((topic.clone(), partition), lag)));
            Some((partition, start))
        })?;
        // A topic stays even without any start offset, since the group has been assigned it.
        let known = partitions.into_iter().filter(|(_, start)| !matches!(start, Ok(..0)));
        offsets.topics.push((topic, known.collect()));
        Some(())
    })?;
    let (error, _words) = (error(body)?, body.nullable_string()?);
    Some((group, Some(error.map(|()| GroupOffsets { share_lags: Some(lags.into()), ..offsets }))))
}

pub fn searched(body: &mut Reader) -> Option<Result<FirstOffset, ErrorCode>> {
    let (millis, offset, _leader_epoch) = (body.i64()?, body.i64()?, body.i32()?);
    Some(Ok((offset >= 0).then(|| (offset, Timestamp::from_millisecond(millis).unwrap_or(Timestamp::MAX)))))
}

/// The start or the end of a log, which has no timestamp.
pub fn listed(body: &mut Reader) -> Option<Result<FirstOffset, ErrorCode>> {
    let (offset, _leader_epoch) = (replica_end(body)?, body.i32()?);
    Some(offset.map(|offset| Some((offset, Timestamp::MAX))))
}

pub fn replica_end(body: &mut Reader) -> Option<Result<i64, ErrorCode>> {
    let (_timestamp, offset) = (body.i64()?, body.i64()?);
    Some(if offset < 0 { Err(ErrorCode::OFFSET_NOT_AVAILABLE) } else { Ok(offset) })
}
