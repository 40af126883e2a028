//! The files that commands see.
//!
//! What `-files` and `-archives` name is put in one folder for the job. Each task then gets a
//! private folder of links: to those files, as on a cluster, and to what lies where the job was
//! started, as in Hadoop's local mode.

mod archive;
mod task_folder;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};

use firesteel_base::{Error, PathContext, Result};
use firesteel_storage::{ListOptions, is_remote, list, local_path};
use percent_encoding::percent_decode_str;

pub use self::task_folder::TaskFolder;
use crate::settings::{Arguments, Properties};

/// Larger files are data, and are linked. Smaller ones are copied, so that they can be executable.
const LARGEST_COPY: u64 = 4 << 20;
/// From a starting folder with more entries, only those that a command mentions are linked.
const MOST_NEIGHBOURS: usize = 500;

/// A link's name and its target.
pub type Links = BTreeMap<OsString, OsString>;

/// A file, folder or archive that goes with the job.
#[derive(PartialEq)]
pub struct Shipment {
    pub path: PathBuf,
    pub name: String,
    is_archive: bool,
}

/// All that the options and the properties ask to ship.
pub fn shipments(arguments: &Arguments, properties: &Properties) -> Result<Vec<Shipment>> {
    let mut shipments = Vec::new();
    for (kind, older) in [("files", "cacheFile"), ("archives", "cacheArchive")] {
        let is_archive = kind == "archives";
        let given = [format!("tmp{kind}"), format!("mapreduce.job.cache.{kind}")];
        let given = given.map(|name| properties.text(&name, ""));
        let lists =
            arguments.all(kind).chain(arguments.all(older)).chain(given.iter().map(|s| &**s));
        for spec in lists.flat_map(|list| list.split(',')).filter(|spec| !spec.is_empty()) {
            add(spec, is_archive, &mut shipments)?;
        }
    }
    arguments.all("file").try_for_each(|spec| add(spec, false, &mut shipments))?;
    Ok(shipments)
}

/// Adds `path` or `path#name`, where the path may be a glob.
fn add(spec: &str, is_archive: bool, shipments: &mut Vec<Shipment>) -> Result<()> {
    let (path, name) = match spec.rsplit_once('#') {
        Some((path, name)) if !Path::new(spec).exists() => (path, Some(name)),
        _ => (spec, None),
    };
    let paths = if is_remote(path.as_ref()) { vec![path.into()] } else { local_matches(path)? };
    for path in paths {
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.filter(|name| !name.is_empty()).unwrap_or(&own_name).to_owned();
        let refuse = |why| Err(Error::invalid(format_args!("cannot ship {spec:?}: {why}")));
        if name.contains('/') || ["", ".", ".."].contains(&&*name) {
            return refuse(format!("{name:?} is not a plain file name"));
        }
        let shipment = Shipment { path, name, is_archive };
        match shipments.iter().find(|other| other.name == shipment.name) {
            None => shipments.push(shipment),
            Some(same) if *same == shipment => {}
            Some(other) => return refuse(format!("{:?} has the same name", other.path)),
        }
    }
    Ok(())
}

fn local_matches(path: &str) -> Result<Vec<PathBuf>> {
    // Hadoop takes a URI, so a space has to be written as `%20` there.
    let path = match local_path(Path::new(path))?.exists() {
        true => path.into(),
        false => percent_decode_str(path).decode_utf8_lossy(),
    };
    let path = local_path(Path::new(&*path))?;
    Ok(match path.exists() {
        true => vec![path::absolute(path)?],
        false => list(path, &ListOptions::default())?.into_iter().map(|file| file.path).collect(),
    })
}

/// Copies and unpacks the shipments into `folder`, and gives the links that each task is to have.
pub fn deliver(shipments: &[Shipment], folder: &Path, commands: &str) -> Result<Links> {
    let here = std::env::current_dir()?;
    let entries = fs::read_dir(&here).into_iter().flatten().flatten();
    let mut neighbours: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    if neighbours.len() > MOST_NEIGHBOURS {
        neighbours.retain(|name| commands.contains(&*name.to_string_lossy()));
    }
    let mut links: Links =
        neighbours.into_iter().map(|name| (name.clone(), here.join(name).into())).collect();
    for Shipment { path, name, is_archive } in shipments {
        let target = folder.join(name);
        if !(*is_archive && archive::unpack(path, &target)?) {
            copy(path, &target, folder).cannot("ship", path)?;
        }
        links.insert(name.into(), target.into());
    }
    Ok(links)
}

/// On a cluster, every shipped file is executable. The user's own stay as they are.
fn copy(from: &Path, to: &Path, job_folder: &Path) -> std::io::Result<()> {
    let found = fs::metadata(from)?;
    if found.is_file() && found.len() <= LARGEST_COPY {
        fs::copy(from, to)?;
        return fs::set_permissions(to, Permissions::from_mode(0o700));
    } else if !found.is_dir() || job_folder.starts_with(from) {
        return symlink(from, to);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        match entry.file_type()?.is_symlink() {
            true => symlink(entry.path(), to.join(entry.file_name()))?,
            false => copy(&entry.path(), &to.join(entry.file_name()), job_folder)?,
        }
    }
    Ok(())
}
