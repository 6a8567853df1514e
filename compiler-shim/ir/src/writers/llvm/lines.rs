//! Debug information: the source line of each instruction, for a kernel that was compiled with them.

use std::fmt::Write;

use crate::ir::{Kernel, Location};

/// The numbers of the metadata: the compile unit, the kernel's function, and then the scope of each file.
const UNIT: usize = 100;
const FUNCTION: usize = 101;
const FIRST_FILE: usize = 102;

/// What follows an instruction that comes from there.
pub fn attachment(Location { file, line }: Location) -> String {
    format!(", !dbg !DILocation(line: {line}, scope: !{})", FIRST_FILE + file as usize)
}

/// Where the kernel starts in the source, if that is known.
pub fn start(kernel: &Kernel) -> Option<Location> {
    let mut known = kernel.function.insts().map(|inst| inst.location).filter(|location| location.line != 0);
    known.next().filter(|first| (first.file as usize) < kernel.files.len())
}

/// What follows the function's attributes, and the metadata that ends the module.
pub fn describe(kernel: &Kernel) -> (String, String) {
    let Some(Location { file: first, line }) = start(kernel) else { return Default::default() };
    let file = |index: usize| format!("!DIFile(filename: {}, directory: \"\")", quoted(&kernel.files[index]));
    let (home, name) = (file(first as usize), quoted(&plain_name(&kernel.symbol)));
    let mut metadata = format!(
        "!llvm.dbg.cu = !{{!{UNIT}}}\n\
         !llvm.module.flags = !{{!{version}}}\n\
         !{version} = !{{i32 2, !\"Debug Info Version\", i32 3}}\n\
         !{UNIT} = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: {home}, emissionKind: FullDebug)\n\
         !{FUNCTION} = distinct !DISubprogram(name: {name}, file: {home}, line: {line}, scopeLine: {line}, \
         type: !DISubroutineType(types: !{{null}}), spFlags: DISPFlagDefinition, unit: !{UNIT})\n",
        version = UNIT - 1
    );
    for index in 0..kernel.files.len() {
        let scope = format!("scope: !{FUNCTION}, file: {}, discriminator: 0", file(index));
        let _ = writeln!(metadata, "!{} = !DILexicalBlockFile({scope})", FIRST_FILE + index);
    }
    (format!(" !dbg !{FUNCTION}"), metadata)
}

/// A kernel's name as one types it in a debugger.
fn plain_name(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    parsed.and_then(|parsed| parsed.demangle(&options).ok()).unwrap_or_else(|| symbol.into())
}

fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}
