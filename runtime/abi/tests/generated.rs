//! Checks what the table generates: the coverage page, the headers, and the binary interface itself.

use rosehip_abi::{generate, table};
use std::{collections::BTreeSet, fs, path::PathBuf, process::Command};

const CUDA_HEADERS: [&str; 5] =
    ["cuda_runtime_api.h", "cudaTypedefs.h", "nvrtc.h", "nvml.h", "nvtx3/nvToolsExt.h"];

fn repository() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The rows of a table of AMD's names, numbers and layouts.
fn reference(name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(repository().join("runtime/abi/tests/reference").join(name)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

fn assert_compiles(compiler: &str, flags: &[&str], body: &str) {
    let folder = tempfile::tempdir().unwrap();
    generate::write_headers(&repository().join("include"), folder.path()).unwrap();
    let source = folder.path().join("source");
    fs::write(
        &source,
        [CUDA_HEADERS.map(|name| format!("#include <{name}>\n")).concat(), body.into()].concat(),
    )
    .unwrap();
    let mut command = Command::new(compiler);
    let copied = Command::new("cp").arg("-r").arg(repository().join("include/.")).arg(folder.path()).status();
    assert!(copied.unwrap().success());
    command.arg("-I").arg(folder.path()).arg("-I").arg(folder.path().join("cuda"));
    let output = command
        .args(["-fsyntax-only", "-Wall", "-Wextra", "-Werror"])
        .args(flags)
        .arg(source)
        .output()
        .unwrap();
    assert!(output.status.success(), "{compiler} {flags:?}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn coverage_page_is_current() {
    let path = repository().join("docs/coverage.md");
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, generate::coverage_page()).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == generate::coverage_page(), "run with UPDATE=1");
}

#[test]
fn headers_are_valid_c_and_cpp() {
    let c = "int f(void** p) { struct cudaDeviceProp d; cudaGetDeviceProperties(&d, 0); return cudaMalloc(p, 4); }\n";
    let cpp = "int g(float** p, int& s) { cudaMemcpyToSymbol(s, p, 4); return cudaMalloc(p, dim3(4).x); }\n";
    for compiler in ["gcc", "clang-22"] {
        assert_compiles(compiler, &["-xc", "-std=c99", "-pedantic"], c);
        assert_compiles(compiler, &["-xc++", "-std=c++11", "-pedantic"], cpp);
        assert_compiles(compiler, &["-xc++", "-DHIP_API_PER_THREAD_DEFAULT_STREAM"], cpp);
    }
}

#[test]
fn c_layouts_and_enums_match_the_reference() {
    let (layouts, enums) = (reference("layouts.tsv"), reference("enums.tsv"));
    let mut conditions: Vec<_> = enums.iter().map(|row| format!("{} == {}", row[1], row[2])).collect();
    for row in &layouts {
        let [name, size, field, offset, field_size, ..] = &row[..] else { panic!("short row {row:?}") };
        conditions.push(format!("sizeof({name}) == {size}"));
        if !offset.starts_with("bit") {
            conditions.push(format!("offsetof({name}, {field}) == {offset}"));
            conditions.push(format!("sizeof((({name}*)0)->{field}) == {field_size}"));
        }
    }
    let body: String =
        conditions.iter().map(|test| format!("_Static_assert({test}, \"{test}\");\n")).collect();
    assert_compiles("gcc", &["-xc"], &format!("#include <hip/hiprtc.h>\n{body}"));
}

#[test]
fn rust_layouts_and_enums_match_c() {
    let body: String = rosehip_abi::LAYOUTS
        .iter()
        .chain(rosehip_abi::cuda::LAYOUTS)
        .map(|(c_expression, value)| {
            format!("_Static_assert({c_expression} == {value}, \"{c_expression}\");\n")
        })
        .collect();
    assert_compiles("gcc", &["-xc"], &body);
}

#[test]
fn a_cuda_struct_that_is_read_as_another_starts_with_its_fields() {
    use table::{Field, Kind, Twin};
    let types: Vec<_> =
        table::CUDA.iter().chain([&&table::HIP]).flat_map(|interface| interface.types()).collect();
    let mut conditions = Vec::new();
    for item in &types {
        let (Kind::Record(ours), Some(Twin::Same(twin))) = (&item.kind, item.twin) else { continue };
        let found =
            types.iter().find(|other| other.names().any(|name| name == twin)).map(|other| &other.kind);
        let (Some(Kind::Record(theirs)), name) = (found, item.name) else { panic!("`{twin}` is no struct") };
        conditions.push(format!("sizeof({name}) >= sizeof({twin})"));
        for pair in ours.fields.iter().zip(&theirs.fields) {
            if let (Field::Plain(a), Field::Plain(b)) = pair {
                conditions.push(format!("offsetof({name}, {}) == offsetof({twin}, {})", a.name, b.name));
            }
        }
    }
    assert!(conditions.len() > 300);
    let body: String =
        conditions.iter().map(|test| format!("_Static_assert({test}, \"{test}\");\n")).collect();
    assert_compiles("gcc", &["-xc", "-include", "hip/hip_runtime_api.h"], &body);
}

#[test]
fn exports_match_the_reference() {
    let rows = reference("exports.tsv");
    let current = rows.into_iter().filter(|row| row[0] == "libamdhip64" && row[3].contains('7'));
    let expected: BTreeSet<_> = current.map(|row| (row[1].clone(), row[2].clone())).collect();
    let functions = table::HIP.functions();
    let ours: BTreeSet<_> =
        table::exports(&functions).into_iter().map(|export| (export.symbol, export.node)).collect();
    assert_eq!(ours.symmetric_difference(&expected).collect::<Vec<_>>(), Vec::<&(String, String)>::new());
}

fn sources(folder: PathBuf) -> String {
    let read = |path: PathBuf| {
        if path.is_dir() { sources(path) } else { fs::read_to_string(path).unwrap_or_default() }
    };
    fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap().path())).collect()
}

#[test]
fn a_test_program_calls_each_function_that_works() {
    let text = sources(repository().join("hip-tests"));
    let words: BTreeSet<_> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    // The compiler emits the calls of those that start with `__hip`.
    let public = table::HIP.functions().into_iter().filter(|it| it.built && it.name.starts_with("hip"));
    let uncalled: Vec<_> =
        public.filter(|it| it.target.is_none() && !words.contains(it.name)).map(|it| it.name).collect();
    assert!(uncalled.is_empty(), "no test calls {uncalled:?}");
}
