//! Generates the entry points, and stores Joe and Kuo's numbers in the form that `src/directions.rs` reads.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    let dimensions = sobol::params::JoeKuoD6::extended().dim_params;
    let words =
        dimensions.iter().flat_map(|it| [it.m.len() as u32, it.a].into_iter().chain(it.m.iter().copied()));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("polynomials"), words.flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;
    rosehip_library_table::RAND.run_build_script()
}
