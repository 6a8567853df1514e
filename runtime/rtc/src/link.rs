//! Links bitcode into a code object.

use std::fs;

use anyhow::bail;
use rosehip_abi::{self as abi, hipJitInputType, hipJitOption};
use rosehip_bundle::Entry;
use rosehip_hipcc::device::{Modules, Pipeline};

use crate::boundary::{Error, Out, Result, toolchain};

const BITCODE_INPUTS: [hipJitInputType; 2] =
    [abi::hipJitInputLLVMBitcode, abi::hipJitInputLLVMBundledBitcode];

/// The inputs that are code objects, from nvcc or NVRTC.
const CODE_OBJECT_INPUTS: [hipJitInputType; 4] =
    [abi::hipJitInputCubin, abi::hipJitInputPtx, abi::hipJitInputFatBinary, abi::hipJitInputNvvm];
const BITCODE_ID: &str = "rosehip-bitcode";

enum Input {
    Bitcode(Vec<u8>),
    /// SPIR-V, which cannot be linked any further.
    Finished(Vec<u8>),
}

pub struct Linker {
    inputs: Vec<Input>,
    /// The caller's buffer for the messages of a failure, and its size.
    error_log: Option<(Out<u8>, usize)>,
    /// Every result stays valid until the linker is destroyed.
    results: Vec<Vec<u8>>,
}

impl Linker {
    /// The other options tune AMD's or NVIDIA's code generator.
    pub fn new(options: &[hipJitOption], values: &[usize]) -> Self {
        let value = |wanted| Some(values[options.iter().position(|&option| option == wanted)?]);
        let buffer = value(abi::hipJitOptionErrorLogBuffer).map(Out::from_address);
        let size = value(abi::hipJitOptionErrorLogBufferSizeBytes)
            .map(|size| size as u32 as usize)
            .filter(|&size| size > 0);
        Self { inputs: Vec::new(), error_log: buffer.zip(size), results: Vec::new() }
    }

    pub fn add(&mut self, kind: hipJitInputType, bytes: Vec<u8>) -> Result {
        self.inputs.push(match kind {
            _ if BITCODE_INPUTS.contains(&kind) && !bytes.is_empty() => Input::Bitcode(bytes),
            _ if CODE_OBJECT_INPUTS.contains(&kind) => {
                read(&bytes).map_err(|error| self.fail(&error.into(), Error::InvalidInput))?
            }
            _ => return Err(Error::InvalidInput),
        });
        Ok(())
    }

    pub fn complete(&mut self) -> Result<&[u8]> {
        let spirv = self.link().map_err(|error| self.fail(&error, Error::Linking))?;
        Ok(self.results.push_mut(rosehip_bundle::wrap(&spirv)))
    }

    /// Puts `cause` in the caller's log.
    fn fail(&self, cause: &anyhow::Error, result: Error) -> Error {
        let write = |(buffer, size): &(Out<u8>, usize)| {
            buffer.fill(&format!("{cause:#}").bytes().take(size - 1).chain([0]).collect::<Vec<_>>()).err()
        };
        self.error_log.as_ref().and_then(write).unwrap_or(result)
    }

    fn link(&self) -> anyhow::Result<Vec<u8>> {
        if let [Input::Finished(spirv)] = &self.inputs[..] {
            return Ok(spirv.clone());
        }
        let bitcode = self.inputs.iter().map(|input| match input {
            Input::Bitcode(bitcode) => Ok(&bitcode[..]),
            Input::Finished(_) => {
                bail!("only code that was compiled at run time with -rdc=true can be linked with other code")
            }
        });
        link(&bitcode.collect::<anyhow::Result<Vec<_>>>()?)
    }
}

fn read(code_object: &[u8]) -> rosehip_bundle::Result<Input> {
    let bundle = rosehip_bundle::unpack(code_object)?;
    Ok(match rosehip_bundle::entries(&bundle)?.iter().find(|entry| entry.id == BITCODE_ID) {
        Some(bitcode) => Input::Bitcode(bitcode.data.into()),
        None => Input::Finished(rosehip_bundle::spirv(&bundle)?.into()),
    })
}

/// Returns SPIR-V.
fn link(inputs: &[&[u8]]) -> anyhow::Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let mut modules = Modules::default();
    for (index, bitcode) in inputs.iter().enumerate() {
        fs::write(modules.objects.push_mut(scratch.path().join(format!("{index}.bc"))), bitcode)?;
    }
    Pipeline::new(&toolchain(), scratch.path().join("device"), 3).link(&modules)
}

/// A code object for the linker. As with NVRTC's, one that needs nothing from another can also be loaded as it is.
pub fn loadable(bitcode: Vec<u8>) -> Vec<u8> {
    let alone = link(&[&bitcode]).ok();
    let finished = alone.as_deref().map(|data| Entry { id: rosehip_bundle::SPIRV_ID, data });
    rosehip_bundle::write(
        &[Entry { id: BITCODE_ID, data: &bitcode }].into_iter().chain(finished).collect::<Vec<_>>(),
    )
}
