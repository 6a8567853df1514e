//! The pipeline: named passes that lower a program to one function that a writer can spell for the target.

mod accumulators;
mod address_queries;
mod arguments;
mod atomics;
mod bulk_memory;
mod check;
mod coarsen;
mod constants;
mod contract;
mod division;
pub mod fusion;
mod hide_shared;
mod inline;
mod integers;
mod intrinsics;
mod invariants;
mod loads;
mod maths;
mod merged_arguments;
mod narrow_floats;
mod neighbours;
mod pairs;
mod partial_unroll;
mod private_layout;
mod ranges;
mod rare_operands;
mod repeated_branches;
mod restrict;
mod rounding;
mod selects;
mod soft_float;
mod spaces;
mod specialize;
mod sroa;
mod subexpressions;
mod subroutines;
mod tagged_pointers;
mod unroll;
mod vectorizer;
mod vectors;
mod warps;

use std::hash::BuildHasher;

use crate::analysis::divergence::Group;
use crate::analysis::ranges::Ranges;
use crate::ir::{Function, Kernel, Passing, Program};
use crate::{Interface, Language, Result, Specialization, Target, Warps, canonical, text, verify};

/// One kernel on its way through the passes.
pub struct Job<'a> {
    pub program: Program,
    pub target: &'a Target,
    pub launch: &'a Specialization,
    /// What the passes have found out for the runtime.
    pub interface: Interface,
    /// Bytes of [`crate::ir::Object::Scratch`].
    pub scratch_per_thread: u32,
    passing: Vec<Passing>,
    is_scheduled: bool,
    checks: Option<check::Table>,
}

/// A pass is given canonical form. It may leave any well-typed program.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    run: Run,
    is_only_for_ptx: bool,
}

#[derive(Clone, Copy)]
enum Run {
    EachFunction(fn(&mut Function)),
    Always(fn(&mut Job)),
    MayFail(fn(&mut Job) -> Result<()>),
}

const fn pass(name: &'static str, run: Run) -> Pass {
    Pass { name, run, is_only_for_ptx: false }
}

const fn for_ptx(pass: Pass) -> Pass {
    Pass { is_only_for_ptx: true, ..pass }
}

use Run::{Always, EachFunction, MayFail};

const SROA: Pass = pass("sroa", MayFail(sroa::run));
const CONSTANTS: Pass = pass("constants", EachFunction(constants::run));
const INTEGERS: Pass = pass("integers", Always(integers::run));
const UNROLL: Pass = pass("unroll", MayFail(unroll::run));
const INVARIANTS: Pass = pass("invariants", EachFunction(invariants::run));
const SUBEXPRESSIONS: Pass = pass("subexpressions", EachFunction(subexpressions::run));

pub const PIPELINE: &[Pass] = &[
    // One function, with its values in registers.
    pass("bulk_memory", EachFunction(bulk_memory::expand)),
    SROA,
    pass("inline", MayFail(inline::run)),
    pass("merged_arguments", Always(merged_arguments::run)),
    pass("copy_aggregates", Always(arguments::copy_changed_aggregates)),
    SROA,
    pass("address_queries", Always(address_queries::run)),
    // What must not depend on the launch, so that every variant gives the same results.
    pass("contract", Always(contract::run)),
    CONSTANTS,
    pass("wave_size", Always(|job| warps::wave_size::run(&mut job.program))),
    pass("restrict", Always(restrict::run)),
    // Optimisation.
    pass("specialize", Always(specialize::run)),
    CONSTANTS,
    UNROLL,
    SROA,
    INVARIANTS,
    SUBEXPRESSIONS,
    // The model of a warp.
    pass("reload", EachFunction(warps::reload::run)),
    pass("yields", Always(warps::yields::run)),
    pass("late_loads", Always(warps::late_loads::run)),
    pass("check_sync_points", Always(check::sync_points::run)),
    pass("lockstep", Always(warps::lockstep::run)),
    pass("scheduler", Always(warps::scheduler::run)),
    pass("early_exits", Always(warps::early_exits::run)),
    pass("linearize", Always(warps::linearize::run)),
    pass("warp_operations", Always(warps::operations::run)),
    pass("small_blocks", Always(warps::small_blocks::run)),
    for_ptx(pass("repeated_branches", EachFunction(repeated_branches::run))),
    for_ptx(pass("selects", MayFail(|job| selects::run(job.kernel_mut())))),
    for_ptx(pass("accumulators", EachFunction(accumulators::run))),
    // What the device has no instruction for.
    pass("intrinsics", MayFail(intrinsics::expand)),
    pass("maths", Always(|job| maths::replace_inaccurate(&mut job.program.functions[0], job.target))),
    for_ptx(INVARIANTS),
    for_ptx(SUBEXPRESSIONS),
    pass("atomics", Always(atomics::expand)),
    pass("check_accesses", MayFail(check::accesses::run)),
    pass("private_layout", Always(private_layout::run)),
    pass("pairs", Always(pairs::split)),
    pass("geometry", Always(specialize::fold_geometry)),
    CONSTANTS,
    for_ptx(INTEGERS),
    pass("coarsen", MayFail(coarsen::run)),
    pass("division", Always(division::run)),
    pass("soft_float", MayFail(soft_float::run)),
    // What other drivers' optimisers do, and NVIDIA's assembler does not.
    for_ptx(INTEGERS),
    for_ptx(pass("partial_unroll", MayFail(partial_unroll::run))),
    for_ptx(CONSTANTS),
    for_ptx(SUBEXPRESSIONS),
    for_ptx(pass("neighbours", EachFunction(neighbours::run))),
    for_ptx(pass("loads", Always(loads::run))),
    for_ptx(pass("rare_operands", Always(rare_operands::run))),
    for_ptx(INVARIANTS),
    for_ptx(SUBEXPRESSIONS),
    // The writer's terms.
    pass("flatten", Always(warps::sub_groups::flatten)),
    pass("spill_aggregates", Always(arguments::spill_aggregates)),
    pass("structurize", Always(warps::structure::run)),
    pass("spaces", Always(spaces::assign)),
    pass("vectors", Always(vectors::run)),
    pass("tagged_pointers", Always(tagged_pointers::run)),
    pass("bind", MayFail(arguments::bind)),
    pass("check_table", Always(check::describe)),
    pass("hide_shared", Always(hide_shared::run)),
];

impl<'a> Job<'a> {
    /// The program must be well typed.
    pub fn new(mut program: Program, target: &'a Target, launch: &'a Specialization) -> Result<Self> {
        program.functions.iter_mut().try_for_each(canonical::restore)?;
        // A vector has no code without it.
        let gains_from_block_size = target.warps == Warps::Vector;
        let interface =
            Interface { gains_from_block_size, signature: program.signature.clone(), ..Interface::default() };
        Ok(Self {
            program,
            target,
            launch,
            interface,
            scratch_per_thread: 0,
            passing: Vec::new(),
            is_scheduled: false,
            checks: None,
        })
    }

    /// Runs a pass, and restores canonical form.
    pub fn run(&mut self, pass: &Pass) -> Result<()> {
        if pass.is_only_for_ptx && self.target.language != Language::Ptx {
            return Ok(());
        }
        let fingerprint = |function: &Function| rustc_hash::FxBuildHasher.hash_one(function);
        let before: Vec<_> = self.program.functions.iter().map(fingerprint).collect();
        match pass.run {
            EachFunction(run) => self.program.functions.iter_mut().for_each(run),
            Always(run) => run(self),
            MayFail(run) => run(self)?,
        }
        let mut changed = false;
        for (function, before) in self.program.functions.iter_mut().zip(before) {
            if fingerprint(function) != before {
                canonical::restore(function)?;
                changed = true;
            }
        }
        if cfg!(debug_assertions) && changed {
            verify::canonical(&self.program).unwrap_or_else(|fault| panic!("after `{}`: {fault}", pass.name));
        }
        Ok(())
    }

    /// Runs the whole pipeline.
    pub fn lower(mut self) -> Result<(Kernel, Interface)> {
        PIPELINE.iter().try_for_each(|pass| self.run(pass))?;
        let stays_scalar = vectorizer::must_stay_off(&self);
        let Program { mut functions, shared, lanes, files, symbols, .. } = self.program;
        let (function, passing, block_size) = (
            functions.remove(0),
            self.passing,
            self.launch.block.map(|block| self.interface.driver_block(block)),
        );
        Ok((
            Kernel {
                function,
                callees: functions,
                passing,
                shared,
                block_size,
                lanes,
                files,
                symbol: symbols.kernel,
                stays_scalar,
            },
            self.interface,
        ))
    }

    /// Runs the whole pipeline, and returns the program as text at the start and after each pass that changed it.
    pub fn stages(mut self) -> Result<Vec<(&'static str, String)>> {
        let mut stages = vec![("reading", text::print(&self.program))];
        for pass in PIPELINE {
            self.run(pass)?;
            stages.push((pass.name, text::print(&self.program)));
        }
        stages.dedup_by(|later, earlier| later.1 == earlier.1);
        Ok(stages)
    }

    fn ranges(&self) -> Ranges {
        Ranges::in_launch(self.kernel(), self.launch, self.interface.blocks_in_one.unwrap_or(1))
    }

    fn kernel(&self) -> &Function {
        &self.program.functions[0]
    }

    fn kernel_mut(&mut self) -> &mut Function {
        &mut self.program.functions[0]
    }

    /// How this kernel's warps run on the target.
    pub fn warps(&self) -> Warps {
        match self.target.warps {
            Warps::Hardware if self.program.lanes != 32 => Warps::Emulated,
            Warps::SubGroups { .. } => Warps::Emulated,
            warps => warps,
        }
    }

    /// Its warps are planned as emulated ones, but their operations are the hardware's. No driver that we can test runs
    /// those together with the scheduler's rounds.
    fn has_sub_groups(&self) -> bool {
        matches!(self.target.warps, Warps::SubGroups { lanes } if lanes >= self.program.lanes)
            && !self.is_scheduled
    }

    fn warp_group(&self) -> Group {
        Group::Warp { lanes: self.program.lanes, block: self.launch.block }
    }
}
