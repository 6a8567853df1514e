//! Writes what drivers would be sent for each kernel of a SPIR-V module: `translate MODULE.spv FOLDER`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use rosehip_ir::{Code, Language, Module, Processor, Specialization, Target};

const TARGETS: [(&str, Language, Processor); 4] = [
    ("cpu.spv", Language::SpirV, Processor::Cpu),
    ("flat.cl", Language::OpenClC1Flat, Processor::Cpu),
    ("gpu.cl", Language::OpenClC2, Processor::OtherGpu),
    ("nvidia.cl", Language::OpenClC2, Processor::Nvidia { sm: 90 }),
];

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input, folder] = &env::args_os().map(PathBuf::from).collect::<Vec<_>>()[..] else {
        return Err("usage: translate MODULE.spv FOLDER".into());
    };
    let module = Module::parse(&fs::read(input)?)?;
    module.initial_data(0)?;
    fs::create_dir_all(folder)?;
    for (number, kernel) in module.kernel_names().enumerate() {
        println!("{number} {kernel}");
        for (suffix, language, processor) in TARGETS {
            let target = Target {
                language,
                processor,
                pointer_arguments: true,
                fp16: false,
                fp64: true,
                exact_divide_sqrt: true,
                barriers_in_branches: language != Language::OpenClC1Flat,
            };
            let bytes = match module.translate(kernel, &target, &Specialization::default())?.code {
                Code::SpirV(words) => words.into_iter().flat_map(u32::to_le_bytes).collect(),
                Code::OpenClC(source) => source.into_bytes(),
            };
            fs::write(folder.join(format!("{number}.{suffix}")), bytes)?;
        }
    }
    Ok(())
}
