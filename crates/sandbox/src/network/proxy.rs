//! The HTTP proxy. It runs on the host, on connections tunnelled out of the sandbox.

use std::convert::Infallible;
use std::fmt::Display;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http_body_util::{Either, Empty, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{CONNECTION, HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::pattern::{Host, Target};
use super::rules::{Refusal, Rules};
use crate::link::{CHUNK, Channel, Link};
use crate::lock;
use crate::protocol::{self, MAX_TUNNELS, Tunnel};
use crate::service::Services;

const CONNECT_PATIENCE: Duration = Duration::from_secs(30);
/// A name's next address is tried when one fails, or this much later if it leads nowhere.
const HEAD_START: Duration = Duration::from_millis(250);
/// Also the limit on the head of a request or a response.
const BUFFER: usize = 64 << 10;
const REMEMBERED_REFUSALS: usize = 100;

/// The operator's own proxies. A broken setting fails each connection, so that none goes around it.
pub type Upstream = Result<Matcher, String>;
type Answer = Response<Either<Incoming, Full<Bytes>>>;
/// The copying that follows a granted CONNECT, once HTTP is done with the connection.
type Relay = Pin<Box<dyn Future<Output = ()> + Send>>;

pub struct Proxy {
    link: Link,
    rules: Mutex<Rules>,
    upstream: Upstream,
    refused: Mutex<Vec<String>>,
    pub services: Services,
}

enum Failure {
    Refused(Refusal),
    Failed(String),
}

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Proxy {
    pub fn new(link: Link, rules: Rules, upstream: Upstream) -> Self {
        Self {
            link,
            rules: Mutex::new(rules),
            upstream,
            refused: Mutex::default(),
            services: Services::default(),
        }
    }

    pub fn narrow(&self) {
        lock(&self.rules).narrow();
    }

    pub fn refused(&self) -> Vec<String> {
        lock(&self.refused).clone()
    }

    /// Serves the tunnels that it is given. Dropping it ends them all.
    pub fn acceptor(self: Arc<Self>) -> impl FnMut(Channel) {
        let mut tunnels = JoinSet::new();
        move |channel| {
            while tunnels.try_join_next().is_some() {}
            // The server keeps to the limit itself, but a tunnel can end later here than there.
            if tunnels.len() < 2 * MAX_TUNNELS {
                tunnels.spawn(self.clone().serve(channel));
            }
        }
    }

    async fn serve(self: Arc<Self>, mut channel: Channel) {
        match channel.rx.message(256).await {
            Ok(Tunnel::Proxy { port }) => {
                let (near, far) = tokio::io::duplex(CHUNK);
                let mut http = JoinSet::new();
                http.spawn(self.speak_http(far, port));
                channel.splice(near).await;
                // The last bytes from the client may still be on their way out.
                let _ = timeout(CONNECT_PATIENCE, http.join_next()).await;
            }
            Ok(Tunnel::Forward(address)) => {
                let allowed = lock(&self.rules).behind(address);
                if let Ok(stream) = connect(allowed).await {
                    channel.splice(stream).await;
                }
            }
            Ok(Tunnel::Service(port)) => self.services.connect(port, channel).await,
            Err(_) => {}
        }
    }

    async fn speak_http(
        self: Arc<Self>,
        client: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        port: u16,
    ) {
        let relay = Arc::new(Mutex::new(None));
        let service = hyper::service::service_fn(|request| {
            let (proxy, relay) = (self.clone(), relay.clone());
            async move { Ok::<_, Infallible>(proxy.answer(request, port, &relay).await) }
        });
        let mut server = hyper::server::conn::http1::Builder::new();
        server.max_buf_size(BUFFER).preserve_header_case(true).auto_date_header(false);
        let _ = server.serve_connection(TokioIo::new(client), service).with_upgrades().await;
        let relay: Option<Relay> = lock(&relay).take();
        if let Some(relay) = relay {
            relay.await;
        }
    }

    /// Every request is judged, also a later one on the same connection.
    async fn answer(
        &self,
        request: Request<Incoming>,
        port: u16,
        relay: &Mutex<Option<Relay>>,
    ) -> Answer {
        let Some(target) = target(&request) else {
            return plain(
                StatusCode::BAD_REQUEST,
                "superagent's proxy takes CONNECT and http:// requests only.\n".into(),
            );
        };
        let answer = if request.method() == Method::CONNECT {
            self.tunnel(request, &target).await.map(|granted| {
                *lock(relay) = Some(granted);
                plain(StatusCode::OK, String::new())
            })
        } else {
            self.forward(request, &target).await
        };
        let (status, text) = match answer {
            Ok(answer) => return answer,
            Err(Failure::Failed(why)) => {
                (StatusCode::BAD_GATEWAY, format!("superagent could not reach {target}: {why}"))
            }
            Err(Failure::Refused(Refusal { entry, text })) => {
                let mut refused = lock(&self.refused);
                if refused.len() < REMEMBERED_REFUSALS && !refused.contains(&entry) {
                    refused.push(entry);
                }
                (StatusCode::FORBIDDEN, text)
            }
        };
        // Clients hide the body of a failed CONNECT. The note goes first, while the job still runs.
        let mut note = self.link.open();
        if note.tx.message(&protocol::Request::Note { port, text: text.clone() }).await.is_ok() {
            let _ = note.rx.chunk().await;
        }
        plain(status, text + "\n")
    }

    async fn tunnel(&self, request: Request<Incoming>, target: &Target) -> Result<Relay, Failure> {
        let (stream, upstream) = self.reach("https", target).await?;
        let Some(upstream) = upstream else { return Ok(relay(request, stream)) };
        let mut onward = Request::connect(target.to_string())
            .header(HOST, target.to_string())
            .body(Empty::<Bytes>::new())?;
        sign(onward.headers_mut(), &upstream);
        let response = exchange(stream, onward).await?;
        if !response.status().is_success() {
            return Err(format!("the operator's proxy answered {}", response.status()).into());
        }
        Ok(relay(request, TokioIo::new(hyper::upgrade::on(response).await?)))
    }

    async fn forward(
        &self,
        mut request: Request<Incoming>,
        target: &Target,
    ) -> Result<Answer, Failure> {
        let (stream, upstream) = self.reach("http", target).await?;
        // The next hop is told the host that was judged, in the spelling that was judged.
        let host = if target.port == 80 { target.host.to_string() } else { target.to_string() };
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() =
            if upstream.is_some() { format!("http://{host}{path}").parse() } else { path.parse() }?;
        strip_hop_headers(request.headers_mut());
        request.headers_mut().insert(HOST, HeaderValue::try_from(host)?);
        if let Some(upstream) = &upstream {
            // A proxy that answers TRACE itself would echo the operator's password.
            if request.method() == Method::TRACE {
                return Err("TRACE is not passed on to the operator's proxy".into());
            }
            sign(request.headers_mut(), upstream);
        }
        let mut response = exchange(stream, request).await?;
        strip_hop_headers(response.headers_mut());
        Ok(response.map(Either::Left))
    }

    /// Connects to an address that the rules allow, or to the operator's proxy if that is the way there.
    async fn reach(
        &self,
        scheme: &str,
        target: &Target,
    ) -> Result<(TcpStream, Option<Intercept>), Failure> {
        lock(&self.rules).admit(target).map_err(Failure::Refused)?;
        let upstream =
            self.upstream.as_ref()?.intercept(&format!("{scheme}://{target}").parse::<Uri>()?);
        let addresses = match resolve(target).await {
            // Behind a proxy, outside names often do not resolve at all.
            Err(_) if upstream.is_some() => Vec::new(),
            addresses => lock(&self.rules).choose(target, &addresses?).map_err(Failure::Refused)?,
        };
        let Some(upstream) = upstream else { return Ok((connect(addresses).await?, None)) };
        let uri = upstream.uri();
        let proxy = uri.host().filter(|_| uri.scheme_str() == Some("http"));
        let proxy = proxy.and_then(|host| Target::new(host, uri.port_u16().unwrap_or(80)));
        let proxy = proxy.ok_or("the operator's proxy must have an http:// address")?;
        let stream = async { connect(resolve(&proxy).await?).await }.await;
        Ok((
            stream.map_err(|error| format!("the operator's proxy does not answer: {error}"))?,
            Some(upstream),
        ))
    }
}

fn target(request: &Request<Incoming>) -> Option<Target> {
    let uri = request.uri();
    let port = match *request.method() {
        Method::CONNECT => uri.port_u16()?,
        _ => (uri.scheme_str()? == "http").then(|| uri.port_u16().unwrap_or(80))?,
    };
    Target::new(uri.host()?, port)
}

async fn resolve(target: &Target) -> io::Result<Vec<SocketAddr>> {
    let known = match &target.host {
        Host::Address(address) => vec![*address],
        host @ Host::Name(name) if host.loopback().is_empty() => {
            return Ok(tokio::net::lookup_host((name.as_str(), target.port)).await?.collect());
        }
        host => host.loopback(),
    };
    Ok(known.into_iter().map(|address| (address, target.port).into()).collect())
}

/// The first of these addresses to answer.
async fn connect(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let mut untried = addresses.into_iter().take(16);
    let (mut attempts, mut failure) = (JoinSet::new(), None);
    loop {
        if let Some(address) = untried.next() {
            attempts.spawn(
                async move { timeout(CONNECT_PATIENCE, TcpStream::connect(address)).await? },
            );
        }
        let Ok(ended) = timeout(HEAD_START, attempts.join_next()).await else { continue };
        let Some(attempt) = ended else { break };
        match attempt? {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.unwrap_or_else(|| io::Error::other("the name has no address")))
}

async fn exchange<B>(stream: TcpStream, request: Request<B>) -> hyper::Result<Response<Incoming>>
where
    B: Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
{
    let mut client = hyper::client::conn::http1::Builder::new();
    let (mut sender, connection) = client
        .max_buf_size(BUFFER)
        .preserve_header_case(true)
        .handshake(TokioIo::new(stream))
        .await?;
    // It ends when the response has been read or dropped.
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await
}

fn relay(
    request: Request<Incoming>,
    mut remote: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> Relay {
    let upgrade = hyper::upgrade::on(request);
    Box::pin(async move {
        if let Ok(client) = upgrade.await {
            let _ = tokio::io::copy_bidirectional_with_sizes(
                &mut TokioIo::new(client),
                &mut remote,
                CHUNK,
                CHUNK,
            )
            .await;
        }
    })
}

fn sign(headers: &mut HeaderMap, upstream: &Intercept) {
    if let Some(credentials) = upstream.basic_auth() {
        headers.insert(PROXY_AUTHORIZATION, credentials.clone());
    }
}

/// Removes the headers that are about one connection, not about the message.
fn strip_hop_headers(headers: &mut HeaderMap) {
    let named = headers
        .get(CONNECTION)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_owned();
    let standard = [
        "connection",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "upgrade",
    ];
    for name in named.split(',').map(str::trim).chain(standard) {
        headers.remove(name);
    }
}

fn plain(status: StatusCode, text: String) -> Answer {
    let mut response = Response::new(Either::Right(Full::from(text)));
    *response.status_mut() = status;
    response
}
