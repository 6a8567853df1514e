//! Links bitcode into a code object.

use std::fs;

use rosehip_abi::{self as abi, hipJitInputType, hipJitOption};
use rosehip_hipcc::device::{Modules, Pipeline};

use crate::boundary::{Error, Out, Result, toolchain};

const BITCODE_INPUTS: [hipJitInputType; 2] =
    [abi::hipJitInputLLVMBitcode, abi::hipJitInputLLVMBundledBitcode];

pub struct Linker {
    inputs: Vec<Vec<u8>>,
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
        let size = value(abi::hipJitOptionErrorLogBufferSizeBytes).filter(|&size| size > 0);
        Self { inputs: Vec::new(), error_log: buffer.zip(size), results: Vec::new() }
    }

    pub fn add(&mut self, kind: hipJitInputType, bitcode: Vec<u8>) -> Result {
        if !BITCODE_INPUTS.contains(&kind) || bitcode.is_empty() {
            return Err(Error::InvalidInput);
        }
        self.inputs.push(bitcode);
        Ok(())
    }

    pub fn complete(&mut self) -> Result<&[u8]> {
        match self.link() {
            Ok(code) => Ok(self.results.push_mut(code)),
            Err(error) => {
                if let Some((buffer, size)) = &self.error_log {
                    let text: Vec<_> = format!("{error:#}").bytes().take(size - 1).chain([0]).collect();
                    buffer.fill(&text)?;
                }
                Err(Error::Linking)
            }
        }
    }

    fn link(&self) -> anyhow::Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        let mut modules = Modules::default();
        for (index, bitcode) in self.inputs.iter().enumerate() {
            fs::write(modules.objects.push_mut(scratch.path().join(format!("{index}.bc"))), bitcode)?;
        }
        let spirv = Pipeline::new(&toolchain(), scratch.path().join("device"), 3).link(&modules)?;
        Ok(rosehip_bundle::wrap(&spirv))
    }
}
