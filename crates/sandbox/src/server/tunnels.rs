//! The sandbox's end of the network: listeners that hand each connection to the host, unread.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;

use crate::link::{Channel, Link};
use crate::protocol::{Env, MAX_TUNNELS, Reply, Tunnel};

/// Starts listening, and returns the variables that send clients to the proxy.
pub fn listen(link: &Link, forwards: &[SocketAddr]) -> io::Result<Env> {
    let room = Arc::new(Semaphore::new(MAX_TUNNELS));
    for &address in forwards {
        // A mirror's port below 1024, or IPv6 where there is none, stays reachable through the proxy alone.
        if let Ok(listener) = bind(address) {
            tokio::spawn(accept(listener, link.clone(), room.clone(), move |_| {
                Tunnel::Forward(address)
            }));
        }
    }
    let listener = bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let proxy = format!("http://{}", listener.local_addr()?);
    tokio::spawn(accept(listener, link.clone(), room, |port| Tunnel::Proxy { port }));

    let own = "localhost,127.0.0.1,::1,0.0.0.0";
    let standard = [("http_proxy", proxy.as_str()), ("https_proxy", &proxy), ("no_proxy", own)];
    let both_cases = standard
        .into_iter()
        .flat_map(|(name, value)| [(name.into(), value), (name.to_uppercase(), value)]);
    let yarn = ["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"].map(|name| (name.into(), proxy.as_str()));
    Ok(both_cases.chain(yarn).map(|(name, value)| (name, value.into())).collect())
}

/// Serves [`Request::Listen`](crate::protocol::Request::Listen).
pub async fn offer(link: &Link, channel: Channel) -> io::Result<()> {
    let listener = match bind((Ipv4Addr::LOCALHOST, 0).into()) {
        Ok(listener) => listener,
        Err(error) => {
            return channel
                .tx
                .message(&Reply::<u16>::Err(format!("Cannot listen: {error}.")))
                .await;
        }
    };
    let (port, room) = (listener.local_addr()?.port(), Arc::new(Semaphore::new(MAX_TUNNELS)));
    channel.tx.message(&Reply::Ok(port)).await?;
    tokio::select! {
        () = accept(listener, link.clone(), room, |_| Tunnel::Service(port)) => {}
        () = channel.tx.closed() => {}
    }
    Ok(())
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.bind(address)?;
    socket.listen(1024)
}

async fn accept(
    listener: TcpListener,
    link: Link,
    room: Arc<Semaphore>,
    tunnel: impl Fn(u16) -> Tunnel,
) {
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            // Out of descriptors: trying again at once would only spin.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Ok(turn) = room.clone().acquire_owned().await else { return };
        let (channel, tunnel) = (link.open(), tunnel(peer.port()));
        let _ = stream.set_nodelay(true);
        tokio::spawn(async move {
            if channel.tx.message(&tunnel).await.is_ok() {
                channel.splice(stream).await;
            }
            drop(turn);
        });
    }
}
