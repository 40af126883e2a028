//! How an executor process comes to be.

use std::collections::HashMap;
use std::fmt::Debug;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};

use super::channel::EXECUTOR_VARIABLE;
use super::this_binary;

/// Starts executor processes. A door needs its own if the engine is a library of another program.
pub trait Launcher: Debug + Send + Sync {
    /// Starts a process that leads a new process group, has `channel` as its standard input, and
    /// calls [`serve`](crate::serve) from the same build. In a group of its own, Ctrl-C does not
    /// reach it: the driver decides what stops.
    fn launch(&self, channel: UnixStream) -> io::Result<Box<dyn Process>>;

    /// The Python that has loaded the engine, if one has. The nodes of a cluster then run their own
    /// copy of the package. Otherwise they are sent this program.
    fn interpreter(&self) -> io::Result<Option<Interpreter>> {
        Ok(None)
    }
}

/// A Python with the `firesteel` package.
#[derive(Debug)]
pub struct Interpreter {
    /// Its program.
    pub executable: PathBuf,
    /// Tells its version and the package's build from all others, in words.
    pub identity: String,
    /// Variables that tasks are to have.
    pub environment: HashMap<String, String>,
}

/// A process whose id stays its own until it is waited for.
pub trait Process: Send {
    /// Its id.
    fn id(&self) -> u32;

    /// Waits for its end. It may be called again.
    fn wait(&mut self) -> io::Result<ExitStatus>;
}

/// Runs this program again, which then becomes an executor before its `main`.
#[derive(Debug)]
pub(crate) struct ThisProgram;

impl Launcher for ThisProgram {
    fn launch(&self, channel: UnixStream) -> io::Result<Box<dyn Process>> {
        let mut command = Command::new(this_binary()?);
        command.arg0("firesteel-executor").env(EXECUTOR_VARIABLE, "1");
        Ok(Box::new(command.stdin(OwnedFd::from(channel)).process_group(0).spawn()?))
    }
}

impl Process for Child {
    fn id(&self) -> u32 {
        Child::id(self)
    }

    fn wait(&mut self) -> io::Result<ExitStatus> {
        Child::wait(self)
    }
}
