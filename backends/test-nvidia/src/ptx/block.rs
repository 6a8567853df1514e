//! One block's threads. Those of a warp that are furthest behind run together, so they rejoin after a branch.

use std::ops::Range;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use rosehip_nvidia::sys::status::{ILLEGAL_ADDRESS, MISALIGNED_ADDRESS};

use super::arithmetic::{compute, cut, updated};
use super::parse::{Instruction, LOCAL, Operand, Program, SHARED};
use super::{Launch, position};
use crate::{Status, memory};

/// The instructions that a warp runs before the next has its turn.
const TURN: usize = 20_000;
/// What memory and registers hold before anything sets them.
const JUNK: u8 = 0xa5;

struct Thread {
    /// `None` once it has ended.
    next: Option<usize>,
    /// It is at a barrier, or at an instruction for which other lanes are still due.
    is_waiting: bool,
    registers: Vec<u64>,
    local: Vec<u8>,
}

pub struct Block<'a> {
    program: &'a Program,
    launch: &'a Launch,
    index: [u64; 3],
    threads: Vec<Thread>,
    shared: Vec<u8>,
    turns: usize,
    /// The global memory that it last used.
    known: Range<u64>,
}

impl<'a> Block<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch, index: [u64; 3]) -> Self {
        let thread = |_| Thread {
            next: Some(0),
            is_waiting: false,
            registers: vec![JUNK.into(); program.registers.len()],
            local: vec![JUNK; program.local_size],
        };
        let threads = (0..launch.block.iter().product::<u32>()).map(thread).collect();
        let shared = vec![JUNK; program.static_shared.next_multiple_of(16) + launch.dynamic_shared];
        Self { program, launch, index, threads, shared, turns: 0, known: 0..0 }
    }

    pub fn has_ended(&self) -> bool {
        self.threads.iter().all(|thread| thread.next.is_none())
    }

    /// What a thread runs next.
    fn instruction(&self, thread: usize) -> Option<&'a Instruction> {
        self.threads.get(thread)?.next.map(|next| &self.program.instructions[next])
    }

    pub fn take_turn(&mut self) -> Status {
        self.turns += 1;
        let mut is_stuck = true;
        for first in (0..self.threads.len()).step_by(32) {
            let warp = first..self.threads.len().min(first + 32);
            for step in 0..TURN {
                let ready = |&lane: &usize| !self.threads[lane].is_waiting;
                let places = warp.clone().filter(ready).filter_map(|lane| self.threads[lane].next);
                // Now and then the lanes ahead lead, since those behind may be waiting for them in a loop.
                let favourite =
                    Some(first + self.turns % warp.len()).filter(|lane| step > TURN / 2 && ready(lane));
                match favourite.and_then(|lane| self.threads[lane].next).or(places.min()) {
                    Some(place) => {
                        let lanes: Vec<_> = warp
                            .clone()
                            .filter(ready)
                            .filter(|&lane| self.threads[lane].next == Some(place))
                            .collect();
                        self.step(&lanes)?;
                        if self.program.instructions[place].has("sync") {
                            self.meet_in_warp(first);
                        }
                    }
                    None if self.meet_in_warp(first) => {}
                    None => break,
                }
                is_stuck = false;
            }
        }
        assert!(
            self.pass_barrier() || !is_stuck || self.has_ended(),
            "a block's threads wait for each other for ever"
        );
        Ok(())
    }

    fn go_on(&mut self, thread: usize) {
        let thread = &mut self.threads[thread];
        (thread.next, thread.is_waiting) = (thread.next.map(|next| next + 1), false);
    }

    fn pass_barrier(&mut self) -> bool {
        let waiting: Vec<_> =
            (0..self.threads.len()).filter_map(|thread| Some((thread, self.instruction(thread)?))).collect();
        let is_barrier =
            |it: &Instruction| matches!(it.opcode.as_str(), "bar" | "barrier") && !it.has("warp");
        if !waiting.iter().all(|&(thread, it)| self.threads[thread].is_waiting && is_barrier(it)) {
            return false;
        }
        let count = waiting
            .iter()
            .filter(|(thread, it)| it.has("red") && self.read(*thread, &it.operands[2]) != 0)
            .count();
        for (thread, instruction) in waiting {
            if instruction.has("red") {
                self.write(thread, &instruction.operands[0], count as u64);
            }
            self.go_on(thread);
        }
        true
    }

    /// Runs one instruction whose lanes have all arrived, if there is one.
    fn meet_in_warp(&mut self, first: usize) -> bool {
        let mask_of = |block: &Self, lane: usize| {
            let instruction =
                block.instruction(first + lane).filter(|_| block.threads[first + lane].is_waiting)?;
            let is_for_warp = instruction.has("warp") || !instruction.opcode.starts_with("bar");
            is_for_warp.then(|| block.read(first + lane, instruction.operands.last().unwrap()) as u32)
        };
        let members = |mask: u32| (0..32).filter(move |lane| mask >> lane & 1 != 0);
        let has_arrived = |mask| {
            members(mask)
                .all(|lane| self.instruction(first + lane).is_none() || mask_of(self, lane) == Some(mask))
        };
        let Some(mask) = (0..32).filter_map(|lane| mask_of(self, lane)).find(|&mask| has_arrived(mask))
        else {
            return false;
        };
        let lanes: Vec<_> =
            members(mask).filter_map(|lane| Some((lane, self.instruction(first + lane)?))).collect();
        assert!(!lanes.is_empty(), "a lane is not in its own mask");
        let mut values = [u64::from(JUNK); 32];
        for &(lane, instruction) in lanes.iter().filter(|lane| !lane.1.has("warp")) {
            values[lane] = self.read(first + lane, &instruction.operands[1]);
        }
        for &(lane, instruction) in &lanes {
            let operand = |position: usize| self.read(first + lane, &instruction.operands[position]) as usize;
            let result = match instruction.opcode.as_str() {
                "vote" => Some(lanes.iter().map(|other| values[other.0] << other.0).sum()),
                "shfl" => {
                    Some(values[source_lane(&instruction.modifiers[1], lane, operand(2) & 31, operand(3))])
                }
                "match" => Some(
                    lanes.iter().map(|other| u64::from(values[other.0] == values[lane]) << other.0).sum(),
                ),
                "redux" => {
                    let all = lanes.iter().map(|other| values[other.0]);
                    all.reduce(|so_far, value| cut(updated(instruction, so_far, [value, 0]), 32))
                }
                "bar" => None,
                _ => panic!("cannot run {instruction:?}"),
            };
            result.into_iter().for_each(|result| self.write(first + lane, &instruction.operands[0], result));
            self.go_on(first + lane);
        }
        true
    }

    fn read(&self, thread: usize, operand: &Operand) -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        match operand {
            Operand::Sum(register, number) => {
                register.map_or(0, |register| self.threads[thread].registers[register]).wrapping_add(*number)
            }
            Operand::Vector(halves) => self.read(thread, &halves[0]) | self.read(thread, &halves[1]) << 16,
            Operand::Label(label) => self.program.labels[label] as u64,
            Operand::Special(name, axis) => match name.as_str() {
                "tid" => position(thread as u64, self.launch.block)[*axis],
                "ntid" => self.launch.block[*axis].into(),
                "ctaid" => self.index[*axis],
                "nctaid" => self.launch.grid[*axis].into(),
                "dynamic_smem_size" => self.launch.dynamic_shared as u64,
                "laneid" => thread as u64 % 32,
                "clock64" | "globaltimer" => START.elapsed().as_nanos() as u64,
                _ => panic!("cannot read %{name}"),
            },
        }
    }

    fn write(&mut self, thread: usize, operand: &Operand, value: u64) {
        let Operand::Sum(Some(register), 0) = operand else { panic!("cannot set {operand:?}") };
        self.threads[thread].registers[*register] = value;
    }

    /// Runs the instruction at which these threads are.
    fn step(&mut self, threads: &[usize]) -> Status {
        let instruction = self.instruction(threads[0]).unwrap();
        let Instruction { guard, opcode, operands, .. } = instruction;
        for &thread in threads {
            let arg =
                |position: usize| operands.get(position).map_or(0, |operand| self.read(thread, operand));
            match opcode.as_str() {
                _ if guard.is_some_and(|(register, wanted)| {
                    (self.threads[thread].registers[register] != 0) != wanted
                }) => {}
                "bra" | "ret" => {
                    self.threads[thread].next = (opcode == "bra").then(|| arg(0) as usize);
                    continue;
                }
                "membar" | "fence" | "nanosleep" | "griddepcontrol" => {
                    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst)
                }
                "activemask" => {
                    self.write(thread, &operands[0], threads.iter().map(|lane| 1 << (lane % 32)).sum())
                }
                "cvta" => self.write(
                    thread,
                    &operands[0],
                    arg(1) + if instruction.has("shared") { SHARED } else { LOCAL },
                ),
                "ld" | "st" | "atom" => self.access(thread, instruction)?,
                _ if opcode == "bar" || instruction.has("sync") => {
                    self.threads[thread].is_waiting = true;
                    continue;
                }
                _ => self.write(thread, &operands[0], compute(instruction, [arg(1), arg(2), arg(3)])),
            }
            self.go_on(thread);
        }
        Ok(())
    }

    fn access(&mut self, thread: usize, instruction: &Instruction) -> Status {
        static ATOMICS: Mutex<()> = Mutex::new(());
        let Instruction { opcode, operands, types, .. } = instruction;
        let (address, data) =
            if opcode == "st" { (&operands[0], &operands[1]) } else { (&operands[1], &operands[0]) };
        let data = if let Operand::Vector(elements) = data { elements } else { std::slice::from_ref(data) };
        let size = types[0].bits as usize / 8;
        let start = self.locate(thread, instruction, self.read(thread, address), size * data.len())?;
        let _alone = (opcode == "atom").then(|| ATOMICS.lock());
        for (index, element) in data.iter().enumerate() {
            let mut old = 0_u64;
            // SAFETY: the bytes were located, and freeing waits for the streams.
            let store =
                |value: u64| unsafe { start.add(index * size).copy_from(value.to_le_bytes().as_ptr(), size) };
            if opcode == "st" {
                store(self.read(thread, element));
                continue;
            }
            // SAFETY: likewise.
            unsafe { start.add(index * size).copy_to((&raw mut old).cast(), size) };
            if opcode == "atom" {
                let arg =
                    |position: usize| operands.get(position).map_or(0, |operand| self.read(thread, operand));
                store(updated(instruction, old, [arg(2), arg(3)]));
            }
            self.write(thread, element, old);
        }
        Ok(())
    }

    /// Where the host has the bytes that an instruction names.
    fn locate(
        &mut self,
        thread: usize,
        instruction: &Instruction,
        address: u64,
        size: usize,
    ) -> Status<*mut u8> {
        let address = if instruction.has("shared") { cut(address, 32) } else { address };
        if !address.is_multiple_of(size as u64) {
            return Err(MISALIGNED_ADDRESS);
        }
        let inside = |bytes: &[u8], offset: u64| {
            let offset = offset as usize;
            bytes.get(offset..offset.saturating_add(size)).map(|_| offset).ok_or(ILLEGAL_ADDRESS)
        };
        let is_in = |space: &str, window: u64| {
            instruction.has(space) || address >> 60 == window >> 60 && !instruction.has("global")
        };
        if instruction.has("param") {
            assert_eq!(instruction.opcode, "ld");
            let arguments = &self.launch.arguments;
            Ok(arguments.as_ptr().cast_mut().wrapping_add(inside(arguments, address)?))
        } else if is_in("shared", SHARED) {
            Ok(self.shared.as_mut_ptr().wrapping_add(inside(&self.shared, cut(address, 32))?))
        } else if is_in("local", LOCAL) {
            let local = &mut self.threads[thread].local;
            // The hardware has no atomics there.
            let offset = inside(local, cut(address, 32)).ok().filter(|_| instruction.opcode != "atom");
            Ok(local.as_mut_ptr().wrapping_add(offset.ok_or(ILLEGAL_ADDRESS)?))
        } else {
            if !self.known.contains(&address) {
                let region =
                    memory::region_at(address).filter(|region| region.is_within_reach_of(self.launch.device));
                self.known = region.map(|region| region.start..region.end).ok_or(ILLEGAL_ADDRESS)?;
            }
            Ok(memory::on_host(address))
        }
    }
}

/// The lane from which `lane` reads in a shuffle.
fn source_lane(mode: &str, lane: usize, operand: usize, clamp: usize) -> usize {
    let segment = clamp >> 8 & 31;
    let (first, last) = (lane & segment, lane & segment | clamp & 31 & !segment);
    let source = match mode {
        "up" => lane.checked_sub(operand).filter(|&source| source >= last),
        "down" => Some(lane + operand).filter(|&source| source <= last),
        "bfly" => Some(lane ^ operand).filter(|&source| source <= last),
        _ => Some(first | operand & !segment).filter(|&source| source <= last),
    };
    source.unwrap_or(lane)
}
