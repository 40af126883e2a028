//! S3's settings, under S3A's names without `fs.s3a.`. Properties count most, then the driver's
//! environment and AWS profile, and then those of the machine that runs the task.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;
use std::{env, fs, io};

use crate::remote::Properties;

pub const KEYS: [&str; 3] = ["access.key", "secret.key", "session.token"];
const OTHERS: [&str; 15] = [
    "aws.credentials.provider",
    "connection.establish.timeout",
    "connection.ssl.enabled",
    "connection.timeout",
    "create.conditional.enabled",
    "encryption.algorithm",
    "encryption.key",
    "endpoint",
    "endpoint.region",
    "multipart.size",
    "path.style.access",
    "proxy.host",
    "proxy.port",
    "requester.pays.enabled",
    "retry.limit",
];
const OLD_NAMES: [(&str, &str); 2] = [
    ("server-side-encryption-algorithm", "encryption.algorithm"),
    ("server-side-encryption.key", "encryption.key"),
];
/// A profile with one of these gets its keys from somewhere else.
const INDIRECT: [&str; 5] =
    ["credential_process", "login_session", "role_arn", "sso_session", "sso_start_url"];

pub struct Settings(pub Properties);

impl Settings {
    /// Those of the `given` Hadoop properties that hold for `bucket`.
    pub fn of_bucket(bucket: &str, given: &Properties) -> io::Result<Self> {
        let mut settings = Properties::new();
        for prefix in ["fs.s3a.".into(), format!("fs.s3a.bucket.{bucket}.")] {
            let value = |name| given.get(&format!("{prefix}{name}")).map(|value| value.trim());
            let value = |name| value(name).filter(|value| !value.is_empty());
            if value("assumed.role.arn").is_some() {
                let why = "is not supported; give the role's temporary keys, or run with the role";
                return Err(io::Error::other(format!("{prefix}assumed.role.arn {why}")));
            }
            if value(KEYS[0]).is_some() {
                // A token belongs to its key.
                settings.remove(KEYS[2]);
            }
            let names = KEYS.into_iter().chain(OTHERS).map(|name| (name, name));
            for (name, present) in OLD_NAMES.into_iter().chain(names) {
                settings.extend(value(name).map(|value| (present.into(), value.into())));
            }
        }
        Ok(Self(settings))
    }

    /// Adds what is missing from this machine's environment and AWS profile.
    pub fn with_machine(mut self) -> io::Result<Self> {
        let profile = profile()?;
        let mut fill = |name: &str, variables: &[&str], in_profile: &str| {
            let found = variables.iter().copied().find_map(variable);
            if let Some(value) = found.or_else(|| profile.get(in_profile).cloned()) {
                self.0.entry(name.into()).or_insert(value);
            }
        };
        fill(
            "endpoint",
            &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"],
            "endpoint_url",
        );
        fill("endpoint.region", &["AWS_REGION", "AWS_DEFAULT_REGION"], "region");

        let names = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
        let from_environment = names.map(|name| variable(&name.to_uppercase()));
        for keys in [from_environment, names.map(|name| profile.get(name).cloned())] {
            if self.lacks_keys() && keys[..2].iter().any(Option::is_some) {
                self.0.remove(KEYS[2]);
                let found = KEYS.into_iter().zip(keys);
                self.0.extend(found.filter_map(|(name, value)| Some((name.into(), value?))));
            }
        }
        // Going on would act as somebody else than the user chose.
        if self.lacks_keys()
            && let Some(way) = INDIRECT.iter().find(|way| profile.contains_key(**way))
        {
            return Err(io::Error::other(format!(
                "the AWS profile has {way}, which is not supported; \
                     `aws configure export-credentials --format env` gives its keys"
            )));
        }
        Ok(self)
    }

    /// Whether requests must be signed with keys that only a role can give.
    pub fn lacks_keys(&self) -> bool {
        !self.is_anonymous() && KEYS[..2].iter().all(|name| self.get(name).is_none())
    }

    pub fn is_anonymous(&self) -> bool {
        self.get("aws.credentials.provider").is_some_and(|list| {
            list.contains("Anonymous") && (!list.contains(',') || self.get(KEYS[0]).is_none())
        })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The value as a `T`, which is `what`.
    pub fn parse<T: FromStr>(&self, name: &str, what: &str) -> io::Result<Option<T>> {
        self.read(name, what, |text| text.parse().ok())
    }

    pub fn flag(&self, name: &str) -> io::Result<Option<bool>> {
        self.parse(name, "true or false")
    }

    pub fn duration(&self, name: &str) -> io::Result<Option<Duration>> {
        let units = [("", 1), ("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000)];
        let millis = self.read(name, "a time such as 30s", |text| scaled(text, &units))?;
        Ok(millis.filter(|&millis| millis > 0).map(Duration::from_millis))
    }

    pub fn size(&self, name: &str) -> io::Result<Option<u64>> {
        let units = [("", 1), ("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30)];
        self.read(name, "a size such as 64M", |text| scaled(text, &units))
    }

    fn read<T>(
        &self,
        name: &str,
        what: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> io::Result<Option<T>> {
        let wrong =
            |text| io::Error::other(format!("fs.s3a.{name} is {text:?}, but must be {what}"));
        self.get(name)
            .map(|text| parse(&text.to_lowercase()).ok_or_else(|| wrong(text)))
            .transpose()
    }
}

fn scaled(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (_, factor) = units.iter().find(|(name, _)| *name == unit)?;
    Some(u64::from(number.trim().parse::<u32>().ok()?) * factor)
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The chosen profile's entries in `~/.aws/config` and `~/.aws/credentials`.
fn profile() -> io::Result<Properties> {
    let chosen = variable("AWS_PROFILE");
    let (wanted, mut entries, mut found) = (chosen.as_deref(), Properties::new(), false);
    for (file, setting) in
        [("config", "AWS_CONFIG_FILE"), ("credentials", "AWS_SHARED_CREDENTIALS_FILE")]
    {
        let usual = || Some(env::home_dir()?.join(".aws").join(file));
        let path = variable(setting).map(PathBuf::from).or_else(usual);
        let text = path.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        let mut inside = false;
        for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
            if let Some((title, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                inside = title.trim_start_matches("profile ").trim() == wanted.unwrap_or("default");
                found |= inside;
            } else if inside && let Some((name, value)) = line.split_once('=') {
                entries.insert(name.trim().to_lowercase(), value.trim().into());
            }
        }
    }
    match wanted {
        Some(name) if !found => Err(io::Error::other(format!("there is no AWS profile {name:?}"))),
        _ => Ok(entries),
    }
}
