//! `rosehip cache`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use rosehip_host::os;
use walkdir::WalkDir;

pub fn directory() -> Result<PathBuf> {
    os::cache_directory().context("there is no cache, since neither XDG_CACHE_HOME nor HOME is set")
}

/// What lies directly in the cache, in order.
fn parts(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut parts = match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()),
    }
    .with_context(|| format!("cannot read {}", directory.display()))?;
    parts.sort();
    Ok(parts)
}

fn describe(part: &Path) -> String {
    let files = WalkDir::new(part).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let sizes: Vec<u64> = files.filter_map(|file| Some(file.metadata().ok()?.len())).collect();
    let name = part.file_name().unwrap_or_default().display();
    format!("{name}: {} files, {}", sizes.len(), ByteSize(sizes.iter().sum()))
}

pub fn show(out: &mut impl Write) -> Result<()> {
    let directory = directory()?;
    let parts = parts(&directory)?;
    writeln!(out, "{}{}", directory.display(), if parts.is_empty() { " is empty" } else { "" })?;
    Ok(parts.iter().try_for_each(|part| writeln!(out, "  {}", describe(part)))?)
}

/// Deletes only what rosehip can make again, whatever else has come to lie in the folder.
pub fn clear(out: &mut impl Write) -> Result<()> {
    let is_ours = |part: &PathBuf| ["drivers", "kernels", "rtc"].iter().any(|name| part.ends_with(name));
    for part in parts(&directory()?)?.into_iter().filter(is_ours) {
        let description = describe(&part);
        fs::remove_dir_all(&part).with_context(|| format!("cannot delete {}", part.display()))?;
        writeln!(out, "deleted {description}")?;
    }
    Ok(())
}
