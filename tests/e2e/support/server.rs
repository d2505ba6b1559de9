//! Small web servers on loopback, which can answer as badly as a test needs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone)]
pub struct Request {
    pub path: String,
    /// The request line and the headers, in lower case.
    pub head: String,
}

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

pub fn answer(status: u16, body: &[u8]) -> Vec<u8> {
    [
        format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
            body.len()
        )
        .as_bytes(),
        body,
    ]
    .concat()
}

pub fn redirect(to: &str) -> Vec<u8> {
    format!("HTTP/1.1 302 X\r\nconnection: close\r\ncontent-length: 0\r\nlocation: {to}\r\n\r\n")
        .into_bytes()
}

impl Server {
    pub fn start(reply: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::listen("http://127.0.0.1", move |mut stream, note| {
            let request = note(read_request(&mut stream)?);
            stream.write_all(&reply(&request)).ok()
        })
    }

    /// Sends only as many bytes of each answer as `reply` says, and then waits for the client to leave.
    pub fn start_stalling(
        reply: impl Fn(&Request) -> (Vec<u8>, usize) + Send + Sync + 'static,
    ) -> Self {
        Self::listen("http://127.0.0.1", move |mut stream, note| {
            let (whole, sent) = reply(&note(read_request(&mut stream)?));
            stream.write_all(&whole[..sent]).ok()?;
            stream.read(&mut [0]).ok().map(drop)
        })
    }

    /// Serves `https://localhost`. Returns it with its certificate, which no machine trusts.
    pub fn start_tls(
        reply: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static,
    ) -> (Self, String) {
        Self::start_tls_as("localhost", reply)
    }

    /// The same, with a certificate for another name, which a client reaches through `proxy_to`.
    #[allow(deprecated, reason = "it has the provider that towpath itself chose")]
    pub fn start_tls_as(
        name: &str,
        reply: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static,
    ) -> (Self, String) {
        towpath_registry::net::client().build().unwrap();
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let (chain, key) =
            (vec![made.cert.der().clone()], made.signing_key.serialize_der().try_into().unwrap());
        let config = Arc::new(
            ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap(),
        );
        let server = Self::listen("https://localhost", move |stream, note| {
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).ok()?, stream);
            let request = note(read_request(&mut stream)?);
            stream.write_all(&reply(&request)).and_then(|()| stream.flush()).ok()
        });
        (server, made.cert.pem())
    }

    /// A proxy that tunnels every request to one server of ours, whatever was asked for.
    pub fn proxy_to(server: &Self) -> Self {
        let port: u16 = server.address.rsplit(':').next().unwrap().parse().unwrap();
        Self::listen("http://127.0.0.1", move |mut client, note| {
            note(read_request(&mut client)?);
            client.write_all(b"HTTP/1.1 200 X\r\n\r\n").ok()?;
            let mut server = TcpStream::connect(("127.0.0.1", port)).ok()?;
            let (mut from, mut to) = (client.try_clone().ok()?, server.try_clone().ok()?);
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            std::io::copy(&mut server, &mut client).ok().map(drop)
        })
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    fn listen(
        start: &str,
        serve: impl Fn(TcpStream, &dyn Fn(Request) -> Request) -> Option<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: format!("{start}:{}", listener.local_addr().unwrap().port()),
            requests: Arc::default(),
        };
        let shared = Arc::new((serve, server.requests.clone()));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || {
                    shared.0(stream, &|request| {
                        shared.1.lock().unwrap().push(request.clone());
                        request
                    })
                });
            }
        });
        server
    }
}

fn read_request(stream: impl Read) -> Option<Request> {
    let lines: Vec<String> = BufReader::new(stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    Some(Request {
        path: lines.first()?.split(' ').nth(1)?.to_owned(),
        head: lines.join("\n").to_lowercase(),
    })
}
