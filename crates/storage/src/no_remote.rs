//! Stands in for `remote` in a build with neither S3 nor HDFS. No value of its types can exist.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use firesteel_base::Result;
use serde::{Deserialize, Serialize};

use crate::location::Url;
use crate::output::{Folder, Sink};
use crate::{InputFile, ListOptions, SaveMode, Storage};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remote {}

impl Remote {
    pub fn new(url: &Url, _: &Storage) -> io::Result<Self> {
        Err(url.system.left_out())
    }

    pub fn list(&self, _: &Path, _: &ListOptions) -> Result<Vec<InputFile>> {
        match *self {}
    }

    pub fn download(&self, _: &Path, _: &Path) -> Result<()> {
        match *self {}
    }

    pub fn exists(&self) -> io::Result<bool> {
        match *self {}
    }

    pub fn delete(&self) -> io::Result<()> {
        match *self {}
    }

    pub fn url(&self) -> String {
        match *self {}
    }

    pub fn open(&self, _: &Arc<InputFile>) -> io::Result<RemoteFile> {
        match *self {}
    }

    pub fn stage(&self, _: &Path, _: SaveMode) -> Result<(Self, Box<dyn Folder>)> {
        match *self {}
    }

    pub fn create(&self, _: &str, _: &Self, _: &str) -> io::Result<Box<dyn Sink>> {
        match *self {}
    }

    pub fn discard(&self, _: Vec<String>) {
        match *self {}
    }
}

pub enum RemoteFile {}

impl RemoteFile {
    pub fn read_at(&self, _: &mut [u8], _: u64) -> Result<()> {
        match *self {}
    }

    pub fn prefetch(self, _: u64, _: u64) -> Box<dyn Read + Send> {
        match self {}
    }
}

/// Aborts this process's outputs on S3 and HDFS, of which this build has none.
pub fn abort_remote_outputs() {}
