//! Workers are forked from one template process, and never from the driver.
//!
//! The template has one thread, so forking it is safe; and its children agree on every hash, even
//! on those that depend on an address. Its side of this is `firesteel._worker.run_template`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};

use firesteel_base::lock;
use firesteel_engine::{Interpreter, Launcher, Process};
use pyo3::prelude::*;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

/// The request for a new worker. Any other number is a worker to wait for.
const FORK: i32 = 0;

/// The command and the extra environment of the template process.
pub type TemplateCommand = (Vec<OsString>, HashMap<String, String>);

/// Starts the template when the first worker is needed.
#[derive(Debug)]
pub struct Forker {
    command: Vec<OsString>,
    environment: HashMap<String, String>,
    template: Mutex<Option<Arc<Template>>>,
}

#[derive(Debug)]
struct Template {
    socket: Mutex<UnixStream>,
    process: Child,
}

impl Forker {
    pub fn new((command, environment): TemplateCommand) -> Arc<Self> {
        Arc::new(Self { command, environment, template: Mutex::default() })
    }

    fn template(&self) -> io::Result<Arc<Template>> {
        let mut template = lock(&self.template);
        if let Some(template) = &*template {
            return Ok(template.clone());
        }
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).envs(&self.environment);
        let process = command.stdin(OwnedFd::from(theirs)).process_group(0).spawn()?;
        Ok(template.insert(Arc::new(Template { socket: socket.into(), process })).clone())
    }
}

impl Launcher for Forker {
    fn launch(&self, channel: UnixStream) -> io::Result<Box<dyn Process>> {
        let template = self.template()?;
        let id = template.ask(|socket| {
            let (channels, mut space) =
                ([channel.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
            let mut attached = SendAncillaryBuffer::new(&mut space);
            attached.push(SendAncillaryMessage::ScmRights(&channels));
            sendmsg(
                socket,
                &[IoSlice::new(&FORK.to_le_bytes())],
                &mut attached,
                SendFlags::empty(),
            )?;
            Ok(())
        })?;
        Ok(Box::new(Forked { template, id, status: None }))
    }

    fn interpreter(&self) -> io::Result<Option<Interpreter>> {
        let (executable, identity) = Python::attach(|py| {
            py.import("firesteel._node")?.call_method0("interpreter")?.extract()
        })?;
        Ok(Some(Interpreter { executable, identity, environment: self.environment.clone() }))
    }
}

impl Template {
    fn ask(&self, request: impl FnOnce(&mut UnixStream) -> io::Result<()>) -> io::Result<i32> {
        let (mut socket, mut answer) = (lock(&self.socket), [0; 4]);
        (request(&mut socket).and_then(|()| socket.read_exact(&mut answer)))
            .map_err(|_| io::Error::other("the Python process that starts workers has ended"))?;
        Ok(i32::from_le_bytes(answer))
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

struct Forked {
    template: Arc<Template>,
    id: i32,
    status: Option<i32>,
}

impl Process for Forked {
    fn id(&self) -> u32 {
        self.id as u32
    }

    fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = match self.status {
            Some(status) => status,
            None => self.template.ask(|socket| socket.write_all(&self.id.to_le_bytes()))?,
        };
        Ok(ExitStatus::from_raw(*self.status.insert(status)))
    }
}
