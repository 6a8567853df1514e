//! Reads the libraries' tables, whose syntax `README.md` gives. They are part of this crate's source, so a malformed
//! line is a panic that fails the build.

mod c;
mod rust;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

type Text = &'static str;

pub struct Library {
    /// Such as `blas`.
    pub name: Text,
    /// The major version in the soname of AMD's library.
    major: u32,
    /// The names of its file in a CUDA toolkit, besides `libcuNAME.so` and `libcuNAME_static.a`.
    cuda_links: &'static [Text],
    /// Likewise in ROCm, besides `libhipNAME.so`.
    rocm_links: &'static [Text],
    /// What C calls the table's `Status`.
    status: Text,
    /// Its value for a function that is not supported.
    unsupported: Text,
    table: Text,
}

pub static BLAS: Library = Library {
    name: "blas",
    major: 3,
    cuda_links: &["libcublasLt.so", "libcublasLt_static.a"],
    // CuPy's FFTs load rocSOLVER, and call nothing of it.
    rocm_links: &[
        "libhipblaslt.so",
        "libhipblaslt.so.1",
        "librocblas.so",
        "librocblas.so.5",
        "librocsolver.so.0",
    ],
    status: "Status",
    unsupported: "NotSupported",
    table: include_str!("../blas.api"),
};
pub static RAND: Library = Library {
    name: "rand",
    major: 1,
    cuda_links: &[],
    rocm_links: &[],
    status: "Status",
    unsupported: "NotImplemented",
    table: include_str!("../rand.api"),
};
pub static FFT: Library = Library {
    name: "fft",
    major: 0,
    cuda_links: &[],
    // CuPy loads rocFFT, and calls nothing of it.
    rocm_links: &["librocfft.so.0"],
    status: "Result",
    unsupported: "NotSupported",
    table: include_str!("../fft.api"),
};
pub static SPARSE: Library = Library {
    name: "sparse",
    major: 4,
    cuda_links: &[],
    rocm_links: &[],
    status: "Status",
    unsupported: "NotSupported",
    table: include_str!("../sparse.api"),
};
pub static LIBRARIES: [&Library; 4] = [&BLAS, &RAND, &FFT, &SPARSE];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Dialect {
    Cuda,
    Hip,
    Rocm,
}

const DIALECTS: [Dialect; 3] = [Dialect::Cuda, Dialect::Hip, Dialect::Rocm];

struct Value {
    name: Text,
    /// In each dialect that has it.
    numbers: [Option<i32>; 3],
    rocm_name: Text,
}

struct Enum {
    name: Text,
    prefix: Text,
    is_checked: bool,
    rocm_name: Text,
    values: Vec<Value>,
}

/// One line of a table.
struct Family {
    group: Text,
    names: Vec<Text>,
    /// Types and names.
    parameters: Vec<(Text, Text)>,
    returns: Option<Text>,
    target: Option<Text>,
    attributes: Vec<Text>,
}

/// One symbol.
struct Function<'a> {
    family: &'a Family,
    dialect: Dialect,
    /// With the library's prefix, and without `_64`.
    name: String,
    /// The place of its name in the family.
    precision: usize,
    is_wide: bool,
}

impl Function<'_> {
    fn suffix(&self) -> Text {
        if self.is_wide { "_64" } else { "" }
    }
}

fn split_off(text: Text, separator: &str) -> (Text, Option<Text>) {
    text.split_once(separator).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

/// A type without its qualifiers and stars.
fn base_type(c_type: &str) -> &str {
    c_type.trim_start_matches("const ").split('*').next().unwrap_or_default()
}

/// `SgemmBatched` as `sgemm_batched`.
fn snake_case(name: &str) -> String {
    let spell = |(index, letter): (usize, char)| match letter.is_uppercase() && index > 0 {
        true => format!("_{letter}"),
        false => letter.into(),
    };
    name.char_indices().map(spell).collect::<String>().to_lowercase()
}

impl Value {
    fn read(word: Text) -> Self {
        let (name, places) = word.split_once('=').expect("a value has a number");
        let (cuda, others) = split_off(places, "/");
        let (hip, rocm) = split_off(others.unwrap_or(cuda), "/");
        let (rocm_name, own) = split_off(rocm.unwrap_or_default(), ":");
        let numbers = [cuda, hip, rocm.map_or("", |_| own.unwrap_or(hip))]
            .map(|number| (!number.is_empty()).then(|| number.parse().expect("a decimal number")));
        Self { name, numbers, rocm_name }
    }
}

impl Family {
    fn is_in(&self, dialect: Dialect) -> bool {
        let listed = ["cuda", "hip", "rocm"].map(|name| self.attributes.contains(&name));
        listed[dialect as usize]
            || self.attributes.contains(&"all")
            || listed == [false; 3] && dialect != Dialect::Rocm
    }
}

impl Library {
    fn lines(&self) -> impl Iterator<Item = Text> {
        self.table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    }

    fn prefix(&self, dialect: Dialect) -> String {
        format!("{}{}", ["cu", "hip", "roc"][dialect as usize], self.name)
    }

    fn value_name(&self, item: &Enum, value: &Value, dialect: Dialect) -> String {
        match dialect {
            Dialect::Rocm => format!("{}_{}_{}", self.prefix(dialect), item.rocm_name, value.rocm_name),
            _ => format!("{}{}{}", self.prefix(dialect).to_uppercase(), item.prefix, value.name),
        }
    }

    fn enums(&self) -> Vec<Enum> {
        let read = |item: &[Text]| {
            let head: Vec<_> = item[0].split(' ').collect();
            let values = item[1..].iter().flat_map(|line| line.split_whitespace()).map(Value::read).collect();
            let rocm_name = head.get(3).copied().unwrap_or_default();
            Enum { name: head[1], prefix: head[2], is_checked: head[0] == "enum", rocm_name, values }
        };
        let lines: Vec<_> = self.lines().take_while(|line| !line.starts_with('[')).collect();
        lines.chunk_by(|_, next| next.starts_with(' ')).map(read).collect()
    }

    fn families(&self) -> Vec<Family> {
        let (mut group, mut families) = ("", Vec::new());
        for line in self.lines().skip_while(|line| !line.starts_with('[')) {
            if let Some(name) = line.strip_prefix('[') {
                group = name.trim_end_matches(']');
                continue;
            }
            let (line, attributes) = split_off(line, " | ");
            let (line, target) = split_off(line, " = ");
            let (line, returns) = split_off(line, " -> ");
            let (names, list) = line.trim_end_matches(')').split_once('(').expect("a list of parameters");
            let parameter = |text: Text| text.rsplit_once(' ').expect("a parameter has a type and a name");
            families.push(Family {
                group,
                names: names.split('/').collect(),
                parameters: list.split_terminator(", ").map(parameter).collect(),
                returns,
                target,
                attributes: attributes.unwrap_or_default().split(' ').collect(),
            });
        }
        families
    }

    fn functions<'a>(&self, families: &'a [Family], dialect: Dialect) -> Vec<Function<'a>> {
        let mut functions = Vec::new();
        for family in families.iter().filter(|family| family.is_in(dialect)) {
            let has_wide_form = family.parameters.iter().any(|(c_type, _)| base_type(c_type) == "I");
            for (precision, name) in family.names.iter().enumerate().filter(|entry| *entry.1 != "-") {
                let name = match dialect {
                    Dialect::Rocm => format!("{}_{}", self.prefix(dialect), snake_case(name)),
                    _ => self.prefix(dialect) + name,
                };
                let widths = [false].into_iter().chain(has_wide_form.then_some(true));
                functions.extend(widths.map(|is_wide| Function {
                    family,
                    dialect,
                    name: name.clone(),
                    precision,
                    is_wide,
                }));
            }
        }
        functions
    }

    /// The file that programs load.
    pub fn soname(&self) -> String {
        format!("libhip{}.so.{}", self.name, self.major)
    }

    /// The other names of that file: in a CUDA toolkit, and in ROCm.
    pub fn links(&self) -> [Vec<String>; 2] {
        [(Dialect::Cuda, self.cuda_links), (Dialect::Hip, self.rocm_links)].map(|(dialect, more)| {
            // A linker tells a library's kind by its contents.
            let endings = [".so"].into_iter().chain((dialect == Dialect::Cuda).then_some("_static.a"));
            let own = endings.map(|ending| format!("lib{}{ending}", self.prefix(dialect)));
            more.iter().map(|&name| name.into()).chain(own).collect()
        })
    }

    /// All that the library's `build.rs` does: it generates `exports.rs`, and gives the linker its options.
    pub fn run_build_script(&self) -> io::Result<()> {
        println!("cargo::rerun-if-changed=build.rs");
        // The runtime is loaded from the library's own folder.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{},-z,nodelete,-rpath,$ORIGIN", self.soname());
        let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        fs::write(out.join("enums.rs"), rust::enums(self))?;
        fs::write(out.join("exports.rs"), rust::exports(self))
    }
}

/// Writes the generated headers into an installation's `include` folder.
pub fn write_headers(include: &Path) -> io::Result<()> {
    for library in LIBRARIES {
        let families = library.families();
        for dialect in DIALECTS.into_iter().filter(|&dialect| families.iter().any(|it| it.is_in(dialect))) {
            let text = c::declarations(library, dialect);
            let start = ["cuda/detail/", "hip/detail/", "hip/detail/roc"][dialect as usize];
            let path = include.join(format!("{start}{}_api.h", library.name));
            fs::write(
                path,
                format!("/* Generated from rosehip's table of this library. */\n#pragma once\n\n{text}"),
            )?;
        }
    }
    Ok(())
}

/// The text of docs/library-coverage.md.
pub fn coverage_page() -> String {
    let mut page = String::from(
        "# The libraries' coverage\n\n\
         Names are given without their prefix, such as `cublas` or `hipblas`. [libraries.md](libraries.md) has the limits of\n\
         the functions that work. This page is generated from `libraries/table` by `UPDATE=1 cargo test -p rosehip-library-table`.\n",
    );
    for library in LIBRARIES {
        page += &format!("\n## {}\n", library.name.to_uppercase());
        for group in library.families().chunk_by(|a, b| a.group == b.group) {
            page += &format!("\n### {}\n", group[0].group);
            for (label, built) in [("Working", true), ("Not supported", false)] {
                let chosen = group.iter().filter(|family| family.target.is_some() == built);
                let mut names: Vec<_> =
                    chosen.flat_map(|family| &family.names).filter(|name| **name != "-").copied().collect();
                names.dedup();
                let lines: Vec<_> = names.chunks(4).map(|line| format!("`{}`", line.join("`, `"))).collect();
                page.extend(
                    (!names.is_empty())
                        .then(|| format!("\n{label} ({}):\n{}\n", names.len(), lines.join(",\n"))),
                );
            }
        }
    }
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_coverage_page_is_current() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/library-coverage.md");
        if env::var_os("UPDATE").is_some() {
            fs::write(&path, coverage_page()).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == coverage_page(), "run this test with UPDATE=1");
    }
}
