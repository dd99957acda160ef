//! A JSON service on loopback, with a log of its requests and faults on demand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use url::Url;

pub struct Request {
    pub method: String,
    pub url: Url,
    pub authorization: String,
    pub body: Value,
}

pub trait Service: Send + 'static {
    /// The status and body of the reply. A string is sent as plain text.
    fn answer(&mut self, request: &Request) -> (u16, Value);

    /// More header lines for that reply.
    fn headers(&self) -> String {
        String::new()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// An error, with no effect.
    Fail,
    /// No reply, and no effect.
    Hang,
    FailAfterEffect,
    DropAfterEffect,
    /// A rate limit of this many seconds.
    Limit(u32),
}

impl Fault {
    /// Those that a run gets over by itself and without waiting for a timeout.
    pub const PASSING: [Self; 4] =
        [Self::Fail, Self::FailAfterEffect, Self::DropAfterEffect, Self::Limit(0)];
}

struct Shared<S> {
    service: S,
    log: Vec<String>,
    faults: Vec<(String, Fault)>,
}

pub struct Server<S> {
    pub url: String,
    shared: Arc<Mutex<Shared<S>>>,
}

impl<S: Service> Server<S> {
    pub fn start(service: S) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Mutex::new(Shared { service, log: Vec::new(), faults: Vec::new() }));
        let served = shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = served.clone();
                thread::spawn(move || serve(&stream, &shared));
            }
        });
        Self { url, shared }
    }

    /// Reads or changes the service's state.
    pub fn with<T>(&self, act: impl FnOnce(&mut S) -> T) -> T {
        act(&mut self.shared.lock().unwrap().service)
    }

    /// Spoils the next request whose line in the log holds `words`, in which `*` is a gap.
    pub fn fault(&self, words: &str, fault: Fault) {
        self.shared.lock().unwrap().faults.push((words.into(), fault));
    }

    pub fn recover(&self) {
        self.shared.lock().unwrap().faults.clear();
    }

    pub fn has_faults_left(&self) -> bool {
        !self.shared.lock().unwrap().faults.is_empty()
    }

    /// The method, path and GraphQL query of each request since this was last called.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.lock().unwrap().log)
    }
}

fn receive(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    };
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let mut words = head.first()?.split(' ');
    Some(Request {
        method: words.next()?.into(),
        url: Url::parse(&format!("http://localhost{}", words.next()?)).ok()?,
        authorization: header("authorization").into(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

fn serve<S: Service>(mut stream: &TcpStream, shared: &Mutex<Shared<S>>) -> Option<()> {
    let request = receive(stream)?;
    let query = request.body["query"].as_str().unwrap_or_default();
    let line = format!("{} {} {query}", request.method, request.url.path());
    let mut shared = shared.lock().unwrap();
    let due =
        shared.faults.iter().position(|(words, _)| words.split('*').all(|it| line.contains(it)));
    let fault = due.map(|at| shared.faults.remove(at).1);
    shared.log.push(line);
    if let Some(Fault::FailAfterEffect | Fault::DropAfterEffect) = fault {
        shared.service.answer(&request);
    }
    let ((status, body), wait) = match fault {
        None => (shared.service.answer(&request), 0),
        Some(Fault::Fail | Fault::FailAfterEffect) => ((502, json!({})), 0),
        Some(Fault::Limit(seconds)) => ((429, json!({})), seconds),
        Some(Fault::DropAfterEffect) => return None,
        Some(Fault::Hang) => {
            drop(shared);
            return stream.read_to_end(&mut Vec::new()).ok().map(drop);
        }
    };
    let body = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
    let head = format!("HTTP/1.1 {status} -\r\nconnection: close\r\nretry-after: {wait}");
    let more = shared.service.headers();
    stream
        .write_all(
            format!("{head}\r\n{more}content-length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        )
        .ok()
}
