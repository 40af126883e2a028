//! The one error type.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The result of anything that Firesteel does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed: the cause first, then the operator, input position and task where known.
///
/// It is one pointer wide, so that a `Result` for each record costs next to nothing, and it is
/// plain data, so that it can come back from another process.
#[derive(Clone, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    cause: String,
    operator: Option<String>,
    input: Option<String>,
    task: Option<String>,
}

/// The class of an [`Error`], which decides whether another attempt can help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The user's function or command returned an error, or panicked.
    User,
    /// A setting, an argument or the shape of a job cannot be used.
    Invalid,
    /// An input is missing, unreadable or malformed.
    Input,
    /// The output exists already.
    OutputExists,
    /// The system refused an operation, for instance on a full disk.
    Io,
    /// The reader of a pipe went away.
    BrokenPipe,
    /// A task's own scratch data is gone or damaged. Another attempt writes it anew.
    Damaged,
    /// A block is gone or damaged. Computing it again repairs that.
    Lost(BlockId),
    /// The executor that ran the task died.
    ExecutorLost,
    /// The job was cancelled.
    Cancelled,
}

/// Names data that a task left behind for later tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BlockId {
    /// What one map task wrote.
    MapOutput {
        /// The shuffle's id.
        shuffle: u64,
        /// The partition that the map task read.
        map: u32,
    },
    /// One partition of a cached RDD.
    Cached {
        /// The RDD's id.
        rdd: u64,
        /// The partition.
        partition: u32,
    },
}

impl Error {
    /// An error with `cause` as its message.
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl Display) -> Self {
        let cause = cause.to_string();
        Self(Box::new(Details { kind, cause, operator: None, input: None, task: None }))
    }

    /// An [`ErrorKind::Invalid`].
    pub fn invalid(cause: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, cause)
    }

    /// An [`ErrorKind::Input`] about the file at `path`.
    pub fn input(path: &Path, cause: impl Display) -> Self {
        Self::new(ErrorKind::Input, format_args!("cannot read {path:?}: {cause}"))
    }

    /// An [`ErrorKind::Cancelled`].
    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the job was cancelled")
    }

    /// What a user's function returned, with its chain of sources.
    #[cold]
    pub fn user(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let error = match error.into().downcast::<Self>() {
            Ok(ours) => return *ours,
            Err(theirs) => theirs,
        };
        let chain = std::iter::successors(Some(&*error as &dyn std::error::Error), |e| e.source());
        Self::new(ErrorKind::User, chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message without operator, input position or task.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Names the operator that failed, unless an inner one is named already.
    #[must_use]
    pub fn in_operator(mut self, operator: impl Display) -> Self {
        self.0.operator.get_or_insert_with(|| operator.to_string());
        self
    }

    /// Names the place in the input, unless one is named already.
    #[must_use]
    pub fn at_input(mut self, position: impl Display) -> Self {
        self.0.input.get_or_insert_with(|| position.to_string());
        self
    }

    /// Names the task that failed, unless one is named already.
    #[must_use]
    pub fn in_task(mut self, task: impl Display) -> Self {
        self.0.task.get_or_insert_with(|| task.to_string());
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, operator, input, task, .. } = &*self.0;
        f.write_str(cause)?;
        // After a traceback, the places get a line of their own.
        let mut separator = if cause.contains('\n') { "\n" } else { "; " };
        for (label, place) in [("in", operator), ("input", input), ("in", task)] {
            if let Some(place) = place {
                write!(f, "{}{label} {place}", std::mem::replace(&mut separator, "; "))?;
            }
        }
        Ok(())
    }
}

// An error returned from `main` is printed with `Debug`, and should read well there too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Self::new(ErrorKind::BrokenPipe, error),
            _ => Self::new(ErrorKind::Io, error),
        })
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

/// Adds the path to an I/O error, which the standard library leaves out.
pub trait PathContext<T> {
    /// On failure, says "cannot `verb` `path`" and why.
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> PathContext<T> for io::Result<T> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|e| Error::new(ErrorKind::Io, format_args!("cannot {verb} {path:?}: {e}")))
    }
}
