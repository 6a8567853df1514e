//! Joins kernels into one, in which each thread runs them one after another.
//!
//! That gives the same results as separate launches if no thread touches memory that another one writes in another of
//! the kernels. [`Fusible::reaches`] tells what the runtime needs to prove that for a launch's pointers.

use std::collections::BTreeMap;

use super::{Job, PIPELINE, inline};
use crate::analysis::nest::Nest;
use crate::analysis::origins::Origins;
use crate::ir::*;
use crate::{Parameter, Result, Signature, Specialization, Target};

/// A longer kernel, or one with a loop, takes too long for the cost of its launch to matter.
const MOST_INSTRUCTIONS: u64 = 400;

/// A short kernel whose threads never meet, and that reaches memory only through its pointer parameters.
pub struct Fusible {
    function: Function,
    pub signature: Signature,
}

/// How a launch uses one pointer parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    pub index: u32,
    pub written: bool,
    /// Thread `n` of the grid touches only the so many bytes that lie `n` times as many after the pointer.
    pub element_size: Option<u32>,
}

/// `start + thread * threadIdx.x + block * blockIdx.x`.
#[derive(Clone, Copy, Default)]
struct Affine {
    start: i128,
    thread: i128,
    block: i128,
}

impl Affine {
    fn constant(start: i128) -> Self {
        Self { start, ..Self::default() }
    }

    fn plus(self, other: Self, times: i128) -> Self {
        Self {
            start: self.start + other.start * times,
            thread: self.thread + other.thread * times,
            block: self.block + other.block * times,
        }
    }

    fn times(self, other: Self) -> Option<Self> {
        let scale =
            |x: Self, y: Self| (y.thread == 0 && y.block == 0).then(|| Self::default().plus(x, y.start));
        scale(self, other).or(scale(other, self))
    }
}

impl Fusible {
    /// `None` if the kernel is not of that kind.
    pub fn new(program: Program, target: &Target) -> Result<Option<Self>> {
        let general = Specialization::default();
        let mut job = Job::new(program, target, &general)?;
        // These passes decide how the kernel rounds.
        PIPELINE.iter().take_while(|pass| pass.name != "restrict").try_for_each(|pass| job.run(pass))?;
        let (function, signature) = (job.program.functions.swap_remove(0), job.program.signature);
        let origins = Origins::new(&function);
        let is_plain = |inst: &Inst| match inst.op {
            Op::Load(access) | Op::Store(access) => {
                !access.volatile && origins.of(inst.args[0]).object().is_some()
            }
            Op::Address(object) => {
                matches!(object, Object::Pointee { .. } | Object::Aggregate(_) | Object::Private(_))
            }
            Op::Intrinsic(Intrinsic::LaneId) => false,
            op => op.is_pure(),
        };
        let fits = function.size() <= MOST_INSTRUCTIONS
            && function.insts().all(is_plain)
            && Nest::new(&function).loops.is_empty();
        Ok(fits.then_some(Self { function, signature }))
    }

    /// Its instructions.
    pub fn size(&self) -> u64 {
        self.function.size()
    }

    /// What a launch of `blocks` blocks of `threads`, both along x alone, does with each pointer that it uses.
    pub fn reaches(&self, blocks: u32, threads: u32) -> Vec<Reach> {
        let (function, origins) = (&self.function, Origins::new(&self.function));
        let offsets = self.affine_values(blocks, threads);
        let mut reaches = BTreeMap::new();
        for inst in function.insts() {
            let (written, size) = match inst.op {
                Op::Load(_) => {
                    (false, inst.results.iter().map(|&reg| function.type_of(reg).size()).sum::<u32>())
                }
                Op::Store(_) => {
                    (true, inst.args[1..].iter().map(|&value| function.type_of(value).size()).sum())
                }
                _ => continue,
            };
            let Some(Object::Pointee { index, .. }) = origins.of(inst.args[0]).object() else { continue };
            let is_own_element = |at: &Affine| {
                at.block == at.thread * i128::from(threads) && at.start + i128::from(size) <= at.thread
            };
            let offset = inst.args[0].reg().and_then(|reg| offsets[reg.index()]).filter(is_own_element);
            let element_size = offset.and_then(|at| at.thread.try_into().ok());
            let reach = reaches.entry(index).or_insert(Reach { index, written, element_size });
            reach.written |= written;
            reach.element_size.take_if(|known| element_size != Some(*known));
        }
        reaches.into_values().collect()
    }

    /// Each integer, and each pointer's offset from its parameter, that is exactly affine in the thread's indexes.
    /// Such a value is never negative and never wraps, so it is the same however it is extended.
    fn affine_values(&self, blocks: u32, threads: u32) -> Vec<Option<Affine>> {
        let mut values = vec![None; self.function.types.len()];
        for inst in self.function.insts() {
            let Some(result) = inst.result() else { continue };
            let of = |position: usize| match inst.args[position] {
                Value::Const(Type::I32 | Type::I64, bits) => {
                    (bits < 1 << 40).then(|| Affine::constant(bits.into()))
                }
                value => values[value.reg()?.index()],
            };
            let evaluate = || match inst.op {
                Op::Address(Object::Pointee { .. }) => Some(Affine::default()),
                Op::Geometry(Geometry::ThreadIdx, 0) => Some(Affine { thread: 1, ..Affine::default() }),
                Op::Geometry(Geometry::BlockIdx, 0) => Some(Affine { block: 1, ..Affine::default() }),
                Op::Geometry(Geometry::BlockDim, 0) => Some(Affine::constant(threads.into())),
                Op::Geometry(Geometry::GridDim, 0) => Some(Affine::constant(blocks.into())),
                Op::Geometry(Geometry::BlockDim | Geometry::GridDim, _) => Some(Affine::constant(1)),
                Op::Geometry(..) => Some(Affine::default()),
                Op::Convert(Convert::Resize | Convert::SignExtend) => of(0),
                Op::Offset | Op::Int(IntOp::Add) | Op::NoWrap(IntOp::Add) => Some(of(0)?.plus(of(1)?, 1)),
                Op::Int(IntOp::Mul) | Op::NoWrap(IntOp::Mul) => of(0)?.times(of(1)?),
                Op::Int(IntOp::Shl) | Op::NoWrap(IntOp::Shl) => {
                    of(0)?.times(Affine::constant(1 << inst.args[1].constant().filter(|&shift| shift < 32)?))
                }
                _ => None,
            };
            let is_exact = |it: &Affine| {
                // With a single thread or block, the factor itself must still be in range.
                let largest = it.start
                    + it.thread * i128::from(threads.max(2) - 1)
                    + it.block * i128::from(blocks.max(2) - 1);
                largest < 1 << (self.function.type_of(result).bits().min(48) - 1)
            };
            values[result.index()] = evaluate().filter(is_exact);
        }
        values
    }

    /// The kernel as a function of the fused one, whose parameters stand in for its own as `parameters` says.
    fn as_part(&self, parameters: &[u32], apart: &[u32]) -> Function {
        let mut function = self.function.clone();
        for block in &mut function.blocks {
            for inst in &mut block.insts {
                inst.location = Location::default();
                match &mut inst.op {
                    Op::Argument(index) | Op::Address(Object::Aggregate(index)) => {
                        *index = parameters[*index as usize]
                    }
                    // Another part may write what this one was promised would not change.
                    Op::Address(Object::Pointee { index, restrict }) => {
                        *index = parameters[*index as usize];
                        *restrict = apart.contains(index);
                    }
                    // A product of one part must not fuse into a sum of the next.
                    Op::Float(_, freedom) => *freedom = Freedom::Exact,
                    _ => {}
                }
            }
            if block.terminator.targets().is_empty() {
                block.terminator = Terminator::Return(Values::new());
            }
        }
        // Parts may share a scalar's bits, and take them for different types.
        function.rewrite(|b, inst| match (inst.op, inst.result().map(|result| b.type_of(result))) {
            (Op::Argument(_), Some(ty)) => {
                Outcome::Replace(b.cast(b.emit(inst.op, Type::int(8 * ty.size()), &[]), ty))
            }
            _ => Outcome::Keep,
        });
        function
    }
}

/// Each part comes with the fused kernel's parameter for each of its own. Those are numbered in the order of their
/// first use. The pointers among `apart` reach no byte that is also reached through another, unless both only read it.
pub fn fuse(parts: &[(&Fusible, &[u32])], apart: &[u32]) -> Result<Program> {
    let mut signature = Signature::default();
    for (part, numbers) in parts {
        for (parameter, &number) in part.signature.parameters.iter().zip(*numbers) {
            if number as usize == signature.parameters.len() {
                // A type's size is a multiple of its alignment.
                let offset = signature.size.next_multiple_of(1 << parameter.size.max(1).trailing_zeros());
                signature.parameters.push(Parameter { offset, ..*parameter });
                signature.size = offset + parameter.size;
            }
        }
    }
    let b = Builder::start();
    (1..=parts.len()).for_each(|part| b.effect(Op::Call(part), &[]));
    let functions =
        [b.finish()].into_iter().chain(parts.iter().map(|(part, numbers)| part.as_part(numbers, apart)));
    let (kernel, _) = inline::flatten_all(&functions.collect::<Vec<_>>())?;
    Ok(Program { functions: vec![kernel], signature, lanes: 32, ..Program::default() })
}
