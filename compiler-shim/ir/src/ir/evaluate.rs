//! The results of the operations that every device computes alike. Constant folding and the interpreter share them.

use super::*;

/// The bits of `op`'s result, of type `ty`, if all its arguments are constants and its result is exact.
pub fn evaluate(op: Op, ty: Type, args: &[Value]) -> Option<u64> {
    let mut bits = [0; 3];
    for (slot, arg) in bits.iter_mut().zip(args) {
        *slot = arg.constant()?;
    }
    let ([x, y, z], &Value::Const(from, _)) = (bits, args.first()?) else { return None };
    let result = match op {
        Op::Copy => x,
        Op::Select => [z, y][x as usize],
        Op::Int(op) | Op::NoWrap(op) => integer(op, ty.bits(), x, y),
        Op::Offset => x.wrapping_add(y),
        Op::Float(FloatOp::Neg, _) => x ^ sign_bit(ty),
        // A double has more than twice a float's digits, so rounding twice gives the same as rounding once.
        Op::Float(op, _) => {
            let (x, y) = (float_value(ty, x), float_value(ty, y));
            let result = match op {
                FloatOp::Add => x + y,
                FloatOp::Sub => x - y,
                FloatOp::Mul => x * y,
                _ => x / y,
            };
            float_bits(ty, result)
        }
        Op::Compare(compare) => holds(compare, from, x, y).into(),
        Op::Convert(convert) => converted(convert, from, ty, x),
        Op::Library(function) if from.is_float() => float_function(function, ty, bits)?,
        Op::Library(function) => integer_function(function, ty.bits(), x, y)?,
        _ => return None,
    };
    Some(result & low_bits(ty.bits()))
}

/// The number that the bits of an `F32` or `F64` stand for.
pub fn float_value(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The bits of the nearest `F32` or `F64`.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

fn integer(op: IntOp, bits: u32, x: u64, y: u64) -> u64 {
    let (signed_x, signed_y, shift) = (sign_extend(x, bits), sign_extend(y, bits), y % u64::from(bits));
    match op {
        IntOp::Add => x.wrapping_add(y),
        IntOp::Sub => x.wrapping_sub(y),
        IntOp::Mul => x.wrapping_mul(y),
        // As on NVIDIA's GPUs.
        IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem if y == 0 => u64::MAX,
        IntOp::UDiv => x / y,
        IntOp::URem => x % y,
        IntOp::SDiv => signed_x.wrapping_div(signed_y) as u64,
        IntOp::SRem => signed_x.wrapping_rem(signed_y) as u64,
        IntOp::And => x & y,
        IntOp::Or => x | y,
        IntOp::Xor => x ^ y,
        IntOp::Shl => x << shift,
        IntOp::LShr => x >> shift,
        IntOp::AShr => (signed_x >> shift) as u64,
    }
}

fn holds(compare: Compare, ty: Type, x: u64, y: u64) -> bool {
    let (signed, real) = (|bits| sign_extend(bits, ty.bits()), |bits| float_value(ty, bits));
    match compare {
        Compare::Eq => x == y,
        Compare::Ne => x != y,
        Compare::ULt => x < y,
        Compare::ULe => x <= y,
        Compare::SLt => signed(x) < signed(y),
        Compare::SLe => signed(x) <= signed(y),
        Compare::FloatEq => real(x) == real(y),
        Compare::FloatNe => real(x) != real(y),
        Compare::FloatLt => real(x) < real(y),
        Compare::FloatLe => real(x) <= real(y),
    }
}

/// The number that the low `bits` of `value` stand for.
fn whole(value: u64, bits: u32, signed: bool) -> i128 {
    if signed { sign_extend(value, bits).into() } else { value.into() }
}

fn saturate(value: i128, bits: u32, signed: bool) -> u64 {
    let least = if signed { -1 << (bits - 1) } else { 0 };
    value.clamp(least, least + i128::from(low_bits(bits))) as u64
}

fn converted(convert: Convert, from: Type, to: Type, x: u64) -> u64 {
    match convert {
        Convert::SignExtend => sign_extend(x, from.bits()) as u64,
        Convert::Float => float_bits(to, float_value(from, x)),
        Convert::IntToFloat { signed } if to == Type::F32 => {
            (whole(x, from.bits(), signed) as f32).to_bits().into()
        }
        Convert::IntToFloat { signed } => (whole(x, from.bits(), signed) as f64).to_bits(),
        Convert::FloatToInt { signed } => saturate(float_value(from, x) as i128, to.bits(), signed),
        Convert::Resize
        | Convert::Bits
        | Convert::PointerToInt
        | Convert::IntToPointer
        | Convert::ToGeneric => x,
    }
}

fn float_function(function: Library, ty: Type, bits: [u64; 3]) -> Option<u64> {
    let [x, y, z] = bits.map(|bits| float_value(ty, bits));
    let result = match function {
        Library::fabs => return Some(bits[0] & !sign_bit(ty)),
        Library::copysign => return Some(bits[0] & !sign_bit(ty) | bits[1] & sign_bit(ty)),
        Library::fma if ty == Type::F32 => (x as f32).mul_add(y as f32, z as f32).into(),
        Library::fma => x.mul_add(y, z),
        Library::sqrt => x.sqrt(),
        Library::floor => x.floor(),
        Library::ceil => x.ceil(),
        Library::trunc => x.trunc(),
        Library::round => x.round(),
        Library::rint => x.round_ties_even(),
        _ => return None,
    };
    Some(float_bits(ty, result))
}

fn integer_function(function: Library, bits: u32, x: u64, y: u64) -> Option<u64> {
    let signed = matches!(function, Library::s_mul_hi | Library::s_add_sat | Library::s_sub_sat);
    let (left, right) = (whole(x, bits, signed), whole(y, bits, signed));
    Some(match function {
        Library::popcount => x.count_ones().into(),
        Library::clz => (x.leading_zeros() - (64 - bits)).into(),
        Library::s_mul_hi | Library::u_mul_hi => (left.wrapping_mul(right) >> bits) as u64,
        Library::s_add_sat | Library::u_add_sat => saturate(left + right, bits, signed),
        Library::s_sub_sat | Library::u_sub_sat => saturate(left - right, bits, signed),
        _ => return None,
    })
}
