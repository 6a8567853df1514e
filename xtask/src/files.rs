//! The project's folders, and small file operations.

use std::env;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub const PLAIN: u32 = 0o644;
pub const EXECUTABLE: u32 = 0o755;

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

pub fn target() -> PathBuf {
    workspace().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// `path`, once it is a folder.
pub fn folder(path: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(&path).with_context(|| format!("cannot make {}", path.display()))?;
    Ok(path)
}

/// `path`, once it is an empty folder.
pub fn empty_folder(path: PathBuf) -> Result<PathBuf> {
    if path.exists() {
        fs::remove_dir_all(&path)?;
    }
    folder(path)
}

/// The files and links below `root`, in order.
pub fn below(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Replaces a file only if it differs, and in one step, since a running program may have it mapped.
pub fn update(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let mut file = tempfile::NamedTempFile::new_in(folder(path.with_file_name(""))?)?;
    file.write_all(contents)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.persist(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}

/// Makes `path` a symbolic link to `destination`.
pub fn link(path: &Path, destination: &Path) -> Result<()> {
    if fs::read_link(path).is_ok_and(|old| old == destination) {
        return Ok(());
    }
    folder(path.with_file_name(""))?;
    if path.symlink_metadata().is_ok() {
        fs::remove_file(path)?;
    }
    Ok(std::os::unix::fs::symlink(destination, path)?)
}

/// Brings every file below `from` up to date below `to`.
pub fn mirror(from: &Path, to: &Path) -> Result<()> {
    below(from).try_for_each(|file| {
        let copy = to.join(file.strip_prefix(from)?);
        match fs::read_link(&file) {
            Ok(destination) => link(&copy, &destination),
            Err(_) => update(&copy, &read(&file)?, file.metadata()?.permissions().mode()),
        }
    })
}

/// Removes the symbols from every program and library below `root`.
pub fn strip(root: &Path) -> Result<()> {
    for file in below(root).filter(|file| !file.is_symlink()) {
        if read(&file)?.starts_with(b"\x7fELF") {
            crate::process::run(std::process::Command::new("strip").arg(file))?;
        }
    }
    Ok(())
}

/// A hash of the names and contents of `files`.
pub fn digest(files: impl IntoIterator<Item = PathBuf>) -> Result<String> {
    let mut hash = md5::Context::new();
    for file in files {
        hash.consume(file.as_os_str().as_encoded_bytes());
        hash.consume(read(&file)?);
    }
    Ok(format!("{:x}", hash.finalize()))
}
