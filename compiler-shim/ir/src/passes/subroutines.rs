//! Moves the functions that were not inlined into the kernel, with their frames on a stack of our own.
//!
//! A call stores its number in the new frame and jumps; a return switches on that number. A frame holds the
//! number, the function's private memory, and the registers that a recursive call would overwrite.

use std::collections::BTreeMap;

use super::inline::{Instance, splice};
use crate::analysis::liveness;
use crate::ir::{Allocation, BlockId, Builder, Function, Object, Op, Outcome, Reg, Terminator, Type, Value};
use crate::log::Fault;
use crate::{Result, canonical, limits, runtime_functions};

pub struct Subroutine {
    pub function: Function,
    pub recursive: bool,
}

#[derive(Default)]
struct Frame {
    size: u64,
    /// The offset of each private allocation that is in use.
    privates: BTreeMap<u32, u64>,
    saved_offset: u64,
    /// For each call in order, the registers to save around it.
    saved: Vec<Vec<Reg>>,
}

impl Frame {
    fn new(subroutine: &Subroutine, align: u64) -> Result<Self> {
        let function = &subroutine.function;
        let mut frame = Self { size: 8, ..Self::default() };
        for inst in function.insts() {
            if let Op::Address(Object::Private(index)) = inst.op
                && !frame.privates.contains_key(&index)
            {
                let allocation = function.privates[index as usize];
                let offset = frame.size.next_multiple_of(allocation.align.into());
                frame.privates.insert(index, offset);
                frame.size = offset + allocation.size;
                limits::PRIVATE_BYTES.check(frame.size)?;
            }
        }
        if subroutine.recursive {
            frame.saved = liveness::across_calls(function)?;
        }
        frame.saved_offset = frame.size.next_multiple_of(8);
        let most_saved = frame.saved.iter().map(Vec::len).max().unwrap_or(0);
        frame.size = (frame.saved_offset + 8 * most_saved as u64).next_multiple_of(align);
        Ok(frame)
    }
}

/// How a subroutine is entered and left.
struct Linkage {
    prologue: BlockId,
    epilogue: BlockId,
    arguments: Vec<Reg>,
    results: Vec<Reg>,
    /// Where each of its calls goes on.
    return_points: Vec<(u64, BlockId)>,
}

struct Stack {
    memory: Object,
    /// The offset of the running function's frame.
    frame: Reg,
}

impl Stack {
    fn at(&self, b: &Builder, offset: u64) -> Value {
        b.offset(b.offset(b.address(self.memory), self.frame), offset as i64)
    }
}

pub fn link(
    kernel: &mut Function,
    mut subroutines: BTreeMap<usize, Subroutine>,
    recursion_size: u32,
) -> Result<()> {
    if subroutines.is_empty() {
        return Ok(());
    }
    subroutines.values_mut().for_each(|subroutine| canonical::leave_ssa(&mut subroutine.function));
    let privates = subroutines.values().flat_map(|subroutine| &subroutine.function.privates);
    let align = privates.map(|allocation| allocation.align).fold(8, u32::max);
    let frames = subroutines
        .values()
        .map(|subroutine| Frame::new(subroutine, align.into()))
        .collect::<Result<Vec<_>>>()?;
    let recurses = subroutines.values().any(|subroutine| subroutine.recursive);
    let size =
        frames.iter().map(|frame| frame.size).sum::<u64>() + if recurses { recursion_size.into() } else { 0 };

    let start = kernel.open_entry();
    let own_blocks = 1..kernel.blocks.len();
    let stack = kernel.build(|b| {
        b.jump(start);
        Stack {
            memory: Object::Private(b.new_private(Allocation { size, align })),
            frame: b.variable(Value::i32(0)),
        }
    });

    let (mut linkages, mut instances) = (BTreeMap::new(), Vec::new());
    for ((&number, subroutine), frame) in subroutines.iter().zip(&frames) {
        let last_start = recurses.then_some(size - frame.size);
        let (linkage, instance) = kernel.build(|b| place(b, &subroutine.function, &stack, last_start));
        linkages.insert(number, linkage);
        instances.push(instance);
    }

    lower_calls(kernel, own_blocks, &Frame::default(), |reg| reg, &stack, &mut linkages);
    for (instance, frame) in instances.iter().zip(&frames) {
        lower_calls(kernel, instance.blocks.clone(), frame, |reg| instance.reg(reg), &stack, &mut linkages);
    }
    for mut linkage in linkages.into_values() {
        let Some((_, default)) = linkage.return_points.pop() else { continue };
        kernel.build(|b| {
            b.move_to(linkage.epilogue);
            b.terminate(Terminator::Switch {
                value: b.load(Type::I32, stack.at(b, 0)),
                cases: linkage.return_points,
                default,
            });
        });
    }
    Ok(())
}

/// Copies a subroutine into the kernel. Its frame overflows the stack if it starts after `last_start`.
fn place(b: &Builder, function: &Function, stack: &Stack, last_start: Option<u64>) -> (Linkage, Instance) {
    let returned = function.blocks.iter().find(|block| matches!(block.terminator, Terminator::Return(_)));
    let returned = returned.map_or(&[][..], |block| block.terminator.args());
    let results: Vec<_> = returned.iter().map(|&value| b.new_reg(function.type_of(value))).collect();
    let (prologue, epilogue) = (b.new_block(), b.new_block());
    // The numbers of its privates stay its own until `lower_calls` moves them into the frame.
    let instance = splice(b, function, &results, epilogue, |index, _| index as u32);

    b.move_to(prologue);
    if let Some(last_start) = last_start {
        b.when(b.ult(Value::i32(last_start as i64), stack.frame), || {
            runtime_functions::fault(b, Fault::StackOverflow)
        });
    }
    let caller = b.new_reg(Type::I32);
    b.store(stack.at(b, 0), caller);
    let mut arguments = vec![caller];
    for &parameter in &instance.parameters {
        arguments.push(b.new_reg(b.type_of(parameter)));
        b.set(parameter, arguments[arguments.len() - 1]);
    }
    b.jump(instance.blocks.start);
    (Linkage { prologue, epilogue, arguments, results, return_points: Vec::new() }, instance)
}

fn lower_calls(
    kernel: &mut Function,
    blocks: std::ops::Range<BlockId>,
    frame: &Frame,
    rename: impl Fn(Reg) -> Reg,
    stack: &Stack,
    linkages: &mut BTreeMap<usize, Linkage>,
) {
    let mut saved = frame.saved.iter();
    kernel.rewrite_blocks(blocks, |b, inst| {
        if let Op::Address(Object::Private(index)) = inst.op {
            return frame
                .privates
                .get(&index)
                .map_or(Outcome::Keep, |&offset| Outcome::Replace(stack.at(b, offset)));
        }
        let Op::Call(number) = inst.op else { return Outcome::Keep };
        let callee = linkages.get_mut(&number).expect("every call that is left is to a subroutine");
        let saved =
            (frame.saved_offset..).step_by(8).zip(saved.next().into_iter().flatten().map(|&reg| rename(reg)));
        saved.clone().for_each(|(offset, reg)| b.store(stack.at(b, offset), reg));
        let call = callee.return_points.len() as u64;
        let args = [Value::i32(call as i64)].into_iter().chain(inst.args.iter().copied());
        callee.arguments.iter().zip(args).for_each(|(&argument, value)| b.set(argument, value));
        b.set(stack.frame, b.add(stack.frame, frame.size as i64));

        callee.return_points.push((call, b.leave(Terminator::jump(callee.prologue))));
        b.set(stack.frame, b.sub(stack.frame, frame.size as i64));
        saved.for_each(|(offset, reg)| b.set(reg, b.load(b.type_of(reg), stack.at(b, offset))));
        inst.results.iter().zip(&callee.results).for_each(|(&result, &value)| b.set(result, value));
        Outcome::Remove
    });
}
