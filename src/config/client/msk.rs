//! The settings of Amazon MSK's IAM login, in either of the two spellings of AWS's guide.

use anyhow::{Context, Result};

use super::jaas;
use super::pool::Pool;
use crate::config::inputs::variable;

#[derive(Clone)]
pub struct MskIam {
    pub region: String,
    /// Where the region came from, for the error when a broker rejects the token.
    pub region_source: &'static str,
    /// With one, the environment's keys are passed over.
    pub profile: Option<String>,
}

pub fn is_wanted(pool: &Pool) -> bool {
    pool.value("sasl.mechanism").is_some_and(|it| it.eq_ignore_ascii_case("AWS_MSK_IAM"))
        || pool
            .value("sasl.login.callback.handler.class")
            .is_some_and(|it| it.ends_with(".IAMOAuthBearerLoginCallbackHandler"))
}

pub fn settings(pool: &Pool) -> Result<MskIam> {
    let of_brokers =
        pool.value("bootstrap.servers").and_then(region_of).map(|it| (it.to_owned(), "the brokers' names"));
    let of_variable = |name| Some((variable(name)?, name));
    let region = of_brokers.or_else(|| of_variable("AWS_REGION")).or_else(|| of_variable("AWS_DEFAULT_REGION"));
    let (region, region_source) = region.filter(|(it, _)| is_region(it)).context(
        "MSK IAM needs the cluster's region, and neither the brokers' names nor the environment give one. Set AWS_REGION, like us-east-1.",
    )?;
    Ok(MskIam { region, region_source, profile: pool.value(jaas::AWS_PROFILE).map(str::to_owned) })
}

fn region_of(addresses: &str) -> Option<&str> {
    addresses.split_once(".amazonaws.com")?.0.rsplit('.').next().filter(|it| is_region(it))
}

fn is_region(text: &str) -> bool {
    text.contains('-')
        && text.ends_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_region_is_in_the_name_of_a_broker() {
        for (addresses, region) in [
            ("b-1.shop.ab12cd.c2.kafka.eu-west-1.amazonaws.com:9098,b-2.x", Some("eu-west-1")),
            ("boot-ab12cd.c1.kafka-serverless.us-gov-east-1.amazonaws.com:9098", Some("us-gov-east-1")),
            ("b-1.shop.ab12cd.c2.kafka.cn-north-1.amazonaws.com.cn:9098", Some("cn-north-1")),
            ("s3.amazonaws.com:9098", None),
            ("localhost:9098", None),
        ] {
            assert_eq!(super::region_of(addresses), region);
        }
    }
}
