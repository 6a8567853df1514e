//! What CMake must be told before it takes a compiler for its CUDA language, or a folder for a CUDA toolkit.

use std::ffi::OsString;
use std::path::Path;

/// The major and minor version of `CUDART_VERSION`.
const RELEASE: [u32; 2] = [rosehip_abi::cuda::VERSION / 1000, rosehip_abi::cuda::VERSION % 1000 / 10];

/// Where nvcc is the C++ compiler too, as for Kokkos, CMake finds the system's libraries only if it is told this folder.
const SYSTEM_LIBRARIES: &str = "/usr/lib/x86_64-linux-gnu";

/// Build systems look for the second half of the first line, and for the numbers.
pub fn version() -> String {
    let [major, minor] = RELEASE;
    format!(
        "rosehip, standing in for nvcc: NVIDIA (R) Cuda compiler driver\n\
         Cuda compilation tools, release {major}.{minor}, V{major}.{minor}.0"
    )
}

/// The options that define the macros of the version, which NVRTC has too.
pub fn version_macros() -> [OsString; 3] {
    let parts = [("MAJOR", RELEASE[0]), ("MINOR", RELEASE[1]), ("BUILD", 0)];
    parts.map(|(part, number)| format!("-D__CUDACC_VER_{part}__={number}").into())
}

/// What `nvcc -v` says first, in the form that CMake parses.
///
/// CMake links CUDA targets with the program of the last line that quotes `LIBRARIES` exactly, and takes its default architecture from
/// `-arch`. For targets that another compiler links, it adds the libraries of the first `ld` line, and records the
/// folder only of one that has a path.
pub fn description(root: &Path) -> String {
    let (run_path, root) = (run_path(&root.join("lib").to_string_lossy()), root.display());
    let libraries = format!("\"-L{root}/cuda/lib64\"");
    format!(
        "#$ TOP={root}/cuda\n\
         #$ NVVMIR_LIBRARY_DIR={root}/cuda/nvvm/libdevice\n\
         #$ INCLUDES=\"-I{root}/include/cuda\" \"-I{root}/include\"\n\
         #$ LIBRARIES={libraries}\n\
         \"{root}/bin/nvcc\" -arch compute_80 {libraries}\n\
         ld -L\"{root}/cuda/lib64\" -L{SYSTEM_LIBRARIES} \"-l{root}/lib/libamdhip64.so\" -lstdc++ -lm \"-l{run_path}\"\n"
    )
}

/// CMake records no folder for a target that names no library, but it passes on a library that looks like an option.
///
/// This form of the option is not split at commas. CMake takes it from our line, stores it in a script, reads
/// it back, and gives it to a shell as it is.
fn run_path(folder: &str) -> String {
    let for_shell = format!("--for-linker=-rpath='{}'", folder.replace('\'', r"'\''"));
    for_shell.replace('\\', &r"\".repeat(4))
}
