//! Writes a kernel as PTX. No name or string of the user's appears in it.
//!
//! The kernel has one parameter, its whole argument block. The driver's compiler allocates registers, folds constants,
//! unrolls loops and schedules, so each instruction is spelt by itself.

use std::fmt::Write;

use super::memory::Roots;
use crate::analysis::definitions::Definitions;
use crate::ir::*;
use crate::{ENTRY_POINT, Interface, SCRATCH_THREADS, Slot, Target, VECTOR_BYTES, undeclared_shared};

/// The first version whose kernels may have more than 4 KiB of parameters.
const VERSION: &str = "8.1";
/// The compute capabilities that this version can name. A driver builds the code for any later one too.
const TARGETS: [u32; 7] = [70, 72, 75, 80, 86, 89, 90];

/// Adds one instruction to a [`Writer`].
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let instruction = format!($($format)*);
        $writer.line(&instruction)
    }};
}
pub(super) use emit;

pub fn write(kernel: &Kernel, interface: &mut Interface, target: &Target) -> String {
    let function = &kernel.function;
    let sm = TARGETS.into_iter().rfind(|&known| Some(known) <= target.ptx()).unwrap_or(TARGETS[0]);
    let mut writer = Writer {
        function,
        sm,
        definitions: Definitions::new(function),
        is_constant: constants(function),
        roots: Roots::new(kernel),
        shared: Vec::new(),
        temporaries: 0,
        body: String::new(),
    };
    let memory = writer.declare_memory(kernel, interface);
    interface.awaits_predecessor = sm >= 90;
    if interface.awaits_predecessor {
        writer.await_predecessor();
    }
    writer.read_parameters(kernel, interface);
    for (id, block) in function.blocks.iter().enumerate() {
        writer.label(&format!("$b{id}"));
        block.insts.iter().for_each(|inst| writer.instruction(inst));
        writer.terminator(&block.terminator, id + 1);
    }

    let parameter = match interface.argument_bytes {
        0 => String::new(),
        size => format!(".param .align 16 .b8 arguments[{size}]"),
    };
    // The driver fits the registers to the largest block.
    let largest_block =
        kernel.block_size.or(interface.signature.launch_bound.map(|threads| [threads.clamp(1, 1024), 1, 1]));
    let bound = largest_block.map(|[x, y, z]| format!(".maxntid {x}, {y}, {z}\n")).unwrap_or_default();
    let count = function.types.len() + writer.temporaries;
    let registers =
        Class::ALL.map(|class| format!("  .reg .{} {}<{}>;\n", class.name(), class.prefix(), count + 1));
    format!(
        ".version {VERSION}\n.target sm_{sm}\n.address_size 64\n.extern .shared .align 16 .b8 dynamic[];\n\
         .visible .entry {ENTRY_POINT}({parameter})\n{bound}{{\n{}{memory}{}}}\n",
        registers.concat(),
        writer.body
    )
}

fn constants(function: &Function) -> Vec<bool> {
    let mut is_constant = vec![false; function.types.len()];
    for inst in function.insts().filter(|inst| inst.op.is_pure() && !inst.args.is_empty()) {
        let holds = inst.used_regs().all(|reg| is_constant[reg.index()]);
        inst.results.iter().for_each(|result| is_constant[result.index()] = holds);
    }
    is_constant
}

/// A kind of register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Predicate,
    B16,
    B32,
    B64,
}

impl Class {
    const ALL: [Self; 4] = [Self::Predicate, Self::B16, Self::B32, Self::B64];

    /// A byte is held with zeroes above it, and an address in shared memory takes 32 bits.
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::Predicate,
            Type::I8 | Type::I16 => Self::B16,
            Type::I32 | Type::F32 | Type::Pointer(Space::Shared) => Self::B32,
            Type::I64 | Type::F64 | Type::Pointer(_) => Self::B64,
        }
    }

    pub fn name(self) -> &'static str {
        ["pred", "b16", "b32", "b64"][self as usize]
    }

    pub fn bits(self) -> u32 {
        [1, 16, 32, 64][self as usize]
    }

    fn prefix(self) -> &'static str {
        ["%p", "%h", "%r", "%d"][self as usize]
    }
}

pub(super) struct Writer<'a> {
    pub function: &'a Function,
    pub sm: u32,
    pub definitions: Definitions<'a>,
    /// For each register, whether it is computed from constants alone.
    pub is_constant: Vec<bool>,
    pub roots: Roots,
    /// The address of each [`Object::Shared`], as a symbol and an offset.
    pub shared: Vec<String>,
    temporaries: usize,
    body: String,
}

impl Writer<'_> {
    pub fn line(&mut self, instruction: &str) {
        _ = writeln!(self.body, "  {instruction};");
    }

    pub fn label(&mut self, label: &str) {
        _ = writeln!(self.body, "{label}:");
    }

    pub fn new_label(&mut self) -> String {
        self.temporaries += 1;
        format!("$t{}", self.temporaries)
    }

    pub fn temporary(&mut self, class: Class) -> String {
        self.temporaries += 1;
        format!("{}{}", class.prefix(), self.function.types.len() + self.temporaries)
    }

    /// Adds an instruction whose result goes to a new register, and returns that.
    pub fn compute(&mut self, class: Class, opcode: &str, operands: &str) -> String {
        let result = self.temporary(class);
        emit!(self, "{opcode} {result}, {operands}");
        result
    }

    pub fn class_of(&self, value: impl Into<Value>) -> Class {
        Class::of(self.function.type_of(value))
    }

    /// A register or a literal.
    pub fn operand(&self, value: impl Into<Value>) -> String {
        match value.into() {
            Value::Reg(reg) => format!("{}{}", self.class_of(reg).prefix(), reg.0),
            Value::Const(Type::F32, bits) => format!("0f{bits:08X}"),
            Value::Const(Type::F64, bits) => format!("0d{bits:016X}"),
            Value::Const(Type::Bool | Type::I8, bits) => bits.to_string(),
            Value::Const(ty, bits) => sign_extend(bits, Class::of(ty).bits()).to_string(),
        }
    }

    /// For the instructions that take no literal.
    pub fn register(&mut self, value: Value) -> String {
        if value.reg().is_some() { self.operand(value) } else { self.copy_of(value) }
    }

    fn copy_of(&mut self, value: Value) -> String {
        let class = self.class_of(value);
        self.compute(class, &format!("mov.{}", class.name()), &self.operand(value))
    }

    pub fn copy(&mut self, to: Reg, from: &str) {
        emit!(self, "mov.{} {}, {from}", self.class_of(to).name(), self.operand(to));
    }

    /// Returns the declarations of the kernel's shared and private arrays.
    fn declare_memory(&mut self, kernel: &Kernel, interface: &Interface) -> String {
        let (mut text, mut end) = (String::new(), 0_u64);
        for (index, Allocation { size, align }) in kernel.shared.iter().enumerate() {
            if undeclared_shared(interface.static_shared) == 0 {
                _ = writeln!(text, "  .shared .align {align} .b8 shared{index}[{size}];");
                self.shared.push(format!("shared{index}"));
            } else {
                let start = end.next_multiple_of((*align).into());
                self.shared.push(format!("dynamic+{start}"));
                end = start + size;
            }
        }
        for (index, Allocation { size, align }) in self.function.privates.iter().enumerate() {
            _ = writeln!(text, "  .local .align {} .b8 own{index}[{size}];", VECTOR_BYTES.max(*align));
        }
        text
    }

    fn await_predecessor(&mut self) {
        self.line("griddepcontrol.wait");
        // The driver's compiler may move a read-only load before the wait, but not before a way out of the kernel.
        let size = self.compute(Class::B32, "mov.u32", "%dynamic_smem_size");
        let never = self.compute(Class::Predicate, "setp.lt.s32", &format!("{size}, 0"));
        emit!(self, "@{never} ret");
    }

    /// Where the program's dynamic shared memory starts. Scratch memory comes before it.
    fn after_scratch(&mut self, start: &str, interface: &Interface) -> String {
        let start = self.compute(Class::B32, "mov.u32", start);
        let Some(bytes_per_thread) = interface.scratch_per_thread() else { return start };
        let [x, y, z] =
            ["%ntid.x", "%ntid.y", "%ntid.z"].map(|size| self.compute(Class::B32, "mov.u32", size));
        let layer = self.compute(Class::B32, "mul.lo.s32", &format!("{x}, {y}"));
        let padded =
            self.compute(Class::B32, "mad.lo.s32", &format!("{layer}, {z}, {}", SCRATCH_THREADS - 1));
        let threads = self.compute(Class::B32, "and.b32", &format!("{padded}, -{SCRATCH_THREADS}"));
        self.compute(Class::B32, "mad.lo.s32", &format!("{threads}, {bytes_per_thread}, {start}"))
    }

    fn read_parameters(&mut self, kernel: &Kernel, interface: &Interface) {
        let dynamic = format!("dynamic+{}", undeclared_shared(interface.static_shared));
        for ((&reg, passing), slot) in
            self.function.parameters.iter().zip(&kernel.passing).zip(&interface.slots)
        {
            let (ty, name) = (self.function.type_of(reg), self.operand(reg));
            match (*slot, passing) {
                (Slot::Value { offset, .. }, Passing::Struct { .. }) => {
                    let start = self.compute(Class::B64, "mov.u64", "arguments");
                    emit!(self, "add.s64 {name}, {start}, {offset}");
                }
                (Slot::Value { offset, .. } | Slot::Pointer { offset }, _) => {
                    emit!(self, "ld.param.u{} {name}, [arguments+{offset}]", 8 * ty.size());
                }
                (Slot::DynamicShared, _) => {
                    let start = self.after_scratch(&dynamic, interface);
                    self.copy(reg, &start);
                }
                (Slot::Scratch { .. }, _) => self.copy(reg, &dynamic),
                (Slot::BlockSize, _) => unreachable!("only sub-groups flatten a block"),
            }
        }
    }

    fn instruction(&mut self, inst: &Inst) {
        if let Some(template) = super::instruction(self.function, inst, self.sm) {
            return self.fill_in(&template, inst);
        }
        match inst.op {
            // Threads of a block give way to each other unasked.
            Op::Undefined | Op::Yield => {}
            Op::Copy => self.copy(inst.results[0], &self.operand(inst.args[0])),
            Op::Geometry(geometry, axis) => {
                let register = match geometry {
                    Geometry::ThreadIdx => "tid",
                    Geometry::BlockDim => "ntid",
                    Geometry::BlockIdx => "ctaid",
                    Geometry::GridDim => "nctaid",
                };
                self.copy(inst.results[0], &format!("%{register}.{}", char::from(b'x' + axis)));
            }
            Op::Intrinsic(Intrinsic::Ptx(form)) => self.native(NATIVE_PTX[usize::from(form)], inst),
            Op::Barrier => self.line("bar.sync 0"),
            Op::Address(_) | Op::Offset | Op::Load(_) | Op::Store(_) | Op::Atomic(..) => self.memory(inst),
            _ => self.arithmetic(inst),
        }
    }

    fn native(&mut self, opcode: &str, inst: &Inst) {
        let list = |registers: &[String]| format!("{{{}}}", registers.join(", "));
        let results: Vec<_> = inst.results.iter().map(|&result| self.operand(result)).collect();
        let mut args: Vec<_> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        match (opcode.split('.').next(), args.len()) {
            (Some("mma"), _) => {
                args = inst.args.iter().map(|&arg| self.register(arg)).collect();
                let (factors, sums) = args.split_at(args.len() - results.len());
                // With 16 rows, the left factor has twice the registers of the right.
                let right_count = factors.len() / if opcode.contains(".m16") { 3 } else { 2 };
                let (left, right) = factors.split_at(factors.len() - right_count);
                emit!(self, "{opcode} {}", [&results, left, right, sums].map(list).join(", "));
            }
            (Some("ldmatrix"), _) => {
                let address = self.in_shared_space(&args[0]);
                emit!(self, "{} {}, [{address}]", opcode.replace(".b16", ".shared.b16"), list(&results));
            }
            (Some("cp"), 4) => {
                let (to, from) = (self.in_shared_space(&args[0]), self.register(inst.args[1]));
                emit!(self, "{opcode}.shared.global [{to}], [{from}], {}", args[2..].join(", "));
            }
            (Some("cp"), _) => emit!(self, "{opcode} {}", args.concat()),
            _ => {
                args = inst.args.iter().map(|&arg| self.register(arg)).collect();
                emit!(self, "{opcode} {}", [results, args].concat().join(", "));
            }
        }
    }

    /// The hardware's address for the low half of a generic one.
    fn in_shared_space(&mut self, low_half: &str) -> String {
        let own = self.compute(Class::B32, "mov.u32", "dynamic");
        let wide = self.compute(Class::B64, "cvt.u64.u32", &own);
        let generic = self.compute(Class::B64, "cvta.shared.u64", &wide);
        let its_half = self.compute(Class::B32, "cvt.u32.u64", &generic);
        let window = self.compute(Class::B32, "sub.s32", &format!("{its_half}, {own}"));
        self.compute(Class::B32, "sub.s32", &format!("{low_half}, {window}"))
    }

    /// Writes an instruction that is spelt as inline assembly is: `%0` is the result, and the arguments follow.
    fn fill_in(&mut self, template: &str, inst: &Inst) {
        let mut operands: Vec<_> = inst.results.iter().map(|&result| self.operand(result)).collect();
        for &arg in &inst.args {
            let register = self.register(arg);
            let is_bool = self.class_of(arg) == Class::Predicate;
            operands.push(if is_bool {
                self.compute(Class::B32, "selp.b32", &format!("1, 0, {register}"))
            } else {
                register
            });
        }
        self.body.push_str("  ");
        let mut characters = template.chars();
        while let Some(character) = characters.next() {
            match if character == '%' { characters.next() } else { Some(character) } {
                Some(digit @ '0'..='9') if character == '%' => {
                    self.body.push_str(&operands[digit as usize - '0' as usize])
                }
                other => self.body.extend(other),
            }
        }
        self.body.push('\n');
    }

    /// `next` is the block that is written after this one.
    fn terminator(&mut self, terminator: &Terminator, next: BlockId) {
        let last = match *terminator {
            Terminator::Jump(target, ref values) => {
                // One parameter may be given the old value of another.
                let saved: Vec<_> = values.iter().map(|&value| self.copy_of(value)).collect();
                let parameters = &self.function.blocks[target].parameters;
                parameters.iter().zip(saved).for_each(|(&parameter, value)| self.copy(parameter, &value));
                target
            }
            Terminator::Branch(condition, [yes, no]) => {
                let condition = self.register(condition);
                let (negation, taken, other) = if yes == next { ("!", no, yes) } else { ("", yes, no) };
                emit!(self, "@{negation}{condition} bra $b{taken}");
                other
            }
            Terminator::Switch { value, ref cases, default } => {
                let mut cases = cases.clone();
                cases.sort_by_key(|case| case.0);
                let (bits, value) = (self.class_of(value).bits(), self.register(value));
                return self.search(&value, bits, &cases, default);
            }
            Terminator::Return(_) | Terminator::Exit => return self.line("ret"),
        };
        if last != next {
            emit!(self, "bra $b{last}");
        }
    }

    /// Finds a value among sorted cases by halving them.
    fn search(&mut self, value: &str, bits: u32, cases: &[(u64, BlockId)], default: BlockId) {
        if cases.len() > 4 {
            let ((lower, upper), label) = (cases.split_at(cases.len() / 2), self.new_label());
            let is_upper = self.compute(
                Class::Predicate,
                &format!("setp.ge.u{bits}"),
                &format!("{value}, {:#x}", upper[0].0),
            );
            emit!(self, "@{is_upper} bra {label}");
            self.search(value, bits, lower, default);
            self.label(&label);
            return self.search(value, bits, upper, default);
        }
        for (case, target) in cases {
            let is_case =
                self.compute(Class::Predicate, &format!("setp.eq.b{bits}"), &format!("{value}, {case:#x}"));
            emit!(self, "@{is_case} bra $b{target}");
        }
        emit!(self, "bra $b{default}");
    }
}
