//! What CMake must be told before it takes a compiler for its CUDA language, or a folder for a CUDA toolkit.

use std::ffi::OsString;
use std::path::Path;

/// Build systems look for the second half of the first line, and for the numbers, which are `CUDART_VERSION`.
pub const VERSION: &str = "rosehip, standing in for nvcc: NVIDIA (R) Cuda compiler driver\n\
                           Cuda compilation tools, release 12.0, V12.0.0";

/// The source from which CMake learns what the compiler is.
const IDENTIFYING_SOURCE: &str = "CMakeCUDACompilerId.cu";

/// Only that source gets these macros. Programs take them as leave to use PTX.
const IDENTITY: [&str; 4] =
    ["-D__NVCC__", "-D__CUDACC_VER_MAJOR__=12", "-D__CUDACC_VER_MINOR__=0", "-D__CUDACC_VER_BUILD__=0"];

/// The options to add to nvcc's `arguments`.
pub fn identity(arguments: &[OsString]) -> impl Iterator<Item = OsString> + use<> {
    let is_asked = arguments.iter().any(|argument| Path::new(argument).ends_with(IDENTIFYING_SOURCE));
    IDENTITY.into_iter().filter(move |_| is_asked).map(OsString::from)
}

/// What `nvcc -v` says first, in the form that CMake parses.
///
/// CMake links CUDA targets with the program of the last line that quotes `LIBRARIES` exactly, and takes its default architecture from
/// `-arch`. For targets that another compiler links, it adds the libraries of the first `ld` line, and records the
/// folder only of one that has a path.
pub fn description(root: &Path) -> String {
    let root = root.display();
    let libraries = format!("\"-L{root}/cuda/lib64\"");
    format!(
        "#$ TOP={root}/cuda\n\
         #$ NVVMIR_LIBRARY_DIR={root}/cuda/nvvm/libdevice\n\
         #$ INCLUDES=\"-I{root}/include/cuda\" \"-I{root}/include\"\n\
         #$ LIBRARIES={libraries}\n\
         \"{root}/bin/nvcc\" -arch compute_80 {libraries}\n\
         ld -L\"{root}/cuda/lib64\" \"-l{root}/lib/libamdhip64.so\" -lstdc++ -lm\n"
    )
}
