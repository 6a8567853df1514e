//! Writes LLVM IR for our CPU device, with a warp as one vector and a block as loops over its warps.
//!
//! `tree` reads the kernel's structure, `shapes` finds what need not be a vector, and `plan` orders the warps. Lanes
//! that a guard or loop has switched off go on computing, and only their effects are masked. So nothing here may
//! trap or give LLVM's poison, whatever its operands are.

mod addresses;
mod arithmetic;
mod atomics;
mod callouts;
mod control;
mod lanes;
mod lines;
mod matrices;
mod memory;
mod plan;
mod schedule;
mod shapes;
mod text;
mod tree;
mod values;

use std::cell::{Cell, RefCell};
use std::mem::offset_of;

use crate::cpu::{self, Needs, Row};
use crate::ir::{Allocation, Inst, Intrinsic, Kernel, Op, Passing};
use crate::{ENTRY_POINT, Interface, Result, Slot, scratch_size};
use plan::Plan;
use shapes::Shapes;
use text::{BOOL, I32, I64, Operand, POINTER, Text};
use tree::{Node, Tree};

/// Room after the most shared memory, so that a stray write there does not reach the warps' own state.
const SHARED_MARGIN: u64 = 32 << 10;
const CACHE_LINE: u64 = 64;

struct Writer<'a> {
    t: Text,
    tree: &'a Tree,
    shapes: &'a Shapes,
    plan: Plan,
    kernel: &'a Kernel,
    lanes: usize,
    block: [u32; 3],
    /// The warps of one block.
    warps: u32,
    /// The size of the processor's vectors. With 256 bits it has fused multiply-add, masked loads and gathers.
    vector_bits: u32,

    /// The entry point's parameters.
    arguments: Operand,
    row: Operand,
    workspace: Operand,
    /// The bytes of the workspace that are spoken for.
    workspace_size: Cell<u64>,
    shared_offsets: Vec<u64>,
    private_offsets: RefCell<Vec<u64>>,

    /// The first of the blocks that are running, and the warp's number among all their warps.
    block_x: Cell<Operand>,
    warp: Cell<Operand>,
    /// The lanes that are on. Some always are, wherever an instruction has an effect.
    mask: Cell<Operand>,
    values: values::Values,
    scheduler: schedule::Scheduler,
    /// How many more accesses may test at run time whether their addresses are in order.
    guesses_left: Cell<u32>,
    /// Stack slots through which vectors are taken apart.
    buffers: RefCell<Vec<Operand>>,
    callouts: Option<callouts::Callouts>,
    matrices: matrices::Matrices,
}

/// Nothing, for a kernel that is not for one block size.
pub fn write(kernel: &Kernel, interface: &Interface, vector_bits: u32) -> Result<String> {
    let Some(block) = kernel.block_size else { return Ok(String::new()) };
    let (function, lanes) = (&kernel.function, kernel.lanes as usize);
    let tree = Tree::new(function)?;
    let shapes = Shapes::new(&tree, &function.parameters, lanes, block);
    let threads = block.iter().product::<u32>();
    let warps = threads.div_ceil(kernel.lanes);
    let has_block_state = !kernel.shared.is_empty()
        || !function.privates.is_empty()
        || interface.checks.is_some()
        || interface.slots.iter().any(|slot| matches!(slot, Slot::DynamicShared | Slot::Scratch { .. }));
    let t = Text::new();
    t.locate(lines::start(kernel).unwrap_or_default());
    let [arguments, row, workspace] = [(); 3].map(|()| t.local(POINTER));
    let mut writer = Writer {
        plan: Plan::new(&tree, &shapes, warps, has_block_state),
        values: values::Values::new(&tree),
        scheduler: schedule::Scheduler::new(&t),
        callouts: callouts::Callouts::new(&t, interface),
        t,
        tree: &tree,
        shapes: &shapes,
        kernel,
        lanes,
        block,
        warps,
        vector_bits,
        arguments,
        row,
        workspace,
        workspace_size: 0.into(),
        shared_offsets: Vec::new(),
        private_offsets: RefCell::default(),
        block_x: I32.constant(0).into(),
        warp: I32.constant(0).into(),
        mask: BOOL.times(lanes).constant(1).into(),
        guesses_left: memory::MOST_GUESSES.into(),
        buffers: RefCell::default(),
        matrices: matrices::Matrices::default(),
    };
    writer.shared_offsets = kernel.shared.iter().map(|&allocation| writer.reserve(allocation)).collect();
    writer.bind_parameters(interface, threads);
    writer.run_blocks();
    Ok(writer.finish())
}

impl Writer<'_> {
    /// Returns the offset of new memory in the workspace.
    fn reserve(&self, Allocation { size, align }: Allocation) -> u64 {
        let start = self
            .workspace_size
            .get()
            .next_multiple_of(u64::from(align).max(size.next_power_of_two().min(CACHE_LINE)));
        self.workspace_size.set(start + size);
        start
    }

    fn workspace_address(&self, offset: u64) -> Operand {
        self.t.add(self.t.cast("ptrtoint", self.workspace, I64), offset as i64)
    }

    /// Also lays out the rest of the workspace.
    fn bind_parameters(&self, interface: &Interface, threads: u32) {
        let (t, function) = (&self.t, &self.kernel.function);
        let dynamic_shared =
            self.reserve(Allocation { size: u64::from(cpu::SHARED_MEMORY) + SHARED_MARGIN, align: 1024 });
        for ((&reg, &slot), passing) in
            function.parameters.iter().zip(&interface.slots).zip(&self.kernel.passing)
        {
            let value = match (slot, passing) {
                (Slot::Value { offset, .. }, Passing::Struct { .. }) => {
                    t.add(t.cast("ptrtoint", self.arguments, I64), i64::from(offset))
                }
                (Slot::Value { offset, .. } | Slot::Pointer { offset }, _) => t.load_constant(
                    self.tree.type_of(reg).into(),
                    t.element(self.arguments, i64::from(offset), 1),
                ),
                (Slot::DynamicShared, _) => self.workspace_address(dynamic_shared),
                (Slot::BlockSize, _) => unreachable!("only sub-groups flatten a block"),
                (Slot::Scratch { bytes_per_thread }, _) => {
                    let size =
                        scratch_size(bytes_per_thread, threads.next_multiple_of(self.kernel.lanes)) as u64;
                    self.workspace_address(self.reserve(Allocation { size, align: 16 }))
                }
            };
            self.define_for_good(reg, value);
        }
        let copies = if self.plan.suspends { self.warps } else { 1 };
        let for_all = |&private: &Allocation| Allocation {
            size: self.private_size(private) * u64::from(copies),
            ..private
        };
        *self.private_offsets.borrow_mut() =
            function.privates.iter().map(|private| self.reserve(for_all(private))).collect();
    }

    /// The bytes of one warp's copies of a private allocation.
    fn private_size(&self, private: Allocation) -> u64 {
        private.size.next_multiple_of(private.align.into()) * self.lanes as u64
    }

    fn row_field(&self, offset: usize, index: u8) -> Operand {
        self.t.load_constant(I32, self.t.element(self.row, (offset + 4 * usize::from(index)) as i64, 1))
    }

    fn run_blocks(&self) {
        let (t, together) = (&self.t, i64::from(self.plan.blocks_together));
        let first = self.row_field(offset_of!(Row, first), 0);
        let end = t.add(first, self.row_field(offset_of!(Row, count), 0));
        t.repeat(&[first], |current| {
            self.block_x.set(current[0]);
            let blocks = match together {
                1 => I32.constant(1),
                _ => t.intrinsic(
                    I32,
                    "umin",
                    &[t.binary("sub", end, current[0]), I32.constant(together as u64)],
                ),
            };
            self.hoist_invariants();
            self.run_warps(t.mul(blocks, i64::from(self.warps)));
            let next = t.add(current[0], blocks);
            (vec![next], t.compare("icmp ne", next, end))
        });
        t.line("ret void");
    }

    fn finish(self) -> String {
        let nodes = &self.tree.nodes;
        let is_unbounded = |node: &Node| match node {
            Node::Inst(Inst { op, .. }) => {
                matches!(op, Op::Yield | Op::Intrinsic(Intrinsic::Clock | Intrinsic::WallClock))
            }
            Node::Guard(_) => false,
            Node::Loop(_) => true,
        };
        let needs = Needs {
            block: self.block,
            workspace: self.workspace_size.get(),
            polls: tree::has_op(nodes, |op| op == Op::Yield),
            blocks_together: self.plan.blocks_together,
            longest_path: (!tree::has(nodes, &is_unbounded))
                .then(|| self.kernel.function.size() * u64::from(self.warps)),
        };
        let words = needs.to_words().map(|word| format!("i64 {word}"));
        let Self { arguments, row, workspace, vector_bits, .. } = self;
        let (subprogram, debug_metadata) = lines::describe(self.kernel);
        format!(
            "target triple = \"x86_64-unknown-linux-gnu\"\n\n\
             @{} = constant [{} x i64] [{}]\n\n\
             define void @{ENTRY_POINT}(ptr noalias {arguments:#}, ptr noalias {row:#}, ptr align 4096 {workspace:#}) #0{subprogram} {{\n{}}}\n\n\
             {}declare void @{}(ptr, i32)\ndeclare i64 @{}()\n\n\
             attributes #0 = {{ nounwind null_pointer_is_valid \"no-builtins\" \"prefer-vector-width\"=\"{vector_bits}\" \"probe-stack\"=\"inline-asm\" }}\n{}{debug_metadata}",
            cpu::NEEDS,
            words.len(),
            words.join(", "),
            self.t.finish(),
            self.matrices.definitions(),
            cpu::GIVE_WAY,
            cpu::NANOSECONDS,
            text::METADATA,
        )
    }
}
