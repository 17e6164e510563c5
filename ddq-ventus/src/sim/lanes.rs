//! Values across a warp's lanes. The loops have a fixed length and no branches, so that the
//! compiler turns each into a few host vector instructions.

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes<const N: usize>(pub [u32; N]);

#[inline(always)]
pub fn each<const N: usize>(lane: impl Fn(usize) -> u32) -> [u32; N] {
    let mut out = [0; N];
    #[allow(clippy::needless_range_loop)]
    for i in 0..N {
        out[i] = lane(i);
    }
    out
}

/// The bitwise or over all lanes.
#[inline(always)]
pub fn union<const N: usize>(lane: impl Fn(usize) -> u32) -> u32 {
    let mut all = 0;
    for i in 0..N {
        all |= lane(i);
    }
    all
}

/// The active lanes, never none: one bit each, and again one word each.
#[derive(Clone, Copy)]
pub struct Mask<const N: usize> {
    pub bits: u32,
    pub words: Lanes<N>,
}

impl<const N: usize> Mask<N> {
    #[inline(always)]
    pub fn new(bits: u32) -> Self {
        Self {
            bits,
            words: Lanes(each(|i| if bits & 1 << i != 0 { !0 } else { 0 })),
        }
    }

    #[inline(always)]
    pub fn first(&self) -> usize {
        self.bits.trailing_zeros() as usize % N
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.bits == !0 >> (32 - N)
    }

    /// `active` in the active lanes and `inactive` in the rest.
    #[inline(always)]
    pub fn select(&self, active: &[u32; N], inactive: &[u32; N]) -> [u32; N] {
        each(|i| active[i] & self.words.0[i] | inactive[i] & !self.words.0[i])
    }

    #[inline(always)]
    pub fn write(&self, register: &mut Lanes<N>, values: &[u32; N]) {
        register.0 = self.select(values, &register.0);
    }

    /// Whether a value is zero in every active lane.
    #[inline(always)]
    pub fn all_zero(&self, lane: impl Fn(usize) -> u32) -> bool {
        union::<N>(|i| lane(i) & self.words.0[i]) == 0
    }

    /// The active lanes, in order.
    #[inline(always)]
    pub fn lanes(&self) -> impl Iterator<Item = usize> + use<N> {
        let mut bits = self.bits;
        std::iter::from_fn(move || {
            let lane = (bits != 0).then_some(bits.trailing_zeros() as usize % N);
            bits &= bits.wrapping_sub(1);
            lane
        })
    }
}
