//! Which NameNode a location means, and the properties that tasks need in order to use it.

use std::io;

use hadoop_native::config::Configuration;
use hadoop_native::security::user::User;

use crate::location::Url;
use crate::remote::Properties;

/// Without Kerberos, tasks act as the driver's user, whoever runs them.
pub const USER: &str = "firesteel.hdfs.user";
const USUAL_PORT: u16 = 8020;
/// The starts of the names of the properties that concern a client.
const FOR_CLIENTS: [&str; 13] = [
    "dfs.block",
    "dfs.client.",
    "dfs.data.transfer.",
    "dfs.encrypt.data.",
    "dfs.ha.namenodes.",
    "dfs.namenode.kerberos.principal",
    "dfs.namenode.rpc-address",
    "dfs.replication",
    "fs.permissions.",
    "hadoop.rpc.protection",
    "hadoop.security.authentication",
    "hadoop.security.token.",
    "ipc.client.",
];

/// The NameNode or name service, the properties that travel with the job, and the key.
pub fn settle(url: &Url, given: Properties) -> io::Result<(String, Properties, String)> {
    let all = configuration(given)?;
    let wanted = |(name, _): &(&str, &str)| FOR_CLIENTS.iter().any(|start| name.starts_with(start));
    let properties = all.iter().filter(wanted).map(|(name, value)| (name.into(), value.into()));
    let mut properties: Properties = properties.collect();

    let by_default = all.get("fs.defaultFS").and_then(|url| url.trim().strip_prefix("hdfs://"));
    let mut authority = match (&*url.authority, by_default) {
        ("", Some(authority)) => authority.trim_end_matches('/').to_owned(),
        ("", None) => {
            let why = "it names no NameNode; write hdfs://host:port/path, or set fs.defaultFS";
            return Err(io::Error::other(why));
        }
        (authority, _) => authority.to_owned(),
    };
    if all.get(&format!("dfs.ha.namenodes.{authority}")).is_none() {
        if !authority.contains(':') {
            authority = format!("{authority}:{USUAL_PORT}");
        }
        // The usual fifteen take minutes, which suits a failover and not a mistyped address.
        properties.entry("dfs.client.failover.max.attempts".into()).or_insert("3".into());
    }

    let user = User::get_user_info(None, all.security_enabled());
    let user = user.effective_user.or(user.real_user).unwrap_or_default();
    let key = url.key(&format!("user/{user}"));
    if !all.security_enabled() {
        properties.insert(USER.into(), user);
    }
    Ok((authority, properties, key))
}

/// `properties`, over those in this machine's `HADOOP_CONF_DIR`.
pub fn configuration(properties: Properties) -> io::Result<Configuration> {
    Configuration::new(None, Some(properties.into_iter().collect()))
        .map_err(|error| io::Error::other(format!("Hadoop's settings are malformed: {error}")))
}
