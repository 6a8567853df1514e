//! The instructions that only compute.

use super::kernel::{Class, Writer, emit};
use crate::ir::*;

fn float_opcode(function: Library, ty: Type) -> Option<&'static str> {
    use Library::*;
    Some(match (function, ty) {
        (fma, _) => "fma.rn",
        (fabs, _) => "abs",
        (fmin, _) => "min",
        (fmax, _) => "max",
        (floor, _) => "cvt.rmi",
        (ceil, _) => "cvt.rpi",
        (trunc, _) => "cvt.rzi",
        (rint, _) => "cvt.rni",
        (native_sqrt, Type::F32) => "sqrt.approx",
        (sqrt | native_sqrt, _) => "sqrt.rn",
        (native_divide, Type::F32) => "div.approx",
        (native_divide, _) => "div.rn",
        // These two are within HIP's bounds for the exact functions.
        (rsqrt | native_rsqrt, _) => "rsqrt.approx",
        (exp2 | native_exp2, Type::F32) => "ex2.approx",
        (native_log2, Type::F32) => "lg2.approx",
        // These take a denormal number for zero, and give none.
        (half_exp2, _) => "ex2.approx.ftz",
        (half_log2, _) => "lg2.approx.ftz",
        (half_sqrt, _) => "sqrt.approx.ftz",
        (half_rsqrt, _) => "rsqrt.approx.ftz",
        (half_recip, _) => "rcp.approx.ftz",
        (half_divide, _) => "div.approx.ftz",
        (native_sin, Type::F32) => "sin.approx",
        (native_cos, Type::F32) => "cos.approx",
        _ => return None,
    })
}

fn sign_letter(signed: bool) -> char {
    if signed { 's' } else { 'u' }
}

impl Writer<'_> {
    pub fn arithmetic(&mut self, inst: &Inst) {
        let (result, args) = (inst.results[0], &inst.args[..]);
        let (ty, name) = (self.function.type_of(result), self.operand(result));
        match inst.op {
            Op::Select => self.select(result, args),
            Op::Int(op) | Op::NoWrap(op) => self.integer(op, result, args),
            Op::Float(op, _) => {
                let one = if ty == Type::F32 { 1_f32.to_bits().into() } else { 1_f64.to_bits() };
                // Naming the rounding also forbids the driver to fuse, which has been decided already.
                let (opcode, args) = match op {
                    FloatOp::Add => ("add.rn", args),
                    FloatOp::Sub => ("sub.rn", args),
                    FloatOp::Mul => ("mul.rn", args),
                    FloatOp::Div if args[0].constant() == Some(one) => ("rcp.rn", &args[1..]),
                    FloatOp::Div => ("div.rn", args),
                    FloatOp::Neg => ("neg", args),
                };
                emit!(self, "{opcode}.f{} {name}, {}", ty.bits(), self.operands(args));
            }
            Op::Compare(compare) => self.compare(compare, &name, args),
            Op::Convert(convert) => self.convert(convert, result, args[0]),
            Op::Library(Library::copysign) => {
                emit!(self, "copysign.f{} {name}, {}", ty.bits(), self.operands(&[args[1], args[0]]));
            }
            Op::Library(function) if ty.is_float() => {
                let Some(opcode) = float_opcode(function, ty) else {
                    unreachable!("the passes expand {function:?}")
                };
                let types = format!(".f{}", ty.bits()).repeat(if opcode.starts_with("cvt") { 2 } else { 1 });
                let (&last, others) = args.split_last().expect("a function has an operand");
                let last = if opcode.contains("approx") && ty == Type::F32 {
                    self.unfoldable(last)
                } else {
                    self.operand(last)
                };
                let operands = Vec::from_iter(others.iter().map(|&arg| self.operand(arg)).chain([last]));
                emit!(self, "{opcode}{types} {name}, {}", operands.join(", "));
            }
            Op::Library(function) => self.integer_function(function, result, args),
            op => unreachable!("the passes lower {op:?}"),
        }
    }

    /// The assembler would approximate a constant more closely than the hardware does. A variant, which knows more
    /// constants, would then give other results.
    fn unfoldable(&mut self, value: Value) -> String {
        if value.reg().is_some_and(|reg| !self.is_constant[reg.index()]) {
            return self.operand(value);
        }
        let size = self.compute(Class::B32, "mov.u32", "%dynamic_smem_size");
        let (zero, bits) =
            (self.compute(Class::B32, "shr.u32", &format!("{size}, 31")), self.register(value));
        self.compute(Class::B32, "xor.b32", &format!("{bits}, {zero}"))
    }

    fn operands(&self, args: &[Value]) -> String {
        args.iter().map(|&arg| self.operand(arg)).collect::<Vec<_>>().join(", ")
    }

    /// An integer that fills its register, with copies of its sign or with zeroes.
    fn extended(&mut self, value: Value, signed: bool) -> String {
        match (value, self.function.type_of(value)) {
            (Value::Const(_, bits), Type::I8) if signed => sign_extend(bits, 8).to_string(),
            (Value::Reg(_), Type::I8) if signed => {
                self.compute(Class::B16, "cvt.s16.s8", &self.operand(value))
            }
            _ => self.operand(value),
        }
    }

    /// An integer, cut or extended to a register of `class`.
    pub fn resized(&mut self, value: Value, class: Class, signed: bool) -> String {
        let (from, sign) = (self.class_of(value), sign_letter(signed));
        if let Value::Const(ty, bits) = value {
            let bits = if signed { sign_extend(bits, ty.bits()) as u64 } else { bits };
            return sign_extend(bits, class.bits()).to_string();
        }
        if signed && self.function.type_of(value) == Type::I8 {
            return self.compute(class, &format!("cvt.s{}.s8", class.bits()), &self.operand(value));
        }
        let operand = self.operand(value);
        match from {
            _ if from == class => operand,
            Class::Predicate => self.compute(
                class,
                &format!("selp.{}", class.name()),
                &format!("{}, 0, {operand}", if signed { -1 } else { 1 }),
            ),
            _ => self.compute(class, &format!("cvt.{sign}{}.{sign}{}", class.bits(), from.bits()), &operand),
        }
    }

    /// Clears what an operation has left above a byte.
    fn wrap(&mut self, result: Reg) {
        if self.function.type_of(result) == Type::I8 {
            emit!(self, "and.b16 {0}, {0}, 255", self.operand(result));
        }
    }

    /// The instruction for a choice of the smaller or the larger of two integers.
    fn extreme(&self, select: &[Value]) -> Option<String> {
        let test = self.definitions.inst(select[0])?;
        let signed = match test.op {
            Op::Compare(Compare::SLt | Compare::SLe) => true,
            Op::Compare(Compare::ULt | Compare::ULe) => false,
            _ => return None,
        };
        let which = [("min", [select[1], select[2]]), ("max", [select[2], select[1]])]
            .into_iter()
            .find(|which| which.1 == test.args[..])?;
        Some(format!("{}.{}", which.0, sign_letter(signed)))
    }

    fn select(&mut self, result: Reg, args: &[Value]) {
        let (class, name, condition) = (self.class_of(result), self.operand(result), self.register(args[0]));
        if let Some(opcode) = self.extreme(args).filter(|_| class != Class::Predicate && class != Class::B16)
        {
            return emit!(self, "{opcode}{} {name}, {}", class.bits(), self.operands(&args[1..]));
        }
        if class != Class::Predicate {
            let kind = if self.function.type_of(result).is_float() { 'f' } else { 'b' };
            return emit!(
                self,
                "selp.{kind}{} {name}, {}, {condition}",
                class.bits(),
                self.operands(&args[1..])
            );
        }
        let [yes, no] = [args[1], args[2]].map(|arg| self.register(arg));
        let otherwise = self.compute(class, "not.pred", &condition);
        let yes = self.compute(class, "and.pred", &format!("{condition}, {yes}"));
        let no = self.compute(class, "and.pred", &format!("{otherwise}, {no}"));
        emit!(self, "or.pred {name}, {yes}, {no}");
    }

    fn integer(&mut self, op: IntOp, result: Reg, args: &[Value]) {
        let (class, name) = (self.class_of(result), self.operand(result));
        let opcode = match op {
            IntOp::Add => "add.s",
            IntOp::Sub => "sub.s",
            IntOp::Mul => "mul.lo.s",
            IntOp::UDiv => "div.u",
            IntOp::SDiv => "div.s",
            IntOp::URem => "rem.u",
            IntOp::SRem => "rem.s",
            IntOp::And => "and.b",
            IntOp::Or => "or.b",
            IntOp::Xor => "xor.b",
            IntOp::Shl => "shl.b",
            IntOp::LShr => "shr.u",
            IntOp::AShr => "shr.s",
        };
        if class == Class::Predicate {
            let [x, y] = [args[0], args[1]].map(|arg| self.register(arg));
            return emit!(self, "{}pred {name}, {x}, {y}", opcode.trim_end_matches('b'));
        }
        let signed = matches!(op, IntOp::SDiv | IntOp::SRem | IntOp::AShr);
        let x = self.extended(args[0], signed);
        let y = match op {
            IntOp::Shl | IntOp::LShr | IntOp::AShr => self.resized(args[1], Class::B32, false),
            _ => self.extended(args[1], signed),
        };
        if matches!(op, IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem)
            && class == Class::B64
            && args[1].reg().is_some()
        {
            return self.long_division(opcode, &name, [args[0], args[1]]);
        }
        if op == IntOp::Mul
            && let Some((sign, [x, y])) = self.narrow_factors(args)
        {
            return emit!(self, "mul.wide.{sign}32 {name}, {x}, {y}");
        }
        emit!(self, "{opcode}{} {name}, {x}, {y}", class.bits());
        if !matches!(op, IntOp::And | IntOp::Or | IntOp::Xor | IntOp::LShr) {
            self.wrap(result);
        }
    }

    /// The 32-bit integers from which both factors of a 64-bit product come, and whether they are signed.
    fn narrow_factors(&self, factors: &[Value]) -> Option<(char, [String; 2])> {
        let narrow = |factor: Value, extension| match (factor, self.definitions.inst(factor)) {
            (Value::Const(Type::I64, small @ ..0x8000_0000), _) => Some(small.to_string()),
            (_, Some(inst))
                if inst.op == Op::Convert(extension) && self.function.type_of(factor) == Type::I64 =>
            {
                (self.function.type_of(inst.args[0]) == Type::I32).then(|| self.operand(inst.args[0]))
            }
            _ => None,
        };
        [(Convert::SignExtend, 's'), (Convert::Resize, 'u')].into_iter().find_map(|(extension, sign)| {
            Some((sign, [narrow(factors[0], extension)?, narrow(factors[1], extension)?]))
        })
    }

    /// A 64-bit division takes five times as long as a 32-bit one, and most have small operands.
    fn long_division(&mut self, opcode: &str, name: &str, args: [Value; 2]) {
        let (both, [long, done]) = (self.operands(&args), [(); 2].map(|()| self.new_label()));
        let bits = self.compute(Class::B64, "or.b64", &both);
        let high = self.compute(Class::B64, "shr.u64", &format!("{bits}, 32"));
        let is_long = self.compute(Class::Predicate, "setp.ne.s64", &format!("{high}, 0"));
        emit!(self, "@{is_long} bra {long}");
        let [x, y] = args.map(|arg| self.resized(arg, Class::B32, false));
        let short = self.compute(
            Class::B32,
            &format!("{}u32", opcode.trim_end_matches(['s', 'u'])),
            &format!("{x}, {y}"),
        );
        emit!(self, "cvt.u64.u32 {name}, {short}");
        emit!(self, "bra {done}");
        self.label(&long);
        emit!(self, "{opcode}64 {name}, {both}");
        self.label(&done);
    }

    fn compare(&mut self, compare: Compare, name: &str, args: &[Value]) {
        let test = match compare {
            Compare::Eq => "eq.s",
            Compare::Ne => "ne.s",
            Compare::ULt => "lt.u",
            Compare::ULe => "le.u",
            Compare::SLt => "lt.s",
            Compare::SLe => "le.s",
            Compare::FloatEq => "eq.f",
            Compare::FloatNe => "neu.f",
            Compare::FloatLt => "lt.f",
            Compare::FloatLe => "le.f",
        };
        let (class, signed) = (self.class_of(args[0]), matches!(compare, Compare::SLt | Compare::SLe));
        let wide = if class == Class::Predicate { Class::B32 } else { class };
        let [x, y] = [args[0], args[1]].map(|arg| {
            if wide == class { self.extended(arg, signed) } else { self.resized(arg, wide, signed) }
        });
        emit!(self, "setp.{test}{} {name}, {x}, {y}", wide.bits());
    }

    fn convert(&mut self, convert: Convert, result: Reg, value: Value) {
        let (from, to, name) =
            (self.function.type_of(value), self.function.type_of(result), self.operand(result));
        match convert {
            Convert::Resize if to == Type::Bool => {
                let word = self.resized(value, Class::B32, false);
                let bit = self.compute(Class::B32, "and.b32", &format!("{word}, 1"));
                emit!(self, "setp.ne.b32 {name}, {bit}, 0");
            }
            Convert::ToGeneric if matches!(from, Type::Pointer(Space::Shared | Space::Private)) => {
                let space = if from == Type::Pointer(Space::Shared) { "shared" } else { "local" };
                let address = self.resized(value, Class::B64, false);
                emit!(self, "cvta.{space}.u64 {name}, {address}");
            }
            Convert::Bits => self.copy(result, &self.operand(value)),
            // A global address is its own generic one.
            Convert::Resize
            | Convert::SignExtend
            | Convert::PointerToInt
            | Convert::IntToPointer
            | Convert::ToGeneric => {
                let resized = self.resized(value, Class::of(to), convert == Convert::SignExtend);
                self.copy(result, &resized);
            }
            Convert::Float => {
                let (rounding, operand) =
                    (if to.bits() < from.bits() { ".rn" } else { "" }, self.register(value));
                emit!(self, "cvt{rounding}.f{}.f{} {name}, {operand}", to.bits(), from.bits());
            }
            Convert::IntToFloat { signed } => {
                let class = if from == Type::I64 { Class::B64 } else { Class::B32 };
                let operand = self.resized(value, class, signed);
                emit!(
                    self,
                    "cvt.rn.f{}.{}{} {name}, {operand}",
                    to.bits(),
                    sign_letter(signed),
                    class.bits()
                );
            }
            Convert::FloatToInt { signed } => {
                let operand = self.register(value);
                emit!(
                    self,
                    "cvt.rzi.{}{}.f{} {name}, {operand}",
                    sign_letter(signed),
                    to.bits(),
                    from.bits()
                );
            }
        }
        self.wrap(result);
    }

    /// Narrow integers are worked on in 32 bits.
    fn integer_function(&mut self, function: Library, result: Reg, args: &[Value]) {
        use Library::*;
        let (ty, signed) =
            (self.function.type_of(args[0]), matches!(function, s_mul_hi | s_add_sat | s_sub_sat));
        let class = if ty == Type::I64 { Class::B64 } else { Class::B32 };
        let (bits, spare, letter) = (class.bits(), class.bits() - ty.bits(), sign_letter(signed));
        let args: Vec<_> = args.iter().map(|&arg| self.resized(arg, class, signed)).collect();
        let (x, both) = (&args[0], args.join(", "));
        let (value, value_bits) = match function {
            popcount => (self.compute(Class::B32, &format!("popc.b{bits}"), x), 32),
            clz => {
                let zeroes = self.compute(Class::B32, &format!("clz.b{bits}"), x);
                (self.compute(Class::B32, "sub.s32", &format!("{zeroes}, {spare}")), 32)
            }
            u_mul_hi | s_mul_hi if spare == 0 => {
                (self.compute(class, &format!("mul.hi.{letter}{bits}"), &both), bits)
            }
            u_mul_hi | s_mul_hi => {
                let product = self.compute(class, "mul.lo.s32", &both);
                (self.compute(class, "shr.u32", &format!("{product}, {}", ty.bits())), bits)
            }
            u_add_sat | s_add_sat | u_sub_sat | s_sub_sat => {
                (self.saturated(matches!(function, u_add_sat | s_add_sat), signed, ty, class, &args), bits)
            }
            _ => unreachable!("the passes expand {function:?}"),
        };
        emit!(self, "cvt.u{}.u{value_bits} {}, {value}", self.class_of(result).bits(), self.operand(result));
        self.wrap(result);
    }

    /// Clamps the first operand to the range in which adding or subtracting the second stays within `ty`.
    fn saturated(&mut self, adds: bool, signed: bool, ty: Type, class: Class, args: &[String]) -> String {
        let suffix = format!("{}{}", sign_letter(signed), class.bits());
        let mut op = |opcode: &str, x: &str, y: &str| {
            self.compute(class, &format!("{opcode}.{suffix}"), &format!("{x}, {y}"))
        };
        let highest = low_bits(ty.bits() - u32::from(signed));
        let [lowest, highest] = [if signed { !highest } else { 0 }, highest]
            .map(|bits| sign_extend(bits, class.bits()).to_string());
        let (rising, falling) = (op("max", &args[1], "0"), op("min", &args[1], "0"));
        let (floor, ceiling) = match adds {
            true => (op("sub", &lowest, &falling), op("sub", &highest, &rising)),
            false => (op("add", &lowest, &rising), op("add", &highest, &falling)),
        };
        let raised = op("max", &args[0], &floor);
        let clamped = op("min", &raised, &ceiling);
        op(if adds { "add" } else { "sub" }, &clamped, &args[1])
    }
}
