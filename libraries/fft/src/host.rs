//! Transforms on a device that is the host's own processor, by RustFFT. Each axis is one command, whose lines the
//! device's threads share out.

use crate::Result;
use crate::transform::{Array, Dimensions, Form, Transform};
use parking_lot::Mutex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rosehip_library::runtime::{Stream, ensure_host_room, pieces};
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};
use std::ops::Range;
use std::slice;
use std::sync::{Arc, OnceLock};

/// Lines that lie side by side are gathered together, this many bytes across.
const TILE_BYTES: i64 = 128;
/// Other lines are taken in groups of about this many numbers.
const GROUP: i64 = 4096;
/// Numbers between the gathered lines, so that they do not all fall into one set of the cache.
const GAP: usize = 8;
/// About what one number costs for each doubling of the length.
const NANOSECONDS: f64 = 0.12;
/// More bytes than RustFFT takes for each number of a line. It cannot report a lack of memory itself.
const ROOM_PER_NUMBER: usize = 160;

pub trait Plan: Send {
    /// Queues it, unless a line's output could overwrite another's input.
    fn execute(&self, stream: Stream, arrays: [Array; 2], is_inverse: bool) -> Option<Result>;
}

pub fn plan(transform: Transform) -> Result<Box<dyn Plan>> {
    let longest = transform.sizes[1..].iter().max().map_or(0, |&size| size as usize);
    ensure_host_room(longest * ROOM_PER_NUMBER)?;
    Ok(if transform.is_double() {
        Box::new(Axes::<f64>::new(transform))
    } else {
        Box::new(Axes::<f32>::new(transform))
    })
}

/// The transform of one line.
enum Algorithm<R> {
    Complex(Arc<dyn Fft<R>>),
    FromReal(Arc<dyn RealToComplex<R>>),
    ToReal(Arc<dyn ComplexToReal<R>>),
}

struct Axis<R> {
    /// Its place among the dimensions.
    at: usize,
    length: usize,
    algorithm: Algorithm<R>,
    /// Buffers that no thread is using.
    spare: Mutex<Vec<Vec<Complex<R>>>>,
}

struct Axes<R> {
    transform: Transform,
    /// For each direction, in the order in which they are done.
    planned: [OnceLock<Vec<Arc<Axis<R>>>>; 2],
}

impl<R: FftNum> Axes<R> {
    fn new(transform: Transform) -> Self {
        let it = Self { transform, planned: Default::default() };
        it.in_order(transform.forms()[0] == Form::Half);
        it
    }

    fn in_order(&self, is_inverse: bool) -> &[Arc<Axis<R>>] {
        self.planned[usize::from(is_inverse)].get_or_init(|| {
            let (mut planner, input) = (FftPlanner::new(), self.transform.forms()[0]);
            let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
            let axis = |at: usize| {
                let length = self.transform.sizes[at] as usize;
                let algorithm = match input {
                    Form::Real if at == 3 => {
                        Algorithm::FromReal(RealFftPlanner::new().plan_fft_forward(length))
                    }
                    Form::Half if at == 3 => {
                        Algorithm::ToReal(RealFftPlanner::new().plan_fft_inverse(length))
                    }
                    _ => Algorithm::Complex(planner.plan_fft(length, direction)),
                };
                Arc::new(Axis { at, length, algorithm, spare: Mutex::default() })
            };
            let order = if input == Form::Half { [1, 2, 3] } else { [3, 2, 1] };
            order.into_iter().filter(|&at| at == 3 || self.transform.sizes[at] > 1).map(axis).collect()
        })
    }
}

impl<R: FftNum> Plan for Axes<R> {
    fn execute(&self, stream: Stream, [from, to]: [Array; 2], is_inverse: bool) -> Option<Result> {
        let it = &self.transform;
        let is_packed = |array: Array| array.strides[3] == it.element(array.form);
        let lines_agree =
            is_packed(from) && is_packed(to) || from.form == to.form && from.strides[3] == to.strides[3];
        if from.address == to.address && !(lines_agree && it.agree(from.strides, to.strides, 0..3)) {
            return None;
        }
        // The other axes are done in place. Where that is in the input, the vendors' libraries overwrite it too.
        let complex = if from.form == Form::Half { from } else { to };
        Some(self.in_order(is_inverse).iter().try_for_each(|axis| {
            let arrays = if axis.at == 3 { [from, to] } else { [complex; 2] };
            let lines = Lines::new(axis.clone(), it.stored(complex.form), arrays);
            let numbers = (lines.width * axis.length as i64) as f64;
            let time = NANOSECONDS * numbers * (axis.length as f64).log2().max(1.0);
            Ok(stream.run_on_host(lines.counts.iter().product::<i64>() as u64, time, move |parts| {
                lines.run(parts)
            })?)
        }))
    }
}

/// All the lines along one axis. A part is `width` neighbours in the dimension `across`.
struct Lines<R> {
    axis: Arc<Axis<R>>,
    arrays: [Array; 2],
    across: usize,
    neighbours: i64,
    width: i64,
    /// Of the parts, in each dimension.
    counts: Dimensions,
}

/// Neighbouring lines in the caller's memory. Distances are in bytes.
#[derive(Clone, Copy)]
struct Tile {
    address: usize,
    step: usize,
    pitch: usize,
    lines: usize,
}

impl Tile {
    fn is_packed<T>(self) -> bool {
        self.step == size_of::<T>()
    }

    fn line(self, index: usize) -> Self {
        Self { address: self.address + index * self.pitch, lines: 1, ..self }
    }

    /// # Safety
    /// That many numbers lie there in a row, and nothing else uses them meanwhile.
    unsafe fn numbers<'a, T>(self, count: usize) -> &'a mut [T] {
        // SAFETY: passed on to the caller.
        unsafe { slice::from_raw_parts_mut(self.address as *mut T, count) }
    }

    /// Copies its lines to the rows of `buffer`, or back.
    ///
    /// # Safety
    /// Each line has `length` numbers of this type, and nothing else writes them meanwhile.
    unsafe fn copy<const BACK: bool, T: Copy>(self, buffer: &mut [T], row: usize, length: usize) {
        let buffer = buffer[..(self.lines - 1) * row + length].as_mut_ptr();
        let copy = |line: usize, at: usize, count: usize| {
            let theirs = (self.address + line * self.pitch + at * self.step) as *mut T;
            // SAFETY: the buffer's size was checked above, and the rest is passed on to the caller.
            unsafe {
                let ours = buffer.add(line * row + at);
                if BACK {
                    theirs.copy_from_nonoverlapping(ours, count)
                } else {
                    ours.copy_from_nonoverlapping(theirs, count)
                }
            }
        };
        match self.is_packed::<T>() {
            true => (0..self.lines).for_each(|line| copy(line, 0, length)),
            false => (0..length).for_each(|at| (0..self.lines).for_each(|line| copy(line, at, 1))),
        }
    }
}

impl<R: FftNum> Lines<R> {
    fn new(axis: Arc<Axis<R>>, mut counts: Dimensions, arrays: [Array; 2]) -> Self {
        counts[axis.at] = 1;
        let nearest = |at: usize| arrays[0].strides[at].min(arrays[1].strides[at]);
        let across = (0..4).min_by_key(|&at| (counts[at] == 1, nearest(at))).unwrap_or_default();
        let is_sideways = arrays.iter().any(|array| array.strides[across] < array.strides[axis.at]);
        let width = if is_sideways {
            TILE_BYTES / size_of::<Complex<R>>() as i64
        } else {
            GROUP / axis.length as i64
        };
        let (neighbours, width) = (counts[across], width.clamp(1, counts[across]));
        counts[across] = pieces(neighbours, width);
        Self { axis, arrays, across, neighbours, width, counts }
    }

    fn tiles(&self, mut part: i64) -> [Tile; 2] {
        let mut place = [0; 4];
        for at in (0..4).rev().filter(|&at| self.counts[at] > 1) {
            (place[at], part) = (part % self.counts[at], part / self.counts[at]);
        }
        place[self.across] *= self.width;
        self.arrays.map(|Array { address, strides, .. }| Tile {
            address: address + (0..4).map(|at| place[at] * strides[at]).sum::<i64>() as usize,
            step: strides[self.axis.at] as usize,
            pitch: strides[self.across] as usize,
            lines: self.width.min(self.neighbours - place[self.across]) as usize,
        })
    }

    fn run(&self, parts: Range<u64>) {
        let mut buffer = self.axis.spare.lock().pop().unwrap_or_default();
        for part in parts {
            let (length, [from, to]) = (self.axis.length, self.tiles(part as i64));
            // SAFETY: the tiles are in the caller's arrays, and each is one part's alone.
            unsafe {
                match &self.axis.algorithm {
                    Algorithm::Complex(fft) => complex(&**fft, from, to, &mut buffer),
                    Algorithm::FromReal(fft) => {
                        let run = |from: &mut _, to: &mut _, scratch: &mut _| {
                            fft.process_with_scratch(from, to, scratch)
                        };
                        real(run, [from, to], [length, length / 2 + 1], fft.get_scratch_len(), &mut buffer)
                    }
                    Algorithm::ToReal(fft) => {
                        let run = |from: &mut _, to: &mut _, scratch: &mut _| {
                            fft.process_with_scratch(from, to, scratch)
                        };
                        real(run, [from, to], [length / 2 + 1, length], fft.get_scratch_len(), &mut buffer)
                    }
                }
            }
        }
        self.axis.spare.lock().push(buffer);
    }
}

fn at_least<R: FftNum>(buffer: &mut Vec<Complex<R>>, length: usize) -> &mut [Complex<R>] {
    if buffer.len() < length {
        buffer.resize(length, Complex::new(R::zero(), R::zero()));
    }
    buffer
}

/// # Safety
/// The tiles are the same or lie apart, they hold lines for `fft`, and nothing else writes them meanwhile.
unsafe fn complex<R: FftNum>(fft: &dyn Fft<R>, from: Tile, to: Tile, buffer: &mut Vec<Complex<R>>) {
    let (length, row) = (fft.len(), fft.len() + GAP);
    // SAFETY: passed on to the caller.
    unsafe {
        if !from.is_packed::<Complex<R>>() || !to.is_packed::<Complex<R>>() {
            let all = at_least(buffer, from.lines * row + fft.get_inplace_scratch_len());
            let (rows, scratch) = all.split_at_mut(from.lines * row);
            from.copy::<false, _>(rows, row, length);
            rows.chunks_mut(row).for_each(|line| fft.process_with_scratch(&mut line[..length], scratch));
            return to.copy::<true, _>(rows, row, length);
        }
        // RustFFT takes several lines at once if they follow one another.
        let follow = [from.pitch, to.pitch] == [length * from.step; 2];
        let (calls, count) = if follow { (1, from.lines * length) } else { (from.lines, length) };
        for (from, to) in (0..calls).map(|line| (from.line(line), to.line(line))) {
            if from.address == to.address {
                fft.process_with_scratch(to.numbers(count), at_least(buffer, fft.get_inplace_scratch_len()));
            } else {
                let input = slice::from_raw_parts(from.address as *const _, count);
                fft.process_immutable_with_scratch(
                    input,
                    to.numbers(count),
                    at_least(buffer, fft.get_immutable_scratch_len()),
                );
            }
        }
    }
}

/// # Safety
/// As for [`complex`], with lines of these lengths. `In` and `Out` are `R` and its complex form.
unsafe fn real<R: FftNum, In: Copy, Out: Copy, E>(
    transform: impl Fn(&mut [In], &mut [Out], &mut [Complex<R>]) -> std::result::Result<(), E>,
    [from, to]: [Tile; 2],
    [inputs, outputs]: [usize; 2],
    scratch_length: usize,
    buffer: &mut Vec<Complex<R>>,
) {
    let half = inputs.min(outputs);
    let (rows, scratch) = at_least(buffer, 2 * half + scratch_length).split_at_mut(2 * half);
    let (input, output) = rows.split_at_mut(half);
    // SAFETY: each half has room for a line of either type, and the rest is passed on to the caller.
    unsafe {
        let input = slice::from_raw_parts_mut(input.as_mut_ptr().cast(), inputs);
        let output = slice::from_raw_parts_mut(output.as_mut_ptr().cast(), outputs);
        for (from, to) in (0..from.lines).map(|line| (from.line(line), to.line(line))) {
            from.copy::<false, In>(input, 0, inputs);
            // Its only complaint is of imaginary parts that should be zero, which it takes for zero as cuFFT does.
            if to.is_packed::<Out>() {
                let _ = transform(input, to.numbers(outputs), scratch);
            } else {
                let _ = transform(input, output, scratch);
                to.copy::<true, Out>(output, 0, outputs);
            }
        }
    }
}
