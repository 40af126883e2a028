//! Reads the stores of other nodes.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use firesteel_base::{Error, Pool, Result, Workspace};
use firesteel_shuffle::{Piece, Remote, Slice, for_each_machine};
use serde::Serialize;

use super::{BYTES, BytesRequest, OUTLINES, OutlinesAnswer, OutlinesRequest, PROOF_HEADER, Secret};
use crate::store::{Holding, Selection};

const READ_SIZE: usize = 256 << 10;
/// As many as there can be other nodes in a large cluster.
const IDLE_CONNECTIONS: usize = 256;

#[derive(Clone)]
pub struct Client {
    http: ureq::Agent,
    secret: Secret,
    room: Pool,
}

impl Client {
    /// A client whose requests may take `timeout` each, and whose copies `memory` bytes in all.
    pub fn new(secret: Secret, timeout: Duration, memory: usize) -> Self {
        let settings = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .timeout_connect(Some(timeout))
            .timeout_send_request(Some(timeout))
            .timeout_send_body(Some(timeout))
            .timeout_recv_response(Some(timeout))
            .timeout_recv_body(Some(timeout))
            .max_idle_connections(IDLE_CONNECTIONS);
        Self { http: settings.build().into(), secret, room: Pool::new(memory) }
    }

    /// The slices of each of `holdings`. Their bytes stay where they are, until they are read.
    pub fn select(
        &self,
        holdings: &[(SocketAddr, Holding)],
        selection: &Selection,
        workspace: &Workspace,
    ) -> Result<Vec<Vec<Slice>>> {
        let mut selected = vec![Vec::new(); holdings.len()];
        let mut nodes = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for (&(address, holding), slices) in holdings.iter().zip(&mut selected) {
            nodes.entry(address).or_default().extend([(holding, slices)]);
        }
        for_each_machine(nodes.into_iter().collect(), |(address, (holdings, places))| {
            let request: OutlinesRequest = (holdings, selection.clone());
            let outlines = self.outlines(address, &request).map_err(|why| {
                Error::new(
                    request.0[0].loss(),
                    format_args!("cannot fetch a block from {address}: {why}"),
                )
            })?;
            let outlines = outlines.into_iter().collect::<Result<Vec<_>>>()?;
            let runs = request.0.iter().zip(&outlines).flat_map(|(&holding, outlines)| {
                outlines.iter().map(move |(run, _)| (holding, *run))
            });
            let peer: Arc<dyn Remote> =
                Arc::new(Peer { client: self.clone(), address, runs: runs.collect() });
            let mut numbers = 0..;
            for (outlines, slices) in outlines.into_iter().zip(places) {
                let numbered = outlines.into_iter().zip(&mut numbers);
                slices.extend(numbered.map(|((_, it), run)| it.open(peer.clone(), run, workspace)));
            }
            Ok(())
        })?;
        Ok(selected)
    }

    fn outlines(
        &self,
        address: SocketAddr,
        request: &OutlinesRequest,
    ) -> io::Result<OutlinesAnswer> {
        let mut answer = Vec::new();
        self.post(address, OUTLINES, request)?.read_to_end(&mut answer)?;
        postcard::from_bytes(&answer).map_err(io::Error::other)
    }

    fn post(
        &self,
        address: SocketAddr,
        path: &str,
        request: &impl Serialize,
    ) -> io::Result<impl Read> {
        let proofs = self.secret.proofs(address);
        let body = postcard::to_stdvec(request).map_err(io::Error::other)?;
        let request = self.http.post(format!("http://{address}{path}"));
        let answer = request.header(PROOF_HEADER, proofs.request.header()).send(&body[..]);
        let answer = answer.map_err(ureq::Error::into_io)?;
        if !proofs.answer.is_in(answer.headers()) {
            return Err(io::Error::other("what answers there is not this application"));
        }
        Ok(answer.into_body().into_reader())
    }
}

/// A node, and the runs that it has told of.
struct Peer {
    client: Client,
    address: SocketAddr,
    runs: Vec<(Holding, u32)>,
}

impl Remote for Peer {
    fn read(&self, pieces: &[Piece], out: &mut dyn Write) -> io::Result<()> {
        let name =
            |Piece { run, span }: &Piece| (self.runs[*run].0, self.runs[*run].1, span.clone());
        let request: BytesRequest = pieces.iter().map(name).collect();
        let answer = self.client.post(self.address, BYTES, &request)?;
        let mut answer = BufReader::with_capacity(READ_SIZE, answer);
        while let bytes @ [_, ..] = answer.fill_buf()? {
            out.write_all(bytes)?;
            let len = bytes.len();
            answer.consume(len);
        }
        Ok(())
    }

    fn room(&self) -> &Pool {
        &self.client.room
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
