//! A real sshd on loopback, as a machine with a home of its own, whose connections can be broken.

use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use tempfile::TempDir;

use crate::{installed, until};

pub struct Sshd {
    port: u16,
    shared: Arc<Shared>,
    folder: TempDir,
}

#[derive(Default)]
struct Shared {
    connections: Mutex<Vec<Connection>>,
    is_down: AtomicBool,
    is_over: AtomicBool,
}

/// One `sshd -i`, behind a relay.
struct Connection {
    client: TcpStream,
    server: UnixStream,
    is_frozen: Arc<AtomicBool>,
    sshd: Child,
}

impl Sshd {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let path = |name: &str| folder.path().join(name);
        for key in ["host", "user"] {
            let mut keygen = Command::new(installed::path("openssh/bin/ssh-keygen"));
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(path(key));
            assert!(keygen.status().unwrap().success());
        }
        fs::create_dir(path("home")).unwrap();
        let profile = format!("PATH='{}'\n", std::env::var("PATH").unwrap());
        fs::write(path("home/.profile"), profile).unwrap();
        // It allows all that a client might forward, so that a test can show that none does.
        let settings = format!(
            "HostKey {0}/host\nAuthorizedKeysFile {0}/user.pub\nSetEnv HOME={0}/home SHELL=/bin/sh\n\
             StrictModes no\nPasswordAuthentication no\nPermitUserRC no\nAcceptEnv *\n\
             KexAlgorithms curve25519-sha256\n",
            folder.path().display()
        );
        fs::write(path("sshd_config"), settings).unwrap();

        let program = installed::path("openssh/bin/sshd");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, shared) = (listener.local_addr().unwrap().port(), Arc::<Shared>::default());
        let (state, settings, log) = (shared.clone(), path("sshd_config"), path("log"));
        thread::spawn(move || {
            let clients = listener.incoming().flatten().take_while(|_| !state.is_over.load(SeqCst));
            for client in clients {
                let mut connections = state.connections.lock().unwrap();
                if !state.is_down.load(SeqCst) {
                    let mut sshd = Command::new(&program);
                    sshd.args(["-i", "-f"]).arg(&settings).arg("-E").arg(&log);
                    connections.push(Connection::new(client, sshd));
                }
            }
        });
        Self { port, shared, folder }
    }

    /// A `[sandbox]` table with this machine alone, as `name`. More of the machine's keys may follow.
    pub fn settings(&self, name: &str) -> String {
        format!("[sandbox]\nkind = \"ssh\"\n{}", self.machine(name))
    }

    /// `[sandbox.machines.NAME]`. More keys may follow.
    pub fn machine(&self, name: &str) -> String {
        let key = fs::read_to_string(self.folder.path().join("host.pub")).unwrap();
        format!(
            "[sandbox.machines.{name}]\nhost = \"127.0.0.1\"\nport = {}\nidentity_file = {:?}\n\
             host_key = {:?}\n",
            self.port,
            self.folder.path().join("user"),
            key.trim(),
        )
    }

    /// The home of the machine's account.
    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// One folder for each sandbox on the machine.
    pub fn trees(&self) -> Vec<PathBuf> {
        let trees = fs::read_dir(self.home().join(".cache/superagent/trees"));
        trees.into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    /// Closes every open connection. New ones work.
    pub fn cut(&self) {
        for mut connection in self.shared.connections.lock().unwrap().drain(..) {
            let _ = connection.client.shutdown(Shutdown::Both);
            let _ = connection.server.shutdown(Shutdown::Both);
            connection.sshd.wait().unwrap();
        }
    }

    /// Every open connection passes nothing more, and neither end is told. New ones work.
    pub fn freeze(&self) {
        let connections = self.shared.connections.lock().unwrap();
        connections.iter().for_each(|connection| connection.is_frozen.store(true, SeqCst));
    }

    /// While it is down, new connections are closed at once. Open ones go on.
    pub fn set_down(&self, is_down: bool) {
        self.shared.is_down.store(is_down, SeqCst);
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.set_down(true);
        self.shared.is_over.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
        self.cut();
        if !thread::panicking() {
            until("the machine to clear up", || self.trees().is_empty().then_some(()));
        }
    }
}

impl Connection {
    fn new(client: TcpStream, mut sshd: Command) -> Self {
        client.set_nodelay(true).unwrap();
        let (server, theirs) = UnixStream::pair().unwrap();
        let theirs = OwnedFd::from(theirs);
        let sshd = sshd.stdin(theirs.try_clone().unwrap()).stdout(theirs).spawn().unwrap();
        let is_frozen = Arc::<AtomicBool>::default();
        let ends = || (client.try_clone().unwrap(), server.try_clone().unwrap(), is_frozen.clone());
        let (from, to, frozen) = ends();
        thread::spawn(move || relay(from, &to, &frozen).then(|| to.shutdown(Shutdown::Write)));
        let (to, from, frozen) = ends();
        thread::spawn(move || relay(from, &to, &frozen).then(|| to.shutdown(Shutdown::Write)));
        Self { client, server, is_frozen, sshd }
    }
}

/// Returns whether the end of the stream is to be passed on too.
fn relay(mut from: impl Read, mut to: impl Write, is_frozen: &AtomicBool) -> bool {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if is_frozen.load(SeqCst) || to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    !is_frozen.load(SeqCst)
}
