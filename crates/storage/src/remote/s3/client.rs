//! From settings to a client, and from its errors to one line.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::{BackoffConfig, ClientOptions, RetryConfig};
use tokio::time::timeout;

use super::settings::{KEYS, Settings, variable};
use crate::remote::runtime::wait;

const RETRIES: usize = 10;
const BACKOFF: BackoffConfig = BackoffConfig {
    init_backoff: Duration::from_millis(200),
    max_backoff: Duration::from_secs(10),
    base: 2.5,
};
const CONNECT_TIME: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(30);
/// An address that has never answered is taken for wrong after so many failures, and so long.
const BENEFIT_OF_DOUBT: (u32, Duration) = (3, Duration::from_secs(3));
/// What tells a process about its role, each with the client's name for it.
const ROLE_VARIABLES: [(&str, Key); 8] = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", Key::WebIdentityTokenFile),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", Key::ContainerCredentialsRelativeUri),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", Key::ContainerCredentialsFullUri),
    ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Key::ContainerAuthorizationTokenFile),
    ("AWS_ROLE_ARN", Key::RoleArn),
    ("AWS_ROLE_SESSION_NAME", Key::RoleSessionName),
    ("AWS_ENDPOINT_URL_STS", Key::StsEndpoint),
    ("AWS_EC2_METADATA_SERVICE_ENDPOINT", Key::MetadataEndpoint),
];
const NO_KEYS: &str = "there are no AWS credentials; set AWS_ACCESS_KEY_ID and \
    AWS_SECRET_ACCESS_KEY, or fs.s3a.access.key and fs.s3a.secret.key";

pub fn build(bucket: &str, settings: &Settings) -> io::Result<AmazonS3> {
    // This fails only if the program has chosen a provider already.
    #[allow(deprecated, reason = "aws-lc adds post-quantum key exchange, and minutes to the build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let options = options(settings)?;
    let retry = RetryConfig {
        backoff: BACKOFF,
        max_retries: settings.parse("retry.limit", "a whole number")?.unwrap_or(RETRIES),
        retry_timeout: Duration::MAX,
    };
    let builder = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_client_options(options.clone())
        .with_http_connector(Patience(settings.duration("connection.timeout")?.unwrap_or(SILENCE)))
        .with_retry(retry)
        .with_request_payer(settings.flag("requester.pays.enabled")?.unwrap_or(false));
    let builder = encryption(identity(builder, settings)?, settings)?;
    let store = address(builder, bucket, settings, &options)?.build().map_err(explain)?;
    if settings.lacks_keys() {
        let no_role = |error| io::Error::other(format!("{NO_KEYS} (no role: {})", explain(error)));
        wait(store.credentials().get_credential()).map_err(no_role)?;
    }
    Ok(store)
}

fn options(settings: &Settings) -> io::Result<ClientOptions> {
    let connect = settings.duration("connection.establish.timeout")?.unwrap_or(CONNECT_TIME);
    let mut options = ClientOptions::new().with_timeout_disabled().with_connect_timeout(connect);
    if let Some(host) = settings.get("proxy.host") {
        let port = settings.parse("proxy.port", "a port")?.unwrap_or(80u16);
        options = options.with_proxy_url(format!("http://{host}:{port}"));
    }
    if let Some(path) = variable("AWS_CA_BUNDLE") {
        let unreadable = |error| io::Error::other(format!("AWS_CA_BUNDLE {path:?}: {error}"));
        let bundle = std::fs::read(&path).map_err(unreadable)?;
        let certificates = object_store::Certificate::from_pem_bundle(&bundle).map_err(explain)?;
        options = certificates.into_iter().fold(options, ClientOptions::with_root_certificate);
    }
    // Loading the system's certificates takes longer than a request, and some images have none.
    let is_plain = endpoint(settings)?.is_some_and(|(scheme, _)| scheme == "http");
    let options = options.with_allow_http(is_plain);
    Ok(options.with_no_system_certificates(is_plain && !settings.lacks_keys()))
}

fn identity(builder: AmazonS3Builder, settings: &Settings) -> io::Result<AmazonS3Builder> {
    if settings.is_anonymous() {
        return Ok(builder.with_skip_signature(true));
    }
    let values: Vec<_> = if settings.lacks_keys() {
        let values = ROLE_VARIABLES.map(|(name, key)| (key, variable(name)));
        let off =
            variable("AWS_EC2_METADATA_DISABLED").is_some_and(|v| v.eq_ignore_ascii_case("true"));
        let given = |at: usize| values[at].1.is_some();
        // Whatever is incomplete leaves the client to ask the instance.
        if off && !(given(0) && given(4) || given(1) || given(2) && given(3)) {
            return Err(io::Error::other(NO_KEYS));
        }
        values.into()
    } else {
        let values = KEYS.map(|name| settings.get(name).map(String::from));
        [Key::AccessKeyId, Key::SecretAccessKey, Key::Token].into_iter().zip(values).collect()
    };
    let values = values.into_iter().filter_map(|(key, value)| Some((key, value?)));
    Ok(values.fold(builder, |builder, (key, value)| builder.with_config(key, value)))
}

fn encryption(builder: AmazonS3Builder, settings: &Settings) -> io::Result<AmazonS3Builder> {
    let Some(algorithm) = settings.get("encryption.algorithm") else { return Ok(builder) };
    let (kind, key_name) = match algorithm {
        "AES256" => ("AES256", None),
        "SSE-KMS" => ("aws:kms", Some("aws_sse_kms_key_id")),
        "DSSE-KMS" => ("aws:kms:dsse", Some("aws_sse_kms_key_id")),
        "SSE-C" => ("sse-c", Some("aws_sse_customer_key_base64")),
        _ => {
            let why = "fs.s3a.encryption.algorithm must be AES256, SSE-KMS, DSSE-KMS or SSE-C";
            return Err(io::Error::other(why));
        }
    };
    let key = key_name.zip(settings.get("encryption.key"));
    key.into_iter()
        .chain([("aws_server_side_encryption", kind)])
        .try_fold(builder, |builder, (name, value)| {
            Ok(builder.with_config(name.parse().map_err(explain)?, value))
        })
}

/// The scheme and the rest, unless it is Amazon's endpoint for all regions.
fn endpoint(settings: &Settings) -> io::Result<Option<(&str, &str)>> {
    let Some(given) = settings.get("endpoint") else { return Ok(None) };
    let usual =
        if settings.flag("connection.ssl.enabled")? == Some(false) { "http" } else { "https" };
    let (scheme, host) = given.split_once("://").unwrap_or((usual, given));
    let host = host.trim_end_matches('/');
    if !["http", "https"].contains(&scheme) || host.contains('@') {
        return Err(io::Error::other("the endpoint must have the form https://host:port"));
    }
    Ok((host != "s3.amazonaws.com").then_some((scheme, host)))
}

fn address(
    builder: AmazonS3Builder,
    bucket: &str,
    settings: &Settings,
    options: &ClientOptions,
) -> io::Result<AmazonS3Builder> {
    let (path_style, region) =
        (settings.flag("path.style.access")?, settings.get("endpoint.region"));
    let Some((scheme, host)) = endpoint(settings)? else {
        let region = match region {
            Some(region) => region.into(),
            None => {
                wait(object_store::aws::resolve_bucket_region(bucket, options)).map_err(explain)?
            }
        };
        // Amazon's certificate does not cover a bucket with a dot in its name.
        let in_host = !path_style.unwrap_or(bucket.contains('.'));
        let builder = builder.with_region(region).with_virtual_hosted_style_request(in_host);
        return Ok(builder.with_unsigned_payload(true));
    };
    let own_region = host.strip_suffix(".amazonaws.com").and_then(|rest| {
        let mut labels = rest.rsplit('.').filter(|label| *label != "vpce");
        labels.next().map(|label| label.trim_start_matches("s3-"))
    });
    let in_host = path_style == Some(false);
    let bucket = if in_host { format!("{bucket}.") } else { String::new() };
    Ok(builder
        .with_region(own_region.or(region).unwrap_or("us-east-1"))
        .with_endpoint(format!("{scheme}://{bucket}{host}"))
        .with_virtual_hosted_style_request(in_host)
        // TLS protects the bytes already, so they need not be hashed as well.
        .with_unsigned_payload(scheme == "https"))
}

/// How long a server may be silent.
#[derive(Debug)]
struct Patience(Duration);

impl HttpConnector for Patience {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(WholeReplies {
            client,
            silence: self.0,
            made: Instant::now(),
            answered: false.into(),
            failures: 0.into(),
        }))
    }
}

/// Takes in a whole reply before passing it on, and calls every failure one of a request that was
/// not sent. `object_store` then retries all of them, even a listing that breaks off. That is right
/// since every request here may be repeated, and no reply is longer than one range.
#[derive(Debug)]
struct WholeReplies {
    client: HttpClient,
    silence: Duration,
    made: Instant,
    answered: AtomicBool,
    failures: AtomicU32,
}

impl WholeReplies {
    fn gives_up(&self) -> bool {
        let (failures, time) = BENEFIT_OF_DOUBT;
        !self.answered.load(Relaxed)
            && self.failures.fetch_add(1, Relaxed) + 1 >= failures
            && self.made.elapsed() >= time
    }
}

#[async_trait]
impl HttpService for WholeReplies {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let silent = |_| {
            let why = io::Error::other(format!("the server was silent for {:?}", self.silence));
            HttpError::new(HttpErrorKind::Request, why)
        };
        let broken = |error: HttpError| match error.kind() {
            HttpErrorKind::InvalidRequest => error,
            HttpErrorKind::Connect if self.gives_up() => {
                HttpError::new(HttpErrorKind::Unknown, error)
            }
            _ => HttpError::new(HttpErrorKind::Request, error),
        };
        // An upload's progress cannot be seen, so it gets more time by its size.
        let allowed = self.silence * (1 + request.body().content_length() / (2 << 20)) as u32;
        let reply = timeout(allowed, self.client.execute(request)).await.map_err(silent)?;
        let (head, body) = reply.map_err(broken)?.into_parts();
        self.answered.store(true, Relaxed);
        let is_range = head.status.as_u16() == 206;
        let len = head.headers.get("content-length").filter(|_| is_range);
        let len = len.and_then(|len| len.to_str().ok()?.parse().ok()).unwrap_or(0);
        let (mut pieces, mut whole) = (body.bytes_stream(), Vec::with_capacity(len.min(64 << 20)));
        while let Some(piece) =
            timeout(self.silence, pieces.try_next()).await.map_err(silent)?.map_err(broken)?
        {
            whole.extend_from_slice(&piece);
        }
        Ok(HttpResponse::from_parts(head, whole.into()))
    }
}

/// Of a server's reply only the code and the message are kept. The rest may repeat the request,
/// with its key and token.
pub fn explain(error: object_store::Error) -> io::Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    let (all, root) = (error.to_string(), causes.last().map_or(String::new(), ToString::to_string));
    let between = |from: &str, to: &str| Some(all.split_once(from)?.1.split(to).next()?.trim());
    let why = match (between("<Code>", "<"), between("status code: ", ":")) {
        (Some(code), _) => format!("S3 says {code}: {}", between("<Message>", "<").unwrap_or("")),
        (None, Some(status)) => format!("S3 says {status}"),
        _ if all.contains("redirect") => {
            "the bucket is in another region; set fs.s3a.endpoint.region or AWS_REGION".into()
        }
        _ => match between("://", "/") {
            Some(host) => format!("no answer from {host}: {root}"),
            None => root,
        },
    };
    let kind = match error {
        object_store::Error::NotFound { .. } => io::ErrorKind::NotFound,
        _ if why.starts_with("no answer") => io::ErrorKind::NotConnected,
        _ => io::ErrorKind::Other,
    };
    io::Error::new(kind, why.lines().next().unwrap_or_default())
}
