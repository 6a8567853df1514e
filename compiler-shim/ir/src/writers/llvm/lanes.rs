//! What takes a warp's lanes one by one, or moves values between them.

use super::Writer;
use super::addresses::Indexed;
use super::text::{BOOL, I32, I64, Operand};
use crate::ir::Value;

impl Writer<'_> {
    /// The number in its block of the thread in `lane`, which may be a vector.
    pub fn thread_number(&self, lane: Operand) -> Operand {
        let (t, warp) = (&self.t, self.warp.get());
        let warp =
            if self.plan.blocks_together > 1 { t.binary("urem", warp, i64::from(self.warps)) } else { warp };
        let first = t.mul(warp, self.lanes as i64);
        t.add(lane.ty.count.map_or(first, |count| t.splat(first, count)), lane)
    }

    /// Runs `body` on the scalars of each lane that is on, from the lowest. Operands that are scalars serve all lanes.
    pub fn each_lane(
        &self,
        operands: &[Operand],
        body: impl FnOnce(&[Operand]) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let t = &self.t;
        let spill = |(index, &operand): (usize, &Operand)| {
            let buffer =
                operand.ty.count.filter(|_| operand.constant().is_none()).map(|_| self.buffer(index));
            buffer.inspect(|&buffer| t.store(operand, buffer))
        };
        let buffers: Vec<_> = operands.iter().enumerate().map(spill).collect();
        let mut results = Vec::new();
        t.repeat(&[t.mask_bits(self.mask.get())], |pending| {
            let lane =
                t.resize(t.intrinsic(pending[0].ty, "cttz", &[pending[0], BOOL.constant(1)]), I64, false);
            let scalar =
                |(&operand, buffer): (&Operand, &Option<Operand>)| match (operand.ty.scalar(), *buffer) {
                    (ty, Some(buffer)) => t.load(ty, t.element(buffer, lane, ty.size())),
                    (ty, None) => operand.constant().map_or(operand, |bits| ty.constant(bits)),
                };
            for result in body(&operands.iter().zip(&buffers).map(scalar).collect::<Vec<_>>()) {
                let buffer = self.buffer(operands.len() + results.len());
                t.store(result, t.element(buffer, lane, result.ty.size()));
                results.push((result.ty.times(self.lanes), buffer));
            }
            let rest = t.and(pending[0], t.add(pending[0], -1));
            (vec![rest], t.compare("icmp ne", rest, 0))
        });
        results.into_iter().map(|(ty, buffer)| t.freeze(t.load(ty, buffer))).collect()
    }

    /// Room for any one vector, for the length of one instruction.
    fn buffer(&self, index: usize) -> Operand {
        let buffers = &mut *self.buffers.borrow_mut();
        while buffers.len() <= index {
            buffers.push(self.t.stack_slot(8 * self.lanes as u64));
        }
        buffers[index]
    }

    /// Each lane gets the 32-bit `value` of the lane that its `source` names.
    pub fn shuffle(&self, value: Value, source: Value) -> Operand {
        let (t, last) = (&self.t, self.lanes - 1);
        if self.shapes.is_uniform(value) {
            return self.scalar(value);
        }
        let vector = self.vector(value);
        let sources = match self.pattern(source) {
            Some(pattern) if pattern.is_uniform() => {
                return t.extract(vector, t.and(self.scalar(source), last as i64));
            }
            Some(pattern) if pattern.is_constant() => {
                return t.shuffle(
                    vector,
                    None,
                    (0..self.lanes).map(|lane| pattern.offset(lane) as usize & last),
                );
            }
            _ => self.vector(source),
        };
        if self.vector_bits < 512 {
            // A gather by lanes has the first two buffers.
            let table = self.buffer(2);
            t.store(vector, table);
            let from = Indexed {
                base: t.cast("ptrtoint", table, I64),
                index: t.and(sources, last as i64),
                scale: 4,
            };
            return self.gather(from, vector.ty.scalar(), 1)[0];
        }
        // One instruction picks 16 values from 32.
        let bits = t.cast("bitcast", vector, vector.ty.of(I32));
        let piece = |vector, start: usize| t.shuffle(vector, None, start..start + 16);
        let picked = (0..self.lanes).step_by(16).map(|start| {
            let sources = piece(sources, start);
            let from = |first| {
                t.intrinsic(
                    sources.ty,
                    "x86.avx512.vpermi2var.d.512",
                    &[piece(bits, first), sources, piece(bits, first + 16)],
                )
            };
            if self.lanes == 32 {
                from(0)
            } else {
                t.select(t.compare("icmp eq", t.and(sources, 32), 0), from(0), from(32))
            }
        });
        t.cast("bitcast", t.concatenate(&picked.collect::<Vec<_>>()), vector.ty)
    }
}
