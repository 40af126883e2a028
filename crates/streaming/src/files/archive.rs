//! Unpacking what `-archives` names.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use firesteel_base::{Error, Result};
use firesteel_storage::Codec;

/// Unpacks into the new folder `into`. Says whether the suffix is that of an archive.
pub fn unpack(archive: &Path, into: &Path) -> Result<bool> {
    let name = archive.to_string_lossy().to_ascii_lowercase();
    let codec = if name.ends_with(".tgz") { Some(Codec::Gzip) } else { Codec::for_path(archive) };
    let bare = codec.and_then(|codec| name.strip_suffix(codec.suffix())).unwrap_or(&name);
    let is_zip = name.ends_with(".zip") || name.ends_with(".jar");
    if !is_zip && !bare.ends_with(".tar") && !name.ends_with(".tgz") {
        return Ok(false);
    }
    let unpack = || {
        let file = BufReader::new(File::open(archive)?);
        fs::create_dir(into)?;
        match codec {
            _ if is_zip => Ok(zip::ZipArchive::new(file)?.extract(into)?),
            Some(codec) => unpack_tar(codec.decoder(file)?, into),
            None => unpack_tar(file, into),
        }
    };
    // The tar library keeps the reason in the error's source.
    unpack().map(|()| true).map_err(|why| Error::input(archive, Error::user(why)))
}

fn unpack_tar(bytes: impl Read, into: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(bytes);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if !entry.unpack_in(into)? {
            return Err(io::Error::other(format!("{path:?} would lie outside its folder")));
        }
        // A read-only folder could be neither filled nor removed.
        let unpacked = into.join(path.strip_prefix("/").unwrap_or(&path));
        if unpacked.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            fs::set_permissions(unpacked, Permissions::from_mode(0o700))?;
        }
    }
    // Only the end of a compressed stream has its checksum.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}
