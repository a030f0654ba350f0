//! A small HTTP server that is bounded in memory, threads and time: one request to a connection.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;

use crate::robot::Stop;

/// A request's bytes, head and body. Browsers send `localhost` the cookies of every other program on it.
const MAX_REQUEST: usize = 32 << 10;
const MAX_HEADERS: usize = 64;

/// One more ends the oldest, so that stalled viewers can never keep out a stop.
const MAX_CONNECTIONS: usize = 32;

/// For each read and write.
const TIMEOUT: Duration = Duration::from_secs(10);

/// After a failure to accept, as when the process has no file to spare.
const RETRY: Duration = Duration::from_millis(50);

/// The page loads nothing, and cannot be framed.
const SAFETY: &str = "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nReferrer-Policy: same-origin\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\nContent-Security-Policy: default-src 'none'; img-src data:; \
    style-src 'unsafe-inline'; script-src 'unsafe-inline'; connect-src 'self'; frame-ancestors 'none'\r\n";

pub(super) struct Request {
    pub method: String,
    target: String,
    /// With names in lower case.
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// A status line, a media type, and a text that says why.
#[derive(Debug)]
pub(super) struct Refusal(&'static str, &'static str, String);

impl Refusal {
    pub fn plain(status: &'static str, reason: impl std::fmt::Display) -> Self {
        Self(status, "text/plain", format!("{reason:#}"))
    }

    pub fn bad(reason: impl std::fmt::Display) -> Self {
        Self::plain("400 Bad Request", reason)
    }

    pub fn forbidden(kind: &'static str, text: String) -> Self {
        Self("403 Forbidden", kind, text)
    }

    fn too_large() -> Self {
        Self::plain("413 Content Too Large", format!("a request has at most {MAX_REQUEST} bytes"))
    }
}

/// A media type and a text.
pub(super) type Answer = Result<(&'static str, String), Refusal>;

impl Request {
    /// `None` while it is incomplete.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>, Refusal> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(bytes).map_err(Refusal::bad)? else { return Ok(None) };
        let owned = |it: &httparse::Header| (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into_owned());
        let request = Self {
            method: head.method.unwrap_or_default().into(),
            target: head.path.unwrap_or_default().into(),
            headers: head.headers.iter().map(owned).collect(),
            body: Vec::new(),
        };
        let length: usize = request.header("content-length").unwrap_or("0").parse().map_err(Refusal::bad)?;
        if length > MAX_REQUEST {
            return Err(Refusal::too_large());
        }
        Ok(bytes.get(start..start + length).map(|body| Self { body: body.into(), ..request }))
    }

    fn read(mut stream: &TcpStream) -> io::Result<Result<Self, Refusal>> {
        let (mut bytes, mut filled) = (vec![0; MAX_REQUEST], 0);
        while filled < MAX_REQUEST {
            match stream.read(&mut bytes[filled..])? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                more => filled += more,
            }
            if let Some(request) = Self::parse(&bytes[..filled]).transpose() {
                return Ok(request);
            }
        }
        Ok(Err(Refusal::too_large()))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(its, _)| its == name).map(|(_, value)| value.as_str())
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// As it was sent, with no escapes undone.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.target.split_once('?')?.1.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

pub(super) type Handler = Arc<dyn Fn(&Request) -> Answer + Send + Sync>;

/// Answers each connection on a thread of its own, until it is dropped.
pub(super) struct Server {
    address: SocketAddr,
    stop: Stop,
}

impl Server {
    pub fn start(listener: TcpListener, handler: Handler) -> Result<Self> {
        let (address, stop) = (listener.local_addr()?, Stop::default());
        let its_stop = stop.clone();
        std::thread::Builder::new().name("view".into()).spawn(move || accept(&listener, &handler, &its_stop))?;
        Ok(Self { address, stop })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.ask();
        // Only a connection wakes its thread.
        TcpStream::connect_timeout(&self.address, RETRY).ok();
    }
}

fn accept(listener: &TcpListener, handler: &Handler, stop: &Stop) {
    let mut open = VecDeque::<Weak<TcpStream>>::new();
    for stream in listener.incoming().take_while(|_| !stop.is_asked()) {
        let Ok(stream) = stream.map(Arc::new) else {
            std::thread::sleep(RETRY);
            continue;
        };
        open.retain(|stream| stream.strong_count() > 0);
        if open.len() >= MAX_CONNECTIONS
            && let Some(oldest) = open.pop_front().and_then(|oldest| oldest.upgrade())
        {
            oldest.shutdown(Shutdown::Both).ok();
        }
        open.push_back(Arc::downgrade(&stream));
        let handler = Arc::clone(handler);
        // A viewer that gets no answer asks again.
        std::thread::Builder::new().name("viewer".into()).spawn(move || answer(&stream, &handler).ok()).ok();
    }
}

fn answer(mut stream: &TcpStream, handler: &Handler) -> io::Result<()> {
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    let (status, kind, body) = match Request::read(stream)?.and_then(|request| handler(&request)) {
        Ok((kind, body)) => ("200 OK", kind, body),
        Err(Refusal(status, kind, reason)) => (status, kind, reason),
    };
    let head = format!("Content-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\nConnection: close", body.len());
    stream.write_all(format!("HTTP/1.1 {status}\r\n{SAFETY}{head}\r\n\r\n{body}").as_bytes())
}
