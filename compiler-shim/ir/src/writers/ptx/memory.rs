//! Addresses, loads and stores.

use super::kernel::{Class, Writer, emit};
use crate::ir::*;

/// What is known of all the memory that a pointer may point into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Root {
    /// Nothing sets the pointer.
    Unset,
    /// The kernel's parameter with this index, or what that points to.
    Parameter(usize),
    Unknown,
}

/// The parameter from which each pointer comes.
pub(super) struct Roots {
    of_regs: Vec<Root>,
    passing: Vec<Passing>,
    /// For each parameter, the kernel only ever loads through it.
    is_only_read: Vec<bool>,
}

impl Roots {
    pub fn new(kernel: &Kernel) -> Self {
        let function = &kernel.function;
        let mut of_regs = vec![Root::Unset; function.types.len()];
        // Which pointers take their values from each one.
        let mut heirs = vec![Vec::new(); function.types.len()];
        let mut pending: Vec<_> =
            function.parameters.iter().zip(0..).map(|(&reg, index)| (reg, Root::Parameter(index))).collect();
        let mut inherit = |heir: Reg, source: Option<Value>| match source {
            _ if !function.type_of(heir).is_pointer() => {}
            // It stands for a pointer that is not set on this path.
            Some(Value::Const(Type::Pointer(Space::Private), _)) => {}
            Some(Value::Reg(source)) => heirs[source.index()].push(heir),
            _ => pending.push((heir, Root::Unknown)),
        };
        function.passed_values().for_each(|(parameter, value)| inherit(parameter, Some(value)));
        for inst in function.insts() {
            match inst.op {
                Op::Undefined => {}
                Op::Copy | Op::Offset => inherit(inst.results[0], Some(inst.args[0])),
                Op::Select => inst.args[1..].iter().for_each(|&arg| inherit(inst.results[0], Some(arg))),
                _ => inst.results.iter().for_each(|&result| inherit(result, None)),
            }
        }
        while let Some((reg, root)) = pending.pop() {
            let known = &mut of_regs[reg.index()];
            let joined = if *known == Root::Unset || *known == root { root } else { Root::Unknown };
            if std::mem::replace(known, joined) != joined {
                pending.extend(heirs[reg.index()].iter().map(|&heir| (heir, joined)));
            }
        }

        let mut is_only_read = vec![true; function.parameters.len()];
        let mut give_away = |reg: Reg| {
            if let Root::Parameter(index) = of_regs[reg.index()] {
                is_only_read[index] = false;
            }
        };
        for (reg, heirs) in (0..).map(Reg).zip(&heirs) {
            if heirs.iter().any(|heir| of_regs[heir.index()] == Root::Unknown) {
                give_away(reg);
            }
        }
        for inst in function.insts() {
            if !matches!(
                inst.op,
                Op::Copy | Op::Offset | Op::Select | Op::Load(Access { volatile: false, .. })
            ) {
                inst.used_regs().for_each(&mut give_away);
            }
        }
        Self { of_regs, passing: kernel.passing.clone(), is_only_read }
    }

    fn parameter(&self, pointer: Value) -> Option<usize> {
        if let Root::Parameter(index) = self.of_regs[pointer.reg()?.index()] { Some(index) } else { None }
    }

    /// The pointer is into the argument block.
    fn is_argument(&self, pointer: Value) -> bool {
        self.parameter(pointer).is_some_and(|index| matches!(self.passing[index], Passing::Struct { .. }))
    }

    /// Nothing changes its memory while the kernel runs.
    fn is_constant(&self, pointer: Value) -> bool {
        self.parameter(pointer)
            .is_some_and(|index| self.passing[index] == Passing::Restrict && self.is_only_read[index])
    }
}

/// An offset, as `index * scale + constant`.
struct Linear {
    index: Value,
    /// How a 32-bit index is extended: with its sign, or not.
    signed: bool,
    scale: i64,
    constant: i64,
}

impl Writer<'_> {
    pub fn memory(&mut self, inst: &Inst) {
        match inst.op {
            Op::Address(Object::Shared(index)) => {
                self.copy(inst.results[0], &self.shared[index as usize].clone())
            }
            Op::Address(Object::Private(index)) => self.copy(inst.results[0], &format!("own{index}")),
            Op::Offset => self.offset(inst.results[0], inst.args[0], inst.args[1]),
            Op::Load(access) => self.load(&inst.results, inst.args[0], access),
            Op::Store(access) => self.store(inst.args[0], &inst.args[1..], access),
            Op::Atomic(op @ (AtomicOp::Load | AtomicOp::Store), scope) => {
                let scope = match scope {
                    Scope::Block => "cta",
                    Scope::Device => "gpu",
                    Scope::System => "sys",
                };
                let (space, address) = (self.space(inst.args[0]), self.register(inst.args[0]));
                let value = inst.result().map_or_else(|| inst.args[1], Value::from);
                let (bits, value) = (self.function.type_of(value).bits(), self.register(value));
                match op {
                    AtomicOp::Load => emit!(self, "ld.relaxed.{scope}{space}.b{bits} {value}, [{address}]"),
                    _ => emit!(self, "st.relaxed.{scope}{space}.b{bits} [{address}], {value}"),
                }
            }
            op => unreachable!("the passes lower {op:?}"),
        }
    }

    /// Takes the constants out of an offset, so that neighbouring elements share one address in a register.
    /// With `wraps`, only the low 32 bits of the result matter.
    fn linear(&self, offset: Value, wraps: bool) -> Linear {
        let mut form = Linear { index: offset, signed: true, scale: 1, constant: 0 };
        // The limit keeps the time for a long chain of additions linear.
        for _ in 0..8 {
            let Some(inst) = self.definitions.inst(form.index) else { break };
            let ty = self.function.type_of(form.index);
            let is_exact = wraps || ty == Type::I64 || form.signed && matches!(inst.op, Op::NoWrap(_));
            let (other, constant) = match (inst.op, &inst.args[..]) {
                (Op::Convert(convert @ (Convert::SignExtend | Convert::Resize)), &[narrow])
                    if ty == Type::I64 && self.function.type_of(narrow) == Type::I32 =>
                {
                    (form.index, form.signed) = (narrow, convert == Convert::SignExtend);
                    continue;
                }
                (_, &[other, Value::Const(_, bits)]) => (other, sign_extend(bits, ty.bits())),
                (
                    Op::Int(IntOp::Add | IntOp::Mul) | Op::NoWrap(IntOp::Add | IntOp::Mul),
                    &[Value::Const(_, bits), other],
                ) => (other, sign_extend(bits, ty.bits())),
                _ => break,
            };
            let (Op::Int(op) | Op::NoWrap(op), true) = (inst.op, is_exact) else { break };
            match op {
                IntOp::Add => form.constant = form.constant.wrapping_add(constant.wrapping_mul(form.scale)),
                IntOp::Sub => form.constant = form.constant.wrapping_sub(constant.wrapping_mul(form.scale)),
                IntOp::Mul => form.scale = form.scale.wrapping_mul(constant),
                IntOp::Shl if (0..ty.bits().into()).contains(&constant) => form.scale <<= constant,
                _ => break,
            }
            form.index = other;
        }
        form
    }

    fn offset(&mut self, result: Reg, pointer: Value, bytes: Value) {
        let (class, name, pointer) = (self.class_of(result), self.operand(result), self.operand(pointer));
        if bytes.constant().is_some() {
            let bytes = self.resized(bytes, class, true);
            return emit!(self, "add.s{} {name}, {pointer}, {bytes}", class.bits());
        }
        let Linear { index, signed, scale, constant } = self.linear(bytes, class == Class::B32);
        let is_wide = class == Class::B64
            && self.class_of(index) == Class::B32
            && (if signed { i32::MIN.into() } else { 0 }..=i32::MAX.into()).contains(&scale);
        let (opcode, index) = match is_wide {
            true => (if signed { "mul.wide.s32" } else { "mul.wide.u32" }.into(), self.operand(index)),
            false => (format!("mul.lo.s{}", class.bits()), self.resized(index, class, signed)),
        };
        let [scale, constant] = [scale, constant].map(|number| sign_extend(number as u64, class.bits()));
        let add = format!("add.s{}", class.bits());
        let scaled = self.compute(class, &opcode, &format!("{index}, {scale}"));
        let shared = self.compute(class, &add, &format!("{pointer}, {scaled}"));
        emit!(self, "{add} {name}, {shared}, {constant}");
    }

    fn space(&self, pointer: Value) -> &'static str {
        match self.function.type_of(pointer) {
            Type::Pointer(Space::Private) if self.roots.is_argument(pointer) => ".param",
            Type::Pointer(Space::Private) => ".local",
            Type::Pointer(Space::Global) => ".global",
            Type::Pointer(Space::Shared) => ".shared",
            _ => "",
        }
    }

    /// What follows `ld` or `st`, up to the type.
    fn qualifiers(&self, pointer: Value, access: Access) -> String {
        match self.space(pointer) {
            space @ (".param" | ".local") => space.into(),
            space if access.volatile => format!(".volatile{space}"),
            ".global" if self.roots.is_constant(pointer) => ".global.nc".into(),
            space => space.into(),
        }
    }

    fn load(&mut self, results: &[Reg], pointer: Value, access: Access) {
        let ty = self.function.type_of(results[0]);
        let (qualifiers, address) = (self.qualifiers(pointer, access), self.register(pointer));
        let names: Vec<_> = results.iter().map(|&result| self.operand(result)).collect();
        if access.align < ty.size() {
            for (name, start) in names.iter().zip((0..).step_by(ty.size() as usize)) {
                let (class, bits) = (Class::of(ty), ty.bits());
                emit!(self, "mov.b{bits} {name}, 0");
                for at in (0..ty.size()).step_by(access.align as usize) {
                    let piece = self.compute(
                        class,
                        &format!("ld{qualifiers}.u{}", 8 * access.align),
                        &format!("[{address}+{}]", start + at),
                    );
                    emit!(self, "shl.b{bits} {piece}, {piece}, {}", 8 * at);
                    emit!(self, "or.b{bits} {name}, {name}, {piece}");
                }
            }
            return;
        }
        for (start, names) in pieces(&names, ty, access) {
            // An instruction moves at most four elements.
            if names.len() > 4 {
                let words: Vec<_> =
                    (0..names.len() as u32 * ty.size() / 4).map(|_| self.temporary(Class::B32)).collect();
                emit!(self, "ld{qualifiers}{}.b32 {}, [{address}+{start}]", vector(&words), list(&words));
                for (name, at) in names.iter().zip((0..).step_by(ty.size() as usize)) {
                    let field = self.compute(
                        Class::B32,
                        "bfe.u32",
                        &format!("{}, {}, {}", words[at / 4], at % 4 * 8, ty.bits()),
                    );
                    emit!(self, "cvt.u16.u32 {name}, {field}");
                }
            } else {
                emit!(
                    self,
                    "ld{qualifiers}{}.u{} {}, [{address}+{start}]",
                    vector(names),
                    ty.bits(),
                    list(names)
                );
            }
        }
    }

    fn store(&mut self, pointer: Value, values: &[Value], access: Access) {
        let ty = self.function.type_of(values[0]);
        let (qualifiers, address) = (self.qualifiers(pointer, access), self.register(pointer));
        let names: Vec<_> = values.iter().map(|&value| self.register(value)).collect();
        if access.align < ty.size() {
            for (name, start) in names.iter().zip((0..).step_by(ty.size() as usize)) {
                for at in (0..ty.size()).step_by(access.align as usize) {
                    let piece = self.compute(
                        Class::of(ty),
                        &format!("shr.u{}", ty.bits()),
                        &format!("{name}, {}", 8 * at),
                    );
                    emit!(self, "st{qualifiers}.u{} [{address}+{}], {piece}", 8 * access.align, start + at);
                }
            }
            return;
        }
        for (start, names) in pieces(&names, ty, access) {
            if names.len() > 4 {
                let words: Vec<_> =
                    names.chunks(4 / ty.size() as usize).map(|fields| self.word_of(fields)).collect();
                emit!(self, "st{qualifiers}{}.b32 [{address}+{start}], {}", vector(&words), list(&words));
            } else {
                emit!(
                    self,
                    "st{qualifiers}{}.u{} [{address}+{start}], {}",
                    vector(names),
                    ty.bits(),
                    list(names)
                );
            }
        }
    }

    /// Packs two halves or four bytes.
    fn word_of(&mut self, fields: &[String]) -> String {
        if fields.len() == 2 {
            return self.compute(Class::B32, "mov.b32", &list(fields));
        }
        let [low, high] = [0, 2].map(|first| {
            let [x, y] =
                [first, first + 1].map(|index| self.compute(Class::B32, "cvt.u32.u16", &fields[index]));
            self.compute(Class::B32, "prmt.b32", &format!("{x}, {y}, 0x40"))
        });
        self.compute(Class::B32, "prmt.b32", &format!("{low}, {high}, 0x5410"))
    }
}

/// Cuts a short vector into those that one instruction moves: aligned to their size, which is a power of two.
/// Each comes with its offset.
fn pieces(mut names: &[String], ty: Type, access: Access) -> impl Iterator<Item = (u32, &[String])> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let count =
            (1 << names.len().checked_ilog2()?).min(access.at(start.into()).align.min(16) / ty.size());
        let piece = (start, names.split_off(..count as usize)?);
        start += count * ty.size();
        Some(piece)
    })
}

fn vector(names: &[String]) -> String {
    if names.len() > 1 { format!(".v{}", names.len()) } else { String::new() }
}

fn list(names: &[String]) -> String {
    if names.len() > 1 { format!("{{{}}}", names.join(", ")) } else { names.concat() }
}
