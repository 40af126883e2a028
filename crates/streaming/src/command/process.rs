//! A running command. One thread serves its three pipes, so none can block another.

use std::io::{self, ErrorKind as IoKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use firesteel_base::{Error, ErrorKind, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::guard::Group;
use super::stderr::Stderr;
use super::{Command, Surroundings};

/// Large enough that neither side waits often, and small enough to stay in the processor's cache.
const PIPE_SIZE: usize = 256 << 10;
/// How soon a cancelled task notices.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
const SHORTEST_WAIT: Duration = Duration::from_micros(50);
/// How long processes that a command leaves behind may go on writing to its standard error.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// `R` is given the output so far and whether that is all, and says how much of it it has used.
pub struct Process<'c, R> {
    command: &'c Command,
    surroundings: &'c Surroundings,
    child: Child,
    group: Group,
    status: Option<ExitStatus>,
    output: Vec<u8>,
    output_len: usize,
    read_output: R,
    stderr: Stderr<'c>,
    /// How long this thread has waited since the last sign of life. Time that it spends on other
    /// work, such as a spill, is not held against the command.
    silence: Duration,
}

impl<'c, R: FnMut(&[u8], bool) -> Result<usize>> Process<'c, R> {
    pub fn start(
        command: &'c Command,
        surroundings: &'c Surroundings,
        read_output: R,
    ) -> Result<Self> {
        let (mut prepared, group) = (command.prepare(surroundings)?, Group::new()?);
        prepared.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = prepared.process_group(group.id()).spawn().map_err(|why| {
            let hint = if why.kind() == IoKind::NotFound { "; is its #! line right?" } else { "" };
            Error::new(ErrorKind::User, format_args!("cannot start {command}: {why}{hint}"))
        })?;
        let process = Self {
            command,
            surroundings,
            child,
            group,
            status: None,
            output: vec![0; PIPE_SIZE],
            output_len: 0,
            read_output,
            stderr: Stderr::new(&command.rules.reporter_prefix, surroundings),
            silence: Duration::ZERO,
        };
        for pipe in process.pipes().into_iter().flatten() {
            rustix::io::ioctl_fionbio(pipe, true).map_err(io::Error::from)?;
        }
        #[cfg(target_os = "linux")]
        for pipe in process.pipes().into_iter().take(2).flatten() {
            // A user who is over the quota for pipes keeps the usual size.
            let _ = rustix::pipe::fcntl_setpipe_size(pipe, PIPE_SIZE);
        }
        Ok(process)
    }

    /// Gives the command more input. What it no longer wants, as `head` does not, is dropped.
    pub fn send(&mut self, mut input: &[u8]) -> Result<()> {
        while !input.is_empty() && self.child.stdin.is_some() {
            self.exchange(&mut input)?;
        }
        if self.child.stdin.is_none() {
            // Otherwise a failure would be found only after all the input had been read.
            self.check_exit()?;
        }
        Ok(())
    }

    /// Ends the input, and takes the rest of the output.
    pub fn finish(mut self) -> Result<()> {
        self.child.stdin = None;
        while self.status.is_none() || self.child.stdout.is_some() {
            self.exchange(&mut &[][..])?;
        }
        self.drain_stderr()?;
        (self.read_output)(&self.output[..self.output_len], true).map(drop)
    }

    fn pipes(&self) -> [Option<BorrowedFd<'_>>; 3] {
        let Child { stdin, stdout, stderr, .. } = &self.child;
        [
            stdin.as_ref().map(AsFd::as_fd),
            stdout.as_ref().map(AsFd::as_fd),
            stderr.as_ref().map(AsFd::as_fd),
        ]
    }

    /// Moves what bytes can be moved, or else waits a little.
    fn exchange(&mut self, input: &mut &[u8]) -> Result<()> {
        self.surroundings.cancel.check()?;
        let moved = self.write(input)? | self.read()?;
        if self.read_stderr()? && self.status.is_none() || moved {
            self.silence = Duration::ZERO;
        }
        if moved {
            return Ok(());
        }
        self.check_exit()?;
        if self.status.is_none() || self.child.stdout.is_some() || !input.is_empty() {
            self.wait()?;
        }
        self.check_silence()
    }

    fn write(&mut self, input: &mut &[u8]) -> Result<bool> {
        let Some(stdin) = &mut self.child.stdin else { return Ok(false) };
        match stdin.write(input) {
            Err(error) if error.kind() == IoKind::BrokenPipe => self.child.stdin = None,
            written => match unless_blocked(written)? {
                Some(len) => *input = &input[len..],
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn read(&mut self) -> Result<bool> {
        let Some(stdout) = &mut self.child.stdout else { return Ok(false) };
        if self.output_len > self.output.len() / 2 {
            self.output.resize(self.output_len + PIPE_SIZE, 0);
        }
        match unless_blocked(stdout.read(&mut self.output[self.output_len..]))? {
            None => return Ok(false),
            Some(0) => self.child.stdout = None,
            Some(len) => {
                self.output_len += len;
                let used = (self.read_output)(&self.output[..self.output_len], false)?;
                if used > 0 {
                    self.output.copy_within(used..self.output_len, 0);
                    self.output_len -= used;
                }
            }
        }
        Ok(true)
    }

    fn read_stderr(&mut self) -> Result<bool> {
        let (Some(stderr), mut bytes) = (&mut self.child.stderr, [0; 8 << 10]) else {
            return Ok(false);
        };
        let Some(len) = unless_blocked(stderr.read(&mut bytes))? else { return Ok(false) };
        if len == 0 {
            self.child.stderr = None;
        }
        self.stderr.take(&bytes[..len])?;
        Ok(true)
    }

    fn drain_stderr(&mut self) -> Result<()> {
        self.child.stdin = None;
        self.child.stdout = None;
        // What the command itself wrote is in the pipe by now, however slow this thread is.
        for _ in 0..PIPE_SIZE / (8 << 10) {
            self.read_stderr()?;
        }
        let deadline = Instant::now() + LAST_WORDS;
        while self.child.stderr.is_some() && Instant::now() < deadline {
            self.wait()?;
            self.read_stderr()?;
        }
        self.stderr.take(&[])
    }

    /// Waits until a pipe is ready. An exit has no such event, so the wait is short when one is due.
    fn wait(&mut self) -> Result<()> {
        let limit = match self.child.stdout {
            Some(_) => LONGEST_WAIT,
            None => (self.silence / 4).clamp(SHORTEST_WAIT, LONGEST_WAIT),
        };
        let events = self.pipes().into_iter().zip([PollFlags::OUT, PollFlags::IN, PollFlags::IN]);
        let mut pipes: Vec<_> = events
            .filter_map(|(pipe, event)| Some(PollFd::from_borrowed_fd(pipe?, event)))
            .collect();
        let (limit, start) = (Timespec::try_from(limit).expect("it is short"), Instant::now());
        unless_blocked(poll(&mut pipes, Some(&limit)).map_err(io::Error::from))?;
        // Any longer, and this process was itself stopped.
        self.silence += start.elapsed().min(2 * LONGEST_WAIT);
        Ok(())
    }

    fn check_exit(&mut self) -> Result<()> {
        if self.status.is_some() {
            return Ok(());
        }
        self.status = self.child.try_wait()?;
        let Some(status) = self.status else { return Ok(()) };
        self.silence = Duration::ZERO;
        let how = match (status.code(), status.signal()) {
            (Some(0), _) => return Ok(()),
            _ if !self.command.rules.exit_status_counts => return Ok(()),
            (Some(code), _) => format!("exited with status {code}"),
            (None, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
        };
        self.drain_stderr()?;
        Err(self.failure(&how))
    }

    fn check_silence(&mut self) -> Result<()> {
        let rules = &self.command.rules;
        if self.status.is_some() && rules.join_delay.is_some_and(|delay| self.silence > delay) {
            self.silence = Duration::ZERO;
            if !self.group.is_busy() {
                let command = self.command;
                crate::warn(format_args!("{command} left an idle process behind, which is killed"));
                (self.child.stdin, self.child.stdout) = (None, None);
            }
        }
        match rules.timeout.filter(|&timeout| self.silence > timeout) {
            None => Ok(()),
            Some(timeout) => Err(self.failure(&format!(
                "timed out: it neither read, wrote nor reported for {} ms (mapreduce.task.timeout)",
                timeout.as_millis()
            ))),
        }
    }

    fn failure(&self, how: &str) -> Error {
        Error::new(ErrorKind::User, format_args!("{} {how}{}", self.command, self.stderr.ending()))
    }
}

impl<R> Drop for Process<'_, R> {
    fn drop(&mut self) {
        // It may have left its group.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), IoKind::WouldBlock | IoKind::Interrupted) => Ok(None),
        other => other.map(Some),
    }
}
