//! A task's side of output on HDFS.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use hdfs_native::HdfsError;
use hdfs_native::file::FileWriter;

use super::{Hdfs, explain};
use crate::output::Sink;
use crate::remote::FileSystem;
use crate::remote::runtime::wait;

/// The NameNode offers a dead DataNode for minutes, and `hdfs-native` cannot ask it for another.
/// But a file that is still empty can be made anew, and then gets other nodes by chance.
const FRESH_STARTS: u32 = 16;

pub struct Writer {
    hdfs: Arc<Hdfs>,
    key: String,
    file: FileWriter,
    fresh_starts: u32,
}

impl Writer {
    pub fn create(hdfs: Arc<Hdfs>, key: String) -> io::Result<Self> {
        let file = wait(hdfs.create_file(&key))?;
        Ok(Self { hdfs, key, file, fresh_starts: FRESH_STARTS })
    }
}

impl Sink for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let bytes = Bytes::copy_from_slice(bytes);
        loop {
            match wait(self.file.write_bytes(bytes.clone())) {
                Err(HdfsError::IOError(_) | HdfsError::DataTransferError(_))
                    if self.fresh_starts > 0 =>
                {
                    self.fresh_starts -= 1;
                    wait(self.hdfs.delete(&self.key))?;
                    self.file = wait(self.hdfs.create_file(&self.key))?;
                }
                written => {
                    self.fresh_starts = 0;
                    return written.map(drop).map_err(explain);
                }
            }
        }
    }

    fn finish(mut self: Box<Self>) -> io::Result<Vec<String>> {
        wait(self.file.close()).map(|()| Vec::new()).map_err(explain)
    }
}
