//! Transforms by portable kernels. All the numbers are taken for complex and packed, and each launch moves them from one
//! buffer to another.

use crate::Result;
use crate::transform::{Array, Dimensions, Form, Transform};
use rosehip_library::runtime::{Kernels, Memory, Stream};

static KERNELS: Kernels = Kernels::new("fft.hsaco");

/// Those that have a kernel.
const RADICES: [i64; 6] = [8, 4, 2, 3, 5, 7];

#[repr(C)]
struct Packing {
    array: Array,
    packed: usize,
    sizes: Dimensions,
}

/// Lines of `length` numbers, which lie `inner` apart.
#[derive(Clone, Copy)]
#[repr(C)]
struct Pass {
    from: usize,
    to: usize,
    threads: i64,
    length: i64,
    inner: i64,
    /// The length of the transforms that earlier passes have made, or in Bluestein's method that of a padded line.
    other_length: i64,
    /// Of the exponent.
    sign: i64,
}

/// The radices that multiply to `length`, if there are such.
fn radices(mut length: i64) -> Option<Vec<i64>> {
    let mut found = Vec::new();
    while length > 1 {
        found.push(RADICES.into_iter().find(|radix| length % radix == 0)?);
        length /= found[found.len() - 1];
    }
    Some(found)
}

/// Numbers on their way through a transform.
struct Flow<'a> {
    stream: Stream,
    transform: &'a Transform,
    count: i64,
    /// Where they are now.
    address: usize,
    buffers: Vec<Memory>,
}

impl Flow<'_> {
    fn launch<T>(&self, kernel: &str, threads: i64, parameter: &T) -> Result {
        let letter = if self.transform.is_double() { 'z' } else { 'c' };
        Ok(KERNELS.launch(&format!("{kernel}_{letter}"), self.stream, threads, parameter)?)
    }

    /// Makes another buffer their place, which is `wanted` if it can be. Returns the old place and the new.
    fn advance(&mut self, wanted: Option<usize>) -> Result<(usize, usize)> {
        let mut places = wanted.into_iter().chain(self.buffers.iter().map(|buffer| buffer.address));
        let next = match places.find(|&place| place != self.address) {
            Some(place) => place,
            None => {
                let size = self.count * self.transform.element(Form::Complex);
                self.buffers.push(Memory::scratch(self.stream, size as usize)?);
                self.buffers[self.buffers.len() - 1].address
            }
        };
        Ok((std::mem::replace(&mut self.address, next), next))
    }

    /// Transforms along one axis, in Stockham's order, which needs no reversal of digits.
    fn along(&mut self, length: i64, inner: i64, sign: i64, destination: Option<usize>) -> Result {
        let Some(radices) = radices(length) else {
            return self.by_convolution(length, inner, sign, destination);
        };
        let mut done = 1;
        for radix in radices {
            let (from, to) = self.advance(destination.filter(|_| done * radix == length))?;
            let pass =
                Pass { from, to, threads: self.count / radix, length, inner, other_length: done, sign };
            self.launch(&format!("radix{radix}"), pass.threads, &pass)?;
            done *= radix;
        }
        Ok(())
    }

    /// Bluestein's method: the transform is a convolution with a chirp, which may be padded to any length.
    fn by_convolution(&mut self, length: i64, inner: i64, sign: i64, destination: Option<usize>) -> Result {
        let padded = (2 * length as u64).next_power_of_two() as i64;
        let fresh = |count| Flow { count, address: 0, buffers: Vec::new(), ..*self };
        let (mut lines, mut chirp) = (fresh(self.count / length * padded), fresh(padded));
        let launch = |kernel, flow: &Flow, from, to| {
            let pass = Pass { from, to, threads: flow.count, length, inner, other_length: padded, sign };
            flow.launch(kernel, flow.count, &pass)
        };
        let (of_lines, of_chirp) = (lines.advance(None)?.1, chirp.advance(None)?.1);
        launch("pad", &lines, self.address, of_lines)?;
        launch("chirp", &chirp, 0, of_chirp)?;
        lines.along(padded, inner, -1, None)?;
        chirp.along(padded, 1, -1, None)?;
        launch("multiply", &lines, chirp.address, lines.address)?;
        lines.along(padded, inner, 1, None)?;
        let to = self.advance(destination)?.1;
        launch("trim", self, lines.address, to)
    }
}

pub fn execute(stream: Stream, transform: &Transform, [from, to]: [Array; 2], is_inverse: bool) -> Result {
    let sizes @ [batches, x, y, z] = transform.sizes;
    let inner = [x * y * z, y * z, z, 1];
    let packed = inner.map(|count| count * transform.element(Form::Complex));
    let is_packed =
        |array: Array| array.form == Form::Complex && transform.agree(array.strides, packed, 0..4);
    let mut flow =
        Flow { stream, transform, count: batches * inner[0], address: from.address, buffers: Vec::new() };
    // With no pass to move them, they would be unpacked from the input, which the output may overlap.
    if !is_packed(from) || !is_packed(to) && inner[0] == 1 {
        let packed = flow.advance(None)?.1;
        flow.launch("pack", flow.count, &Packing { array: from, packed, sizes })?;
    }
    for at in (1..4).rev() {
        let is_last = sizes[1..at].iter().all(|&size| size == 1);
        flow.along(
            sizes[at],
            inner[at],
            if is_inverse { 1 } else { -1 },
            (is_last && is_packed(to)).then_some(to.address),
        )?;
    }
    if flow.address == to.address {
        return Ok(());
    }
    flow.launch("unpack", flow.count, &Packing { array: to, packed: flow.address, sizes })
}
