//! Keeps compiled programs on disk. Any failure here is a miss.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{env, fs};

use rosehip_cache::Cache;

use crate::boundary::{LIBRARY, toolchain};
use crate::compile::{Files, Output};

fn open() -> Option<Cache> {
    Cache::open(rosehip_host::os::cache_directory()?.join("rtc"))
}

/// A hash of every input. The preprocessor is run for it, since only that knows which headers count.
pub fn key(arguments: &[OsString], files: &Files) -> Option<u128> {
    let (toolchain, preprocessed) = (toolchain(), files.scratch_file("preprocessed"));
    let mut clang = toolchain.device_clang();
    clang.args(arguments).args(["-E", "-o"]).arg(&preprocessed);
    let messages = toolchain.capture(&mut clang).ok()?;
    let text = fs::read(preprocessed).ok()?.escape_ascii().to_string();

    let path = env::var_os("PATH").unwrap_or_default();
    let locate = |tool| {
        let program = PathBuf::from(toolchain.tool(tool).get_program());
        env::split_paths(&path).map(|folder| folder.join(&program)).find(|file| file.is_file())
    };
    let programs = [locate("clang++"), Some(toolchain.root.join("bin/hipcc")), Some(LIBRARY.clone())];
    let identity = |file: Option<PathBuf>| {
        let file = file?.metadata().ok()?;
        Some((file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
    };
    let identities = programs.into_iter().map(identity).collect::<Option<Vec<_>>>()?;
    let inputs = files.without_folders(&format!("{identities:?}{arguments:?}{messages}{text}"));
    Some(xxhash_rust::xxh3::xxh3_128(inputs.as_bytes()))
}

/// The output, and the compiler's warnings.
pub fn load(key: u128) -> Option<(Output, String)> {
    postcard::from_bytes(&open()?.load(key)?).ok()
}

pub fn store(key: u128, output: &Output, log: &str) {
    if let Some((cache, bytes)) = open().zip(postcard::to_stdvec(&(output, log)).ok()) {
        let _unwritable = cache.store(key, &bytes);
    }
}
