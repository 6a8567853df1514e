//! Calls of the checker, as [`crate::check`] describes them.

use std::mem::offset_of;

use super::Writer;
use super::text::{BOOL, I64, Operand, POINTER, Text, Ty};
use crate::Interface;
use crate::check::{Event, Exchange, Site, Trailer};
use crate::ir::{Inst, Value};

pub struct Callouts {
    sites: Vec<Site>,
    exchange: Operand,
    /// The offset of the [`Trailer`] in the argument block.
    trailer: usize,
}

impl Callouts {
    pub fn new(t: &Text, interface: &Interface) -> Option<Self> {
        Some(Self {
            sites: interface.checks.as_ref()?.sites.clone(),
            exchange: t.stack_slot(size_of::<Exchange>() as u64),
            trailer: interface.argument_bytes.next_multiple_of(8) as usize,
        })
    }
}

impl Writer<'_> {
    /// The arguments are the address, its taint, the operands' taint, and the operands, or only the first few of those.
    /// The results are a taint, and then the values.
    pub fn call_checker(&self, inst: &Inst, site: u32) -> Vec<Operand> {
        let (t, callouts) = (&self.t, self.callouts.as_ref().expect("a kernel with sites has their table"));
        let field = |offset: usize| t.element(callouts.exchange, offset as i64, 1);
        let from_trailer = |offset: usize| {
            t.load_constant(POINTER, t.element(self.arguments, (callouts.trailer + offset) as i64, 1))
        };
        let (size, has_taints) = match callouts.sites[site as usize].event {
            Event::Access(access) => (access.size.into(), access.has_taints),
            Event::Start => {
                t.store(from_trailer(offset_of!(Trailer, launch)), field(offset_of!(Exchange, launch)));
                (0, false)
            }
            _ => (0, false),
        };
        let fields = [
            offset_of!(Exchange, addresses),
            offset_of!(Exchange, address_taints),
            offset_of!(Exchange, operand_taints),
        ];
        for (&arg, offset) in inst.args.iter().zip(fields).take(if has_taints { 3 } else { 1 }) {
            t.store(self.vector(arg), field(offset));
        }
        if let Some(operands @ [_, ..]) = inst.args.get(3..) {
            let all =
                t.concatenate(&operands.iter().map(|&operand| self.vector(operand)).collect::<Vec<_>>());
            let count = operands.len();
            let by_lane = (0..count * self.lanes).map(|place| place % count * self.lanes + place / count);
            t.store(t.shuffle(all, None, by_lane), field(offset_of!(Exchange, operands)));
        }

        let active = t.resize(t.mask_bits(self.mask.get()), I64, false);
        let [follows, repeats] =
            [size, 0].map(|step| inst.args.first().map_or(I64.constant(0), |&arg| self.lanes_at(arg, step)));
        t.line(format_args!(
            "call void {:#}({}, i32 {site}, {}, {active}, {follows}, {repeats})",
            from_trailer(offset_of!(Trailer, callout)),
            callouts.exchange,
            self.warp.get()
        ));

        let Some((&taint, values)) = inst.results.split_first() else { return Vec::new() };
        let read = |ty: Ty, count: usize, offset: usize| -> Vec<Operand> {
            if self.shapes.is_uniform(taint) {
                let lane = t.intrinsic(I64, "cttz", &[active, BOOL.constant(1)]);
                let first = t.element(field(offset), lane, ty.size() * count as u64);
                return (0..count as i64)
                    .map(|index| t.load(ty, t.element(first, index, ty.size())))
                    .collect();
            }
            let all = t.load(ty.times(count * self.lanes), field(offset));
            (0..count)
                .map(|index| t.shuffle(all, None, (0..self.lanes).map(|lane| lane * count + index)))
                .collect()
        };
        let mut results = read(self.ty(taint), 1, offset_of!(Exchange, result_taints));
        if let Some(&first) = values.first() {
            results.extend(read(self.ty(first), values.len(), offset_of!(Exchange, results)));
        }
        results
    }

    /// The lanes whose `address` is `step` more than that of the lane before.
    fn lanes_at(&self, address: Value, step: i64) -> Operand {
        let (t, lanes) = (&self.t, self.lanes);
        if let Some(pattern) = self.pattern(address).filter(|pattern| pattern.runs == 1) {
            let steps =
                |&lane: &usize| pattern.step(lane, lanes).wrapping_sub(pattern.step(lane - 1, lanes)) == step;
            return I64.constant((1..lanes).filter(steps).map(|lane| 1 << lane).sum());
        }
        let all = self.vector(address);
        let before = t.shuffle(all, None, (0..lanes).map(|lane| lane.saturating_sub(1)));
        t.resize(t.mask_bits(t.compare("icmp eq", t.binary("sub", all, before), step)), I64, false)
    }
}
