//! Sets `COMPILER_ID` to a hash of this crate's source.

use std::hash::{DefaultHasher, Hasher};

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            hasher.write(&std::fs::read(entry.path())?);
        }
    }
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=COMPILER_ID={:016x}", hasher.finish());
    Ok(())
}
