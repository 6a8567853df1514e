//! What the API table yields: headers, entry points, the linker's version script and the coverage page.

mod c;
pub mod rust;

use crate::table;
use std::{collections::BTreeSet, fs, io, path::Path};

/// Writes the generated headers into an installation's `include` folder.
pub fn write_headers(include: &Path) -> io::Result<()> {
    let headers = [
        ("hip/hip_version.h", c::version()),
        ("hip/detail/api.h", c::api()),
        ("cuda/detail/cuda_names.h", c::cuda_names()),
    ];
    for (name, text) in headers {
        let path = include.join(name);
        fs::create_dir_all(path.parent().unwrap_or(include))?;
        fs::write(path, format!("/* Generated from rosehip's API table. */\n#pragma once\n\n{text}"))?;
    }
    Ok(())
}

/// A linker script that defines every symbol version. The entry points name their own.
pub fn version_script() -> String {
    let nodes: BTreeSet<_> =
        table::exports(&table::functions()).into_iter().map(|export| export.node).collect();
    nodes.iter().map(|node| format!("{node} {{}};\n")).collect()
}

/// The text of docs/coverage.md.
pub fn coverage_page() -> String {
    let functions = table::functions();
    let exports = table::exports(&functions);
    let mut page = format!(
        "# API coverage\n\n\
         `libamdhip64.so.7` has {} exports, of which {} work. The others return `hipErrorNotSupported`, or a blank value\n\
         where they return no status. [runtime.md](runtime.md) has the limits of those that work.\n\n\
         This page is generated from `runtime/abi/table/functions.api` by `UPDATE=1 cargo test -p rosehip-abi`.\n",
        exports.len(),
        exports.iter().filter(|export| export.function.built).count(),
    );
    for area in exports.chunk_by(|a, b| a.function.area == b.function.area) {
        page += &format!("\n## {}\n", area[0].function.area);
        for (label, built) in [("Working", true), ("Not supported", false)] {
            let chosen = area.iter().filter(|export| export.function.built == built);
            let names: Vec<_> = chosen.map(|export| format!("`{}`", export.symbol)).collect();
            if !names.is_empty() {
                let lines: Vec<_> = names.chunks(3).map(|line| line.join(", ")).collect();
                page += &format!("\n{label} ({}):\n{}\n", names.len(), lines.join(",\n"));
            }
        }
    }
    page
}
