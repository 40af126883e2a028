//! The process that speaks to Ray for the driver, which runs the files in `python/`.
//!
//! Ray ends a driver's process when it loses its cluster, and may already be in use by the user's
//! program. In a process of its own it can do no harm, and every door reaches it in the same way.
//! Each message is a line of JSON, and then as many bytes as that says.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, Shutdown};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;
use std::{fs, thread};

use crossbeam_channel::{Receiver, Sender};
use firesteel_base::{Error, ErrorKind, PathContext, Result, Scratch};
use serde::{Deserialize, Serialize};

use super::protocol::FromNode;
use super::settings::Settings;
use crate::backend::process::{Interpreter, channel, this_binary};
use crate::driver::{Mailbox, Message};

/// The program, and what it imports.
const MODULES: [(&str, &str); 5] = [
    ("ray_bridge.py", include_str!("python/ray_bridge.py")),
    ("ray_driver.py", include_str!("python/ray_driver.py")),
    ("ray_orders.py", include_str!("python/ray_orders.py")),
    ("ray_actor.py", include_str!("python/ray_actor.py")),
    ("ray_files.py", include_str!("python/ray_files.py")),
];

/// Ray waits for ever on a machine that is not a node of the cluster.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(90);
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// Names an actor. A node that is started again gets a new one.
pub type ActorId = u32;
/// Names a placement group.
pub type LeaseId = u32;

#[derive(Serialize)]
#[serde(tag = "order", rename_all = "snake_case")]
pub enum Order {
    /// The bytes of this message are the program for the nodes. Without any, they run the package.
    Connect {
        environment: HashMap<String, String>,
        tmp_dir: Option<PathBuf>,
    },
    /// Reserves all of these slots or none. `Granted` follows when Ray has them.
    Reserve {
        lease: LeaseId,
        slots: usize,
        memory: usize,
    },
    Release {
        lease: LeaseId,
    },
    Start {
        actor: ActorId,
        node: String,
    },
    Stop {
        actor: ActorId,
    },
    Send {
        actor: ActorId,
    },
    /// Takes note of the shared folder as it is. Nodes get it before any later message.
    Share,
    /// Ends the nodes, and then the bridge. The driver will delete its own files.
    End,
}

#[derive(Deserialize)]
#[serde(tag = "news", rename_all = "snake_case")]
pub enum News {
    /// Comes first, and then every second.
    Cluster(Cluster),
    /// The node of each slot.
    Granted {
        lease: LeaseId,
        nodes: Vec<RayNode>,
    },
    Started {
        actor: ActorId,
        #[serde(skip)]
        identity: String,
    },
    Said {
        actor: ActorId,
        #[serde(skip)]
        messages: Vec<FromNode>,
    },
    Lost {
        actor: ActorId,
        why: String,
    },
    /// The last news.
    Failed {
        why: String,
    },
}

#[derive(Deserialize)]
pub struct Cluster {
    /// Those that are alive.
    pub nodes: Vec<RayNode>,
    /// How far the autoscaler may take it, if there is one.
    pub most_cpus: Option<usize>,
}

#[derive(Clone, Deserialize)]
pub struct RayNode {
    pub id: String,
    pub address: IpAddr,
    pub host: String,
    pub cpus: usize,
    pub memory: usize,
}

#[derive(Serialize, Deserialize)]
struct Header<T> {
    #[serde(flatten)]
    message: T,
    bytes: usize,
}

pub struct Bridge {
    process: Child,
    orders: Sender<(Order, Vec<u8>)>,
    pub news: Receiver<News>,
}

impl Bridge {
    /// Connects to Ray. `mailbox` is woken for each later piece of news.
    pub fn connect(
        settings: &Settings,
        interpreter: Option<&Interpreter>,
        scratch: &Scratch,
        mailbox: Mailbox,
    ) -> Result<(Self, Cluster)> {
        let python = interpreter.map_or(&settings.python, |it| &it.executable);
        let (socket, process) = spawn(python, &scratch.dir()?)?;
        let (orders, outgoing) = crossbeam_channel::unbounded();
        let (incoming, news) = crossbeam_channel::unbounded();
        let bridge = Self { process, orders, news };
        let mut reader = BufReader::new(socket.try_clone()?);
        thread::Builder::new().spawn(move || {
            let _ = outgoing.iter().try_for_each(|(order, bytes)| write(&socket, order, &bytes));
            socket.shutdown(Shutdown::Write)
        })?;
        thread::Builder::new().spawn(move || {
            let mut has_ended = false;
            while !has_ended {
                let news = read(&mut reader).unwrap_or_else(|error| News::Failed {
                    why: format!("the connection to Ray has ended: {error}"),
                });
                has_ended = matches!(news, News::Failed { .. });
                let _ = incoming.send(news);
                mailbox.send(Message::Wake);
            }
        })?;

        let connect = Order::Connect {
            environment: interpreter.map(|it| it.environment.clone()).unwrap_or_default(),
            tmp_dir: settings.tmp_dir.clone(),
        };
        let program = if interpreter.is_none() { fs::read(this_binary()?)? } else { Vec::new() };
        let _ = bridge.orders.send((connect, program));
        let why = match bridge.news.recv_timeout(CONNECT_TIMEOUT) {
            Ok(News::Cluster(cluster)) => return Ok((bridge, cluster)),
            Ok(News::Failed { why }) => why,
            _ => "Ray does not answer; is this machine a node of the cluster?".into(),
        };
        Err(Error::new(ErrorKind::Io, why))
    }

    pub fn order(&self, order: Order) {
        let _ = self.orders.send((order, Vec::new()));
    }

    pub fn send(&self, actor: ActorId, message: &impl Serialize) {
        let frame = channel::frame(message).expect("messages are plain data");
        let _ = self.orders.send((Order::Send { actor }, frame));
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.order(Order::End);
        // The channel disconnects when the process has ended.
        let deadline = std::time::Instant::now() + EXIT_TIMEOUT;
        while self.news.recv_deadline(deadline).is_ok() {}
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn spawn(python: &Path, scratch: &Path) -> Result<(UnixStream, Child)> {
    for (name, source) in MODULES {
        fs::write(scratch.join(name), source).cannot("write to", scratch)?;
    }
    let (socket, theirs) = UnixStream::pair()?;
    let mut command = Command::new(python);
    // Standard output is for results. In a group of its own, Ctrl-C does not reach it.
    command.arg(scratch.join(MODULES[0].0)).env_remove("PYTHONSAFEPATH");
    command.stdin(OwnedFd::from(theirs)).stdout(io::stderr()).process_group(0);
    let process = command.spawn().map_err(|error| {
        let hint = "set FIRESTEEL_RAY_PYTHON to a Python that has Ray";
        Error::new(ErrorKind::Io, format_args!("cannot start {python:?}: {error}; {hint}"))
    })?;
    Ok((socket, process))
}

fn write(mut socket: &UnixStream, message: Order, bytes: &[u8]) -> io::Result<()> {
    let mut line = serde_json::to_vec(&Header { message, bytes: bytes.len() })?;
    line.push(b'\n');
    socket.write_all(&line).and_then(|()| socket.write_all(bytes))
}

fn read(socket: &mut impl BufRead) -> io::Result<News> {
    let mut line = String::new();
    if socket.read_line(&mut line)? == 0 {
        return Err(io::Error::other("its process is gone"));
    }
    let Header { mut message, bytes } = serde_json::from_str(&line)?;
    let mut frames = socket.take(bytes as u64);
    match &mut message {
        News::Started { identity, .. } => *identity = channel::receive(&mut frames)?,
        News::Said { messages, .. } => {
            while frames.limit() > 0 {
                messages.push(channel::receive(&mut frames)?);
            }
        }
        _ => {}
    }
    Ok(message)
}
