//! Asks the NameNode which machines hold a file's blocks, which `hdfs-native` keeps to itself.

use std::io;
use std::sync::Arc;

use futures::lock::Mutex;
use hadoop_native::config::Configuration;
use hadoop_native::rpc::{RpcConnection, RpcConnectionSettings};
use hadoop_native::security::KerberosServerPrincipal;
use prost::Message;
use tokio::runtime::Handle;

use super::settings::{USER, configuration};
use crate::input::file::Block;
use crate::remote::Service;

type Connection = Arc<RpcConnection<()>>;

pub struct Locator {
    configuration: Configuration,
    authority: String,
    /// The NameNode that answered, or `Some(None)` if none would. Places are only a hint, so they
    /// are then done without.
    active: Mutex<Option<Option<Connection>>>,
}

impl Locator {
    pub fn new(service: &Service) -> io::Result<Self> {
        let configuration = configuration(service.properties.clone())?;
        Ok(Self { configuration, authority: service.authority.clone(), active: Mutex::default() })
    }

    pub async fn blocks(&self, path: &str, len: u64) -> Option<Vec<Block>> {
        let mut active = self.active.lock().await;
        active.take_if(|found| found.as_ref().is_some_and(|connection| !connection.is_alive()));
        if active.is_none() {
            *active = Some(self.find_active(path).await);
        }
        let connection = active.clone().flatten()?;
        drop(active);
        ask(&connection, path, len).await
    }

    async fn find_active(&self, path: &str) -> Option<Connection> {
        let (get, service) = (|name: &str| self.configuration.get(name), &self.authority);
        let (addresses, token_service) = match get(&format!("dfs.ha.namenodes.{service}")) {
            None => (vec![&**service], self.configuration.token_service(service)),
            Some(ids) => {
                let address =
                    |id: &str| get(&format!("dfs.namenode.rpc-address.{service}.{}", id.trim()));
                (ids.split(',').filter_map(address).collect(), format!("ha-hdfs:{service}"))
            }
        };
        for address in addresses {
            let principal = get("dfs.namenode.kerberos.principal").map(String::from);
            let settings = RpcConnectionSettings {
                protocol: "org.apache.hadoop.hdfs.protocol.ClientProtocol",
                token_kind: "HDFS_DELEGATION_TOKEN",
                token_service: &token_service,
                token_service_aliases: &[],
                token: None,
                effective_user: get(USER).map(String::from),
                auth: None,
                server_principal: principal.map(KerberosServerPrincipal::Configured),
            };
            let runtime = Handle::current();
            let connection =
                RpcConnection::connect(address, settings, None, &self.configuration, &runtime);
            if let Ok(connection) = connection.await.map(Arc::new)
                && ask(&connection, path, 1).await.is_some()
            {
                return Some(connection);
            }
        }
        None
    }
}

async fn ask(connection: &Connection, path: &str, length: u64) -> Option<Vec<Block>> {
    let request = Request { path: path.into(), offset: 0, length }.encode_length_delimited_to_vec();
    let reply = connection.call("getBlockLocations", &request).await.ok()?;
    let blocks =
        Reply::decode_length_delimited(reply).ok()?.file?.blocks.into_iter().map(|block| {
            let nodes = block.replicas.into_iter().map(|replica| replica.node);
            let mut hosts =
                Vec::from_iter(nodes.flat_map(|node| [node.name.into(), node.address.into()]));
            hosts.dedup();
            Block { end: block.offset + block.extent.len, hosts }
        });
    Some(blocks.collect())
}

// The fields of Hadoop's messages that matter here, by their numbers.

#[derive(Message)]
struct Request {
    #[prost(string, required, tag = "1")]
    path: String,
    #[prost(uint64, required, tag = "2")]
    offset: u64,
    #[prost(uint64, required, tag = "3")]
    length: u64,
}

#[derive(Message)]
struct Reply {
    #[prost(message, optional, tag = "1")]
    file: Option<LocatedFile>,
}

#[derive(Message)]
struct LocatedFile {
    #[prost(message, repeated, tag = "2")]
    blocks: Vec<LocatedBlock>,
}

#[derive(Message)]
struct LocatedBlock {
    #[prost(message, required, tag = "1")]
    extent: Extent,
    #[prost(uint64, required, tag = "2")]
    offset: u64,
    #[prost(message, repeated, tag = "3")]
    replicas: Vec<Replica>,
}

#[derive(Message)]
struct Extent {
    #[prost(uint64, tag = "4")]
    len: u64,
}

#[derive(Message)]
struct Replica {
    #[prost(message, required, tag = "1")]
    node: DataNode,
}

#[derive(Message)]
struct DataNode {
    #[prost(string, required, tag = "1")]
    address: String,
    #[prost(string, required, tag = "2")]
    name: String,
}
