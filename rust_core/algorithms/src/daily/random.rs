/// SplitMix64 (Steele, Lea and Flood 2014). Any stream starts at once, without those before it.
pub struct Random(u64);

impl Random {
    /// Stream number `index` of the family that `seed` and `purpose` name.
    #[inline(always)]
    pub fn new(seed: i64, purpose: u64, index: i64) -> Self {
        let family = Self(seed as u64).bits().wrapping_add(purpose);
        Self(Self(Self(family).bits().wrapping_add(index as u64)).bits())
    }

    #[inline(always)]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// Uniform from 0 to `bound - 1`.
    #[inline(always)]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.bits()) * bound as u128) >> 64) as usize
    }

    /// Uniform from 0 to just under 1.
    #[inline(always)]
    pub fn uniform(&mut self) -> f32 {
        (self.bits() >> 40) as f32 / (1 << 24) as f32
    }

    /// Mean 0, variance 1 and nearly normal: the sum of four uniforms.
    #[inline(always)]
    pub fn bell(&mut self) -> f32 {
        let bits = self.bits();
        let sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
        (sum as i32 - 2 * 0xffff) as f32 * (1.732_050_8 / 65_536.0)
    }
}
