//! Generates the entry points, and tells the linker the soname and the symbol versions.

use rosehip_abi::generate;
use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("exports.rs"), generate::rust::exports())?;
    fs::write(out.join("cuda.rs"), generate::cuda::exports())?;
    let script = out.join("versions.map");
    fs::write(&script, generate::version_script() + "ROCTRACER_4.0 {};\n")?;
    println!("cargo::rerun-if-changed=build.rs");
    let soname = format!("-soname=libamdhip64.so.{}", rosehip_abi::HIP_VERSION[0]);
    // The library stays mapped after `dlclose`: drivers and exit handlers hold pointers into it.
    // It loads libhiprtc from its own folder.
    for argument in
        [&format!("--version-script={}", script.display()), &soname, "-znodelete", "-rpath=$ORIGIN"]
    {
        println!("cargo::rustc-cdylib-link-arg=-Xlinker\ncargo::rustc-cdylib-link-arg={argument}");
    }
    Ok(())
}
