//! Just enough HTTP for a scraper: GET, one request a connection, and limits on everything.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

const MOST_CONNECTIONS: usize = 128;
const LONGEST_REQUEST: usize = 16 * 1024;
const TO_ASK: Duration = Duration::from_secs(5);
const TO_READ: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Response {
    pub status: &'static str,
    pub body: Arc<Vec<u8>>,
}

impl Response {
    pub fn text(status: &'static str, line: &str) -> Self {
        Self { status, body: format!("{line}\n").into_bytes().into() }
    }
}

pub struct Request<'a> {
    /// Without the query.
    pub path: &'a str,
    pub wants_body: bool,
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
            Ok(Request { path, wants_body: method == "GET" })
        }
        (Ok(_), _) => Err(Response::text("405 Method Not Allowed", "use GET")),
        (Err(_), _) => Err(not_http()),
    })
}

fn not_http() -> Response {
    Response::text("400 Bad Request", "this is not an HTTP request")
}

fn answer(client: &Client, page: &impl Fn(&str) -> Response) -> io::Result<()> {
    let (mut socket, started) = (&client.socket, Instant::now());
    // A time-out of zero is an error, which ends the connection.
    let left = |limit: Duration| Some(limit.saturating_sub(started.elapsed()));
    let (mut buffer, mut length) = (vec![0; LONGEST_REQUEST], 0);
    let (Response { status, body }, with_body) = loop {
        socket.set_read_timeout(left(TO_ASK))?;
        let count = socket.read(&mut buffer[length..])?;
        length += count;
        match parse(&buffer[..length]) {
            Some(Ok(request)) => break (page(request.path), request.wants_body),
            Some(Err(refusal)) => break (refusal, true),
            None if count == 0 => break (not_http(), true),
            None => {}
        }
    };
    let kind = "text/plain; version=0.0.4; charset=utf-8";
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
        body.len()
    );
    for part in [head.as_bytes()].into_iter().chain(body.chunks(64 * 1024).filter(|_| with_body)) {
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
