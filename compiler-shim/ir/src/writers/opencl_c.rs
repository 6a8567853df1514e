//! Writes a kernel as OpenCL C. No name or string of the user's appears in it.

use std::collections::BTreeSet;

use super::ptx;
use crate::faults::Fault;
use crate::ir::*;
use crate::{ENTRY_POINT, Language, Target, canonical};

pub fn write(mut kernel: Kernel, target: &Target) -> String {
    canonical::leave_ssa(&mut kernel.function);
    let function = &kernel.function;
    let mut writer = Writer { function, target, preamble: BTreeSet::new(), lines: Vec::new() };
    let parameters: Vec<_> = (function.parameters.iter().zip(&kernel.passing))
        .map(|(&reg, &passing)| writer.parameter(reg, passing))
        .collect();
    writer.declare(&kernel);
    for (id, block) in function.blocks.iter().enumerate() {
        if id != 0 {
            writer.lines.push(format!("b{id}:"));
        }
        let mut insts = block.insts.iter().peekable();
        while let Some(inst) = insts.next() {
            let statement =
                match insts.next_if(|next| target.ptx().is_some() && is_sine_then_cosine(inst, next)) {
                    Some(cosine) => writer.sincos(inst, cosine),
                    None => writer.statement(inst),
                };
            writer.line(statement);
        }
        writer.terminator(&block.terminator);
    }

    let mut lines = vec!["#pragma OPENCL FP_CONTRACT OFF".to_owned()];
    lines.extend(writer.preamble);
    lines.extend(
        kernel.block_size.map(|[x, y, z]| format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))")),
    );
    let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
    lines.push(format!("__kernel void {ENTRY_POINT}({parameters}) {{"));
    lines.extend(writer.lines);
    lines.push("}\n".into());
    lines.join("\n")
}

struct Writer<'a> {
    function: &'a Function,
    target: &'a Target,
    /// Pragmas and typedefs. They sort in that order.
    preamble: BTreeSet<String>,
    lines: Vec<String>,
}

impl Writer<'_> {
    fn line(&mut self, text: String) {
        self.lines.push(format!("  {text}"));
    }

    fn enable(&mut self, extension: &str) {
        self.preamble.insert(format!("#pragma OPENCL EXTENSION {extension} : enable"));
    }

    fn is_flat(&self) -> bool {
        self.target.language == Language::OpenClC1Flat
    }

    fn qualifier(&self, pointer: Type) -> &'static str {
        match pointer {
            Type::Pointer(Space::Shared) => "__local ",
            Type::Pointer(Space::Private) => "__private ",
            Type::Pointer(Space::Generic) if !self.is_flat() => "",
            _ => "__global ",
        }
    }

    fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Bool => "bool".into(),
            Type::F32 => "float".into(),
            Type::F64 => "double".into(),
            Type::Pointer(_) => format!("{}uchar*", self.qualifier(ty)),
            _ => format!("u{}", signed_name(ty)),
        }
    }

    fn value(&self, value: Value) -> String {
        match value {
            Value::Reg(reg) => format!("r{}", reg.0),
            Value::Const(Type::Bool, bits) => (bits != 0).to_string(),
            Value::Const(Type::I32, bits) => format!("{bits}u"),
            Value::Const(Type::I64, bits) => format!("{bits}ul"),
            Value::Const(Type::F32, bits) => format!("as_float({bits:#x}u)"),
            Value::Const(Type::F64, bits) => format!("as_double({bits:#x}ul)"),
            Value::Const(ty, bits) => format!("({}){bits}ul", self.type_name(ty)),
        }
    }

    fn signed(&self, value: Value) -> String {
        match value {
            Value::Const(ty @ (Type::I32 | Type::I64), bits)
                if sign_extend(bits, ty.bits()).unsigned_abs() < 1 << 31 =>
            {
                format!("{}{}", sign_extend(bits, ty.bits()), if ty == Type::I64 { "l" } else { "" })
            }
            _ => format!("({}){}", signed_name(self.function.type_of(value)), self.value(value)),
        }
    }

    fn parameter(&mut self, reg: Reg, passing: Passing) -> String {
        let (ty, name) = (self.function.type_of(reg), self.value(reg.into()));
        let declared = match passing {
            Passing::Restrict => return format!("{} restrict {name}", self.type_name(ty)),
            Passing::Struct { element, count } => {
                self.preamble.insert(format!(
                    "typedef struct {{ {} words[{count}]; }} {name}_t;",
                    self.type_name(element)
                ));
                self.line(format!("{0} {name} = ({0})&{name}_in;", self.type_name(ty)));
                format!("{name}_t")
            }
            // The driver aligns local memory for the type that is pointed to.
            Passing::Plain if ty == Type::Pointer(Space::Shared) => {
                self.line(format!("{0} {name} = ({0}){name}_in;", self.type_name(ty)));
                "__local uint4*".into()
            }
            Passing::Plain => return format!("{} {name}", self.type_name(ty)),
        };
        format!("{declared} {name}_in")
    }

    fn declare(&mut self, kernel: &Kernel) {
        for (prefix, allocations) in
            [("__local uchar shared", &kernel.shared), ("uchar own", &self.function.privates)]
        {
            for (index, Allocation { size, align }) in allocations.iter().enumerate() {
                self.line(format!("{prefix}{index}[{size}] __attribute__((aligned({align})));"));
            }
        }
        // A volatile access keeps a variable shared, even one that never runs.
        let touches = self.is_flat() && self.target.has_fault(Fault::PrivatizedLocals);
        for index in 0..if touches { kernel.shared.len() } else { 0 } {
            self.line(format!("if (get_local_size(0) == 0) *(volatile __local uchar*)shared{index} = 0;"));
        }
        let mut regs: BTreeSet<_> = self.function.blocks.iter().flat_map(Block::defined_regs).collect();
        self.function.parameters.iter().for_each(|reg| _ = regs.remove(reg));
        let initial = if self.target.has_fault(Fault::UnsetVariables) { " = 0" } else { "" };
        for reg in regs {
            self.line(format!(
                "{} {}{initial};",
                self.type_name(self.function.type_of(reg)),
                self.value(reg.into())
            ));
        }
        if self.target.fp64 {
            self.enable("cl_khr_fp64");
        }
    }

    fn terminator(&mut self, terminator: &Terminator) {
        let text = match terminator {
            Terminator::Jump(target, _) => format!("goto b{target};"),
            Terminator::Branch(condition, [yes, no]) => {
                format!("if ({}) goto b{yes}; else goto b{no};", self.value(*condition))
            }
            Terminator::Switch { value, cases, default } => {
                let cases: String =
                    cases.iter().map(|(case, target)| format!("case {case}u: goto b{target}; ")).collect();
                format!("switch ({}) {{ {cases}default: goto b{default}; }}", self.value(*value))
            }
            Terminator::Return(_) | Terminator::Exit => "return;".into(),
        };
        self.line(text);
    }

    fn statement(&mut self, inst: &Inst) -> String {
        if let Some(instruction) = self.target.ptx().and_then(|sm| ptx::instruction(self.function, inst, sm))
        {
            return self.assembly(inst, &instruction);
        }
        if let (Op::Load(access), [_, _, ..]) = (inst.op, &inst.results[..]) {
            return self.vector_load(inst, access);
        }
        let expression = self.expression(inst);
        match inst.result() {
            Some(result) => format!("{} = {expression};", self.value(result.into())),
            None => format!("{expression};"),
        }
    }

    fn vector_load(&mut self, inst: &Inst, access: Access) -> String {
        let name = self.vector_name(inst.results[0].into(), inst.results.len());
        let parts = inst
            .results
            .iter()
            .enumerate()
            .map(|(index, &reg)| format!("{} = v.s{index}; ", self.value(reg.into())));
        let parts: String = parts.collect();
        format!("{{ {name} v = {}; {parts}}}", self.place(inst.args[0], &name, access))
    }

    /// The type of `count` values like `first`.
    fn vector_name(&self, first: Value, count: usize) -> String {
        let name = self.type_name(self.function.type_of(first));
        if count == 1 { name } else { format!("{name}{count}") }
    }

    /// One call reduces the angle once.
    fn sincos(&self, sine: &Inst, cosine: &Inst) -> String {
        let [angle, sine, cosine] =
            [sine.args[0], sine.results[0].into(), cosine.results[0].into()].map(|value| self.value(value));
        format!("{sine} = sincos({angle}, &{cosine});")
    }

    fn assembly(&self, inst: &Inst, instruction: &str) -> String {
        let operand = |prefix, value: Value| {
            let ty = self.function.type_of(value);
            let cast = if ty == Type::Bool { "(uint)" } else { "" };
            format!("\"{prefix}{}\"({cast}{})", ptx::constraint(ty), self.value(value))
        };
        let output = inst.result().map(|result| operand("=", result.into())).unwrap_or_default();
        let inputs = inst.args.iter().map(|&arg| operand("", arg)).collect::<Vec<_>>().join(", ");
        let changes =
            matches!(inst.op, Op::Intrinsic(Intrinsic::ActiveMask | Intrinsic::Clock | Intrinsic::WallClock));
        let volatile = if changes || inst.op.has_effects() { " volatile" } else { "" };
        let clobber = if inst.op.has_effects() { " : \"memory\"" } else { "" };
        format!("__asm__{volatile}(\"{instruction}\" : {output} : {inputs}{clobber});")
    }

    /// The value of the type `name` at `pointer`. Memory has no types, so any access may alias any other.
    fn place(&mut self, pointer: Value, name: &str, access: Access) -> String {
        let align = access.align.min(16);
        self.preamble
            .insert(format!("typedef {name} __attribute__((may_alias, aligned({align}))) {name}_at{align};"));
        let volatile = if access.volatile { "volatile " } else { "" };
        format!(
            "*({volatile}{}{name}_at{align}*){}",
            self.qualifier(self.function.type_of(pointer)),
            self.value(pointer)
        )
    }

    fn expression(&mut self, inst: &Inst) -> String {
        let ty = inst.result().map_or(Type::Bool, |result| self.function.type_of(result));
        let args: Vec<_> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let signed = |position: usize| self.signed(inst.args[position]);
        match inst.op {
            Op::Copy => args[0].clone(),
            Op::Undefined => "0".into(),
            Op::Select => format!("{} ? {} : {}", args[0], args[1], args[2]),
            // C cannot say that a shift keeps the sign, but it can say so of a product.
            Op::NoWrap(IntOp::Shl) => match inst.args[1].constant().filter(|&shift| shift < 31) {
                Some(shift) => format!("{} * {}", signed(0), 1 << shift),
                None => format!("{} << {}", args[0], args[1]),
            },
            Op::NoWrap(op) | Op::Int(op @ (IntOp::SDiv | IntOp::SRem | IntOp::AShr)) => {
                format!("{} {} {}", signed(0), int_operator(op), signed(1))
            }
            // Narrow operands would be promoted to `int`, which can overflow.
            Op::Int(op) if ty == Type::I16 => format!("(uint){} {} {}", args[0], int_operator(op), args[1]),
            Op::Int(op) => format!("{} {} {}", args[0], int_operator(op), args[1]),
            Op::Float(FloatOp::Neg, _) => format!("-{}", args[0]),
            Op::Float(FloatOp::Add, _) => args.join(" + "),
            Op::Float(FloatOp::Sub, _) => args.join(" - "),
            Op::Float(FloatOp::Mul, _) => args.join(" * "),
            Op::Float(FloatOp::Div, _) => args.join(" / "),
            Op::Compare(Compare::Eq | Compare::FloatEq) => args.join(" == "),
            Op::Compare(Compare::Ne | Compare::FloatNe) => args.join(" != "),
            Op::Compare(Compare::ULt | Compare::FloatLt) => args.join(" < "),
            Op::Compare(Compare::ULe | Compare::FloatLe) => args.join(" <= "),
            Op::Compare(Compare::SLt) => format!("{} < {}", signed(0), signed(1)),
            Op::Compare(Compare::SLe) => format!("{} <= {}", signed(0), signed(1)),
            Op::Convert(convert) => self.conversion(convert, inst.args[0], ty),
            Op::Library(function) => match format!("{function:?}") {
                name if name.starts_with("s_") => format!("{}({}, {})", &name[2..], signed(0), signed(1)),
                name if matches!(function, Library::ldexp | Library::pown) => {
                    format!("{name}({}, {})", args[0], signed(1))
                }
                name => format!("{}({})", name.trim_start_matches("u_"), args.join(", ")),
            },
            Op::Intrinsic(Intrinsic::HalfToFloat) => {
                self.enable("cl_khr_fp16");
                format!("(float)as_half({})", args[0])
            }
            Op::Intrinsic(Intrinsic::ToNarrow(Narrow::Half)) => {
                self.enable("cl_khr_fp16");
                format!("as_ushort((half){})", args[0])
            }
            Op::Geometry(Geometry::ThreadIdx, axis) => format!("get_local_id({axis})"),
            Op::Geometry(Geometry::BlockIdx, axis) => format!("get_group_id({axis})"),
            Op::Geometry(Geometry::BlockDim, axis) => format!("get_local_size({axis})"),
            Op::Geometry(Geometry::GridDim, axis) => format!("get_num_groups({axis})"),
            Op::Address(Object::Private(index)) => format!("own{index}"),
            Op::Address(Object::Shared(index)) => format!("shared{index}"),
            Op::Offset => format!("{} + {}", args[0], signed(1)),
            Op::Load(access) => self.place(inst.args[0], &self.type_name(ty), access),
            Op::Store(access) => {
                let name = self.vector_name(inst.args[1], args.len() - 1);
                let value = if args.len() == 2 {
                    args[1].clone()
                } else {
                    format!("({name})({})", args[1..].join(", "))
                };
                format!("{} = {value}", self.place(inst.args[0], &name, access))
            }
            Op::Atomic(op, scope) => self.atomic(inst, op, scope),
            Op::Fence(_) if self.is_flat() && self.target.has_fault(Fault::EmptyFences) => {
                "__atomic_thread_fence(__ATOMIC_SEQ_CST)".into()
            }
            Op::Fence(_) if self.is_flat() => format!("mem_fence({ALL_MEMORY})"),
            Op::Fence(scope) => {
                format!("atomic_work_item_fence({ALL_MEMORY}, memory_order_seq_cst, {})", scope_name(scope))
            }
            Op::Barrier => format!("barrier({ALL_MEMORY})"),
            Op::Warp { op, .. } => amd_wave(op, inst, ty, &args),
            op => unreachable!("the passes lower {op:?}"),
        }
    }

    fn conversion(&self, convert: Convert, value: Value, ty: Type) -> String {
        let (name, operand) = (self.type_name(ty), self.value(value));
        match convert {
            Convert::SignExtend | Convert::IntToFloat { signed: true } => {
                format!("({name}){}", self.signed(value))
            }
            Convert::Bits => format!("as_{name}({operand})"),
            Convert::FloatToInt { signed } => {
                let name = if signed { signed_name(ty) } else { &name };
                // NVIDIA's own conversion saturates.
                if self.target.ptx().is_some() {
                    format!("({name}){operand}")
                } else {
                    format!("convert_{name}_sat({operand})")
                }
            }
            Convert::ToGeneric if self.is_flat() => format!("({name})(ulong){operand}"),
            _ => format!("({name}){operand}"),
        }
    }

    fn atomic(&mut self, inst: &Inst, op: AtomicOp, scope: Scope) -> String {
        let ty = inst
            .result()
            .map_or_else(|| self.function.type_of(inst.args[1]), |result| self.function.type_of(result));
        let c11 = !self.is_flat() && self.target.ptx().is_none();
        if ty == Type::I64 {
            ["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"]
                .into_iter()
                .for_each(|name| self.enable(name));
        }
        let (old_name, c11_name) = match op {
            AtomicOp::Load | AtomicOp::Store if !c11 => {
                let place = self.place(inst.args[0], &self.type_name(ty), Access::volatile(ty.size()));
                return inst
                    .args
                    .get(1)
                    .map_or(place.clone(), |&value| format!("{place} = {}", self.value(value)));
            }
            AtomicOp::Load => ("", "load"),
            AtomicOp::Store => ("", "store"),
            AtomicOp::Exchange => ("xchg", "exchange"),
            AtomicOp::CompareExchange => ("cmpxchg", "compare_exchange_strong"),
            AtomicOp::Add => ("add", "fetch_add"),
            AtomicOp::And => ("and", "fetch_and"),
            AtomicOp::Or => ("or", "fetch_or"),
            AtomicOp::Xor => ("xor", "fetch_xor"),
            AtomicOp::SMin | AtomicOp::UMin => ("min", "fetch_min"),
            AtomicOp::SMax | AtomicOp::UMax => ("max", "fetch_max"),
            _ => unreachable!("the passes lower atomic {op:?}"),
        };
        let is_signed = matches!(op, AtomicOp::SMin | AtomicOp::SMax);
        let element = if is_signed { signed_name(ty).into() } else { self.type_name(ty) };
        let qualifier = self.qualifier(self.function.type_of(inst.args[0]));
        let mut args: Vec<_> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        args[0] = format!("(volatile {qualifier}{}{element}*){}", if c11 { "atomic_" } else { "" }, args[0]);
        if is_signed {
            args[1] = self.signed(inst.args[1]);
        }
        if !c11 {
            return format!(
                "{}_{old_name}({})",
                if ty == Type::I64 { "atom" } else { "atomic" },
                args.join(", ")
            );
        }
        let order = format!("memory_order_relaxed, {}", scope_name(scope));
        if op != AtomicOp::CompareExchange {
            return format!("atomic_{c11_name}_explicit({}, {order})", args.join(", "));
        }
        // The call leaves the old value in place of the expected one.
        let seen = format!("seen{}", self.lines.len());
        self.line(format!("; {element} {seen} = {};", args[1]));
        format!(
            "(atomic_{c11_name}_explicit({}, &{seen}, {}, memory_order_relaxed, {order}), {seen})",
            args[0], args[2]
        )
    }
}

/// A warp operation on AMD's waves. A warp of 32 lanes may be either half of one.
fn amd_wave(op: WarpOp, inst: &Inst, ty: Type, args: &[String]) -> String {
    const HALF: &str = "(__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0u)) & 32u)";
    const NOT_EQUAL: u32 = 33;
    match op {
        WarpOp::Shuffle(_) => {
            let first = if inst.args[2] == Value::i32(32) { HALF } else { "0u" };
            format!("__builtin_amdgcn_ds_bpermute(({first} | {}) << 2, {})", args[1], args[0])
        }
        WarpOp::Ballot => {
            let first = if ty == Type::I32 { HALF } else { "0u" };
            format!("__builtin_amdgcn_uicmp((uint){}, 0u, {NOT_EQUAL}) >> {first}", args[0])
        }
        WarpOp::Sync => {
            "__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"wavefront\"), __builtin_amdgcn_wave_barrier(), \
                         __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"wavefront\")"
                .into()
        }
    }
}

fn is_sine_then_cosine(first: &Inst, second: &Inst) -> bool {
    (first.op, second.op) == (Op::Library(Library::sin), Op::Library(Library::cos))
        && first.args == second.args
}

const ALL_MEMORY: &str = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

fn signed_name(ty: Type) -> &'static str {
    match ty.size() {
        1 => "char",
        2 => "short",
        4 => "int",
        _ => "long",
    }
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Block => "memory_scope_work_group",
        Scope::Device => "memory_scope_device",
        Scope::System => "memory_scope_all_svm_devices",
    }
}

fn int_operator(op: IntOp) -> &'static str {
    match op {
        IntOp::Add => "+",
        IntOp::Sub => "-",
        IntOp::Mul => "*",
        IntOp::UDiv | IntOp::SDiv => "/",
        IntOp::URem | IntOp::SRem => "%",
        IntOp::And => "&",
        IntOp::Or => "|",
        IntOp::Xor => "^",
        IntOp::Shl => "<<",
        IntOp::LShr | IntOp::AShr => ">>",
    }
}
