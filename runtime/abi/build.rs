//! Generates the Rust types from the API table.

// These are the crate's own modules, of which the build needs only a part.
#[allow(dead_code)]
#[path = "src/generate/rust.rs"]
mod rust;
#[allow(dead_code)]
#[path = "src/table.rs"]
mod table;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=table");
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    std::fs::write(out.join("types.rs"), rust::types(&[&table::HIP]))?;
    std::fs::write(out.join("cuda.rs"), rust::types(&table::CUDA))
}
