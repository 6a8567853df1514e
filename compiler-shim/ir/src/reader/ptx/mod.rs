//! Lowers inline PTX, so that it runs on every device. `rosehip_ptx` has parsed it and checked its operands.
//!
//! A register has no type in PTX, only a size. Here it keeps the type that it was declared or passed with, and each
//! instruction casts its bits.

mod barriers;
mod bits;
mod comparisons;
mod conversions;
mod floats;
mod integers;
mod matrices;
mod memory;
mod native;
mod operands;
mod video;
mod warps;

use std::cell::RefCell;

use rosehip_ptx::{Atom, Binding, Instruction, Item, Statement};
use rustc_hash::FxHashMap;

use super::function::FunctionReader;
use super::{index, malformed};
use crate::ir::{BlockId, Builder, Reg, Terminator, Type, Value, Values};
use crate::log::Fault;
use crate::{Error, Result, runtime_functions};
pub(super) use barriers::clear_named_barriers;
use operands::register_type;

/// What one `asm` statement leaves for the later ones of its function.
#[derive(Default)]
pub(super) struct Registers {
    /// The registers of each name, with the innermost last.
    named: FxHashMap<String, Vec<Reg>>,
    /// The names that each open scope has declared.
    scopes: Vec<Vec<String>>,
    carry: Option<Reg>,
}

/// One instruction, while it is lowered.
struct Lowering<'a> {
    b: &'a Builder,
    reader: &'a FunctionReader<'a>,
    inst: &'a Instruction,
    /// What `%0`, `%1` and so on hold.
    bound: &'a [Value],
    /// The predicate on which its results depend.
    guard: Option<Value>,
    /// A register that it names but nothing has declared.
    undeclared: RefCell<Option<String>>,
}

impl FunctionReader<'_> {
    /// Reads an `OpAsmCallINTEL`.
    pub fn assembly(&mut self, call: index::Instruction) -> Result<Values> {
        let assembly = self.source.index.definition(call.operand(0)?)?;
        let template = assembly.string(2);
        let constraints = assembly.string(3 + template.len() / 4);
        let args = call.operands_from(1).iter().map(|&id| self.word(id)).collect::<Result<Vec<_>>>()?;
        let constant = |argument: usize| match *args.get(argument)? {
            Value::Const(ty, bits) => Some(crate::ir::sign_extend(bits, ty.bits().max(8))),
            _ => None,
        };
        let statement = rosehip_ptx::parse(&template, &constraints, constant).map_err(Error::Assembly)?;
        let result_types = self.types_of(call.ty)?;
        let bound = bind(self.b, &statement, &args, &result_types).ok_or_else(|| {
            malformed("an `asm` statement does not have the operands that its constraints name")
        })?;

        let labels: Vec<_> = (0..statement.label_count).map(|_| self.b.new_block()).collect();
        for item in &statement.items {
            self.item(item, &bound, &labels)?;
        }
        let outputs =
            statement.bindings.iter().zip(bound).filter(|(binding, _)| **binding == Binding::Output);
        Ok(outputs.map(|(_, value)| self.b.variable(value).into()).collect())
    }

    /// An operand's one scalar, or the bits of a short vector.
    fn word(&mut self, id: super::Id) -> Result<Value> {
        let (b, values) = (self.b, self.values(id)?);
        let bits: u32 = values.iter().map(|&value| b.type_of(value).bits()).sum();
        match values[..] {
            [value] => Ok(value),
            [_, _, ..] if bits <= 64 => Ok(operands::pack(b, &values, Type::int(bits))),
            _ => Err(Error::Unsupported("an operand of more than 64 bits in inline PTX".into())),
        }
    }

    fn item(&mut self, item: &Item, bound: &[Value], labels: &[BlockId]) -> Result<()> {
        let (b, registers) = (self.b, &mut self.ptx);
        match item {
            Item::OpenScope => registers.scopes.push(Vec::new()),
            Item::CloseScope => {
                for name in registers.scopes.pop().unwrap_or_default() {
                    registers.named.entry(name).or_default().pop();
                }
            }
            Item::Declare { name, ty } => {
                registers.named.entry(name.clone()).or_default().push(b.new_reg(register_type(*ty)));
                registers.scopes.last_mut().into_iter().for_each(|scope| scope.push(name.clone()));
            }
            &Item::Label(number) => {
                b.jump(labels[number]);
                b.move_to(labels[number]);
            }
            Item::Instruction(inst) => self.ptx_instruction(inst, bound, labels)?,
        }
        self.reached.charge(
            if matches!(item, Item::Instruction(inst) if inst.name() == "mma" && !self.reached.keeps(&inst.opcode))
            {
                1024
            } else {
                16
            },
        )
    }

    fn ptx_instruction(&mut self, inst: &Instruction, bound: &[Value], labels: &[BlockId]) -> Result<()> {
        if integers::reads_carry(inst) && self.ptx.carry.is_none() {
            let opcode = &inst.opcode;
            return Err(Error::Assembly(format!("`{opcode}` reads a carry that its function has not set")));
        }
        if inst.has("cc") {
            self.ptx.carry.get_or_insert_with(|| self.b.new_reg(Type::Bool));
        }
        self.reached.has_unaligned_barriers |= inst.name() == "barrier" && !inst.has("aligned");
        if barriers::is_named(inst) {
            barriers::reserve_named_barriers(self.reached);
        }
        let mut lowering =
            Lowering { b: self.b, reader: self, inst, bound, guard: None, undeclared: RefCell::default() };
        lowering.guard = inst.guard.as_ref().map(|guard| lowering.read(guard, rosehip_ptx::Type::PRED));
        // Arithmetic needs no branch: where the predicate fails, it is done and its results are dropped.
        if let Some(results) = lowering.arithmetic() {
            lowering.write(&results);
        } else if let Some(guard) = lowering.guard.take() {
            self.b.when(guard, || lowering.effect(labels));
        } else {
            lowering.effect(labels);
        }
        match lowering.undeclared.take() {
            Some(name) => {
                Err(Error::Assembly(format!("`{}` uses `{name}`, which is no register", inst.opcode)))
            }
            None => Ok(()),
        }
    }
}

/// The value of each binding. Those that the statement writes are registers of their own.
fn bind(b: &Builder, statement: &Statement, args: &[Value], result_types: &[Type]) -> Option<Vec<Value>> {
    let mut is_written = vec![false; statement.bindings.len()];
    for item in &statement.items {
        let Item::Instruction(inst) = item else { continue };
        for term in
            inst.operands.iter().filter(|operand| operand.is_written).flat_map(|operand| &operand.terms)
        {
            if let Atom::Bound(number) = term.atom {
                is_written[number] = true;
            }
        }
    }
    let mut result_types = result_types.iter();
    let mut bound: Vec<Value> = Vec::new();
    for (&binding, is_written) in statement.bindings.iter().zip(is_written) {
        bound.push(match binding {
            Binding::Output => b.variable(Value::Const(*result_types.next()?, 0)).into(),
            Binding::Tied { argument, output } => {
                let register = bound[output].reg()?;
                b.set(register, b.cast(*args.get(argument)?, b.type_of(register)));
                register.into()
            }
            Binding::Input { argument } if !is_written => *args.get(argument)?,
            Binding::Input { argument } => b.variable(*args.get(argument)?).into(),
            Binding::Immediate { argument } => {
                b.variable(args.get(argument).filter(|arg| arg.reg().is_none()).copied()?).into()
            }
            Binding::Memory => b.variable(Value::FALSE).into(),
        });
    }
    result_types.next().is_none().then_some(bound)
}

impl Lowering<'_> {
    /// The results of an instruction that does nothing but compute them.
    fn arithmetic(&self) -> Option<Values> {
        let single = [Self::conversion, Self::float, Self::integer, Self::bitwise, Self::video];
        (self.native_arithmetic().or_else(|| self.movement()).or_else(|| self.comparison()))
            .or_else(|| single.iter().find_map(|family| family(self)).map(super::function::one))
    }

    fn effect(&self, labels: &[BlockId]) {
        let b = self.b;
        match self.inst.name() {
            "bra" => {
                if let Atom::Label(number) = self.inst.operands[0].terms[0].atom {
                    b.leave(Terminator::jump(labels[number]));
                }
            }
            "exit" => _ = b.leave(Terminator::Exit),
            "trap" | "brkpt" => runtime_functions::fault(b, Fault::Abort),
            "nanosleep" => self.sleep(),
            // Nothing counts events.
            "pmevent" => {}
            _ => {
                let families = [Self::native, Self::barrier, Self::memory, Self::warp, Self::matrix];
                let results = families.iter().find_map(|family| family(self));
                self.write(&results.expect("each form of the parser's table is lowered"));
            }
        }
    }
}

#[cfg(test)]
mod tests;
