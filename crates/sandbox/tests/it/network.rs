//! Every server here is on loopback. Clients send 127.0.0.2 through the proxy, but not 127.0.0.1.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::*;

/// Answers `hello`, or the request's body, or endless zeros on `/flood`. As a proxy, it answers so itself.
#[derive(Clone)]
pub struct Web {
    pub address: SocketAddr,
    heads: Arc<Mutex<String>>,
    flooded: Arc<AtomicU64>,
}

impl Web {
    pub async fn start(ip: &str) -> Self {
        let listener = TcpListener::bind((ip, 0)).await.unwrap();
        let web = Self {
            address: listener.local_addr().unwrap(),
            heads: Arc::default(),
            flooded: Arc::default(),
        };
        let server = web.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(server.clone().serve(BufReader::new(stream)));
            }
        });
        web
    }

    async fn serve(self, mut stream: BufReader<TcpStream>) -> std::io::Result<()> {
        loop {
            let mut head = String::new();
            while stream.read_line(&mut head).await? > 2 {}
            self.heads.lock().unwrap().push_str(&head);
            if head.is_empty() {
                return Ok(());
            } else if head.starts_with("CONNECT") {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            } else if head.contains("/flood") {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                loop {
                    self.flooded
                        .fetch_add(stream.write(&[0; 65536]).await? as u64, Ordering::Relaxed);
                }
            } else {
                let mut body = b"hello".to_vec();
                if let Some(length) =
                    head.lines().find_map(|line| line.strip_prefix("Content-Length: "))
                {
                    body.resize(length.parse().unwrap(), 0);
                    stream.read_exact(&mut body).await?;
                }
                stream
                    .write_all(
                        format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len())
                            .as_bytes(),
                    )
                    .await?;
                stream.write_all(&body).await?;
            }
        }
    }

    pub fn heads(&self) -> String {
        self.heads.lock().unwrap().clone()
    }
}

fn listing(kind: Kind, hosts: &[&dyn ToString]) -> Host {
    let mut host = Host::new(kind);
    host.plan.settings.network =
        hosts.iter().map(|host| host.to_string().parse().unwrap()).collect();
    host
}

#[tokio::test]
async fn a_listed_host_is_reached_plainly_and_by_connect() {
    for kind in KINDS {
        let web = Web::start("127.0.0.2").await;
        let host = listing(kind, &[&web.address]);
        let sandbox = host.start().await;
        sh(&sandbox, "head -c 3M /dev/urandom >body").await;
        for mode in ["", "--proxytunnel"] {
            let curl = format!("curl -fsS {mode} -H Expect: http://{}/a?b", web.address);
            assert_eq!(sh(&sandbox, &curl).await, "hello");
            sh(&sandbox, &format!("{curl} --data-binary @body | cmp - body")).await;
        }
        assert_has(&web.heads(), "GET /a?b HTTP/1.1");
        assert!(!web.heads().to_lowercase().contains("proxy"));
        assert_eq!(sandbox.refused_hosts(), [""; 0]);
    }
}

#[tokio::test]
async fn a_refusal_shows_in_the_job_that_met_it() {
    let (listed, other) = (Web::start("127.0.0.2").await, Web::start("127.0.0.2").await);
    for network in [Network::Listed, Network::Prepare] {
        let mut host = listing(Kind::Bubblewrap, &[&listed.address]);
        host.plan.network = network;
        let sandbox = host.start().await;
        let bystander = sandbox.run("sleep 600", &[]).await.unwrap();

        let ended =
            run(&sandbox, &format!("curl -s --proxytunnel http://{0} http://{0}", other.address))
                .await;
        assert!(!ended.status.success());
        assert_eq!(
            ended
                .output
                .matches(&format!("adding \"{}\" to sandbox.network", other.address))
                .count(),
            1
        );
        // The second request goes over the connection that the first one opened.
        let both = format!(
            "curl -s -w ' %{{http_code}} %{{num_connects}};' http://{} http://{}",
            listed.address, other.address
        );
        let output = sh(&sandbox, &both).await;
        assert_has(&output, " 200 1;");
        assert_has(&output, " 403 0;");

        assert_eq!(sandbox.output(bystander.id).await.unwrap(), "");
        assert_eq!(sandbox.refused_hosts(), [other.address.to_string()]);
        assert!(
            !run(&sandbox, &format!("curl -s --noproxy '*' http://{}", other.address))
                .await
                .status
                .success()
        );
        assert_eq!(other.heads(), "");
    }
}

#[tokio::test]
async fn loopback_is_the_sandboxs_own_apart_from_listed_ports() {
    let (listed, other) = (Web::start("127.0.0.1").await, Web::start("127.0.0.1").await);
    let host = listing(Kind::Bubblewrap, &[&listed.address]);
    let sandbox = host.start().await;
    assert_eq!(
        sh(&sandbox, &format!("curl -fsS http://localhost:{}", listed.address.port())).await,
        "hello"
    );
    assert_eq!(
        sh(&sandbox, &format!("curl -fsS --noproxy '' http://localhost:{}", listed.address.port()))
            .await,
        "hello"
    );
    assert!(!run(&sandbox, &format!("curl -s http://{}", other.address)).await.status.success());

    let server = format!(
        r#"$s = IO::Socket::INET->new(LocalAddr => "{}", Listen => 1) or die; fork and exit;
           $c = $s->accept; while (<$c>) {{ last if /^\r$/ }} print $c "HTTP/1.0 200 OK\r\n\r\nmine""#,
        other.address
    );
    sh(&sandbox, &format!("perl -MIO::Socket::INET -e '{server}'")).await;
    assert_eq!(sh(&sandbox, &format!("curl -fsS http://{}", other.address)).await, "mine");
    assert_eq!(other.heads(), "");
}

#[tokio::test]
async fn a_listed_port_of_localhost_is_reached_by_either_address() {
    let web = Web::start("127.0.0.1").await;
    let port = web.address.port();
    // Without IPv6 there is only one address.
    let Ok(closed) = tokio::net::TcpSocket::new_v6() else { return };
    let Ok(()) = closed.bind((std::net::Ipv6Addr::LOCALHOST, port).into()) else { return };
    let host = listing(Kind::Bubblewrap, &[&format!("localhost:{port}")]);
    let sandbox = host.start().await;
    for address in ["127.0.0.1", "[::1]"] {
        let curl = format!("curl -fsSg --noproxy '*' 'http://{address}:{port}'");
        assert_eq!(sh(&sandbox, &curl).await, "hello");
    }
}

#[tokio::test]
async fn the_operators_proxy_is_used_and_its_password_stays_outside() {
    let (upstream, direct, proxied, unlisted) = tokio::join!(
        Web::start("127.0.0.1"),
        Web::start("127.0.0.2"),
        Web::start("127.0.0.3"),
        Web::start("127.0.0.3")
    );
    let mut host = listing(Kind::Bubblewrap, &[&direct.address, &proxied.address]);
    for name in ["http_proxy", "HTTPS_PROXY"] {
        host.set(name, &format!("http://alice:hunter2@{}", upstream.address));
    }
    host.set("NO_PROXY", "127.0.0.2");
    let sandbox = host.start().await;
    for mode in ["", "--proxytunnel"] {
        assert_eq!(
            sh(
                &sandbox,
                &format!("curl -fsS {mode} http://{}/a http://{}", proxied.address, direct.address)
            )
            .await,
            "hellohello"
        );
        assert!(
            !run(&sandbox, &format!("curl -fs {mode} http://{}", unlisted.address))
                .await
                .status
                .success()
        );
    }
    assert!(!sh(&sandbox, "env").await.contains("hunter2"));

    let heads = upstream.heads();
    assert_has(&heads, &format!("GET http://{}/a ", proxied.address));
    assert_has(&heads, &format!("CONNECT {} ", proxied.address));
    assert_eq!(heads.matches("Basic YWxpY2U6aHVudGVyMg==").count(), 2);
    assert_eq!(proxied.heads(), "");
    assert!(!direct.heads().contains("Basic"));
}

#[tokio::test]
async fn bad_requests_and_dead_hosts_get_an_answer() {
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.2:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap();
    let host = listing(Kind::Bubblewrap, &[&address]);
    let sandbox = host.start().await;
    assert_has(
        &run(&sandbox, &format!("curl -s --proxytunnel http://{address}")).await.output,
        "could not reach",
    );
    assert_has(&sh(&sandbox, "curl -s $http_proxy").await, "CONNECT and http://");
    let garbage =
        "exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; printf '\\1\\2\\r\\n\\r\\n' >&3; cat <&3";
    assert_has(&sh(&sandbox, garbage).await, "400 Bad Request");
}

#[tokio::test]
async fn a_stalled_download_holds_up_only_itself() {
    let web = Web::start("127.0.0.2").await;
    let host = listing(Kind::Bubblewrap, &[&web.address]);
    let sandbox = host.start().await;
    for mode in ["", "--proxytunnel"] {
        sandbox
            .run(&format!("curl -s {mode} http://{}/flood | sleep 600", web.address), &[])
            .await
            .unwrap();
    }
    let flooded = || web.flooded.load(Ordering::Relaxed);
    until("both floods begin", async || web.heads().matches("/flood").count() == 2).await;
    until("the floods stall while other requests pass", async || {
        let before = flooded();
        let many =
            format!("curl -fs -Z --parallel-max 20 'http://{}/[1-100]' 2>/dev/null", web.address);
        assert_eq!(sh(&sandbox, &many).await, "hello".repeat(100));
        // The kernel's socket buffers hold some megabytes of each.
        assert!(flooded() < 100 << 20);
        flooded() == before
    })
    .await;
}

#[tokio::test]
async fn a_service_is_reached_from_inside_until_it_is_dropped() {
    let host = Host::new(Kind::Bubblewrap);
    let sandbox = host.start().await;
    let mut service = sandbox.listen().await.unwrap();
    let client =
        format!("exec 3<>/dev/tcp/127.0.0.1/{} && echo ping >&3 && cat <&3", service.port());
    let serve = async {
        let (mut connection, mut line) =
            (BufReader::new(service.accept().await.unwrap()), String::new());
        connection.read_line(&mut line).await.unwrap();
        connection.write_all(line.to_uppercase().as_bytes()).await.unwrap();
    };
    assert_has(&tokio::join!(sh(&sandbox, &client), serve).0, "PING");
    drop(service);
    until("the port to close", async || run(&sandbox, &client).await.output.contains("refused"))
        .await;
}
