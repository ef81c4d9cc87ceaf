//! A stand-in for S3, which fails as a real store does not on request. The Kafka suite has a real one.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::common::*;
use crate::mock::{Mock, dead_address};

const TOKEN: &str = "a-session-token";

/// The status with any further headers, and the body.
type Response = (&'static str, String);

struct Store {
    _serving: Background,
    address: String,
    /// The head of each request.
    requests: Arc<Mutex<Vec<String>>>,
    batches: Arc<AtomicUsize>,
}

impl Store {
    /// Holds a job whose batch N ends at offset N. `fault` sees the head of each request, and may answer it.
    fn start(batches: usize, mut fault: impl FnMut(&str) -> Option<Response> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (requests, batches) = (Arc::<Mutex<Vec<String>>>::default(), Arc::new(AtomicUsize::new(batches)));
        let (seen, count, now) = (requests.clone(), batches.clone(), jiff::Timestamp::now());
        let serving = every(2, move || {
            while let Ok((mut stream, _)) = listener.accept() {
                stream.set_nonblocking(false).unwrap();
                let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head = Vec::from_iter(lines).join("\n");
                let (status, body) = fault(&head).unwrap_or_else(|| answer(&head, count.load(Relaxed), now));
                seen.lock().unwrap().push(head);
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        Self { _serving: serving, address, requests, batches }
    }

    fn run(&self, mock: &Mock, line: &str) -> Laglens {
        with_store(mock.laglens(&format!("{line} --spark-checkpoint s3://jobs/job")), &self.address)
    }

    fn reads(&self) -> usize {
        self.requests.lock().unwrap().iter().filter(|head| head.starts_with("GET /jobs/job/offsets/")).count()
    }
}

fn with_store(run: Laglens, address: &str) -> Laglens {
    let run = run.env("AWS_ENDPOINT_URL", format!("http://{address}")).env("AWS_SESSION_TOKEN", TOKEN);
    run.env("AWS_ACCESS_KEY_ID", "reader").env("AWS_SECRET_ACCESS_KEY", "s3-secret")
}

fn answer(head: &str, batches: usize, now: jiff::Timestamp) -> Response {
    let target = head.split(' ').nth(1).unwrap_or_default();
    if let Some(number) = target.strip_prefix("/jobs/job/offsets/") {
        let metadata = json!({"batchTimestampMs": now.as_millisecond()});
        return ("200 OK", format!("v1\n{metadata}\n{{\"t\":{{\"0\":{number}}}}}"));
    }
    let folder = target.rsplit("%2F").nth(1).unwrap_or_default();
    let entry =
        |number| format!("<Contents><Key>job/{folder}/{number}</Key><LastModified>{now}</LastModified></Contents>");
    let entries = String::from_iter((0..batches).filter(|_| folder != "sources").map(entry));
    ("200 OK", format!("<ListBucketResult><IsTruncated>false</IsTruncated>{entries}</ListBucketResult>"))
}

/// AWS repeats the request in some of its errors.
fn error(status: &'static str, code: &str) -> Option<Response> {
    Some((status, format!("<Error><Code>{code}</Code><Message>{TOKEN}</Message></Error>")))
}

fn mock() -> Mock {
    Mock::with(1, &[100], &[0])
}

#[test]
fn throttling_a_wrong_region_and_a_vanished_file_are_tried_again() {
    let mock = mock();
    let (mut throttled, mut vanished) = (0, 0);
    let stores = [
        Store::start(10, move |_| {
            throttled += 1;
            error("503 Slow Down", "SlowDown").filter(|_| throttled < 6)
        }),
        Store::start(10, |head| {
            error("301 Moved\r\nx-amz-bucket-region: eu-west-1", "PermanentRedirect")
                .filter(|_| !head.contains("/eu-west-1/s3/"))
        }),
        Store::start(10, move |head| {
            vanished += usize::from(head.contains("/offsets/9 "));
            error("404 Not Found", "NoSuchKey").filter(|_| head.contains("/offsets/9 ") && vanished < 3)
        }),
    ];
    for store in stores {
        assert_has(&store.run(&mock, "describe").json(0)["groups"][0], json!({"group": "spark:job", "total_lag": 91}));
        let is_within = |head: &String| head.starts_with("GET /jobs/job/") || head.contains("&prefix=job%2F");
        assert!(store.requests.lock().unwrap().iter().all(|head| head.starts_with("GET ") && is_within(head)));
    }
}

#[test]
fn a_failure_that_lasts_is_an_error_and_never_a_lag() {
    let mock = mock();
    for (only, status, code, message) in [
        ("GET", "503 Slow Down", "SlowDown", "throttles requests"),
        ("GET", "403 Forbidden", "SignatureDoesNotMatch", "refuses the credentials"),
        ("GET", "400 Bad Request", "ExpiredToken", "refuses the credentials"),
        ("GET", "400 Bad Request", "AuthorizationHeaderMalformed", "Set AWS_REGION"),
        ("GET", "404 Not Found", "NoSuchBucket", "has no bucket jobs"),
        ("GET", "200 OK", "None", "no listing of S3"),
        ("commits%2F", "403 Forbidden", "AccessDenied", "s3:ListBucket"),
        ("/offsets/9 ", "404 Not Found", "NoSuchKey", "listed, and then gone"),
    ] {
        let store = Store::start(10, move |head| error(status, code).filter(|_| head.contains(only)));
        let run = store.run(&mock, "check --max-lag 100 --json -v --timeout 3s").run().exits(3).says(message);
        let document = run.never_says(TOKEN).never_says("s3-secret").json();
        assert_has(&document["groups"][0], json!({"status": "unknown", "total_lag": null}));
    }
    let describe = |url: &str| with_store(mock.laglens("describe --spark-checkpoint").arg(url), &dead_address());
    describe("s3://jobs/job").run().exits(3).says("cannot be reached");
    describe("s3://jobs/job")
        .env("AWS_ACCESS_KEY_ID", "")
        .env("PATH", "/absent")
        .run()
        .exits(3)
        .says("S3 has no credentials");
    describe("s3a://reader:old/secret@jobs/job").run().exits(2).says("AWS_ACCESS_KEY_ID").never_says("old/");
    describe("s3://jobs/job").env("AWS_ENDPOINT_URL", "store:9000").run().exits(2).says("AWS_ENDPOINT_URL");
}

#[test]
fn serve_reads_only_what_is_new() {
    let (mock, store) = (mock(), Store::start(50, |_| None));
    let (_running, address) = serving(store.run(&mock, "serve --interval 100ms"));
    let has_lag = |lag: i64| get(&address, "/metrics").1.contains(&format!("partition=\"0\"}} {lag}\n"));
    eventually("the first look", || has_lag(51));
    let before = store.reads();
    store.batches.store(53, Relaxed);
    eventually("the new batches", || has_lag(48));
    assert!(before <= 50 && (1..=3).contains(&(store.reads() - before)), "{before}, then {}", store.reads());
}
