//! glam's and nalgebra's vectors, as an atomic for each lane.

use std::fmt;
use std::ops::Index;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize, Ordering};

use super::{AtomicElt, AtomicF32, AtomicF64, DeviceElt};

/// A vector that threads can add to, on the host and in device code.
///
/// `V` is a vector of glam or nalgebra, whose lanes are integers or floats of 32 or 64 bits. Each lane is an atomic of
/// its own. So no addition is lost, but a vector that is read meanwhile may show an addition in only some of its lanes.
///
/// ```
/// # #[cfg(feature = "glam")] {
/// use std::sync::atomic::Ordering::Relaxed;
///
/// use device_elt::{Device, DeviceArray, device};
/// use glam::Vec2;
///
/// let device = Device::new()?;
/// let mut forces = DeviceArray::<Vec2>::zeroed(&device, 2)?;
/// let shared = forces.as_atomic();
/// device.indices(10).for_each(device!(|i| _ = shared[i % 2].fetch_add(Vec2::new(1.0, 0.5), Relaxed)))?;
/// assert_eq!(forces.get(1)?, Vec2::new(5.0, 2.5));
/// # }
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct AtomicVector<V: Vector>(V::Atomics);

impl<V: Vector> AtomicVector<V> {
    /// Makes an atomic vector that holds `value`. Device code gets its atomics from an array instead.
    pub fn new(value: V) -> Self {
        Self(value.atomics())
    }

    /// What each lane holds.
    pub fn load(&self, order: Ordering) -> V {
        V::from_lanes(|lane| V::Lane::load(&self.0[lane], order))
    }

    /// Adds to each lane, and gives the old values.
    pub fn fetch_add(&self, value: V, order: Ordering) -> V {
        V::from_lanes(|lane| value[lane].add_to(&self.0[lane], order))
    }

    /// Subtracts from each lane, and gives the old values.
    pub fn fetch_sub(&self, value: V, order: Ordering) -> V {
        V::from_lanes(|lane| value[lane].subtract_from(&self.0[lane], order))
    }
}

impl<V: Vector> Default for AtomicVector<V> {
    fn default() -> Self {
        Self::new(V::from_lanes(|_| V::Lane::default()))
    }
}

impl<V: Vector + fmt::Debug> fmt::Debug for AtomicVector<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load(Ordering::Relaxed).fmt(f)
    }
}

pub trait Vector: DeviceElt + Index<usize, Output = Self::Lane> {
    type Lane: AtomicLane;
    type Atomics: Index<usize, Output = <Self::Lane as AtomicElt>::Atomic>;

    fn atomics(&self) -> Self::Atomics;
    fn from_lanes(lane: impl FnMut(usize) -> Self::Lane) -> Self;
}

pub trait AtomicLane: AtomicElt + Copy + Default {
    fn atomic(self) -> Self::Atomic;
    fn load(atomic: &Self::Atomic, order: Ordering) -> Self;
    fn add_to(self, atomic: &Self::Atomic, order: Ordering) -> Self;
    fn subtract_from(self, atomic: &Self::Atomic, order: Ordering) -> Self;
}

macro_rules! atomic_lanes {
    ($($plain:ty => $atomic:ty),*) => {$(
        impl AtomicLane for $plain {
            fn atomic(self) -> $atomic {
                <$atomic>::new(self)
            }
            fn load(atomic: &$atomic, order: Ordering) -> Self {
                atomic.load(order)
            }
            fn add_to(self, atomic: &$atomic, order: Ordering) -> Self {
                atomic.fetch_add(self, order)
            }
            fn subtract_from(self, atomic: &$atomic, order: Ordering) -> Self {
                atomic.fetch_sub(self, order)
            }
        }
    )*};
}

atomic_lanes!(i32 => AtomicI32, i64 => AtomicI64, isize => AtomicIsize, f32 => AtomicF32);
atomic_lanes!(u32 => AtomicU32, u64 => AtomicU64, usize => AtomicUsize, f64 => AtomicF64);

/// Implements the traits for a vector that converts from an array of its lanes.
#[cfg_attr(not(any(feature = "glam", feature = "nalgebra")), expect(unused_macros))]
macro_rules! vector {
    ([$($generics:tt)*] $vector:ty: [$lane:ty; $len:expr]) => {
        impl<$($generics)*> super::atomic::Sealed for $vector {}

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> AtomicElt for $vector {
            type Atomic = AtomicVector<Self>;
        }

        impl<$($generics)*> Vector for $vector {
            type Lane = $lane;
            type Atomics = [<$lane as AtomicElt>::Atomic; $len];

            fn atomics(&self) -> Self::Atomics {
                std::array::from_fn(|lane| self[lane].atomic())
            }
            fn from_lanes(lane: impl FnMut(usize) -> $lane) -> Self {
                std::array::from_fn::<_, $len, _>(lane).into()
            }
        }
    };
}

#[cfg(feature = "glam")]
const _: () = {
    use glam::*;

    macro_rules! vectors {
        ($($lane:ty: $two:ty, $three:ty, $four:ty;)*) => {$(
            vector!([] $two: [$lane; 2]);
            vector!([] $three: [$lane; 3]);
            vector!([] $four: [$lane; 4]);
        )*};
    }

    vector!([] Vec3A: [f32; 3]);
    vectors! {
        f32: Vec2, Vec3, Vec4;
        f64: DVec2, DVec3, DVec4;
        i32: IVec2, IVec3, IVec4;
        u32: UVec2, UVec3, UVec4;
        i64: I64Vec2, I64Vec3, I64Vec4;
        u64: U64Vec2, U64Vec3, U64Vec4;
    }
};

#[cfg(feature = "nalgebra")]
vector!([T: AtomicLane + nalgebra::Scalar, const N: usize] nalgebra::SVector<T, N>: [T; N]);
