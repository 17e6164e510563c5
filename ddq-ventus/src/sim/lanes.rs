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
fn union<const N: usize>(lane: impl Fn(usize) -> u32) -> u32 {
    let mut all = 0;
    for i in 0..N {
        all |= lane(i);
    }
    all
}

/// The number of each lane. Hiding its values keeps the compiler from simplifying some lanes of a
/// loop, after which it could not treat them all alike.
#[inline(always)]
pub fn numbers<const N: usize>() -> &'static [u32; N] {
    static NUMBERS: Lanes<32> = Lanes([
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
        25, 26, 27, 28, 29, 30, 31,
    ]);
    std::hint::black_box(&NUMBERS)
        .0
        .first_chunk()
        .expect("at most 32 lanes")
}

/// The active lanes, of which there is at least one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Mask<const N: usize> {
    /// All ones in each active lane.
    words: Lanes<N>,
    /// Its own bit in each active lane.
    own_bits: Lanes<N>,
    pub bits: u32,
}

impl<const N: usize> Mask<N> {
    #[inline(always)]
    pub fn new(bits: u32) -> Self {
        let numbers = numbers::<N>();
        let own_bits = each(|i| bits & 1u32.wrapping_shl(numbers[i]));
        let words = each(|i| if own_bits[i] != 0 { !0 } else { 0 });
        Self {
            words: Lanes(words),
            own_bits: Lanes(own_bits),
            bits,
        }
    }

    /// The bits of the active lanes in which a test holds.
    #[inline(always)]
    pub fn filter(&self, test: impl Fn(usize) -> bool) -> u32 {
        union::<N>(|i| self.own_bits.0[i] & u32::from(test(i)).wrapping_neg())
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
        // Not reading the old value lets this start before the register's last write is done.
        register.0 = if self.is_full() {
            *values
        } else {
            self.select(values, &register.0)
        };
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
