//! Credentials for AWS, and the signatures that they make.

use std::io;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{self, SignableBody, SignableRequest, SigningInstructions, SigningSettings};
use aws_sigv4::sign::v4::SigningParams;
use jiff::Timestamp;
use serde::Deserialize;

use crate::config::variable;
use crate::subprocess::{self, Stream};

/// The field names are those of `aws configure export-credentials`.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    pub expiration: Option<Timestamp>,
}

impl Keys {
    /// Takes them from the environment, unless a profile is named. `service` says in errors what needs them.
    pub fn find(service: &str, profile: Option<&str>, timeout: Duration) -> Result<Self> {
        let from_environment = profile.is_none().then(Self::of_environment).flatten();
        let keys = from_environment.map_or_else(|| Self::exported(service, profile, timeout), Ok)?;
        ensure!(
            keys.expiration.is_none_or(|end| end > Timestamp::now()),
            "the AWS credentials have expired. Log in again, and check this machine's clock."
        );
        Ok(keys)
    }

    fn of_environment() -> Option<Self> {
        Some(Self {
            access_key_id: variable("AWS_ACCESS_KEY_ID")?,
            secret_access_key: variable("AWS_SECRET_ACCESS_KEY")?,
            session_token: variable("AWS_SESSION_TOKEN"),
            expiration: variable("AWS_CREDENTIAL_EXPIRATION").and_then(|time| time.parse().ok()),
        })
    }

    /// The aws command knows profiles, roles and single sign-on. Its output is never shown.
    fn exported(service: &str, profile: Option<&str>, timeout: Duration) -> Result<Self> {
        const NAME: &str = "aws configure export-credentials";
        let mut command = Command::new("aws");
        command.args(["configure", "export-credentials"]).args(profile.map(|name| format!("--profile={name}")));
        let (status, output) = subprocess::run(command, Stream::Stdout, timeout, || false)
            .map_err(|cause| match (cause.kind(), profile) {
                (io::ErrorKind::NotFound, None) => anyhow!(
                    "{service} has no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or install the aws command, version 2.9 or later."
                ),
                _ => anyhow!("cannot run {NAME}: {cause}. Install the aws command, version 2.9 or later."),
            })?
            .with_context(|| format!("{NAME} did not end in time. Run it by hand, or raise --timeout."))?;
        ensure!(
            status.success(),
            "{NAME} failed ({status}). Run it by hand to see its message; aws sso login may be due."
        );
        serde_json::from_str(&output).map_err(|_| anyhow!("{NAME} gave no credentials. Run it by hand to see why."))
    }

    /// Gives the headers or parameters that sign a GET request.
    pub fn sign(
        &self,
        url: &str,
        service: &str,
        region: &str,
        settings: SigningSettings,
        now: Timestamp,
    ) -> Result<SigningInstructions> {
        let identity =
            Credentials::new(&self.access_key_id, &self.secret_access_key, self.session_token.clone(), None, "laglens")
                .into();
        let builder = SigningParams::builder().identity(&identity).region(region).name(service);
        let parameters =
            builder.time(std::time::UNIX_EPOCH + now.as_duration().unsigned_abs()).settings(settings).build()?.into();
        let request = SignableRequest::new("GET", url, std::iter::empty(), SignableBody::Bytes(&[]))?;
        Ok(http_request::sign(request, &parameters)?.into_parts().0)
    }
}
