//! How superagent connects to a server, whether a model's, a forge's or a chat's, and how it
//! serves.

mod server;

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Client, ClientBuilder, Url, redirect};

pub use self::server::{converse, serve};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A client for the server at `url`. It follows no redirect, which could take a key elsewhere.
pub async fn client(url: &Url) -> Result<Client, String> {
    build(Client::builder(), url).await
}

/// A [`client`] for opening a WebSocket, whose handshake needs HTTP/1.1.
pub async fn upgrading_client(url: &Url) -> Result<Client, String> {
    build(Client::builder().http1_only(), url).await
}

async fn build(builder: ClientBuilder, url: &Url) -> Result<Client, String> {
    install_tls();
    let mut builder = builder
        .user_agent(concat!("superagent/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_nodelay(true);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if !needs_certificates(url, &Matcher::from_env()) {
        builder = builder.tls_certs_only([]);
    }
    // Loading the system's certificates blocks.
    let built = tokio::task::spawn_blocking(|| builder.build()).await;
    built.map_err(|error| error.to_string())?.map_err(cause)
}

/// Whether the way to `url` uses TLS, to the server or to a proxy.
fn needs_certificates(url: &Url, proxies: &Matcher) -> bool {
    let proxy = url.as_str().parse().ok().and_then(|uri| proxies.intercept(&uri));
    url.scheme() != "http"
        || !is_loopback(url) && proxy.is_some_and(|it| it.uri().scheme_str() == Some("https"))
}

fn install_tls() {
    // This fails only when a provider is installed already.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is far quicker to build than aws-lc"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Whether a secret sent there crosses no network in clear.
pub fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback(url)
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified())
}

/// The innermost cause, since the outer ones say only that a request failed. It holds no url.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let root = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    root.map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    #[test]
    fn certificates_are_loaded_for_a_server_or_a_proxy_that_speaks_tls() {
        for (url, proxy, expected) in [
            ("https://model.invalid", "", true),
            ("http://model.invalid", "", false),
            ("http://model.invalid", "http://proxy.invalid", false),
            ("http://model.invalid", "https://proxy.invalid", true),
            ("http://localhost", "https://proxy.invalid", false),
        ] {
            let proxies = Matcher::builder().all(proxy).build_strict().unwrap();
            assert_eq!(
                needs_certificates(&url.parse().unwrap(), &proxies),
                expected,
                "{url} {proxy}"
            );
        }
    }

    #[tokio::test]
    async fn a_socks_proxy_carries_a_request() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = reqwest::Proxy::all(format!("socks5h://{}", listener.local_addr().unwrap()));
        tokio::spawn(async move {
            let (mut client, _) = listener.accept().await.unwrap();
            let greeting: (&[u8], &[u8]) = (b"\x05\x01\0", b"\x05\0");
            let connect =
                (&b"\x05\x01\0\x03\x0dmodel.invalid\0\x50"[..], &b"\x05\0\0\x01\0\0\0\0\0\0"[..]);
            for (expected, answer) in [greeting, connect] {
                let mut heard = vec![0; expected.len()];
                client.read_exact(&mut heard).await.unwrap();
                assert_eq!(heard, expected);
                client.write_all(answer).await.unwrap();
            }
            converse(client, axum::Router::new().fallback(async || "Hello")).await;
        });
        let url = "http://model.invalid".parse().unwrap();
        let client = build(Client::builder().proxy(proxy.unwrap()), &url).await.unwrap();
        assert_eq!(client.get(url).send().await.unwrap().text().await.unwrap(), "Hello");
    }
}
