//! Writes each kernel of a SPIR-V module as IR, and as drivers would be sent it: `translate MODULE.spv FOLDER`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use rosehip_ir::passes::Job;
use rosehip_ir::{Module, Specialization, Target};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input, folder] = &env::args_os().map(PathBuf::from).collect::<Vec<_>>()[..] else {
        return Err("usage: translate MODULE.spv FOLDER".into());
    };
    let (module, launch) = (Module::parse(&fs::read(input)?)?, Specialization::default());
    module.initial_data(0)?;
    fs::create_dir_all(folder)?;
    for (number, kernel) in module.kernel_names().enumerate() {
        println!("{number} {kernel}");
        for (name, target) in Target::examples() {
            let stages = Job::new(module.read_for(kernel, &target, false)?, &target, &launch)?.stages()?;
            let stages: String =
                stages.iter().map(|(pass, text)| format!("; After {pass}\n{text}\n")).collect();
            fs::write(folder.join(format!("{number}.{name}.ir")), stages)?;

            let code = module.translate(kernel, &target, &launch)?.code;
            fs::write(folder.join(format!("{number}.{name}.{}", code.extension())), code.to_bytes())?;
        }
    }
    Ok(())
}
