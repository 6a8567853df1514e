//! PTX's `mma` and `ldmatrix` as calls. Expanded in place, a kernel's hundreds of them take LLVM minutes.
//!
//! Each form has one function, which works on a warp's registers in memory: the operands in order, of which the last
//! are overwritten with the results. `reader/ptx/matrices.rs` describes how the lanes share a matrix.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use super::Writer;
use super::arithmetic::HALF;
use super::text::{I32, I64, Operand, POINTER, Text, Ty};
use crate::ir::{Inst, NATIVE_PTX, Type};

const LANES: usize = 32;
/// The bytes of one register of a warp.
const REGISTER: u64 = 4 * LANES as u64;
/// The most operands of any form.
const MOST_REGISTERS: u64 = 10;
/// The rows of a tile, and the columns of a product.
const TILE: usize = 8;

#[derive(Default)]
pub struct Matrices {
    forms: RefCell<BTreeSet<u8>>,
    registers: OnceCell<Operand>,
}

impl Matrices {
    /// The functions that have been called.
    pub fn definitions(&self) -> String {
        let define = |&form: &u8| {
            let (t, opcode) = (Text::new(), NATIVE_PTX[usize::from(form)]);
            let [registers, workspace] = [(); 2].map(|()| t.local(POINTER));
            let words: Vec<_> = opcode.split('.').collect();
            match words[0] {
                "mma" => multiply(&t, &words, registers),
                _ => load_tiles(&t, &words, registers, workspace),
            }
            t.line("ret void");
            format!(
                "define internal void @{opcode}(ptr noalias {registers:#}, {workspace}) #0 noinline {{\n{}}}\n\n",
                t.finish()
            )
        };
        self.forms.borrow().iter().map(define).collect()
    }
}

impl Writer<'_> {
    pub fn matrix_instruction(&self, inst: &Inst, form: u8) -> Vec<Operand> {
        let (t, opcode) = (&self.t, NATIVE_PTX[usize::from(form)]);
        self.matrices.forms.borrow_mut().insert(form);
        let registers = *self.matrices.registers.get_or_init(|| t.stack_slot(MOST_REGISTERS * REGISTER));
        let mut operands: Vec<_> = inst.args.iter().map(|&arg| self.vector(arg)).collect();
        if opcode.starts_with("ldmatrix") {
            // Shared memory lies in the workspace. A lane that is off has no address, and names its start.
            let start = t.splat(t.cast("trunc", self.workspace_address(0), I32), LANES);
            operands[0] = t.select(self.mask.get(), t.binary("sub", operands[0], start), 0);
        }
        (0..).zip(&operands).for_each(|(index, &operand)| t.store(operand, register(t, registers, index)));
        t.line(format_args!("call void @{opcode}({registers}, {})", self.workspace));
        let first = operands.len().saturating_sub(inst.results.len());
        let result = |(index, &reg)| t.load(self.ty(reg).times(LANES), register(t, registers, index));
        (first..).zip(&inst.results).map(result).collect()
    }
}

fn register(t: &Text, registers: Operand, index: usize) -> Operand {
    t.element(registers, index as i64, REGISTER)
}

/// The one operand has the offset of each row in the workspace.
fn load_tiles(t: &Text, words: &[&str], registers: Operand, workspace: Operand) {
    let row = |lane: usize| {
        let offset = t.resize(t.load(I32, t.element(registers, lane as i64, 4)), I64, false);
        t.load(Ty::int(16).times(TILE), t.element(workspace, offset, 1))
    };
    let count = [("x2", 2), ("x4", 4)].iter().find(|it| words.contains(&it.0)).map_or(1, |it| it.1);
    let rows: Vec<_> = (0..count * TILE).map(row).collect();
    for (index, rows) in rows.chunks(TILE).enumerate() {
        let place = |at| if words.contains(&"trans") { at % TILE * TILE + at / TILE } else { at };
        let tile = t.shuffle(t.concatenate(rows), None, (0..TILE * TILE).map(place));
        t.store(tile, register(t, registers, index));
    }
}

/// The elements of some 32-bit words, in order: as floats, or bytes as pairs of 16-bit integers.
fn widen(t: &Text, words: Operand, element: &str) -> Operand {
    let count = words.ty.count.unwrap_or(1);
    let split = |ty: Ty| t.cast("bitcast", words, ty.times(count * 32 / ty.bits() as usize));
    let to_floats = |op, value: Operand| t.cast(op, value, value.ty.of(Type::F32));
    match element {
        "f16" => to_floats("fpext", split(HALF)),
        "bf16" => to_floats("bitcast", t.binary("shl", t.resize(split(Ty::int(16)), I32, false), 16)),
        "tf32" => to_floats("bitcast", t.and(words, !0x1fff)),
        _ => {
            t.cast("bitcast", t.resize(split(Ty::int(8)), Ty::int(16), element == "s8"), I32.times(2 * count))
        }
    }
}

/// A row of the product is one vector. Its terms are added in the order of the expansion, and a pair of bytes is one term.
fn multiply(t: &Text, words: &[&str], registers: Operand) {
    let &[.., of_sums, of_left, of_right, _] = words else { unreachable!("a form names four types") };
    let (tiles, depth) = words[3].split_once("n8k").expect("every shape has eight columns");
    let (tiles, depth) =
        (if tiles == "m16" { 2 } else { 1 }, depth.parse::<usize>().expect("it is a number"));
    let load = |index| t.load(I32.times(LANES), register(t, registers, index));
    let per_word = if of_left == "tf32" { 1 } else { 2 };
    let per_row = 4 * per_word;
    let steps = depth / per_row / if of_sums == "s32" { 2 } else { 1 };

    let left = t.stack_slot((steps * tiles * per_word) as u64 * REGISTER);
    (0..steps * tiles)
        .for_each(|index| t.store(widen(t, load(index), of_left), register(t, left, index * per_word)));
    let mut right = Vec::new();
    for held in (0..steps).map(|step| load(steps * tiles + step)) {
        for holder in 0..4 {
            let all = widen(t, t.shuffle(held, None, (holder..LANES).step_by(4)), of_right);
            right.extend((0..per_word).map(|k| t.shuffle(all, None, (k..TILE * per_word).step_by(per_word))));
        }
    }

    let sums = register(t, registers, steps * (tiles + 1));
    t.repeat(&[I64.constant(0)], |row| {
        for tile in 0..tiles {
            let add_terms = |sum: Operand| {
                let start = t.element(left, row[0], 4 * per_row as u64);
                right.iter().enumerate().fold(sum, |sum, (k, &y)| {
                    let place = (k / per_row * tiles + tile) * TILE * per_row + k % per_row;
                    let x = t.splat(t.load(sum.ty.scalar(), t.element(start, place as i64, 4)), TILE);
                    if of_sums != "s32" {
                        return t.intrinsic(sum.ty, "fma", &[x, y, sum]);
                    }
                    let pairs = [x, y].map(|it| t.cast("bitcast", it, Ty::int(16).times(2 * TILE)));
                    t.add(sum, t.intrinsic(sum.ty, "x86.avx2.pmadd.wd", &pairs))
                })
            };
            let quad = |index| t.element(register(t, sums, index), row[0], 16);
            if of_sums == "f16" {
                let new = add_terms(widen(t, t.load(I32.times(4), quad(tile)), of_sums));
                t.store(t.cast("fptrunc", new, HALF.times(TILE)), quad(tile));
                continue;
            }
            // One register has the even columns, and the next the odd ones.
            let [even, odd] = [0, 1].map(|half| t.load(I32.times(4), quad(2 * tile + half)));
            let old = t.shuffle(even, Some(odd), (0..TILE).map(|column| column % 2 * 4 + column / 2));
            let new = if of_sums == "f32" {
                add_terms(t.cast("bitcast", old, old.ty.of(Type::F32)))
            } else {
                let terms = add_terms(old.ty.constant(0));
                match words.contains(&"satfinite") {
                    true => t.intrinsic(old.ty, "sadd.sat", &[old, terms]),
                    false => t.add(old, terms),
                }
            };
            (0..2).for_each(|half| {
                t.store(t.shuffle(new, None, (half..TILE).step_by(2)), quad(2 * tile + half))
            });
        }
        let next = t.add(row[0], 1);
        (vec![next], t.compare("icmp ne", next, TILE as i64))
    });
}
