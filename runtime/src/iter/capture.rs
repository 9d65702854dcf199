//! What a closure can capture, and what its body then sees.

use std::fmt;
use std::marker::PhantomData;

use super::closure::Captures;
use super::inputs::Inputs;
use crate::array::{ArrayBase, Storage, StorageMut, ViewMut};
use crate::compiler::{Access, Captured, ElementType};
use crate::element::{AtomicElt, DeviceElt};
use crate::error::Result;

/// An array whose rows any thread may change through atomics, from [`as_atomic`](ArrayBase::as_atomic).
pub struct Atomics<'a, T>(ViewMut<'a, T>);

impl<T: AtomicElt, S: StorageMut> ArrayBase<T, S> {
    /// Lets all threads change the array. A [`device!`](crate::device!) closure that captures the result sees a slice
    /// of atomics, such as `&[AtomicU32]` or `&[AtomicF32]`.
    ///
    /// ```
    /// use std::sync::atomic::Ordering::Relaxed;
    ///
    /// use device_elt::{Device, DeviceArray, device};
    ///
    /// let device = Device::new()?;
    /// let mut counts = DeviceArray::<u32>::zeroed(&device, 3)?;
    /// let bins = counts.as_atomic();
    /// device.indices(10).for_each(device!(|i| _ = bins[i % 3].fetch_add(1, Relaxed)))?;
    /// assert_eq!(counts.to_vec()?, [4, 3, 3]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn as_atomic(&mut self) -> Atomics<'_, T> {
        Atomics(self.as_view_mut())
    }
}

impl<T: DeviceElt> fmt::Debug for Atomics<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Atomics").field(&self.0).finish()
    }
}

/// A type that device code can capture. `How` only keeps the impls from overlapping, and is inferred.
#[diagnostic::on_unimplemented(
    message = "device code cannot capture a `{Self}`",
    label = "neither an element nor a device array",
    note = "derive `DeviceElt` or `Bundle` for a type of your own; upload a `Vec` or slice with `DeviceArray::from_slice`; \
            call a function, as in `|x| f(x)`, instead of naming it"
)]
pub trait Capture<How> {
    /// The type that the closure's body sees for the captured variable.
    type Seen;
    /// The type that the body sees if a reference to the variable is captured.
    type SeenBehindReference;
    /// Whether `Seen` is a reference already. A captured reference to the variable is then seen as that same type.
    const IS_REFERENCE: bool;

    /// Adds the variable to the inputs, and says where it is among them.
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Captured>;
}

pub struct AsValue;
pub struct AsSlice;
pub struct Behind<How>(How);

#[diagnostic::do_not_recommend]
impl<T: DeviceElt> Capture<AsValue> for T {
    type Seen = T;
    type SeenBehindReference = &'static T;
    const IS_REFERENCE: bool = false;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Captured> {
        Ok(Captured::Value(ElementType::of::<T>(), inputs.value(self)))
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeviceElt, S: Storage> Capture<AsSlice> for ArrayBase<T, S> {
    type Seen = &'static [T];
    type SeenBehindReference = Self::Seen;
    const IS_REFERENCE: bool = true;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Captured> {
        inputs.array(self, Access::ReadAny).map(Captured::Slice)
    }
}

#[diagnostic::do_not_recommend]
impl<T: AtomicElt> Capture<AsSlice> for Atomics<'_, T> {
    type Seen = &'static [T::Atomic];
    type SeenBehindReference = Self::Seen;
    const IS_REFERENCE: bool = true;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Captured> {
        inputs.array(&self.0, Access::Atomic).map(Captured::Slice)
    }
}

macro_rules! references {
    ($($reference:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<C: Capture<How>, How> Capture<Behind<How>> for $reference
        where
            C::SeenBehindReference: 'static,
        {
            type Seen = C::SeenBehindReference;
            type SeenBehindReference = C::SeenBehindReference;
            const IS_REFERENCE: bool = true;

            #[inline]
            fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Captured> {
                let captured = C::add_to(self, inputs)?;
                Ok(if C::IS_REFERENCE || !inputs.is_describing() { captured } else { Captured::Reference(Box::new(captured)) })
            }
        }
    )*};
}

references!(&C, &mut C);

/// One captured variable. `Holder` is a `C`, or a reference to one.
///
/// This keeps `C`'s `add_to` as a function pointer, and so needs no `Capture` bound on `C`. With such a bound, rustc
/// would report a variable that cannot be captured again at each step of the chain.
pub struct Held<Holder, C, Seen> {
    variable: Holder,
    add_to: for<'a> fn(&'a C, &mut Inputs<'a>) -> Result<Captured>,
    seen: PhantomData<fn() -> Seen>,
}

/// Captures as a closure does by default.
#[inline]
pub fn borrowed<C: Capture<How>, How>(variable: &C) -> Held<&C, C, C::Seen> {
    Held { variable, add_to: C::add_to, seen: PhantomData }
}

/// Captures as a `move` closure does.
#[inline]
pub fn moved<C: Capture<How>, How>(variable: C) -> Held<C, C, C::Seen> {
    Held { variable, add_to: C::add_to, seen: PhantomData }
}

impl<Holder: Clone, C, Seen> Clone for Held<Holder, C, Seen> {
    fn clone(&self) -> Self {
        Self { variable: self.variable.clone(), ..*self }
    }
}

impl<Holder: Copy, C, Seen> Copy for Held<Holder, C, Seen> {}

impl<Holder: std::borrow::Borrow<C>, C, Seen> Captures for Held<Holder, C, Seen> {
    type Seen = Seen;

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>, described: &mut Vec<Captured>) -> Result<()> {
        let captured = (self.add_to)(self.variable.borrow(), inputs)?;
        if inputs.is_describing() {
            described.push(captured);
        }
        Ok(())
    }
}
