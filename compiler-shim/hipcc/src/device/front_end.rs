//! Runs clang's device pass, which gives LLVM IR that is not optimised yet.

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::Command;

use anyhow::{Result, bail};
use rosehip_llvm::{Input, LONG_DOUBLE_CROSSES};

use super::{LINE_TABLES, Pipeline};
use crate::{Failed, repairs};

/// Gives `long double` the host's size and format. Clang then refuses to compute with it, in these words.
const HOST_LONG_DOUBLE: [&str; 2] = ["-Xclang", "-mlong-double-80"];
const LONG_DOUBLE_REFUSED: &str = "' type support, but target";

impl Pipeline<'_> {
    /// The bitcode of a source. Structs are laid out as on the host, whatever they hold. Where device code computes
    /// with `long double`, that is `double` instead, provided that the host cannot see one.
    pub(super) fn front_end(&mut self, arguments: &[OsString], more: &[&str]) -> Result<Vec<u8>> {
        let error = match self.bitcode(self.clang(arguments).args(more).args(HOST_LONG_DOUBLE)) {
            Ok(bitcode) => return Ok(bitcode),
            Err(error) => error,
        };
        if !error.downcast_ref().is_some_and(|Failed { messages }| messages.contains(LONG_DOUBLE_REFUSED)) {
            return Err(error);
        }
        self.check_narrow_long_double(arguments)?;
        self.bitcode(self.clang(arguments).args(more))
    }

    fn check_narrow_long_double(&mut self, arguments: &[OsString]) -> Result<()> {
        let mut clang = self.clang(arguments);
        // Clang names the type of each access only for an optimiser that may use it.
        clang.args(["-O1", "-fstrict-aliasing", "-w"]).args(LINE_TABLES);
        clang.args(["-Xclang", "-fdump-record-layouts", "-Xclang", "-fdump-record-layouts-canonical"]);
        let module = self.bitcode(clang.stdout(File::create(self.file("layouts"))?))?;
        self.run(Input::NarrowLongDouble(module))?.map_err(|messages| Failed { messages })?;
        if let Some(record) =
            holder_of_long_double(&String::from_utf8_lossy(&fs::read(self.file("layouts"))?))
        {
            bail!(Failed { messages: format!("in `{record}`: error: {LONG_DOUBLE_CROSSES}\n") });
        }
        Ok(())
    }

    fn clang(&self, arguments: &[OsString]) -> Command {
        let mut clang = self.toolchain.device_clang();
        clang.arg(format!("-O{}", self.optimization)).args(arguments).args(["-emit-llvm", "-c"]);
        clang.args([
            "-fvisibility=default",
            "-fno-threadsafe-statics",
            "-Xclang",
            "-mno-constructor-aliases",
        ]);
        // NVPTX's own `printf` would pack its arguments into a buffer.
        clang.arg("-fno-builtin-printf");
        // To end a variable's lifetime, each `break` and `return` would pass through a block that switches on a flag.
        clang.args(["-Xclang", "-disable-lifetime-markers"]);
        // GPU code passes unset variables to shuffles, and nvcc lets a function end without its result.
        clang.args(["-Xclang", "-no-enable-noundef-analysis", "-fno-strict-return"]);
        clang.args(["-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-O0-optnone"]);
        clang
    }

    fn bitcode(&mut self, clang: &mut Command) -> Result<Vec<u8>> {
        self.log = (self.toolchain.capture(clang.arg("-o").arg(self.file("bc"))))
            .or_else(|error| repairs::retry(self.toolchain, clang, &self.file("ii"), error))?;
        Ok(fs::read(self.file("bc"))?)
    }
}

/// The first record in clang's dump of layouts that has a `long double` in it, other than the standard library's.
fn holder_of_long_double(layouts: &str) -> Option<&str> {
    /// Merely including `<complex>` or `<chrono>` lays out records with these.
    const STANDARD_FIELDS: [&str; 2] = [" _M_value", " __r"];
    let is_long_double = |field: &str| {
        let ty =
            ["const ", "volatile ", "_Complex "].iter().fold(field, |ty, word| ty.trim_start_matches(word));
        ty.starts_with("long double")
            && !field.contains("max_align")
            && !STANDARD_FIELDS.iter().any(|name| field.ends_with(name))
    };
    layouts.split("*** Dumping AST Record Layout").find_map(|record| {
        let mut lines = record.lines().filter_map(|line| Some(line.split_once(" | ")?.1.trim()));
        lines.next().filter(|_| lines.any(is_long_double))
    })
}
