//! Matrices that are spread over a warp's registers: `ldmatrix`, `movmatrix` and `mma`.
//!
//! A register holds a tile of eight rows. Each row belongs to four neighbouring lanes, a quad, which hold its elements
//! in order. The second factor of a product is held transposed, so its rows here are its columns.

use rosehip_ptx::{Kind, Type as Ptx};

use super::super::function::one;
use super::Lowering;
use super::floats::scalar;
use super::integers::saturate;
use super::operands::{field, pack, register_type, resize, unpack};
use crate::ir::{Arithmetic, Intrinsic, Library, Op, Type, Value, Values};

impl Lowering<'_> {
    pub(super) fn matrix(&self) -> Option<Values> {
        Some(match self.inst.name() {
            "ldmatrix" => {
                (0..self.inst.operands[0].terms.len() as i64).map(|tile| self.load_tile(tile)).collect()
            }
            "movmatrix" => one(self.transpose(self.source(1, Ptx::U32))),
            "mma" => self.multiply(),
            _ => return None,
        })
    }

    /// What the lane `source` passes. Every lane of the warp is at this instruction.
    fn fetch(&self, value: Value, source: Value) -> Value {
        self.lanes(Some(Value::i32(-1))).read(value, source)
    }

    /// The lane's row, and its place in that row's quad.
    fn place(&self) -> (Value, Value) {
        let lane = self.lane();
        (self.b.lshr(lane, 2), self.b.and(lane, 3))
    }

    /// Eight lanes name the rows of each tile.
    fn load_tile(&self, tile: i64) -> Value {
        let (b, (row, place)) = (self.b, self.place());
        let start = |row| self.pointer_of(1, |address| self.fetch(address, b.add(row, 8 * tile)));
        if !self.inst.has("trans") {
            return b.load(Type::I32, b.element(start(row), Type::I32, place));
        }
        let element =
            |half| b.load(Type::I16, b.element(start(b.add(b.shl(place, 1), half)), Type::I16, row));
        pack(b, &[0, 1].map(element), Type::I32)
    }

    fn transpose(&self, tile: Value) -> Value {
        let (b, (row, place)) = (self.b, self.place());
        let element = |half: i64| {
            let pair = self.fetch(tile, b.add(b.add(b.shl(place, 3), 4 * half), b.lshr(row, 1)));
            b.cast(b.lshr(pair, b.shl(b.and(row, 1), 4)), Type::I16)
        };
        pack(b, &[0, 1].map(element), Type::I32)
    }

    fn multiply(&self) -> Values {
        let (b, inst, ty) = (self.b, self.inst, self.ty());
        let is_half = ty.bits == 16;
        let word = if ty.bits == 64 { ty } else { Ptx::U32 };
        let (left, right) = (self.vector(1, word), self.vector(2, word));
        // Halves are summed as floats, and integers that saturate in 64 bits.
        let mut sums: Values = match is_half {
            true => self.vector(3, word).into_iter().flat_map(|pair| self.elements(pair, ty)).collect(),
            false => self.vector(3, ty),
        };
        if inst.has("satfinite") {
            sums.iter_mut().for_each(|sum| *sum = resize(b, *sum, true, Type::I64));
        }
        if inst.has("m8n8k4") && ty.bits != 64 {
            self.add_products_of_octets(&mut sums, &left, &right);
        } else {
            self.add_products(&mut sums, &left, &right);
        }
        if inst.has("satfinite") {
            sums.iter_mut().for_each(|sum| *sum = b.cast(saturate(b, *sum, true, ty), register_type(ty)));
        }
        if !is_half {
            return sums;
        }
        let round = |sum| self.reader.round_to(sum, scalar(ty));
        sums.chunks(2).map(|pair| pack(b, &[round(pair[0]), round(pair[1])], Type::I32)).collect()
    }

    /// A lane has two neighbouring sums of its row in each tile. `left` has those tiles for each register of `right`.
    fn add_products(&self, sums: &mut [Value], left: &[Value], right: &[Value]) {
        let (b, types, (row, place)) = (self.b, &self.inst.types, self.place());
        for (left, &right) in left.chunks(sums.len() / 2).zip(right) {
            for holder in 0..4 {
                let of_row =
                    |register, row, ty| self.elements(self.fetch(register, b.add(b.shl(row, 2), holder)), ty);
                let columns = [0, 1].map(|column| of_row(right, b.add(b.shl(place, 1), column), types[2]));
                for (sums, &tile) in sums.chunks_mut(2).zip(left) {
                    let row = of_row(tile, row, types[1]);
                    sums.iter_mut()
                        .zip(&columns)
                        .for_each(|(sum, column)| *sum = self.dot(*sum, &row, column));
                }
            }
        }
    }

    /// Volta's shape: four products at once, each by one quad of the lower lanes and the same quad of the upper ones.
    /// The first quad has rows or columns 0 to 3, and the second has 4 to 7.
    fn add_products_of_octets(&self, sums: &mut [Value], left: &[Value], right: &[Value]) {
        let (b, lane, half) = (self.b, self.lane(), self.inst.types[1]);
        let layouts: Vec<_> = self.inst.modifiers().filter(|word| matches!(*word, "row" | "col")).collect();
        // The four elements of a row of the left factor, or of a column of the right. One lane may hold them all.
        let line = |factor: &[Value], number: Value, is_in_one_lane: bool| -> Values {
            let (quad, within) = (b.or(b.and(lane, 12), b.shl(b.and(number, 4), 2)), b.and(number, 3));
            let held = |place| self.fetch(pack(b, factor, Type::I64), b.or(quad, place));
            let start = b.cast(b.shl(within, 4), Type::I64);
            let halves = match is_in_one_lane {
                true => unpack(b, held(within), 4),
                false => {
                    (0..4).map(|place| b.cast(b.lshr(held(Value::i32(place)), start), Type::I16)).collect()
                }
            };
            halves.into_iter().map(|bits| self.widen(bits, half)).collect()
        };
        let upper = b.and(b.lshr(lane, 2), 4);
        for (index, sum) in (0..).zip(sums) {
            let (row, column) = match self.ty().bits {
                16 => (b.and(lane, 3), Value::i32(index)),
                _ => (b.or(b.and(lane, 1), index & 2), b.or(b.and(lane, 2), index & 5)),
            };
            let row = line(left, b.or(row, upper), layouts[0] == "row");
            *sum = self.dot(*sum, &row, &line(right, column, layouts[1] == "col"));
        }
    }

    /// A register's elements, in the type in which they are multiplied. Single bits stay together.
    fn elements(&self, register: Value, ty: Ptx) -> Values {
        let b = self.b;
        match (ty.kind, ty.bits) {
            (_, 1 | 64) => one(register),
            (Kind::TensorFloat, _) => one(b.cast(b.and(register, !0x1fff), Type::F32)),
            (_, 16) => unpack(b, register, 2).into_iter().map(|bits| self.widen(bits, ty)).collect(),
            (_, bits) => {
                (0..32 / bits).map(|index| field(b, register, index * bits, bits, ty.is_signed())).collect()
            }
        }
    }

    fn dot(&self, sum: Value, row: &[Value], column: &[Value]) -> Value {
        let (b, ty) = (self.b, self.b.type_of(sum));
        row.iter().zip(column).fold(sum, |sum, (&x, &y)| match () {
            _ if ty.is_float() => {
                b.emit(Op::Intrinsic(Intrinsic::Rounded(Arithmetic::Fma, self.rounding())), ty, &[x, y, sum])
            }
            _ if self.inst.has("xor") => b.add(sum, b.library(Library::popcount, &[b.xor(x, y)])),
            _ if self.inst.has("and") => b.add(sum, b.library(Library::popcount, &[b.and(x, y)])),
            _ => b.add(sum, resize(b, b.mul(x, y), true, ty)),
        })
    }
}
