//! Literals, and constant expressions with C's operators on integers.

use crate::tokens::Cursor;
use crate::{Atom, Result};

const MOST_NESTING: u32 = 64;
/// From the loosest binding to the tightest.
const OPERATORS: [&[&str]; 6] = [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

/// Whether a constant can start with this token.
pub fn starts(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit() || "(+-~".contains(c)) || named(token).is_some()
}

pub fn expression(cursor: &mut Cursor) -> Result<Atom> {
    binary(cursor, 0, 0)
}

pub fn integer(cursor: &mut Cursor) -> Result<i64> {
    as_integer(expression(cursor)?)
}

fn as_integer(constant: Atom) -> Result<i64> {
    if let Atom::Int(value) = constant { Ok(value) } else { Err("expected an integer in PTX".into()) }
}

fn binary(cursor: &mut Cursor, level: usize, depth: u32) -> Result<Atom> {
    let Some(operators) = OPERATORS.get(level) else { return unary(cursor, depth) };
    let mut left = binary(cursor, level + 1, depth)?;
    while operators.contains(&cursor.peek(0)) {
        let (x, operator) = (as_integer(left)?, cursor.take());
        let y = as_integer(binary(cursor, level + 1, depth)?)?;
        left = Atom::Int(match operator {
            "|" => x | y,
            "^" => x ^ y,
            "&" => x & y,
            "<<" => x.wrapping_shl(y as u32),
            ">>" => x.wrapping_shr(y as u32),
            "+" => x.wrapping_add(y),
            "-" => x.wrapping_sub(y),
            "*" => x.wrapping_mul(y),
            _ if y == 0 => return Err("a constant in PTX is divided by zero".into()),
            "/" => x.wrapping_div(y),
            _ => (x as u64 % y as u64) as i64,
        });
    }
    Ok(left)
}

fn unary(cursor: &mut Cursor, depth: u32) -> Result<Atom> {
    if depth > MOST_NESTING {
        return Err(format!("a constant in PTX nests more than {MOST_NESTING} deep"));
    }
    if let Some(constant) = named(cursor.peek(0)).or_else(|| literal(cursor.peek(0))) {
        cursor.take();
        return Ok(constant);
    }
    if cursor.accept("(") {
        let inner = binary(cursor, 0, depth + 1)?;
        return cursor.expect(")").map(|()| inner);
    }
    if !matches!(cursor.peek(0), "+" | "-" | "~") {
        return Err(cursor.unexpected("a constant"));
    }
    Ok(match (cursor.take(), unary(cursor, depth + 1)?) {
        ("+", constant) => constant,
        ("-", Atom::Float(value)) => Atom::Float(-value),
        ("-", Atom::FloatBits(bits)) => Atom::FloatBits(bits ^ 1 << 31),
        ("-", constant) => Atom::Int(as_integer(constant)?.wrapping_neg()),
        (_, constant) => Atom::Int(!as_integer(constant)?),
    })
}

fn named(token: &str) -> Option<Atom> {
    match token {
        "WARP_SZ" => Some(Atom::Int(32)),
        // The bound on `%warpid`, which is the most warps in a block.
        "%nwarpid" => Some(Atom::Int(32)),
        _ => None,
    }
}

fn literal(token: &str) -> Option<Atom> {
    let token = Some(token).filter(|token| token.starts_with(|c: char| c.is_ascii_digit()))?.to_lowercase();
    let number = |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('u'), radix).ok();
    Some(match token.split_at_checked(2).unwrap_or_default() {
        ("0f", digits) if digits.len() == 8 => Atom::FloatBits(number(digits, 16)? as u32),
        ("0d", digits) if digits.len() == 16 => Atom::Float(f64::from_bits(number(digits, 16)?)),
        ("0x", digits) => Atom::Int(number(digits, 16)? as i64),
        ("0b", digits) => Atom::Int(number(digits, 2)? as i64),
        _ if token.contains(['.', 'e']) => Atom::Float(token.parse().ok()?),
        _ => Atom::Int(number(&token, if token.starts_with('0') { 8 } else { 10 })? as i64),
    })
}
