//! Integers of any width from 1 to 128 bits: the basic operations, and LLVM's intrinsics in terms of those.

use spirv::{Op, OpenclStd100Op as Library};

use super::function::FunctionWriter;
use super::words::Id;
use crate::api::IntPredicate;

fn is_usual(bits: u32) -> bool {
    matches!(bits, 8 | 16 | 32 | 64)
}

impl FunctionWriter<'_, '_> {
    fn number(&mut self, bits: u32, value: u128) -> Id {
        self.module.out.number(bits, value)
    }

    fn on_ints(&mut self, op: Op, result_bits: u32, operands: &[Id]) -> Id {
        let ty = self.module.out.int(result_bits);
        self.emit(op, ty, operands)
    }

    pub fn choose(&mut self, bits: u32, condition: Id, yes: Id, no: Id) -> Id {
        self.on_ints(Op::Select, bits, &[condition, yes, no])
    }

    pub fn resize(&mut self, value: Id, from: u32, to: u32, is_signed: bool) -> Id {
        match (from, to) {
            _ if from == to => value,
            (1, _) => {
                let (yes, no) = (self.number(to, if is_signed { u128::MAX } else { 1 }), self.number(to, 0));
                self.choose(to, value, yes, no)
            }
            (_, 1) => {
                let lowest = self.with(Op::BitwiseAnd, from, value, 1);
                self.compare_with(IntPredicate::Ne, from, lowest, 0)
            }
            _ => self.on_ints(if is_signed { Op::SConvert } else { Op::UConvert }, to, &[value]),
        }
    }

    pub fn binary(&mut self, op: Op, bits: u32, x: Id, y: Id) -> Id {
        let op = match (bits, op) {
            (2.., _) => op,
            (_, Op::BitwiseAnd | Op::IMul) => Op::LogicalAnd,
            (_, Op::BitwiseOr) => Op::LogicalOr,
            (_, Op::BitwiseXor | Op::IAdd | Op::ISub) => Op::LogicalNotEqual,
            // A single bit can only be divided by itself, or shifted by nothing.
            (_, Op::UMod | Op::SRem) => return self.number(1, 0),
            _ => return x,
        };
        self.on_ints(op, bits, &[x, y])
    }

    fn with(&mut self, op: Op, bits: u32, x: Id, constant: u128) -> Id {
        let y = self.number(bits, constant);
        self.binary(op, bits, x, y)
    }

    pub fn compare(&mut self, predicate: IntPredicate, bits: u32, x: Id, y: Id) -> Id {
        use IntPredicate as P;
        // Each comparison, and for those that wide integers lack, its opposite.
        let (op, opposite) = match predicate {
            P::Eq => (if bits == 1 { Op::LogicalEqual } else { Op::IEqual }, None),
            P::Ne => (if bits == 1 { Op::LogicalNotEqual } else { Op::INotEqual }, None),
            _ if bits == 1 => {
                let is_signed = matches!(predicate, P::Sgt | P::Sge | P::Slt | P::Sle);
                let [x, y] = [x, y].map(|operand| self.resize(operand, 1, 32, is_signed));
                return self.compare(predicate, 32, x, y);
            }
            P::Ugt => (Op::UGreaterThan, None),
            P::Ult => (Op::ULessThan, None),
            P::Sgt => (Op::SGreaterThan, None),
            P::Slt => (Op::SLessThan, None),
            P::Uge => (Op::UGreaterThanEqual, Some(Op::ULessThan)),
            P::Ule => (Op::ULessThanEqual, Some(Op::UGreaterThan)),
            P::Sge => (Op::SGreaterThanEqual, Some(Op::SLessThan)),
            _ => (Op::SLessThanEqual, Some(Op::SGreaterThan)),
        };
        let Some(opposite) = opposite.filter(|_| bits > 64) else { return self.on_ints(op, 1, &[x, y]) };
        let fails = self.on_ints(opposite, 1, &[x, y]);
        self.on_ints(Op::LogicalNot, 1, &[fails])
    }

    fn compare_with(&mut self, predicate: IntPredicate, bits: u32, x: Id, constant: u128) -> Id {
        let y = self.number(bits, constant);
        self.compare(predicate, bits, x, y)
    }

    fn is_negative(&mut self, bits: u32, x: Id) -> Id {
        self.compare_with(IntPredicate::Slt, bits, x, 0)
    }

    fn magnitude(&mut self, bits: u32, x: Id) -> Id {
        let (zero, is_negative) = (self.number(bits, 0), self.is_negative(bits, x));
        let negated = self.binary(Op::ISub, bits, zero, x);
        self.choose(bits, is_negative, negated, x)
    }

    fn int_library(&mut self, function: Library, bits: u32, operands: &[Id]) -> Id {
        let ty = self.module.out.int(bits);
        self.library(function, ty, operands)
    }

    fn int_import(&mut self, name: &str, bits: u32, operands: &[Id]) -> Id {
        let signature = vec![self.module.out.int(bits); 1 + operands.len()];
        self.call_import(&format!("spirv.llvm_{name}_i{bits}"), &signature, operands)
    }

    /// The intrinsic with these `words` in its name, on operands of `bits`. A scalar result has `result_bits`.
    pub fn integer_intrinsic(
        &mut self,
        words: &[&str],
        bits: u32,
        result_bits: u32,
        operands: &[Id],
    ) -> Option<Id> {
        use IntPredicate as P;
        Some(match (words, operands) {
            (["abs", ..], &[x, _]) if is_usual(bits) => self.int_library(Library::s_abs, bits, &[x]),
            (["abs", ..], &[x, _]) => self.magnitude(bits, x),
            ([name @ ("smin" | "smax" | "umin" | "umax"), ..], &[x, y]) => {
                let (function, predicate) = match *name {
                    "smin" => (Library::s_min, P::Slt),
                    "smax" => (Library::s_max, P::Sgt),
                    "umin" => (Library::u_min, P::Ult),
                    _ => (Library::u_max, P::Ugt),
                };
                if is_usual(bits) {
                    return Some(self.int_library(function, bits, operands));
                }
                let wins = self.compare(predicate, bits, x, y);
                self.choose(bits, wins, x, y)
            }
            ([name @ ("scmp" | "ucmp"), ..], &[x, y]) => {
                let [above, below] =
                    if *name == "scmp" { [P::Sgt, P::Slt] } else { [P::Ugt, P::Ult] }.map(|predicate| {
                        let holds = self.compare(predicate, bits, x, y);
                        self.resize(holds, 1, result_bits, false)
                    });
                self.binary(Op::ISub, result_bits, above, below)
            }
            ([name @ ("ctlz" | "cttz" | "ctpop" | "bitreverse" | "bswap"), ..], &[x, ..]) => {
                self.on_bits(name, bits, x)
            }
            ([name @ ("fshl" | "fshr"), ..], &[_, _, _]) if is_usual(bits) => {
                self.int_import(name, bits, operands)
            }
            ([name @ ("fshl" | "fshr"), ..], &[high, low, count]) => {
                self.funnel_shift(*name == "fshl", bits, [high, low], count)
            }
            ([name @ ("uadd" | "usub" | "sadd" | "ssub"), "sat", ..], &[x, y]) => {
                self.saturating(name, bits, x, y)
            }
            ([name, "with", "overflow", ..], &[x, y]) => {
                let members = [self.module.out.int(bits), self.module.out.int(1)];
                let ty = self.module.out.intern(Op::TypeStruct, None, &members);
                let pair = match *name {
                    "umul" | "smul" if bits <= 64 => {
                        let import = format!("spirv.llvm_{name}_with_overflow_i{bits}");
                        return Some(self.call_import(&import, &[ty, members[0], members[0]], operands));
                    }
                    "umul" => self.wide_product(bits, x, y),
                    "smul" => self.wide_signed_product(bits, x, y),
                    _ => self.checked_sum(name, bits, x, y),
                };
                self.emit(Op::CompositeConstruct, ty, &pair)
            }
            _ => return None,
        })
    }

    /// The low and the high 64 bits of an unsigned integer.
    fn halves(&mut self, bits: u32, x: Id) -> [Id; 2] {
        let whole = self.resize(x, bits, 128, false);
        [whole, self.with(Op::ShiftRightLogical, 128, whole, 64)]
            .map(|half| self.resize(half, 128, 64, false))
    }

    /// Counts or reorders bits. An unusual width is first extended to 64 or 128.
    fn on_bits(&mut self, name: &str, bits: u32, x: Id) -> Id {
        match name {
            _ if !is_usual(bits) && bits != 128 => {}
            _ if bits == 128 => return self.on_128_bits(name, x),
            "ctlz" => return self.int_library(Library::clz, bits, &[x]),
            "cttz" => return self.int_library(Library::ctz, bits, &[x]),
            "ctpop" => return self.on_ints(Op::BitCount, bits, &[x]),
            _ => return self.int_import(name, bits, &[x]),
        }
        let wide = bits.next_multiple_of(64);
        let (mut x, spare) = (self.resize(x, bits, wide, false), u128::from(wide - bits));
        if name == "cttz" {
            x = self.with(Op::BitwiseOr, wide, x, 1 << bits);
        }
        let result = self.on_bits(name, wide, x);
        let result = match name {
            "ctlz" => self.with(Op::ISub, wide, result, spare),
            "bitreverse" | "bswap" => self.with(Op::ShiftRightLogical, wide, result, spare),
            _ => result,
        };
        self.resize(result, wide, bits, false)
    }

    fn on_128_bits(&mut self, name: &str, x: Id) -> Id {
        let mut halves = self.halves(128, x);
        if name == "ctlz" {
            halves.reverse();
        }
        let [first, second] = halves.map(|half| self.on_bits(name, 64, half));
        let count = match name {
            "bitreverse" | "bswap" => {
                let [high, low] = [first, second].map(|half| self.resize(half, 64, 128, false));
                let high = self.with(Op::ShiftLeftLogical, 128, high, 64);
                return self.binary(Op::BitwiseOr, 128, high, low);
            }
            "ctpop" => self.binary(Op::IAdd, 64, first, second),
            _ => {
                let (goes_on, both) = (
                    self.compare_with(IntPredicate::Eq, 64, halves[0], 0),
                    self.with(Op::IAdd, 64, second, 64),
                );
                self.choose(64, goes_on, both, first)
            }
        };
        self.resize(count, 64, 128, false)
    }

    fn funnel_shift(&mut self, is_left: bool, bits: u32, [high, low]: [Id; 2], count: Id) -> Id {
        // The count is taken modulo the width, each of its halves apart.
        let [count_low, count_high] =
            self.halves(bits, count).map(|half| self.with(Op::UMod, 64, half, bits.into()));
        let carried = self.with(Op::IMul, 64, count_high, (1 << 64) % u128::from(bits));
        let count = self.binary(Op::IAdd, 64, count_low, carried);
        let (count, width) = (self.with(Op::UMod, 64, count, bits.into()), self.number(64, bits.into()));
        let (stays, rest) =
            (self.compare_with(IntPredicate::Eq, 64, count, 0), self.binary(Op::ISub, 64, width, count));
        let [up, down] =
            if is_left { [count, rest] } else { [rest, count] }.map(|n| self.resize(n, 64, bits, false));
        let upper = self.binary(Op::ShiftLeftLogical, bits, high, up);
        let lower = self.binary(Op::ShiftRightLogical, bits, low, down);
        let shifted = self.binary(Op::BitwiseOr, bits, upper, lower);
        self.choose(bits, stays, if is_left { high } else { low }, shifted)
    }

    /// The result of `uadd`, `usub`, `sadd` or `ssub`, and whether it overflows.
    fn checked_sum(&mut self, name: &str, bits: u32, x: Id, y: Id) -> [Id; 2] {
        let adds = name.ends_with("add");
        let result = self.binary(if adds { Op::IAdd } else { Op::ISub }, bits, x, y);
        let overflows = match name {
            "uadd" => self.compare(IntPredicate::Ult, bits, result, x),
            "usub" => self.compare(IntPredicate::Ult, bits, x, y),
            _ => {
                let fell = self.compare(IntPredicate::Slt, bits, result, x);
                let should_fall =
                    self.compare_with(if adds { IntPredicate::Slt } else { IntPredicate::Sgt }, bits, y, 0);
                self.binary(Op::BitwiseXor, 1, fell, should_fall)
            }
        };
        [result, overflows]
    }

    fn saturating(&mut self, name: &str, bits: u32, x: Id, y: Id) -> Id {
        let (function, limit) = match name {
            "uadd" => (Library::u_add_sat, Some(u128::MAX)),
            "usub" => (Library::u_sub_sat, Some(0)),
            "sadd" => (Library::s_add_sat, None),
            _ => (Library::s_sub_sat, None),
        };
        if is_usual(bits) {
            return self.int_library(function, bits, &[x, y]);
        }
        let [result, overflows] = self.checked_sum(name, bits, x, y);
        let limit = match limit {
            Some(limit) => self.number(bits, limit),
            None => {
                let was_too_high = self.is_negative(bits, result);
                let [most, least] = [1, 0].map(|less| self.number(bits, (1 << (bits - 1)) - less));
                self.choose(bits, was_too_high, most, least)
            }
        };
        self.choose(bits, overflows, limit, result)
    }

    /// The unsigned product of integers of more than 64 bits, and whether it overflows.
    fn wide_product(&mut self, bits: u32, x: Id, y: Id) -> [Id; 2] {
        let [[x_low, x_high], [y_low, y_high]] =
            [x, y].map(|operand| self.halves(bits, operand).map(|half| self.resize(half, 64, 128, false)));
        let [lowest, left, right, highest] =
            [(x_low, y_low), (x_high, y_low), (x_low, y_high), (x_high, y_high)]
                .map(|(x, y)| self.binary(Op::IMul, 128, x, y));
        // Where `highest` is 0, so is `left` or `right`, and the sum fits.
        let carry = self.with(Op::ShiftRightLogical, 128, lowest, 64);
        let upper = [left, right].into_iter().fold(carry, |sum, part| self.binary(Op::IAdd, 128, sum, part));
        let excess = self.with(Op::ShiftRightLogical, 128, upper, (bits - 64).into());
        let excess = self.binary(Op::BitwiseOr, 128, excess, highest);
        [self.binary(Op::IMul, bits, x, y), self.compare_with(IntPredicate::Ne, 128, excess, 0)]
    }

    fn wide_signed_product(&mut self, bits: u32, x: Id, y: Id) -> [Id; 2] {
        let [x_size, y_size] = [x, y].map(|operand| self.magnitude(bits, operand));
        let [size, overflows] = self.wide_product(bits, x_size, y_size);
        let signs = self.binary(Op::BitwiseXor, bits, x, y);
        let is_negative = self.is_negative(bits, signs);
        let [most_below, most_above] = [0, 1].map(|less| self.number(bits, (1 << (bits - 1)) - less));
        let most = self.choose(bits, is_negative, most_below, most_above);
        let is_too_large = self.compare(IntPredicate::Ugt, bits, size, most);
        [self.binary(Op::IMul, bits, x, y), self.binary(Op::BitwiseOr, 1, overflows, is_too_large)]
    }
}
