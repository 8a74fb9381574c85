use std::ops::{Add, Mul, Sub};

/// `f32` or `f64`.
pub trait Real:
    Copy + Default + Send + Sync + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    const EPSILON: f64;

    fn narrow(value: f64) -> Self;

    /// `self * by + plus`, rounded once.
    fn fused(self, by: Self, plus: Self) -> Self;
}

macro_rules! real {
    ($float:ty) => {
        impl Real for $float {
            const EPSILON: f64 = <$float>::EPSILON as f64;

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn fused(self, by: Self, plus: Self) -> Self {
                self.mul_add(by, plus)
            }
        }
    };
}

real!(f32);
real!(f64);
