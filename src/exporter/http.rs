//! Just enough HTTP for a scraper: GET, one request a connection, and limits on everything.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use flate2::Compression;
use flate2::write::GzEncoder;

const MOST_CONNECTIONS: usize = 128;
const LONGEST_REQUEST: usize = 16 * 1024;
const TO_ASK: Duration = Duration::from_secs(5);
const TO_READ: Duration = Duration::from_secs(60);

/// A shorter body fits in one packet as it is.
const WORTH_GZIP: usize = 1024;

#[derive(Clone)]
pub struct Response {
    status: &'static str,
    content_type: &'static str,
    body: Arc<Body>,
}

struct Body {
    plain: Vec<u8>,
    /// It is made when a client first asks for it.
    gzipped: OnceLock<Option<Vec<u8>>>,
}

impl Response {
    pub const TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

    pub fn new(status: &'static str, content_type: &'static str, plain: Vec<u8>) -> Self {
        Self { status, content_type, body: Body { plain, gzipped: OnceLock::new() }.into() }
    }

    pub fn text(status: &'static str, line: &str) -> Self {
        Self::new(status, Self::TEXT, format!("{line}\n").into_bytes())
    }
}

impl Body {
    fn gzipped(&self) -> Option<&[u8]> {
        let compress = || {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
            encoder.write_all(&self.plain).and_then(|()| encoder.finish()).ok()
        };
        self.gzipped.get_or_init(compress).as_deref()
    }
}

pub struct Request<'a> {
    /// Without the query.
    pub path: &'a str,
    pub wants_body: bool,
    pub accepts_gzip: bool,
}

struct Client {
    socket: TcpStream,
    /// When it connected, or last took a part of its page.
    last_active: Mutex<Instant>,
}

/// Each connection has a thread, so that a slow client holds up no other. When there are too many,
/// the one that has been idle longest makes room.
pub fn serve(listener: TcpListener, page: impl Fn(&str) -> Response + Send + Sync + 'static) {
    let (page, mut clients) = (Arc::new(page), Vec::<Weak<Client>>::new());
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let Ok(socket) = socket else {
                // Out of file descriptors, most likely.
                std::thread::sleep(Duration::from_millis(100));
                continue;
            };
            let mut open: Vec<_> = clients.iter().filter_map(Weak::upgrade).collect();
            if open.len() >= MOST_CONNECTIONS {
                open.sort_by_cached_key(|client| *client.last_active.lock().unwrap_or_else(PoisonError::into_inner));
                let _ = open.remove(0).socket.shutdown(Shutdown::Both);
            }
            let (client, page) = (Arc::new(Client { socket, last_active: Instant::now().into() }), page.clone());
            clients = open.iter().chain([&client]).map(Arc::downgrade).collect();
            let _ = std::thread::Builder::new().spawn(move || answer(&client, &*page));
        }
    });
}

/// `None` while more is needed. The error is the reply to a request that cannot be served.
pub fn parse(bytes: &[u8]) -> Option<Result<Request<'_>, Response>> {
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut request = httparse::Request::new(&mut headers);
    Some(match (request.parse(bytes), request.method) {
        (Ok(httparse::Status::Partial), _) if bytes.len() < LONGEST_REQUEST => return None,
        (Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders), _) => {
            Err(Response::text("431 Request Header Fields Too Large", "a request may have 16 KB and 100 headers"))
        }
        (Ok(_), Some(method @ ("GET" | "HEAD"))) => {
            let path = request.path.and_then(|path| path.split('?').next()).unwrap_or_default();
            let codings = request.headers.iter().filter(|it| it.name.eq_ignore_ascii_case("accept-encoding"));
            let accepts_gzip =
                codings.filter_map(|it| str::from_utf8(it.value).ok()).flat_map(|it| it.split(',')).any(is_gzip);
            Ok(Request { path, wants_body: method == "GET", accepts_gzip })
        }
        (Ok(_), _) => Err(Response::text("405 Method Not Allowed", "use GET")),
        (Err(_), _) => Err(not_http()),
    })
}

/// A weight of 0 refuses a coding.
fn is_gzip(coding: &str) -> bool {
    let (name, weight) = coding.split_once(';').unwrap_or((coding, "q=1"));
    let weight = weight.split_once('=').and_then(|(_, weight)| weight.trim().parse::<f32>().ok());
    name.trim().eq_ignore_ascii_case("gzip") && weight.is_some_and(|weight| weight > 0.0)
}

fn not_http() -> Response {
    Response::text("400 Bad Request", "this is not an HTTP request")
}

fn answer(client: &Client, page: &impl Fn(&str) -> Response) -> io::Result<()> {
    let (mut socket, started) = (&client.socket, Instant::now());
    // A time-out of zero is an error, which ends the connection.
    let left = |limit: Duration| Some(limit.saturating_sub(started.elapsed()));
    let (mut buffer, mut length) = (vec![0; LONGEST_REQUEST], 0);
    let (Response { status, content_type, body }, with_body, accepts_gzip) = loop {
        socket.set_read_timeout(left(TO_ASK))?;
        let count = socket.read(&mut buffer[length..])?;
        length += count;
        match parse(&buffer[..length]) {
            Some(Ok(request)) => break (page(request.path), request.wants_body, request.accepts_gzip),
            Some(Err(refusal)) => break (refusal, true, false),
            None if count == 0 => break (not_http(), true, false),
            None => {}
        }
    };
    let (body, coding) = match (accepts_gzip && body.plain.len() >= WORTH_GZIP).then(|| body.gzipped()).flatten() {
        Some(gzipped) => (gzipped, "Content-Encoding: gzip\r\n"),
        None => (&body.plain[..], ""),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\n{coding}Content-Length: {}\r\nVary: Accept-Encoding\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
        body.len()
    );
    let body = if with_body { body } else { &[] };
    for part in [head.as_bytes()].into_iter().chain(body.chunks(64 * 1024)) {
        socket.set_write_timeout(left(TO_READ))?;
        socket.write_all(part)?;
        *client.last_active.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }
    // To close with part of the request unread would reset the connection, and lose the reply.
    socket.shutdown(Shutdown::Write)?;
    loop {
        socket.set_read_timeout(left(TO_ASK))?;
        if socket.read(&mut buffer)? == 0 {
            return Ok(());
        }
    }
}
