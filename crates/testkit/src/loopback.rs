//! Where the fakes are served: free ports on loopback, from threads of their own.

use std::net::{SocketAddr, TcpListener};

use axum::Router;
use axum::serve::ListenerExt;
use tokio::runtime::{Builder, Runtime};

/// All that it runs ends when it is dropped.
pub struct Loopback(Option<Runtime>);

impl Loopback {
    pub fn start() -> Self {
        let mut builder = Builder::new_multi_thread();
        // A model takes a thread for each held answer, and a benchmark holds a thousand.
        builder.worker_threads(1).max_blocking_threads(4096).enable_all();
        Self(Some(builder.build().unwrap()))
    }

    /// Nothing is answered at the address until the returned function is given its routes.
    pub fn bind(&self) -> (SocketAddr, impl FnOnce(Router)) {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port on loopback");
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let serve = move |app: Router| {
            self.spawn(async move {
                let listener = tokio::net::TcpListener::from_std(listener)?
                    .tap_io(|socket| _ = socket.set_nodelay(true));
                axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()).await
            });
        };
        (address, serve)
    }

    pub fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) {
        self.0.as_ref().expect("there until it is dropped").spawn(task);
    }
}

impl Drop for Loopback {
    /// Waits for nothing: an async test may not, and a script may still hold an answer back.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
