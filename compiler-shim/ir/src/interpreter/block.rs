//! Runs one block: decides whose turn it is, and carries out the operations at which threads meet.

use std::ops::Range;

use super::memory::Memory;
use super::thread::{State, Surroundings, Thread};
use super::{Launch, Machine, Trap};
use crate::ir::*;

/// How many blocks of code a warp runs before the next has its turn.
const TURN: usize = 50;

pub fn run(
    program: &Program,
    launch: &Launch,
    machine: Machine,
    index: [u32; 3],
    global: &mut [u8],
) -> Result<(), Trap> {
    let (function, lanes) = (&program.functions[0], program.lanes as usize);
    let count = launch.block.iter().product::<u32>() as usize;
    let mut is_read = vec![false; function.types.len()];
    function.blocks.iter().flat_map(Block::used_regs).for_each(|reg| is_read[reg.index()] = true);
    let around = Surroundings { launch, index, lanes, memory: Memory::new(program, launch, global), is_read };
    let warps = (0..count).step_by(lanes).map(|first| first..count.min(first + lanes)).collect();
    let mut block = Running {
        threads: (0..count).map(|number| Thread::new(function, number)).collect(),
        warps,
        machine,
        around,
    };

    let mut random = match machine {
        Machine::Threads { seed } | Machine::WorkItems { seed } => Some(fastrand::Rng::with_seed(seed)),
        Machine::Model | Machine::Vectors => None,
    };
    for _ in 0..launch.most_turns {
        if block.threads.iter().all(|thread| thread.state == State::Done) {
            return Ok(());
        }
        match &mut random {
            Some(random) => block.run_apart(random)?,
            None => block.run_in_lockstep()?,
        }
        block.open_barrier()?;
    }
    Err(Trap::Endless)
}

struct Running<'a> {
    threads: Vec<Thread<'a>>,
    warps: Vec<Range<usize>>,
    machine: Machine,
    around: Surroundings<'a>,
}

impl Running<'_> {
    fn op_of(&self, number: usize) -> Option<Op> {
        self.threads[number].inst().map(|inst| inst.op)
    }

    fn is_spinning(&self, number: usize) -> bool {
        self.threads[number].spins_at == Some(self.around.memory.version)
    }

    fn running(&self, among: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        among.filter(|&number| self.threads[number].state == State::Running)
    }

    /// Gives each thread one turn of random length, in random order.
    fn run_apart(&mut self, random: &mut fastrand::Rng) -> Result<(), Trap> {
        let mut order = Vec::from_iter(self.running(0..self.threads.len()));
        random.shuffle(&mut order);
        for number in order {
            let mut steps = 0..1 << random.u32(..9);
            while self.threads[number].state == State::Running && steps.next().is_some() {
                self.step(&[number])?;
            }
        }
        self.warps.clone().into_iter().for_each(|warp| self.release_masked(warp));
        Ok(())
    }

    /// Gives each warp a turn, in which its earliest lanes run. If all of those are polling, others overtake.
    fn run_in_lockstep(&mut self) -> Result<(), Trap> {
        let mut moved = false;
        for warp in self.warps.clone() {
            for _ in 0..TURN {
                self.release_masked(warp.clone());
                let is_held = self.machine == Machine::Vectors
                    && warp.clone().any(|number| self.threads[number].state == State::Waiting);
                let earliest = self
                    .running(warp.clone())
                    .min_by_key(|&number| (self.threads[number].position, self.is_spinning(number)));
                let Some(leader) = earliest.filter(|&number| !is_held && !self.is_spinning(number)) else {
                    break;
                };
                self.run_with(leader)?;
                moved = true;
            }
        }
        if moved {
            return Ok(());
        }
        let (spinning, free): (Vec<_>, Vec<_>) =
            self.running(0..self.threads.len()).partition(|&number| self.is_spinning(number));
        // A lane that has taken what others poll for goes first, and one that needs the active lanes last.
        let holds = |number: usize| {
            spinning
                .iter()
                .filter_map(|&other| self.threads[other].watched.last())
                .any(|address| self.threads[number].watched.contains(address))
        };
        let urgency = |&number: &usize| {
            (
                matches!(self.op_of(number), Some(Op::Warp { masked: false, .. })),
                !holds(number),
                self.threads[number].position,
            )
        };
        match free.into_iter().min_by_key(urgency).filter(|_| self.machine == Machine::Model) {
            Some(leader) => self.run_with(leader)?,
            None => spinning.into_iter().for_each(|number| self.threads[number].spins_at = None),
        }
        Ok(())
    }

    /// Runs the lanes that are where `leader` is, until they leave their block of code or come to others.
    fn run_with(&mut self, leader: usize) -> Result<(), Trap> {
        let (warp, start) = (self.warps[leader / self.around.lanes].clone(), self.threads[leader].position);
        let group = Vec::from_iter(
            self.running(warp.clone()).filter(|&number| self.threads[number].position == start),
        );
        let others = self
            .running(warp)
            .map(|number| self.threads[number].position)
            .filter(|&position| position > start)
            .min();
        loop {
            let was_last = self.op_of(leader).is_none_or(Op::is_sync_point);
            self.step(&group)?;
            if was_last
                || Some(self.threads[leader].position) == others
                || self.op_of(leader).is_some_and(Op::is_sync_point)
            {
                return Ok(());
            }
        }
    }

    /// Runs one instruction in these lanes of a warp.
    fn step(&mut self, group: &[usize]) -> Result<(), Trap> {
        match self.op_of(group[0]) {
            Some(Op::Warp { masked, .. }) if !masked || self.machine == Machine::Vectors => {
                self.exchange(group)
            }
            Some(Op::Warp { .. } | Op::Barrier | Op::BarrierCount) => {
                group.iter().for_each(|&number| self.threads[number].state = State::Waiting)
            }
            Some(Op::Intrinsic(Intrinsic::ActiveMask) | Op::Yield) => {
                let mask = self.mask_of(group.iter().copied());
                group.iter().for_each(|&number| self.threads[number].finish(mask));
            }
            _ => return group.iter().try_for_each(|&number| self.threads[number].step(&mut self.around)),
        }
        Ok(())
    }

    fn mask_of(&self, threads: impl Iterator<Item = usize>) -> u64 {
        threads.fold(0, |mask, number| mask | 1 << (number % self.around.lanes))
    }

    /// The arguments of the instruction that a thread is at.
    fn operands(&self, number: usize) -> smallvec::SmallVec<[u64; 4]> {
        let thread = &self.threads[number];
        thread.inst().into_iter().flat_map(|inst| &inst.args).map(|&arg| thread.get(arg)).collect()
    }

    /// Carries out each masked operation at which all the living lanes of its mask wait.
    fn release_masked(&mut self, warp: Range<usize>) {
        let waits_at = |block: &Self, number: usize| {
            let op = block
                .op_of(number)
                .filter(|op| block.threads[number].state == State::Waiting && !op.is_barrier())?;
            Some((op, *block.operands(number).last()?))
        };
        let mut tried = Vec::new();
        for leader in warp.clone() {
            let Some(kind) = waits_at(self, leader).filter(|kind| !tried.contains(kind)) else { continue };
            let group = Vec::from_iter(warp.clone().filter(|&number| waits_at(self, number) == Some(kind)));
            let living =
                self.mask_of(warp.clone().filter(|&number| self.threads[number].state != State::Done));
            if kind.1 & living & !self.mask_of(group.iter().copied()) == 0 {
                self.exchange(&group);
            }
            tried.push(kind);
        }
    }

    /// A lane outside the group reads as 0.
    fn exchange(&mut self, group: &[usize]) {
        let Some(Op::Warp { op, masked }) = self.op_of(group[0]) else { return };
        let operands = Vec::from_iter(group.iter().map(|&number| self.operands(number)));
        let votes = group.iter().zip(&operands).filter(|(_, operands)| operands.first() == Some(&1));
        let (ballot, lanes) = (self.mask_of(votes.map(|(&number, _)| number)), self.around.lanes as u64);
        for (&number, own) in group.iter().zip(&operands) {
            let result = match op {
                WarpOp::Sync => 0,
                WarpOp::Ballot => ballot & if masked { own[1] } else { u64::MAX },
                WarpOp::Shuffle(mode) => {
                    let source = source_lane(
                        mode,
                        number as u64 % lanes,
                        own[1] % lanes,
                        own[2].wrapping_sub(1) % lanes + 1,
                    );
                    group
                        .iter()
                        .position(|&other| other as u64 % lanes == source)
                        .map_or(0, |index| operands[index][0])
                }
            };
            self.threads[number].finish(result);
        }
    }

    fn open_barrier(&mut self) -> Result<(), Trap> {
        let is_there = |number: &usize| {
            self.threads[*number].state == State::Waiting && self.op_of(*number).is_some_and(Op::is_barrier)
        };
        let has_arrived = |warp: &Range<usize>| {
            warp.clone().all(|number| is_there(&number) || self.threads[number].state == State::Done)
                || self.machine == Machine::Vectors && warp.clone().any(|number| is_there(&number))
        };
        let there = Vec::from_iter((0..self.threads.len()).filter(is_there));
        let Some(&first) = there.first().filter(|_| self.warps.iter().all(has_arrived)) else {
            return Ok(());
        };
        let place = self.threads[first].position;
        if matches!(self.machine, Machine::WorkItems { .. })
            && self.threads.iter().any(|thread| thread.position != place)
        {
            return Err(Trap::DivergentBarrier(place.0));
        }
        let count = there.iter().filter(|&&number| self.operands(number).first() == Some(&1)).count();
        there.into_iter().for_each(|number| self.threads[number].finish(count as u64));
        Ok(())
    }
}

/// A lane that would read outside its segment of `width` lanes reads its own value.
fn source_lane(mode: Shuffle, lane: u64, operand: u64, width: u64) -> u64 {
    let first = lane - lane % width;
    match mode {
        Shuffle::Index => first + operand % width,
        Shuffle::Up if lane >= first + operand => lane - operand,
        Shuffle::Down if lane + operand < first + width => lane + operand,
        Shuffle::Xor if lane ^ operand < first + width => lane ^ operand,
        _ => lane,
    }
}
