//! The child's side: runs one attempt at a time, and ends when its driver does.

use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use firesteel_base::{CancelFlag, Error, ErrorKind, Pool, Result, Scratch, Workspace, catch, lock};
use firesteel_scheduler::{AttemptId, ShuffleId, TaskKind};
use firesteel_shuffle::{Run, RunParcel, Slice, gather};
use firesteel_storage::ClusterNode;

use super::channel::{
    self, AS_NODE, Assignment, EXECUTOR_VARIABLE, Found, FromExecutor, Hello, Lease, OutputParcel,
    ToExecutor,
};
use crate::accumulator::Additions;
use crate::backend::{STACK_SIZE, node_workspace, serve_node};
use crate::store::{CacheKey, Selection};
use crate::task::{Host, Output, Tallies};
use crate::transfer::Client;
use crate::work::{InTransit, StageCode};
use crate::{Status, StorageLevel, Task, ship};

const HEARTBEAT: Duration = Duration::from_millis(100);

/// The loader calls this before `main`. So any program that links the engine can be its own
/// executor, with no line of set-up, and without its `main` running twice.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
pub(super) static BEFORE_MAIN: extern "C" fn() = serve_if_asked;

extern "C" fn serve_if_asked() {
    let Some(role) = std::env::var_os(EXECUTOR_VARIABLE) else { return };
    // SAFETY: before `main` there is no other thread. Rust's own start-up would ignore SIGPIPE too.
    unsafe {
        std::env::remove_var(EXECUTOR_VARIABLE);
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
    }
    let thread = thread::Builder::new().name("firesteel-task".into()).stack_size(STACK_SIZE);
    let serve =
        move || if role == AS_NODE { serve_node(Arc::new(super::ThisProgram)) } else { serve() };
    if let Ok(Err(error)) | Err(error) =
        thread.spawn(serve).map(|thread| thread.join().unwrap_or(Ok(())))
    {
        eprintln!("firesteel: an executor cannot start: {error}");
    }
    std::process::exit(1);
}

struct Executor {
    socket: Mutex<UnixStream>,
    lease: Lease,
    workspace: Workspace,
    /// On a cluster.
    client: Option<Client>,
    answers: Receiver<ToExecutor>,
    status: Mutex<Status>,
}

/// Makes this process an executor of the driver on its standard input. Tasks run on this thread.
/// When the driver is gone, the process kills its own group.
pub fn serve() -> io::Result<()> {
    let socket = channel::from_standard_input()?;
    let mut incoming = BufReader::new(socket.try_clone()?);
    channel::send(&socket, &Hello::of_this_build()?)?;
    let lease: Lease = channel::receive(&mut incoming)?;

    if let Some(membership) = &lease.membership {
        let (name, (original, copy)) =
            (membership.address.ip().to_string(), &membership.shared_folders);
        ClusterNode { name, original: original.into(), copy: copy.into() }.enter();
    }

    let (assign, assignments) = crossbeam_channel::unbounded();
    let (answer, answers) = crossbeam_channel::unbounded();
    let workspace = node_workspace(lease.kept_memory, Scratch::new(lease.scratch.clone().into()));
    let executor = Arc::new(Executor {
        socket: socket.into(),
        client: lease
            .membership
            .clone()
            .map(|it| Client::new(it.secret, it.timeout, lease.copy_memory)),
        lease,
        workspace,
        answers,
        status: Mutex::default(),
    });
    let beating = executor.clone();
    thread::Builder::new().spawn(move || {
        loop {
            thread::sleep(HEARTBEAT);
            let status = lock(&beating.status).snapshot();
            beating.send(&FromExecutor::Heartbeat(status));
        }
    })?;
    thread::Builder::new().spawn(move || listen(incoming, &assign, &answer))?;
    for (assignment, cancel) in assignments {
        executor.send(&FromExecutor::Ended(catch(|| executor.run(assignment, cancel))));
    }
    Ok(())
}

fn listen(
    mut incoming: BufReader<UnixStream>,
    assign: &Sender<(Assignment, CancelFlag)>,
    answer: &Sender<ToExecutor>,
) {
    let mut current = (AttemptId::default(), CancelFlag::default());
    while let Ok(message) = channel::receive(&mut incoming) {
        match message {
            ToExecutor::Launch(assignment) => {
                current = (assignment.task.attempt, CancelFlag::default());
                let _ = assign.send((assignment, current.1.clone()));
            }
            message => {
                if matches!(message, ToExecutor::Cancel(attempt) if attempt == current.0) {
                    current.1.cancel();
                }
                let _ = answer.send(message);
            }
        }
    }
    // The driver is gone. The process group is ours, and holds whatever the tasks started.
    let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
}

impl Executor {
    /// If the driver is gone, the reading thread finds that out and ends the process.
    fn send(&self, message: &FromExecutor) {
        let _ = channel::send(&lock(&self.socket), message);
    }

    fn run(
        self: &Arc<Self>,
        assignment: Assignment,
        cancel: CancelFlag,
    ) -> Result<(OutputParcel, Tallies)> {
        let Assignment { task, properties, code } = assignment;
        let code = code.unpack();
        let code = match task.kind {
            TaskKind::Map(_) => ship::received(code).map(StageCode::Map),
            TaskKind::Result => ship::received(code).map(StageCode::Result),
        }?;

        let status = Status::default();
        *lock(&self.status) = status.clone();
        let workspace = Workspace {
            working: Pool::new(self.lease.working_memory),
            cancel,
            ..self.workspace.clone()
        };
        let host = Box::new(Parent {
            executor: self.clone(),
            attempt: task.attempt,
            workspace: workspace.clone(),
        });
        let (output, tallies) =
            Task::new(task, properties, workspace, host, self.lease.max_record, status)
                .run(&code)?;
        let output = match (output, &code) {
            (Output::Map(output), _) => {
                let runs = output.runs.iter().map(|run| RunParcel::of(run)).collect();
                OutputParcel::Map { runs, digest: output.digest }
            }
            (Output::Result(result), StageCode::Result(code)) => match code.send(result)? {
                InTransit::Bytes(bytes) => OutputParcel::Bytes(bytes.into()),
                InTransit::Run(run) => OutputParcel::Run(RunParcel::of(&run)),
            },
            (Output::Result(_), StageCode::Map(_)) => unreachable!("a map task gives map output"),
        };
        Ok((output, tallies))
    }
}

/// The node's process, as one attempt sees it.
struct Parent {
    executor: Arc<Executor>,
    attempt: AttemptId,
    workspace: Workspace,
}

impl Parent {
    fn ask(&self, request: &FromExecutor) -> Result<ToExecutor> {
        self.workspace.cancel.check()?;
        self.executor.send(request);
        // Earlier attempts may have been cancelled before they read their answers.
        for answer in &self.executor.answers {
            self.workspace.cancel.check()?;
            if let ToExecutor::Slices(attempt, _) | ToExecutor::Released(attempt, _) = answer
                && attempt == self.attempt
            {
                return Ok(answer);
            }
        }
        Err(Error::cancelled())
    }

    fn ask_for_slices(
        &self,
        request: &FromExecutor,
        selection: &Selection,
    ) -> Result<(Vec<Slice>, bool)> {
        let ToExecutor::Slices(_, found) = self.ask(request)? else {
            unreachable!("the store answers with slices")
        };
        let (found, kept) = found?;
        let elsewhere = Vec::from_iter(found.iter().filter_map(|found| match *found {
            Found::Here(_) => None,
            Found::There(address, holding) => Some((address, holding)),
        }));
        let select = |client: &Client| client.select(&elsewhere, selection, &self.workspace);
        let mut remote =
            self.executor.client.as_ref().map(select).transpose()?.into_iter().flatten();
        let mut slices = Vec::with_capacity(found.len());
        for found in found {
            match found {
                Found::Here(slice) => slices.push(slice.open(&self.workspace)?),
                Found::There(..) => slices.extend(remote.next().expect("each was asked for")),
            }
        }
        Ok((slices, kept))
    }

    fn ask_for_block(&self, request: &FromExecutor) -> Result<(Option<Slice>, bool)> {
        let (mut block, kept) = self.ask_for_slices(request, &Selection::of(0..1))?;
        gather(&mut block, &self.workspace)?;
        Ok((block.pop(), kept))
    }
}

impl Host for Parent {
    fn fetch(&self, shuffle: ShuffleId, maps: u32, selection: Selection) -> Result<Vec<Slice>> {
        let request = FromExecutor::Fetch { shuffle, maps, selection: selection.clone() };
        Ok(self.ask_for_slices(&request, &selection)?.0)
    }

    fn cached(&self, key: CacheKey) -> Result<Option<Slice>> {
        match self.ask_for_block(&FromExecutor::Cached(key)) {
            // Its node may have died a moment ago, with any number of this task's blocks.
            Err(error) if matches!(error.kind(), ErrorKind::Lost(_)) => Ok(None),
            found => Ok(found?.0),
        }
    }

    fn cache(
        &self,
        key: CacheKey,
        level: StorageLevel,
        run: Arc<Run>,
        additions: Additions,
    ) -> Result<(Slice, bool)> {
        // A large block reaches the node as a file however much memory there is, and is kept so.
        let level = if run.path().is_some() { StorageLevel::DiskOnly } else { level };
        let run = RunParcel::of(&run);
        let (block, kept) =
            self.ask_for_block(&FromExecutor::Cache { key, level, run, additions })?;
        Ok((block.expect("the store gives the block back"), kept))
    }

    fn barrier(&self, round: u32, message: Option<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        let ToExecutor::Released(_, messages) =
            self.ask(&FromExecutor::Barrier { round, message })?
        else {
            unreachable!("a barrier ends in a release")
        };
        Ok(messages)
    }

    fn entering(&self, file: &Path) {
        self.executor.send(&FromExecutor::Entering(file.into()));
    }
}
