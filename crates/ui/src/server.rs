//! The HTTP server, on a thread of its own.

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use firesteel_base::{Result, lock};
use firesteel_events::{Event, Listener, Model};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot, watch};

use crate::access::{Address, Gate};
use crate::document;
use crate::view::{self, Choices, Origin};

/// How long a stalled browser can hold up the end of the program.
const FAREWELL: Duration = Duration::from_secs(5);
/// How many tabs can wait for the end. A browser opens six connections, and needs some for views.
const MOST_WAITING: u32 = 4;

/// A page that is being served. As a [`Listener`], it shows the events that it is given.
///
/// Dropping it stops the server, after the open tabs have been sent all that they need to go on.
pub struct Page {
    shared: Arc<Shared>,
    /// The thread, and what stops it by being dropped.
    server: Option<(JoinHandle<()>, oneshot::Sender<()>)>,
}

struct Shared {
    model: Mutex<Model>,
    origin: Origin,
    gate: Gate,
    /// The export, once the program has ended.
    last: watch::Sender<Option<Result<String>>>,
    /// For the tabs that wait for it.
    places: Semaphore,
}

impl Shared {
    fn export(&self) -> Result<String> {
        document::with_views(&lock(&self.model), self.origin)
    }
}

impl Page {
    /// Serves the page of a program that is running.
    pub fn live(address: &Address) -> Result<Self> {
        Self::serve(Model::default(), Origin::Program, address)
    }

    /// Serves the page of a saved log.
    pub fn of_log(model: Model, address: &Address) -> Result<Self> {
        Self::serve(model, Origin::Log, address)
    }

    /// What to open in a browser, with the token if one is needed.
    pub fn url(&self) -> String {
        self.shared.gate.url()
    }

    fn serve(model: Model, origin: Origin, address: &Address) -> Result<Self> {
        let socket = address.bind()?;
        socket.set_nonblocking(true)?;
        let shared = Arc::new(Shared {
            model: Mutex::new(model),
            origin,
            gate: Gate::new(address, socket.local_addr()?)?,
            last: watch::Sender::new(None),
            places: Semaphore::new(MOST_WAITING as usize),
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            TcpListener::from_std(socket)?
        };
        let (stopper, stop) = oneshot::channel();
        let serving = run(listener, shared.clone(), stop);
        let thread = thread::Builder::new().name("firesteel-page".into());
        let thread = thread.spawn(move || runtime.block_on(serving))?;
        Ok(Self { shared, server: Some((thread, stopper)) })
    }
}

impl Listener for Page {
    fn on_event(&mut self, event: &Event) {
        lock(&self.shared.model).apply(event);
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if let Some((thread, stopper)) = self.server.take() {
            drop(stopper);
            let _ = thread.join();
        }
    }
}

async fn run(listener: TcpListener, shared: Arc<Shared>, stop: oneshot::Receiver<()>) {
    let routes = Router::new()
        .route("/", get(shell))
        .route("/view", get(view))
        .route("/export", get(export))
        .route("/last", get(last))
        .route("/leave", get(leave))
        .layer(middleware::from_fn_with_state(shared.clone(), guard))
        .with_state(shared.clone());
    let (close, closed) = oneshot::channel::<()>();
    let server = axum::serve(listener, routes).with_graceful_shutdown(async { _ = closed.await });
    let server = tokio::spawn(server.into_future());
    let _ = stop.await;
    if shared.places.available_permits() == MOST_WAITING as usize {
        return;
    }
    // Tabs go on asking for views until they have the export, so the server outlasts that.
    shared.last.send_replace(Some(shared.export()));
    let farewell = async {
        let _all_have_left = shared.places.acquire_many(MOST_WAITING).await;
        drop(close);
        server.await
    };
    let _ = tokio::time::timeout(FAREWELL, farewell).await;
}

async fn guard(
    State(shared): State<Arc<Shared>>,
    Query(choices): Query<Choices>,
    request: Request,
    next: Next,
) -> Response {
    let host = request.headers().get(header::HOST).map_or(&[][..], HeaderValue::as_bytes);
    let response = match shared.gate.admit(host, choices.get("token").map_or("", String::as_str)) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    // A document has the rest of its policy within it, where an exported one keeps it.
    let headers = [
        (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, response).into_response()
}

async fn shell(State(shared): State<Arc<Shared>>) -> Response {
    respond(document::shell(shared.origin))
}

/// It is sent as plain text, so that no browser shows it outside the document and its policy.
async fn view(State(shared): State<Arc<Shared>>, Query(choices): Query<Choices>) -> String {
    view::served(&lock(&shared.model), shared.origin, choices).into_string()
}

async fn export(State(shared): State<Arc<Shared>>) -> Response {
    respond(shared.export())
}

/// The export, once the program ends. The tab keeps its place until it says that it leaves.
async fn last(State(shared): State<Arc<Shared>>) -> Response {
    let mut last = shared.last.subscribe();
    if let Ok(place) = shared.places.try_acquire()
        && let Ok(Some(export)) = last.wait_for(Option::is_some).await.as_deref()
    {
        place.forget();
        return respond(export.clone());
    }
    StatusCode::NO_CONTENT.into_response()
}

async fn leave(State(shared): State<Arc<Shared>>) {
    shared.places.add_permits(shared.last.borrow().is_some().into());
}

fn respond(document: Result<String>) -> Response {
    document
        .map(Html)
        .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
        .into_response()
}
