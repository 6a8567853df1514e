//! The instructions that only compute. A value is its bits, with zeroes above them.

use half::{bf16, f16};

use super::parse::{Instruction, Type};

pub fn cut(value: u64, bits: u32) -> u64 {
    value & u64::MAX >> (64 - bits.min(64))
}

fn integer(value: u64, Type { kind, bits }: Type) -> i128 {
    if kind == 's' { ((value << (64 - bits)) as i64 >> (64 - bits)).into() } else { cut(value, bits).into() }
}

fn is_float(ty: Type) -> bool {
    matches!(ty.kind, 'f' | 'h' | 'B')
}

fn float(value: u64, ty: Type) -> f64 {
    match (ty.kind, ty.bits) {
        ('h', _) => f16::from_bits(value as u16).into(),
        ('B', _) => bf16::from_bits(value as u16).into(),
        (_, 32) => f32::from_bits(value as u32).into(),
        _ => f64::from_bits(value),
    }
}

fn rounded(value: f64, ty: Type) -> u64 {
    // Through the odd one of the two nearest floats, rounding twice is like rounding once.
    let nearest = value as f32;
    let is_inexact = f64::from(nearest) != value && !value.is_nan();
    let odd = f32::from_bits(
        (nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs())) | u32::from(is_inexact),
    );
    match (ty.kind, ty.bits) {
        ('h', _) => f16::from_f32(odd).to_bits().into(),
        ('B', _) => bf16::from_f32(odd).to_bits().into(),
        (_, 32) => nearest.to_bits().into(),
        _ => value.to_bits(),
    }
}

pub fn compute(instruction: &Instruction, args: [u64; 3]) -> u64 {
    assert!(
        !["rz", "rp", "rm"].iter().any(|rounding| instruction.has(rounding)),
        "cannot run {instruction:?}"
    );
    let (opcode, ty, [x, y, z]) = (instruction.opcode.as_str(), instruction.types[0], args);
    match opcode {
        "mov" => cut(x, ty.bits),
        "selp" => cut(if z != 0 { x } else { y }, ty.bits),
        "cvt" if matches!(ty, Type { kind: 'h' | 'B', bits: 32 }) => {
            convert(instruction, x) << 16 | convert(instruction, y)
        }
        "cvt" => convert(instruction, x),
        "setp" => {
            let order = match is_float(ty) {
                true => float(x, ty).partial_cmp(&float(y, ty)),
                false => Some(integer(x, ty).cmp(&integer(y, ty))),
            };
            let test = instruction.modifiers[0].as_str();
            u64::from(order.map_or(test.len() == 3, |order| match &test[..2] {
                "eq" => order.is_eq(),
                "ne" => order.is_ne(),
                "lt" => order.is_lt(),
                "le" => order.is_le(),
                "gt" => order.is_gt(),
                _ => order.is_ge(),
            }))
        }
        _ if matches!(ty, Type { kind: 'h' | 'B', bits: 32 }) => {
            let half = |shift| real(opcode, Type { bits: 16, ..ty }, args.map(|pair| pair >> shift)) << shift;
            half(0) | half(16)
        }
        _ if is_float(ty) => real(opcode, ty, args),
        _ => cut(
            whole(instruction, ty, args) as u64,
            if instruction.has("wide") { 2 * ty.bits } else { ty.bits },
        ),
    }
}

fn convert(instruction: &Instruction, value: u64) -> u64 {
    let (to, from) = (instruction.types[0], instruction.types[1]);
    if !is_float(from) {
        let value = integer(value, from);
        return match (to.kind, to.bits) {
            ('f', 32) => (value as f32).to_bits().into(),
            _ if is_float(to) => rounded(value as f64, to),
            _ => cut(value as u64, to.bits),
        };
    }
    let value = float(value, from);
    let value = match instruction.modifiers[0].as_str() {
        "rzi" => value.trunc(),
        "rmi" => value.floor(),
        "rpi" => value.ceil(),
        "rni" => value.round_ties_even(),
        _ => value,
    };
    let top = 1_i128 << (to.bits - u32::from(to.kind == 's'));
    match to.kind {
        _ if is_float(to) => rounded(value, to),
        _ if value.is_nan() && to.bits.max(from.bits) == 64 => 1 << (to.bits - 1),
        's' => cut((value as i128).clamp(-top, top - 1) as u64, to.bits.max(16)),
        _ => (value as i128).clamp(0, top - 1) as u64,
    }
}

pub fn real(opcode: &str, ty: Type, args: [u64; 3]) -> u64 {
    let [x, y, z] = args.map(|arg| float(arg, ty));
    let is_first_lower = y.is_nan() || !x.is_nan() && x.total_cmp(&y).is_lt();
    let value = match opcode {
        "add" => x + y,
        "sub" => x - y,
        "mul" => x * y,
        "div" => x / y,
        "fma" if (ty.kind, ty.bits) == ('f', 32) => (x as f32).mul_add(y as f32, z as f32).into(),
        "fma" => x.mul_add(y, z),
        "neg" => -x,
        "abs" => x.abs(),
        "copysign" => y.copysign(x),
        "min" => {
            if is_first_lower {
                x
            } else {
                y
            }
        }
        "max" => {
            if y.is_nan() || !(is_first_lower || x.is_nan()) {
                x
            } else {
                y
            }
        }
        "rcp" => x.recip(),
        "sqrt" => x.sqrt(),
        "rsqrt" => x.sqrt().recip(),
        "ex2" => x.exp2(),
        "lg2" => x.log2(),
        "sin" => x.sin(),
        "cos" => x.cos(),
        "tanh" => x.tanh(),
        _ => panic!("cannot run {opcode}"),
    };
    rounded(value, ty)
}

fn whole(instruction: &Instruction, ty: Type, args: [u64; 3]) -> i128 {
    let [x, y, z] = args.map(|arg| integer(arg, ty));
    let shift = (args[1] as u32).min(ty.bits);
    match instruction.opcode.as_str() {
        "add" => x + y,
        "sub" => x - y,
        "mul" if instruction.has("hi") => x.wrapping_mul(y) >> ty.bits,
        "mul" => x.wrapping_mul(y),
        "mad" => x.wrapping_mul(y).wrapping_add(z),
        "div" => x.checked_div(y).unwrap_or(-1),
        "rem" => x.checked_rem(y).unwrap_or(-1),
        "min" => x.min(y),
        "max" => x.max(y),
        "abs" => x.abs(),
        "neg" => -x,
        "and" => x & y,
        "or" => x | y,
        "xor" => x ^ y,
        "not" => !x,
        "shl" => x << shift,
        "shr" => x >> shift,
        "shf" if instruction.has("l") => (y << 32 | x) << (z & 31) >> 32,
        "shf" => (y << 32 | x) >> (z & 31),
        "bfe" => x >> y & ((1 << z) - 1),
        "dp4a" => {
            let byte = |side: usize, place: u32| {
                integer(args[side] >> (8 * place), Type { bits: 8, ..instruction.types[side] })
            };
            z + (0..4).map(|place| byte(0, place) * byte(1, place)).sum::<i128>()
        }
        "popc" => x.count_ones().into(),
        "clz" => (x.leading_zeros() + ty.bits - 128).into(),
        "brev" => ((x as u64).reverse_bits() >> (64 - ty.bits)).into(),
        "prmt" => {
            (0..4).map(|place| ((y << 32 | x) >> (8 * (z >> (4 * place) & 7)) & 0xff) << (8 * place)).sum()
        }
        _ => panic!("cannot run {instruction:?}"),
    }
}

/// What an atomic instruction leaves in place of `old`.
pub fn updated(instruction: &Instruction, old: u64, [x, y]: [u64; 2]) -> u64 {
    let (ty, operation) = (instruction.types[0], &instruction.modifiers[instruction.modifiers.len() - 2]);
    let [known, given] = [old, x].map(|value| integer(value, ty));
    match operation.as_str() {
        "add" if is_float(ty) => real("add", ty, [old, x, 0]),
        "add" => old.wrapping_add(x),
        "exch" => x,
        "cas" => {
            if known == given {
                y
            } else {
                old
            }
        }
        "and" => old & x,
        "or" => old | x,
        "xor" => old ^ x,
        "min" => known.min(given) as u64,
        "max" => known.max(given) as u64,
        "inc" => {
            if known >= given {
                0
            } else {
                old + 1
            }
        }
        "dec" => {
            if old == 0 || known > given {
                x
            } else {
                old - 1
            }
        }
        _ => panic!("cannot run {instruction:?}"),
    }
}
