use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let (versions, runtime) = (out.join("versions"), out.join("runtime.so"));
    fs::write(&versions, rosehip_abi::generate::version_script()).expect("the folder is writable");
    // Cargo does not order two shared libraries, so an empty one gives the linker the runtime's name.
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-nostdlib", "-Wl,-soname,libamdhip64.so.7", "-xc", "/dev/null", "-o"]).arg(&runtime);
    assert!(cc.status().expect("cc is installed").success());

    println!("cargo::rerun-if-changed=build.rs");
    for argument in [
        // Unlike a RUNPATH, an RPATH comes before an LD_LIBRARY_PATH that may hold AMD's libraries.
        "-Wl,-soname,libamdhip64.so.6,-z,nodelete,--disable-new-dtags,-rpath,$ORIGIN,--no-as-needed",
        &runtime.display().to_string(),
        &format!("-Wl,--version-script={}", versions.display()),
    ] {
        println!("cargo::rustc-cdylib-link-arg={argument}");
    }
}
