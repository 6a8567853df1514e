//! Lowers a program, step by step, to one function that a writer can spell for the target.

mod arguments;
mod atomics;
mod bulk_memory;
mod coarsen;
mod contract;
mod division;
mod inline;
mod intrinsics;
mod maths;
mod narrow_floats;
mod pairs;
mod promote;
mod ranges;
mod reducible;
mod rounding;
mod simplify;
mod spaces;
mod specialize;
mod subroutines;
mod sync;

use crate::ir::{Kernel, Program, Type};
use crate::{DEFAULT_STACK_SIZE, Error, Interface, Result, Signature, Specialization, Target};

pub fn lower(
    program: Program,
    signature: Signature,
    target: &Target,
    launch: &Specialization,
) -> Result<(Kernel, Interface)> {
    let Program { mut functions, shared } = program;
    for function in &mut functions {
        simplify::run(function);
        bulk_memory::expand(function);
        promote::run(function);
    }
    let (mut kernel, subroutines) = inline::run(&functions)?;
    subroutines::link(&mut kernel, subroutines, launch.stack_size.unwrap_or(DEFAULT_STACK_SIZE))?;
    let function = &mut kernel;
    simplify::run(function);
    arguments::copy_changed_aggregates(function, &signature);
    promote::run(function);

    // Fusing comes before all that depends on the launch, so that every variant rounds alike.
    contract::run(function);
    let opportunities = specialize::opportunities(function);
    // Threads talk through `__restrict__` pointers too, and a driver would move those accesses past barriers.
    if specialize::communicates(function) {
        specialize::drop_restrict(function, target.ptx().is_some());
    }
    reducible::run(function)?;
    let scratch_per_thread = sync::lower(function, target)?;
    intrinsics::expand(function, target)?;
    maths::replace_inaccurate(function, target);
    atomics::expand(function, target);
    if target.ptx().is_some() {
        pairs::split(function);
    }
    specialize::apply(function, launch);
    let blocks_in_one = coarsen::run(function, launch)?;
    division::run(function, target);
    arguments::spill_aggregates(function, &signature, launch.argument_space);
    simplify::run(function);
    reducible::run(function)?;
    simplify::order_blocks(function)?;

    if !target.fp64
        && function.insts().any(|inst| inst.results.iter().any(|&reg| function.type_of(reg) == Type::F64))
    {
        return Err(Error::Unsupported("`double` on this device".into()));
    }
    spaces::assign(function, target);
    let (passing, shared, interface) =
        arguments::bind(function, signature, &shared, scratch_per_thread, target)?;
    Ok((
        Kernel { function: kernel, passing, shared, block_size: launch.block },
        Interface { opportunities, blocks_in_one, ..interface },
    ))
}
