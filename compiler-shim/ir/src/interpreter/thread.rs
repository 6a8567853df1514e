//! One thread's registers, and the instructions that concern no other thread.

use super::memory::Memory;
use super::{Launch, Trap};
use crate::analysis::reach::Position;
use crate::ir::*;

/// A loop that reads `volatile` memory is taken to be waiting after this many rounds, even if it counts them.
const PATIENCE: u32 = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    /// At a barrier or a masked operation.
    Waiting,
    Done,
}

pub struct Thread<'a> {
    function: &'a Function,
    pub number: usize,
    pub position: Position,
    pub state: State,
    regs: Vec<u64>,
    /// By each loop's header: the memory's version at the start of the last round, and how many rounds have polled.
    rounds: Vec<(u64, u32)>,
    /// The version of memory at which it was found to be going round in vain.
    pub spins_at: Option<u64>,
    /// The addresses that it has read in a way that can poll, and not written since. The latest is last.
    pub watched: smallvec::SmallVec<[u64; 8]>,
    polled: bool,
}

/// What a thread's instructions need of its block.
pub struct Surroundings<'a> {
    pub launch: &'a Launch,
    pub index: [u32; 3],
    pub lanes: usize,
    pub memory: Memory<'a>,
    /// For each register, whether anything reads it.
    pub is_read: Vec<bool>,
}

impl<'a> Thread<'a> {
    pub fn new(function: &'a Function, number: usize) -> Self {
        let (regs, rounds) = (vec![0; function.types.len()], vec![(0, 0); function.blocks.len()]);
        Self {
            function,
            number,
            position: (0, 0),
            state: State::Running,
            regs,
            rounds,
            spins_at: None,
            watched: Default::default(),
            polled: false,
        }
    }

    /// The instruction that it runs next, unless that is a terminator.
    pub fn inst(&self) -> Option<&'a Inst> {
        self.function.blocks[self.position.0].insts.get(self.position.1)
    }

    pub fn get(&self, value: Value) -> u64 {
        match value {
            Value::Reg(reg) => self.regs[reg.index()],
            Value::Const(_, bits) => bits,
        }
    }

    /// Goes past its instruction, which has this result if it has any.
    pub fn finish(&mut self, result: u64) {
        if let Some(reg) = self.inst().and_then(Inst::result) {
            self.regs[reg.index()] = result & low_bits(self.function.type_of(reg).bits());
        }
        (self.position.1, self.state) = (self.position.1 + 1, State::Running);
    }

    /// Runs an instruction that is no sync point, or a terminator.
    pub fn step(&mut self, around: &mut Surroundings) -> Result<(), Trap> {
        let Some(inst) = self.inst() else {
            self.leave_block(around.memory.version);
            return Ok(());
        };
        let result = match inst.op {
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => {
                let address = self.get(inst.args[0]);
                self.access(inst, address, around)
                    .ok_or(Trap::BadAddress { block: self.position.0, address })?
            }
            _ => self
                .compute(inst, around)
                .ok_or_else(|| Trap::Unsupported(crate::text::instruction(self.function, inst)))?,
        };
        self.finish(result);
        Ok(())
    }

    fn leave_block(&mut self, version: u64) {
        let to = match &self.function.blocks[self.position.0].terminator {
            Terminator::Jump(to, values) => {
                let passed: smallvec::SmallVec<[u64; 16]> =
                    values.iter().map(|&value| self.get(value)).collect();
                let mut is_same = true;
                for (reg, value) in self.function.blocks[*to].parameters.iter().zip(passed) {
                    is_same &= std::mem::replace(&mut self.regs[reg.index()], value) == value;
                }
                let (earlier, mut polls) = self.rounds[*to];
                if *to <= self.position.0 {
                    polls += u32::from(std::mem::take(&mut self.polled));
                    let is_in_vain = is_same && earlier == version || polls > 0 && polls % PATIENCE == 0;
                    self.spins_at = is_in_vain.then_some(version);
                }
                self.rounds[*to] = (version, if *to <= self.position.0 { polls } else { 0 });
                *to
            }
            Terminator::Branch(condition, targets) => targets[usize::from(self.get(*condition) == 0)],
            Terminator::Switch { value, cases, default } => {
                cases.iter().find(|case| case.0 == self.get(*value)).map_or(*default, |case| case.1)
            }
            Terminator::Return(_) | Terminator::Exit => return self.state = State::Done,
        };
        self.position = (to, 0);
    }

    fn compute(&self, inst: &Inst, around: &mut Surroundings) -> Option<u64> {
        let ty = inst.result().map_or(Type::Bool, |reg| self.function.type_of(reg));
        Some(match inst.op {
            Op::Undefined | Op::Fence(_) => 0,
            Op::Argument(index) => around.memory.load(around.memory.argument(index), ty.size())?,
            Op::Address(object) => around.memory.address(object, self.number)?,
            Op::Geometry(geometry, axis) => {
                let (block, axis) = (around.launch.block, usize::from(axis));
                u64::from(match geometry {
                    Geometry::ThreadIdx => {
                        self.number as u32 / block[..axis].iter().product::<u32>() % block[axis]
                    }
                    Geometry::BlockIdx => around.index[axis],
                    Geometry::BlockDim => block[axis],
                    Geometry::GridDim => around.launch.grid[axis],
                })
            }
            Op::Intrinsic(Intrinsic::LaneId) => (self.number % around.lanes) as u64,
            op => {
                let mut args = [Value::FALSE; 3];
                for (slot, &arg) in args.iter_mut().zip(&inst.args) {
                    *slot = Value::Const(self.function.type_of(arg), self.get(arg));
                }
                let args = args.get(..inst.args.len())?;
                evaluate(op, ty, args).or_else(|| approximate(op, ty, args))?
            }
        })
    }

    /// Returns the first value that it read.
    fn access(&mut self, inst: &Inst, address: u64, around: &mut Surroundings) -> Option<u64> {
        let ty = self.function.type_of(inst.result().map_or_else(|| inst.args[1], Value::Reg));
        let (memory, size) = (&mut around.memory, ty.size());
        let align = if let Op::Load(access) | Op::Store(access) = inst.op { access.align } else { size };
        let old = memory.load(address, size).filter(|_| address.is_multiple_of(align.into()))?;
        let places = (address..).step_by(size as usize);
        match inst.op {
            Op::Load(_) => {
                for (reg, place) in inst.results.iter().zip(places) {
                    self.regs[reg.index()] = memory.load(place, size)?;
                }
            }
            Op::Atomic(op, _) => {
                let operand = |position: usize| inst.args.get(position).map_or(0, |&arg| self.get(arg));
                memory.store(
                    address,
                    size,
                    updated(op, ty, old, operand(1), operand(2)) & low_bits(ty.bits()),
                )?;
            }
            _ => inst.args[1..]
                .iter()
                .zip(places)
                .try_for_each(|(&value, place)| memory.store(place, size, self.get(value)))?,
        }
        if !inst.result().is_some_and(|reg| around.is_read[reg.index()]) {
            self.watched.retain(|&mut watched| watched != address);
        } else if inst.op.has_effects() {
            self.polled = true;
            self.watched.retain(|&mut watched| watched != address);
            self.watched.push(address);
        }
        Some(old)
    }
}

/// What an atomic with the operands `x` and `y` makes of `old`.
#[inline]
pub fn updated(op: AtomicOp, ty: Type, old: u64, x: u64, y: u64) -> u64 {
    let (signed, real) = (|bits: &u64| sign_extend(*bits, ty.bits()), |bits| float_value(ty, bits));
    match op {
        AtomicOp::Load => old,
        AtomicOp::Store | AtomicOp::Exchange => x,
        AtomicOp::CompareExchange => [old, y][usize::from(old == x)],
        AtomicOp::Add => old.wrapping_add(x),
        AtomicOp::And => old & x,
        AtomicOp::Or => old | x,
        AtomicOp::Xor => old ^ x,
        AtomicOp::SMin => std::cmp::min_by_key(old, x, signed),
        AtomicOp::SMax => std::cmp::max_by_key(old, x, signed),
        AtomicOp::UMin => old.min(x),
        AtomicOp::UMax => old.max(x),
        AtomicOp::FloatAdd => float_bits(ty, real(old) + real(x)),
        AtomicOp::FloatMin => float_bits(ty, real(old).min(real(x))),
        AtomicOp::FloatMax => float_bits(ty, real(old).max(real(x))),
        AtomicOp::WrappingIncrement => (old + 1) * u64::from(old < x),
        AtomicOp::WrappingDecrement => old.wrapping_sub(1).min(x),
    }
}

/// The functions whose last bits differ between devices, as the host computes them.
fn approximate(op: Op, ty: Type, args: &[Value]) -> Option<u64> {
    let Op::Library(function) = op else { return None };
    let operand = |position: usize| float_value(ty, args[position].constant().unwrap_or(0));
    let result = match function {
        Library::fmin => operand(0).min(operand(1)),
        Library::fmax => operand(0).max(operand(1)),
        Library::pow => operand(0).powf(operand(1)),
        Library::exp => operand(0).exp(),
        Library::log => operand(0).ln(),
        Library::exp2 | Library::native_exp2 => operand(0).exp2(),
        Library::log2 | Library::native_log2 => operand(0).log2(),
        Library::sin | Library::native_sin => operand(0).sin(),
        Library::cos | Library::native_cos => operand(0).cos(),
        Library::rsqrt | Library::native_rsqrt => operand(0).sqrt().recip(),
        _ => return None,
    };
    Some(float_bits(ty, result))
}
