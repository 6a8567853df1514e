//! What the API table yields: headers, entry points, the linker's version script and the coverage page.

mod c;
pub mod cuda;
mod macros;
pub mod rust;

use crate::table::{self, HIP};
use std::{collections::BTreeSet, fs, io, path::Path};

/// Writes the generated headers into an installation's `include` folder. `written` is the folder of the others.
pub fn write_headers(written: &Path, include: &Path) -> io::Result<()> {
    let respelled = |name| fs::read_to_string(written.join(name)).map(|text| c::respelled_for_cuda(&text));
    let headers = [
        ("hip/hip_version.h", c::version()),
        ("hip/detail/api.h", c::api()),
        ("cuda/detail/shared_api.h", c::cuda_api(&table::CUDA_SHARED)),
        ("cuda/detail/runtime_api.h", c::cuda_api(&table::CUDA_RUNTIME)),
        ("cuda/detail/driver_api.h", c::cuda_api(&table::CUDA_DRIVER)),
        ("cuda/detail/driver_pointers.h", c::cuda_function_pointers()),
        ("cuda/detail/nvrtc_api.h", c::cuda_api(&table::NVRTC)),
        ("cuda/detail/nvtx_api.h", c::cuda_api(&table::NVTX)),
        ("cuda/detail/nvml_api.h", c::cuda_api(&table::NVML)),
        ("cuda/detail/api_overloads.h", respelled("hip/detail/api_overloads.h")?),
        ("cuda/detail/texture_reference.h", respelled("hip/detail/texture_reference.h")?),
    ];
    for (name, text) in headers.map(|(name, text)| (name.to_owned(), text)).into_iter().chain(parts()) {
        let path = include.join(name);
        fs::create_dir_all(path.parent().unwrap_or(include))?;
        fs::write(path, format!("/* Generated from rosehip's API table. */\n#pragma once\n\n{text}"))?;
    }
    let texts = macros::headers(&[&written.join("hip"), &written.join("cuda")])?;
    for (name, text) in ["hide_macros.h", "restore_macros.h"].into_iter().zip(texts) {
        let head = "/* Generated: it keeps a program's macros out of rosehip's headers. */";
        fs::write(include.join("hip/detail").join(name), format!("{head}\n{text}"))?;
    }
    Ok(())
}

/// The names and texts of the headers that only include a larger one.
fn parts() -> impl Iterator<Item = (String, String)> {
    let lines = include_str!("../../table/parts.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(|line| {
        let mut words = line.split_whitespace();
        let (whole, folder) = words.next().zip(words.next()).unwrap_or_default();
        // The toolkit's folder has links to CUDA's headers, so the path must not climb above them.
        let inside = |path: &'static str| path.strip_prefix("cuda").map(|rest| rest.trim_start_matches('/'));
        let include = match inside(whole).zip(inside(folder)) {
            Some((whole, folder)) => format!("\"{}{whole}\"", if folder.is_empty() { "" } else { "../" }),
            None => format!("<{whole}>"),
        };
        words.map(move |part| (format!("{folder}/{part}.h"), format!("#include {include}\n")))
    })
}

/// A linker script that defines every symbol version. The entry points name their own.
pub fn version_script() -> String {
    let nodes: BTreeSet<_> = table::exports(&HIP.functions()).into_iter().map(|export| export.node).collect();
    nodes.iter().map(|node| format!("{node} {{}};\n")).collect()
}

/// Three to a line.
fn name_list(names: &[&str]) -> String {
    let lines: Vec<_> = names.chunks(3).map(|line| format!("`{}`", line.join("`, `"))).collect();
    lines.join(",\n")
}

/// The text of docs/coverage.md.
pub fn coverage_page() -> String {
    let functions = HIP.functions();
    let exports = table::exports(&functions);
    let mut page = format!(
        "# API coverage\n\n\
         `libamdhip64.so.7` has {} of HIP's exports, of which {} work. The others return `hipErrorNotSupported`, or a blank\n\
         value where they return no status. [runtime.md](runtime.md) has the limits of those that work.\n\
         [CUDA's interfaces](#cuda) follow HIP's.\n\n\
         This page is generated from `runtime/abi/table` by `UPDATE=1 cargo test -p rosehip-abi`.\n",
        exports.len(),
        exports.iter().filter(|export| export.function.built).count(),
    );
    for area in exports.chunk_by(|a, b| a.function.area == b.function.area) {
        page += &format!("\n## {}\n", area[0].function.area);
        for (label, built) in [("Working", true), ("Not supported", false)] {
            let chosen = area.iter().filter(|export| export.function.built == built);
            let names: Vec<_> = chosen.map(|export| export.symbol.as_str()).collect();
            if !names.is_empty() {
                page += &format!("\n{label} ({}):\n{}\n", names.len(), name_list(&names));
            }
        }
    }
    page + &cuda_coverage()
}

fn cuda_coverage() -> String {
    let mut page = String::from(
        "\n## CUDA\n\n\
         Every function of the runtime API, the driver API and NVRTC in CUDA 12.8 and 13.0 is declared, with NVTX's core and\n\
         part of NVML. Those listed here return \"not supported\", or do nothing where they return no status.\n\
         [cuda.md](cuda.md) says how the others differ from NVIDIA's.\n",
    );
    for interface in table::CUDA.iter().filter(|interface| !interface.title.is_empty()) {
        let (all, mut missing) = (interface.functions().len(), interface.functions());
        missing.retain(|function| !function.built);
        page += &format!("\n### {}\n\n{} of {all} functions work.\n", interface.title, all - missing.len());
        for area in missing.chunk_by(|a, b| a.area == b.area) {
            let names: Vec<_> = area.iter().map(|function| function.name).collect();
            page += &format!("\nNot supported, {} ({}):\n{}\n", area[0].area, names.len(), name_list(&names));
        }
    }
    page
}
