//! Where the page listens, and who may see it.

use std::fmt::{self, Display};
use std::io::ErrorKind::AddrInUse;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::str::FromStr;

use axum::http::StatusCode;
use axum::http::uri::Authority;
use firesteel_base::{Error, ErrorKind, Result};
use subtle::ConstantTimeEq;

/// Spark's port, where its users look first.
const DEFAULT_PORT: u16 = 4040;
/// How many ports after a taken one are tried.
const FURTHER_PORTS: u16 = 16;

/// Where the page is served. By default `127.0.0.1:4040`.
///
/// It is parsed from `PORT`, `HOST` or `HOST:PORT`. If the port is taken, the next 16 are tried,
/// and port 0 is any free one. On an address other than loopback, the page asks for a token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// An IP address or a name.
    pub host: String,
    /// The first port to try.
    pub port: u16,
}

impl Default for Address {
    fn default() -> Self {
        Self { host: Ipv4Addr::LOCALHOST.to_string(), port: DEFAULT_PORT }
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            if text.bytes().all(|byte| byte.is_ascii_digit()) {
                return Some(Self { port: text.parse().ok()?, ..Self::default() });
            }
            let authority = Authority::from_str(text).ok()?;
            let port = match text.strip_prefix(authority.host())? {
                "" => DEFAULT_PORT,
                _ => authority.port_u16()?,
            };
            let host = bare(authority.host()).to_owned();
            (!host.is_empty()).then_some(Self { host, port })
        };
        parse().ok_or_else(|| {
            Error::invalid(format_args!("{text:?} is not an address such as 4040 or 0.0.0.0:4040"))
        })
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

impl Address {
    pub(crate) fn bind(&self) -> Result<TcpListener> {
        let bind = |port| TcpListener::bind((self.host.as_str(), port));
        (self.port..=self.port.saturating_add(FURTHER_PORTS))
            .map(bind)
            .find(|outcome| !outcome.as_ref().is_err_and(|error| error.kind() == AddrInUse))
            .unwrap_or_else(|| Err(AddrInUse.into()))
            .map_err(|error| {
                Error::new(ErrorKind::Io, format_args!("cannot serve the page on {self}: {error}"))
            })
    }
}

/// Decides which requests are answered.
pub(crate) struct Gate {
    /// The host that was asked for, and the port that was got.
    address: Address,
    /// Needed on every address but loopback.
    token: Option<String>,
}

impl Gate {
    pub fn new(asked: &Address, bound: SocketAddr) -> Result<Self> {
        let host = match bound.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.to_string(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.to_string(),
            _ => asked.host.clone(),
        };
        let token = (!bound.ip().is_loopback()).then(secret).transpose()?;
        Ok(Self { address: Address { host, port: bound.port() }, token })
    }

    pub fn url(&self) -> String {
        match &self.token {
            Some(token) => format!("http://{}/?token={token}", self.address),
            None => format!("http://{}", self.address),
        }
    }

    /// Judges a request by its `Host` header and the token in its query.
    pub fn admit(&self, host: &[u8], token: &str) -> Result<(), (StatusCode, &'static str)> {
        if !Authority::try_from(host).is_ok_and(|host| self.answers_to(bare(host.host()))) {
            let advice = "This page does not answer to that host name. Use its IP address, or \
                          serve it on that name.\n";
            return Err((StatusCode::FORBIDDEN, advice));
        }
        match &self.token {
            Some(ours) if !bool::from(ours.as_bytes().ct_eq(token.as_bytes())) => {
                let advice = "This page needs its token. Use the whole address that was printed.\n";
                Err((StatusCode::FORBIDDEN, advice))
            }
            _ => Ok(()),
        }
    }

    /// Any web site can point a name of its own at this machine, and then read what that name
    /// serves. The port is not compared, as a tunnel may change it.
    fn answers_to(&self, host: &str) -> bool {
        match host.parse::<IpAddr>() {
            Ok(ip) => ip.is_loopback() || self.token.is_some(),
            Err(_) => {
                ["localhost", &self.address.host].iter().any(|it| it.eq_ignore_ascii_case(host))
            }
        }
    }
}

/// 128 bits from the system's generator, in hex.
pub(crate) fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::new(ErrorKind::Io, error))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// A host without the brackets of an IPv6 address.
fn bare(host: &str) -> &str {
    host.trim_start_matches('[').trim_end_matches(']')
}
