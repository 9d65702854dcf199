//! Vectors of `bool`.

use device_elt_macros::library_family;

use super::IsMask;

#[library_family(IsMask)]
impl Mask {
    #[variadic]
    pub fn new(flags: (bool,)) -> Self {
        Lanes::result(flags)
    }
    pub fn splat(flag: bool) -> Self {
        Vector::splat(flag)
    }
    pub fn from_array(flags: [bool; N]) -> Self {
        Lanes::result(flags)
    }
    pub fn any(self) -> bool {
        Lanes::any(self)
    }
    pub fn all(self) -> bool {
        Lanes::all(self)
    }
    pub fn bitmask(self) -> u32 {
        let flags = intrinsic::scalars(self);
        intrinsic::unrolled_fold(flags.len(), 0u32, |bits, lane| bits | (flags[lane] as u32) << lane)
    }
    pub fn test(self, index: usize) -> bool {
        self[index]
    }
    pub fn set(&mut self, index: usize, flag: bool) {
        self[index] = flag;
    }

    /// As a `u32`, a flag that is set has all its bits set.
    fn into_array(self) -> [T; N] {
        let all_bits = intrinsic::max_of(Lanes::number(intrinsic::zero_of_result(), false));
        Lanes::each(self, |flag| intrinsic::select(flag, all_bits, intrinsic::cast_like(all_bits, false)))
    }
}
