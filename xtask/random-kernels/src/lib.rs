//! Random kernels whose results the model of a warp fixes. The interpreter says what those are.

mod generator;
mod memory;
mod waits;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rosehip_hal::{self as hal, MemoryKind, Place, Priority, Source};
use rosehip_ir::interpreter::{self, GLOBAL, Launch, Machine};
use rosehip_ir::ir::{Op, Program, Type, Value};
use rosehip_ir::passes::{Job, PIPELINE, Pass};
use rosehip_ir::{Specialization, Target, Warps};

pub struct Case {
    pub seed: u64,
    pub program: Program,
    grid: [u32; 3],
    block: [u32; 3],
    /// The kernel's integer argument.
    number: u32,
    /// How much of the launch the compiler is told.
    pub assumed: Specialization,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        generator::generate(seed)
    }

    /// With global memory at `base`.
    fn arguments(&self, base: u64) -> Vec<u8> {
        let pointers = memory::POINTERS.into_iter().flat_map(|start| (base + start).to_le_bytes());
        pointers.chain(self.number.to_le_bytes()).collect()
    }

    fn interpret(&self, program: &Program, machine: Machine) -> Result<Vec<u8>> {
        let launch = Launch {
            grid: self.grid,
            block: self.block,
            arguments: self.arguments(GLOBAL),
            most_turns: 200_000,
            ..Launch::default()
        };
        let mut global = vec![0; memory::SIZE];
        interpreter::run(program, &launch, machine, &mut global)?;
        Ok(global)
    }

    fn expected(&self) -> Result<Vec<u8>> {
        self.interpret(
            &Job::new(self.program.clone(), &targets()[0].1, &self.assumed)?.program,
            Machine::Model,
        )
        .context("before lowering")
    }

    /// Lowers it for each way of running warps, and interprets it as such a device would run it.
    pub fn check_lowering(&self) -> Result<()> {
        let expected = self.expected()?;
        for (name, target) in targets() {
            let mut job = Job::new(self.program.clone(), &target, &self.assumed)?;
            interpretable().try_for_each(|pass| job.run(pass))?;
            if matches!(target.warps, Warps::SubGroups { .. }) {
                wait_for_all_lanes(&mut job.program);
            }
            let machine = match (target.warps, job.warps()) {
                (Warps::Vector, _) => Machine::Vectors,
                (_, Warps::Emulated) => Machine::WorkItems { seed: self.seed },
                _ => Machine::Threads { seed: self.seed },
            };
            self.interpret(&job.program, machine).and_then(|found| compare(&found, &expected)).with_context(
                || match self.culprit(&target, &expected) {
                    Some(pass) => format!("lowered for {name}, wrong from `{pass}` on"),
                    None => format!("lowered for {name}, right only in lockstep"),
                },
            )?;
        }
        Ok(())
    }

    /// The first pass after which even the model gives other results, if there is one.
    fn culprit(&self, target: &Target, expected: &[u8]) -> Option<&'static str> {
        let mut job = Job::new(self.program.clone(), target, &self.assumed).ok()?;
        let spoils = |pass: &&Pass| {
            job.run(pass).is_err()
                || !self.interpret(&job.program, Machine::Model).is_ok_and(|found| found == expected)
        };
        interpretable().find(spoils).map(|pass| pass.name)
    }

    /// The kernel as text after each pass that changes it, for each way of running warps.
    pub fn stages(&self) -> Result<String> {
        let mut all = format!("; Blocks of {:?}, {:?}\n", self.block, self.assumed);
        for (name, target) in targets() {
            let stages = Job::new(self.program.clone(), &target, &self.assumed)?.stages()?;
            all.extend(stages.iter().map(|(pass, text)| format!("; For {name}, after {pass}\n{text}")));
        }
        Ok(all)
    }

    pub fn check_on(&self, device: &dyn hal::Device, context: &Arc<dyn hal::Context>) -> Result<()> {
        let (info, mut assumed) = (device.info(), self.assumed.clone());
        if info.target.warps == Warps::Vector {
            assumed.block = Some(self.block);
        }
        let translation = rosehip_ir::translate(self.program.clone(), &info.target, &assumed)?;
        let binary = device.compile(&translation.code, &translation.interface)?;
        let kernel = context.build(
            binary.as_deref().map_or(Source::Code(&translation.code), Source::Binary),
            &translation.interface,
        )?;
        let (queue, mut found) = (context.create_queue(Priority::Normal)?, vec![0; memory::SIZE]);
        let global = context.allocate(MemoryKind::Device, found.len())?;
        queue.write(Place::Memory(&*global, 0), &found)?;
        let arguments = &self.arguments(global.address());
        queue.launch(&hal::Launch {
            kernel: &*kernel,
            arguments,
            grid: self.grid,
            block: self.block,
            dynamic_shared: 0,
        })?;
        queue.read(&mut found, Place::Memory(&*global, 0))?;
        compare(&found, &self.expected()?).with_context(|| format!("on {}", info.driver))
    }
}

/// A sub-group's instructions need all its lanes, wherever those have got to.
fn wait_for_all_lanes(program: &mut Program) {
    let all = Value::bits(Type::int(program.lanes), u64::MAX);
    for inst in program.functions[0].blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if let Op::Warp { masked, .. } = &mut inst.op {
            *masked = true;
            inst.args.push(all);
        }
    }
}

/// The interpreter binds arguments itself, keeps each thread's private memory apart, and runs blocks of any shape.
fn interpretable() -> impl Iterator<Item = &'static Pass> {
    PIPELINE
        .iter()
        .take_while(|pass| pass.name != "bind")
        .filter(|pass| !["private_layout", "flatten"].contains(&pass.name))
}

fn targets() -> Vec<(&'static str, Target)> {
    let mut targets = Vec::from_iter(
        ["intel-cpu", "pocl", "nvidia", "intel-sub-groups"]
            .map(|name| (name, Target::example(name).expect("it is an example"))),
    );
    targets.push(("vectors", Target { warps: Warps::Vector, ..targets[0].1.clone() }));
    targets
}

fn compare(found: &[u8], expected: &[u8]) -> Result<()> {
    let words = found.as_chunks::<4>().0.iter().zip(expected.as_chunks().0).enumerate();
    let mut wrong = words.filter(|(_, (found, expected))| found != expected);
    if let Some((index, (&found, &expected))) = wrong.next() {
        let [found, expected] = [found, expected].map(u32::from_le_bytes);
        bail!("word {index} is {found} and not {expected}; {} more are wrong", wrong.count());
    }
    Ok(())
}
