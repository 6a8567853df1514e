//! The direction vectors of Sobol's sequence, from Joe and Kuo's numbers.

use std::sync::LazyLock;

pub const MAX_DIMENSIONS: u32 = 20_000;

/// For each dimension from the second on: the degree of its polynomial, the inner coefficients, and that many first
/// direction numbers.
const POLYNOMIALS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/polynomials"));

static WIDE: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let mut words = POLYNOMIALS.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
    let mut next = || words.next().unwrap_or_default();
    let mut vectors: Vec<u64> = (0..64).rev().map(|bit| 1 << bit).collect();
    for _ in 1..MAX_DIMENSIONS {
        let (degree, coefficients) = (next() as usize, next());
        vectors.extend((0..degree).map(|index| u64::from(next()) << (63 - index)));
        for _ in degree..64 {
            let earlier = &vectors[vectors.len() - degree..];
            let chosen = (1..degree).filter(|&index| coefficients >> (index - 1) & 1 != 0);
            vectors.push(chosen.fold(earlier[0] ^ earlier[0] >> degree, |sum, index| sum ^ earlier[index]));
        }
    }
    vectors
});

/// Each is the upper half of the wide one, whose lower half is zero.
static NARROW: LazyLock<Vec<u32>> = LazyLock::new(|| {
    WIDE.chunks(64).flat_map(|vectors| &vectors[..32]).map(|vector| (vector >> 32) as u32).collect()
});

/// The address of the vectors of `bits` bits: that many for each dimension in turn. They last as long as the process.
pub fn address(bits: usize) -> usize {
    if bits == 32 { NARROW.as_ptr() as usize } else { WIDE.as_ptr() as usize }
}
