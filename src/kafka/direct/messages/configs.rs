//! DescribeConfigs, for the few settings of topics that laglens uses.

use super::error;
use crate::kafka::api::wire::{Reader, Writer};
use crate::kafka::api::{ErrorCode, topic_config};
use crate::snapshot::{Name, TopicConfig};

const TOPIC: u8 = 2;

pub fn encode(topics: &[Name], body: &mut Writer) {
    const NO_SYNONYMS: u8 = 0;
    body.count(Some(topics.len()));
    for topic in topics {
        body.raw(&[TOPIC]).string(topic).count(Some(topic_config::KEYS.len()));
        topic_config::KEYS.iter().for_each(|key| _ = body.string(key));
    }
    body.raw(&[NO_SYNONYMS]);
}

pub fn topic(body: &mut Reader) -> Option<(Name, Result<TopicConfig, ErrorCode>)> {
    let (error, _words, [_kind], name) = (error(body)?, body.nullable_string()?, body.array()?, body.text()?);
    let entries = body.list(|it| {
        let (key, value, [_is_read_only, _source, _is_sensitive]) = (it.text()?, it.nullable_string()?, it.array()?);
        let _synonyms = it.list(|it| Some((it.string()?, it.nullable_string()?, it.array::<1>()?)))?;
        Some(value.map(|value| (key.to_owned(), String::from_utf8_lossy(value).into_owned())))
    })?;
    Some((name.into(), error.and_then(|()| topic_config::parse(&entries.into_iter().flatten().collect()))))
}
