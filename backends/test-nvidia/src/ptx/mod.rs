//! Runs the PTX that rosehip writes, but for arithmetic that rounds other than to nearest.

mod arithmetic;
mod block;
mod parse;

pub use parse::Program;

use crate::Status;
use block::Block;

pub struct Launch {
    pub device: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: usize,
    pub arguments: Vec<u8>,
    /// All blocks run at the same time, and not one after another.
    pub together: bool,
}

/// The place of the element with this number in a box, counted along x first.
fn position(number: u64, [width, height, _]: [u32; 3]) -> [u64; 3] {
    let [width, height] = [width, height].map(u64::from);
    [number % width, number / width % height, number / width / height]
}

pub fn run(program: &Program, launch: &Launch) -> Status {
    let count = launch.grid.map(u64::from).iter().product();
    let mut waiting = (0..count).map(|number| Block::new(program, launch, position(number, launch.grid)));
    loop {
        let mut running: Vec<_> =
            waiting.by_ref().take(if launch.together { usize::MAX } else { 1 }).collect();
        if running.is_empty() {
            return Ok(());
        }
        while !running.is_empty() {
            running.iter_mut().try_for_each(Block::take_turn)?;
            running.retain(|block| !block.has_ended());
        }
    }
}
