//! `libhiprtc`: the entry points of `hip/hiprtc.h` and, in [`nvrtc`], of `nvrtc.h`. They check arguments; [`compile`]
//! and [`link`] do the work.
//!
//! # Safety
//! Every pointer that a caller passes is null, or valid as the header describes it. Handles are looked up.

#![allow(non_snake_case)]

mod boundary;
mod cache;
mod compile;
mod link;
mod nvrtc;

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::fs;

use boundary::{Error, Handle, In, Out, Result, Table, Text, entry};
use compile::{Dialect, Output, Request};
use link::Linker;
use rosehip_abi::{hipJitInputType, hipJitOption};

/// The version of NVIDIA's run-time compiler whose interface this follows, as AMD's library reports it.
const VERSION: (c_int, c_int) = (9, 0);

struct Program {
    request: Request,
    /// The messages of the last compilation.
    log: String,
    output: Option<Output>,
}

static PROGRAMS: Table<Program> = Table::new(Error::InvalidProgram);
static LINKERS: Table<Linker> = Table::new(Error::InvalidInput);

impl Program {
    fn code(&self, is_bitcode: bool) -> Result<&[u8]> {
        let output = self.output.as_ref().filter(|output| output.is_bitcode == is_bitcode);
        Ok(&output.ok_or(Error::InvalidProgram)?.code)
    }

    /// With its NUL, unless it is empty.
    fn log(&self) -> Vec<u8> {
        self.log.bytes().chain((!self.log.is_empty()).then_some(0)).collect()
    }
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(result: c_int) -> *const c_char {
    boundary::result_name(result).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcVersion(major: Out<c_int>, minor: Out<c_int>) -> c_int {
    entry(|| major.set(VERSION.0).and(minor.set(VERSION.1)))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcCreateProgram(
    program: Out<Handle>,
    source: Text,
    name: Text,
    header_count: c_int,
    headers: In<Text>,
    header_names: In<Text>,
) -> c_int {
    entry(|| create(Dialect::Hip, program, source, name, header_count, headers, header_names))
}

fn create(
    dialect: Dialect,
    program: Out<Handle>,
    source: Text,
    name: Text,
    header_count: c_int,
    headers: In<Text>,
    header_names: In<Text>,
) -> Result {
    program.set(Handle::NULL).or(Err(Error::InvalidProgram))?;
    let headers = header_names.texts(header_count)?.into_iter().zip(headers.texts(header_count)?);
    let request = Request::new(dialect, name.get().unwrap_or_default(), source.get()?, headers.collect())?;
    program.set(PROGRAMS.insert(Program { request, log: String::new(), output: None }))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcDestroyProgram(program: In<Handle>) -> c_int {
    entry(|| PROGRAMS.remove(program.slice(1)?[0]))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcAddNameExpression(program: Handle, expression: Text) -> c_int {
    entry(|| {
        PROGRAMS.with(program, |program| match program.output {
            Some(_) => Err(Error::NoNameExpressionsAfterCompilation),
            None => program.request.add_expression(expression.get()?),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcCompileProgram(program: Handle, option_count: c_int, options: In<Text>) -> c_int {
    entry(|| {
        PROGRAMS.with(program, |program| {
            let options = options.texts(option_count)?;
            program.output = None;
            program.output = Some(program.request.compile(options, &mut program.log)?);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetLoweredName(program: Handle, expression: Text, name: Out<*const c_char>) -> c_int {
    entry(|| {
        PROGRAMS.with(program, |program| {
            let expression = expression.get()?;
            let output = program.output.as_ref().ok_or(Error::NoLoweredNamesBeforeCompilation)?;
            let index = program.request.expression_index(&expression);
            let lowered: Option<&CString> = index.and_then(|index| output.names.get(index));
            name.set(lowered.ok_or(Error::NameExpressionNotValid)?.as_ptr())
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetProgramLogSize(program: Handle, size: Out<usize>) -> c_int {
    entry(|| PROGRAMS.with(program, |program| size.set(program.log().len())))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetProgramLog(program: Handle, log: Out<u8>) -> c_int {
    entry(|| PROGRAMS.with(program, |program| log.fill(&program.log())))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetCodeSize(program: Handle, size: Out<usize>) -> c_int {
    entry(|| PROGRAMS.with(program, |program| size.set(program.code(false)?.len())))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetCode(program: Handle, code: Out<u8>) -> c_int {
    entry(|| PROGRAMS.with(program, |program| code.fill(program.code(false)?)))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetBitcodeSize(program: Handle, size: Out<usize>) -> c_int {
    entry(|| PROGRAMS.with(program, |program| size.set(program.code(true)?.len())))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetBitcode(program: Handle, bitcode: Out<u8>) -> c_int {
    entry(|| PROGRAMS.with(program, |program| bitcode.fill(program.code(true)?)))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcLinkCreate(
    count: c_uint,
    options: In<hipJitOption>,
    values: In<usize>,
    state: Out<Handle>,
) -> c_int {
    entry(|| {
        state.set(Handle::NULL)?;
        let linker = Linker::new(options.slice(count as usize)?, values.slice(count as usize)?);
        state.set(LINKERS.insert(linker))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcLinkAddFile(
    state: Handle,
    kind: hipJitInputType,
    path: Text,
    _option_count: c_uint,
    _options: In<hipJitOption>,
    _values: In<usize>,
) -> c_int {
    entry(|| {
        let contents = fs::read(path.get()?).or(Err(Error::ProgramCreationFailure))?;
        LINKERS.with(state, |linker| linker.add(kind, contents))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcLinkAddData(
    state: Handle,
    kind: hipJitInputType,
    image: In<u8>,
    size: usize,
    _name: Text,
    _option_count: c_uint,
    _options: In<hipJitOption>,
    _values: In<usize>,
) -> c_int {
    entry(|| LINKERS.with(state, |linker| linker.add(kind, image.slice(size)?.into())))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcLinkComplete(state: Handle, code: Out<*const c_void>, size: Out<usize>) -> c_int {
    entry(|| {
        code.set(std::ptr::null()).and(size.set(0))?;
        LINKERS.with(state, |linker| {
            let linked = linker.complete()?;
            code.set(linked.as_ptr().cast()).and(size.set(linked.len()))
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcLinkDestroy(state: Handle) -> c_int {
    entry(|| LINKERS.remove(state))
}
