//! A checkpoint in Amazon S3, or in a store with the same API. Only ListObjectsV2 and GetObject are sent.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use aws_sigv4::http_request::{PayloadChecksumKind, PercentEncodingMode, SigningSettings, UriPathNormalizationMode};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use roxmltree::{Document, Node};
use ureq::http::Uri;

use super::store::{self, Entry, LARGEST_FILE, Store};
use crate::config::client::Trust;
use crate::config::variable;
use crate::files::MEGABYTE;
use crate::net::aws::Keys;
use crate::net::http::{self, Client, Outage};

/// What a signature needs to have encoded.
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
/// Credentials are renewed this long before they expire.
const RENEWAL: Duration = Duration::from_mins(1);
const NOT_S3: &str = "the store's answer is no listing of S3. Check AWS_ENDPOINT_URL.";

pub struct Bucket {
    name: String,
    /// Empty, or ends in a slash.
    prefix: String,
    /// The URL of another store than AWS.
    endpoint: Option<String>,
    client: Client,
    /// A bucket that is in another region says so, and this is then changed.
    region: Mutex<String>,
    keys: Mutex<Option<Keys>>,
}

struct Answer {
    status: u16,
    body: Vec<u8>,
    /// The code of an error. A store's own words are never shown, since they can repeat a session token.
    code: String,
    region: Option<String>,
}

impl Bucket {
    pub fn new(name: &str, path: &str) -> Result<Self> {
        let endpoint = variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL"));
        let endpoint = endpoint.map(|url| url.trim_end_matches('/').to_owned());
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).unwrap_or("us-east-1".into());
        ensure!(is_region(&region), "AWS_REGION is no region. Set it like us-east-1.");
        let url = url_of(name, endpoint.as_deref(), &region);
        let is_sound = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")) && !url.contains(['@', '?', '#']);
        let uri = url.parse().ok().filter(is_sound);
        let uri = uri.context("AWS_ENDPOINT_URL cannot be used. Set it like https://store.example.com:9000.")?;
        Ok(Self {
            name: name.to_owned(),
            prefix: if path.is_empty() { String::new() } else { format!("{path}/") },
            endpoint,
            client: Client::new(&uri, Trust::of_system()),
            region: region.into(),
            keys: None.into(),
        })
    }

    /// `target` is the path and query within the bucket. Gives `None` if the object does not exist.
    fn get(&self, target: &str, deadline: Instant) -> Result<Option<Vec<u8>>> {
        http::with_retries(deadline, |left| {
            let region = locked(&self.region).clone();
            let mut answer = self.send(target, &region, left)?;
            if let Some(right) =
                answer.region.take().filter(|it| answer.status >= 300 && *it != region && is_region(it))
            {
                answer = self.send(target, &right, deadline.saturating_duration_since(Instant::now()))?;
                *locked(&self.region) = right;
            }
            self.outcome(answer)
        })
    }

    fn send(&self, target: &str, region: &str, timeout: Duration) -> Result<Answer> {
        let url = format!("{}/{target}", url_of(&self.name, self.endpoint.as_deref(), region));
        let mut settings = SigningSettings::default();
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        let signature = self.keys(timeout)?.sign(&url, "s3", region, settings, Timestamp::now());
        let signature =
            signature.map_err(|_| anyhow!("the AWS credentials cannot sign a request. Check them for line breaks."))?;
        let mut request = self.client.agent.get(&url).config().timeout_global(Some(timeout)).build();
        for (name, value) in signature.headers() {
            request = request.header(name, value);
        }
        let mut response = request.call().map_err(|error| self.unreachable(error))?;
        let body = response.body_mut().with_config().limit(LARGEST_FILE + 1).read_to_vec();
        let (body, status) = (body.map_err(|error| self.unreachable(error))?, response.status().as_u16());
        let text = if status == 200 { "" } else { str::from_utf8(&body).unwrap_or_default() };
        let error = Document::parse(text).ok();
        let field = |name| Some(text_of(error.as_ref()?.root_element(), name)?.to_owned());
        let header = response.headers().get("x-amz-bucket-region").and_then(|it| it.to_str().ok()).map(str::to_owned);
        Ok(Answer { status, code: field("Code").unwrap_or_default(), region: header.or(field("Region")), body })
    }

    fn keys(&self, timeout: Duration) -> Result<Keys> {
        let mut keys = locked(&self.keys);
        match keys.clone().filter(|it| it.expiration.is_none_or(|end| end > Timestamp::now() + RENEWAL)) {
            Some(keys) => Ok(keys),
            None => Ok(keys.insert(Keys::find("S3", None, timeout)?).clone()),
        }
    }

    fn unreachable(&self, error: ureq::Error) -> anyhow::Error {
        use ureq::Error::*;
        let (place, step) = (&self.client.place, "Check the network, and AWS_ENDPOINT_URL.");
        match error {
            Io(_) | Timeout(_) | ConnectionFailed | HostNotFound => {
                let message = format!("the store at {place} cannot be reached ({error}). {step}");
                Outage { message, was_answered: false }.into()
            }
            BodyExceedsLimit(_) => anyhow!(
                "it is larger than {} MB, the limit for a file of a checkpoint. Check that it is the right path.",
                LARGEST_FILE / MEGABYTE
            ),
            Other(refusal) => {
                anyhow!("the store at {place} cannot be used: {refusal}. For a private CA, set SSL_CERT_FILE.")
            }
            _ => anyhow!("the store at {place} does not answer as S3 does. {step}"),
        }
    }

    fn outcome(&self, Answer { status, body, code, .. }: Answer) -> Result<Option<Vec<u8>>> {
        let (bucket, place) = (&self.name, &self.client.place);
        if matches!(status, 400 | 401 | 403) {
            // A run that goes on may find better credentials next time.
            *locked(&self.keys) = None;
        }
        match (status, code.as_str()) {
            (200, _) => Ok(Some(body)),
            (404, "NoSuchKey") => Ok(None),
            (_, "NoSuchBucket") => {
                bail!("the store at {place} has no bucket {bucket}. Check its name, and AWS_ENDPOINT_URL.")
            }
            (_, "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken" | "ExpiredToken") => {
                bail!("the store at {place} refuses the credentials ({code}). Check them, or log in again.")
            }
            (_, "RequestTimeTooSkewed") => {
                bail!("the store's clock and this machine's differ too much. Set this machine's clock.")
            }
            (301 | 307, _) | (_, "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException") => {
                bail!("the bucket {bucket} is not in {}. Set AWS_REGION to its region.", locked(&self.region))
            }
            (401 | 403, _) => bail!(
                "the store at {place} denies access. Check the credentials, and ask for s3:ListBucket and s3:GetObject on {bucket}/{}*.",
                self.prefix
            ),
            (408 | 429 | 500.., _) | (_, "RequestTimeout") => {
                let message = format!(
                    "the store at {place} throttles requests or is not available (HTTP {status}). Try again, or raise --timeout."
                );
                Err(Outage { message, was_answered: true }.into())
            }
            _ => {
                bail!("the store at {place} answers with HTTP {status}. Check the bucket's name, and AWS_ENDPOINT_URL.")
            }
        }
    }
}

impl Store for Bucket {
    fn list(&self, folder: &str, deadline: Instant) -> Result<Vec<Entry>> {
        let prefix = format!("{}{folder}/", self.prefix);
        let first_page = format!("?delimiter=%2F&list-type=2&prefix={}", utf8_percent_encode(&prefix, IN_QUERY));
        let (mut entries, mut target) = (Vec::new(), first_page.clone());
        loop {
            let page = self.get(&target, deadline)?.context(NOT_S3)?;
            let next = parse_page(&page, &prefix, &mut entries)?;
            store::check_count(&entries, format_args!("s3://{}/{prefix}", self.name))?;
            let Some(token) = next else { return Ok(entries) };
            target = format!("{first_page}&continuation-token={}", utf8_percent_encode(&token, IN_QUERY));
        }
    }

    fn read(&self, path: &str, deadline: Instant) -> Result<Option<Vec<u8>>> {
        self.get(&utf8_percent_encode(&format!("{}{path}", self.prefix), IN_PATH).to_string(), deadline)
    }
}

/// Adds a page of a listing to `entries`, and gives the token for the next page.
pub fn parse_page(page: &[u8], prefix: &str, entries: &mut Vec<Entry>) -> Result<Option<String>> {
    let document = str::from_utf8(page).ok().and_then(|text| Document::parse(text).ok()).context(NOT_S3)?;
    let root = document.root_element();
    ensure!(root.has_tag_name("ListBucketResult"), NOT_S3);
    for node in root.children().filter(|it| it.has_tag_name("Contents") || it.has_tag_name("CommonPrefixes")) {
        let key = text_of(node, "Key").or(text_of(node, "Prefix"));
        let name = key.and_then(|key| key.strip_prefix(prefix)).context(NOT_S3)?.trim_end_matches('/');
        // Some tools keep an empty object for the folder itself. No name may lead out of the prefix.
        if !name.is_empty() && !name.starts_with('.') && !name.contains('/') {
            let written_at = text_of(node, "LastModified").and_then(|time| time.parse().ok());
            let size = text_of(node, "Size").and_then(|size| size.parse().ok()).unwrap_or(0);
            entries.push(Entry { name: name.to_owned(), written_at, size });
        }
    }
    match text_of(root, "IsTruncated") {
        Some("false") => Ok(None),
        _ => Ok(Some(text_of(root, "NextContinuationToken").context(NOT_S3)?.to_owned())),
    }
}

fn text_of<'a>(node: Node<'a, '_>, child: &str) -> Option<&'a str> {
    node.children().find(|it| it.has_tag_name(child))?.text()
}

/// AWS wants the bucket in the host's name, unless a dot in it would not match the certificate.
fn url_of(bucket: &str, endpoint: Option<&str>, region: &str) -> String {
    let host = format!("s3.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" });
    match endpoint {
        Some(endpoint) => format!("{endpoint}/{bucket}"),
        None if bucket.contains(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit() && c != '-') => {
            format!("https://{host}/{bucket}")
        }
        None => format!("https://{bucket}.{host}"),
    }
}

/// A region becomes part of a host's name. Other stores have regions such as `auto`.
fn is_region(text: &str) -> bool {
    (1..64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_buckets_address_follows_awss_rules() {
        for (bucket, endpoint, region, url) in [
            ("jobs", None, "eu-west-1", "https://jobs.s3.eu-west-1.amazonaws.com"),
            ("jobs.example", None, "eu-west-1", "https://s3.eu-west-1.amazonaws.com/jobs.example"),
            ("jobs", None, "cn-north-1", "https://jobs.s3.cn-north-1.amazonaws.com.cn"),
            ("jobs", Some("http://store:9000"), "auto", "http://store:9000/jobs"),
        ] {
            assert_eq!(super::url_of(bucket, endpoint, region), url);
        }
    }
}
