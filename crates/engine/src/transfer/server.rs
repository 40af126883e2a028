//! Serves a node's store to the other nodes.

use std::convert::Infallible;
use std::net::TcpListener;
use std::ops::Range;
use std::sync::Arc;
use std::thread;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::serve::ListenerExt;
use firesteel_base::Result;
use firesteel_shuffle::{Outline, Run};
use tokio::task::block_in_place;

use super::{
    BYTES, BytesRequest, OUTLINES, OutlinesAnswer, OutlinesRequest, PROOF_HEADER, Proofs, Secret,
};
use crate::store::NodeStore;

/// An answer is read and sent in chunks of this size, so a slow reader holds little memory.
const CHUNK: usize = 256 << 10;
/// Room for several million maps.
const LARGEST_REQUEST: usize = 64 << 20;
/// If each map has one run. A large sort has far more, of which its sample needs few.
const FENCES_IN_AN_ANSWER: usize = 1 << 18;
const SENDING_THREADS: usize = 2;
/// How many reads may wait for the disk at once.
const READING_THREADS: usize = 16;

/// Serves `store` on threads of its own, until the process ends.
pub fn serve(listener: TcpListener, store: Arc<NodeStore>, secret: &Secret) -> Result<()> {
    let router = axum::Router::new()
        .route(OUTLINES, post(outlines))
        .route(BYTES, post(bytes))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .layer(from_fn_with_state(secret.proofs(listener.local_addr()?), authenticate))
        .with_state(store);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(SENDING_THREADS)
        .max_blocking_threads(READING_THREADS)
        .enable_all()
        .build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    thread::Builder::new()
        .spawn(move || runtime.block_on(async { axum::serve(listener, router).await }))?;
    Ok(())
}

async fn authenticate(State(proofs): State<Proofs>, request: Request, next: Next) -> Response {
    if !proofs.request.is_in(request.headers()) {
        return (StatusCode::UNAUTHORIZED, [("connection", "close")]).into_response();
    }
    ([(PROOF_HEADER, proofs.answer.header())], next.run(request).await).into_response()
}

async fn outlines(State(store): State<Arc<NodeStore>>, body: Bytes) -> Result<Vec<u8>, StatusCode> {
    let (holdings, selection): OutlinesRequest = decode(&body)?;
    let fences = FENCES_IN_AN_ANSWER / holdings.len().max(1);
    let outline = |(number, holding)| {
        let slices = store.select(holding, &selection)?;
        Ok(slices
            .iter()
            .map(|(run, slice)| (*run, Outline::sparse(slice, fences, number)))
            .collect())
    };
    let answer: OutlinesAnswer = holdings.into_iter().enumerate().map(outline).collect();
    postcard::to_stdvec(&answer).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

async fn bytes(State(store): State<Arc<NodeStore>>, body: Bytes) -> Result<Body, StatusCode> {
    let held = decode::<BytesRequest>(&body)?.into_iter().map_while(|(holding, run, span)| {
        Some((store.runs(holding).ok()?.get(run as usize)?.clone(), span))
    });
    // The last is read first.
    let mut pieces = Vec::from_iter(held);
    pieces.reverse();
    let chunks = std::iter::from_fn(move || block_in_place(|| next_chunk(&mut pieces)));
    Ok(Body::from_stream(futures_util::stream::iter(chunks.map(Ok::<_, Infallible>))))
}

fn next_chunk(pieces: &mut Vec<(Arc<Run>, Range<u64>)>) -> Option<Vec<u8>> {
    let (mut chunk, mut filled) = (vec![0; CHUNK], 0);
    while let Some((run, span)) = pieces.last_mut().filter(|_| filled < CHUNK) {
        let len = span.end.saturating_sub(span.start).min((CHUNK - filled) as u64);
        if run.read_at(&mut chunk[filled..][..len as usize], span.start).is_err() {
            pieces.clear();
            break;
        }
        (span.start, filled) = (span.start + len, filled + len as usize);
        pieces.pop_if(|(_, span)| span.is_empty());
    }
    chunk.truncate(filled);
    (filled > 0).then_some(chunk)
}

fn decode<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T, StatusCode> {
    postcard::from_bytes(body).map_err(|_| StatusCode::BAD_REQUEST)
}
