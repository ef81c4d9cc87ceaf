//! DescribeClientQuotas, of which laglens uses `consumer_byte_rate`.

use super::error;
use crate::kafka::api::ErrorCode;
use crate::kafka::api::wire::Reader;
use crate::snapshot::{Quota, QuotaName};

pub fn all(body: &mut Reader) -> Option<Result<Vec<Quota>, ErrorCode>> {
    let (error, _words, entries) = (error(body)?, body.nullable_string()?, body.list(entry)?);
    Some(error.map(|()| entries.into_iter().flatten().collect()))
}

/// Gives `Some(None)` for an entry that sets no rate for consumers.
fn entry(body: &mut Reader) -> Option<Option<Quota>> {
    let names = body.list(|it| Some((it.text()?, it.nullable_string()?)))?;
    let values = body.list(|it| Some((it.text()?, f64::from_be_bytes(it.array()?))))?;
    let name = |kind| match names.iter().find(|(other, _)| *other == kind) {
        None => QuotaName::Absent,
        Some((_, None)) => QuotaName::Default,
        Some((_, Some(name))) => QuotaName::Named(String::from_utf8_lossy(name).into_owned()),
    };
    let rate = values.into_iter().find(|(key, rate)| *key == "consumer_byte_rate" && rate.is_normal());
    Some(rate.map(|(_, bytes_per_second)| Quota { user: name("user"), client_id: name("client-id"), bytes_per_second }))
}
