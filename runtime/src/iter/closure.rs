//! What `device!` makes.

use std::fmt;
use std::marker::PhantomData;

use super::inputs::Inputs;
use crate::compiler::sites::stop;
use crate::compiler::{Call, Captured, Twin};
use crate::error::Result;

/// Makes a closure that runs on a device, for the methods of a [`DeviceIter`](crate::DeviceIter).
///
/// Its body is ordinary Rust, which may call [`#[device_fn]`](crate::device_fn) functions. It is compiled at
/// its first use. What it captures is passed at each use:
///
/// | Captured | Inside the closure |
/// |---|---|
/// | A value of an element type, or a reference to one | The same, and it cannot be changed |
/// | An array or a view, or a reference to one | A `&[T]`, whose indices are checked |
/// | [`array.as_grid()`](crate::ArrayBase::as_grid) | A [`Grid`](crate::Grid), indexed by position |
/// | The `..OnDevice` struct of a [`Bundle`](crate::Bundle) | The bundle |
/// | [`array.as_atomic()`](crate::ArrayBase::as_atomic) | A `&[AtomicU32]` and so on |
///
/// ```
/// use device_elt::{Device, DeviceArray, device};
///
/// let device = Device::new()?;
/// let levels = DeviceArray::from_slice(&device, &[1, 4, 9, 16])?;
/// let scale = 10;
/// let rises = device.indices(3).map(device!(|i| (levels[i + 1] - levels[i]) * scale)).collect()?;
/// assert_eq!(rises.to_vec()?, [30, 50, 70]);
/// # Ok::<(), device_elt::Error>(())
/// ```
#[macro_export]
macro_rules! device {
    ($($closure:tt)*) => {
        $crate::__private::device_closure!($crate, $($closure)*)
    };
}

/// A closure from [`device!`], which takes the tuple `Parameters` and gives an `Output`. It can be kept and
/// used again, and is `Copy` unless it has moved an array into itself.
pub struct DeviceClosure<Parameters, Output, Values, Code> {
    captures: Values,
    describe: Code,
    signature: PhantomData<fn(Parameters) -> Output>,
}

impl<P, R, V: Captures, F: Describe> DeviceClosure<P, R, V, F> {
    /// Adds what the closure captures to `inputs`. It gives the call only if the inputs are being described.
    #[inline]
    pub(super) fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<Option<Call>> {
        let mut captures = Vec::new();
        self.captures.add_to(inputs, &mut captures)?;
        Ok(inputs.is_describing().then(|| Call { twin: (self.describe)(), captures }))
    }
}

impl<P, R, V: Clone, F: Clone> Clone for DeviceClosure<P, R, V, F> {
    fn clone(&self) -> Self {
        Self { captures: self.captures.clone(), describe: self.describe.clone(), signature: PhantomData }
    }
}

impl<P, R, V: Copy, F: Copy> Copy for DeviceClosure<P, R, V, F> {}

impl<P, R, V, F> fmt::Debug for DeviceClosure<P, R, V, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceClosure").finish_non_exhaustive()
    }
}

/// A function that gives a closure's twin. Each closure has its own such type, which so identifies the closure.
pub trait Describe: Fn() -> Twin {}

impl<F: Fn() -> Twin> Describe for F {}

/// What a closure captures, as nested pairs.
pub trait Captures {
    /// The types that the closure's body sees for the captured variables.
    type Seen;

    /// Adds to `described` only if the inputs are being described.
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>, described: &mut Vec<Captured>) -> Result<()>;
}

impl Captures for () {
    type Seen = ();

    fn add_to<'a>(&'a self, _: &mut Inputs<'a>, _: &mut Vec<Captured>) -> Result<()> {
        Ok(())
    }
}

impl<First: Captures, Rest: Captures> Captures for (First, Rest) {
    type Seen = (First::Seen, Rest::Seen);

    #[inline]
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>, described: &mut Vec<Captured>) -> Result<()> {
        self.0.add_to(inputs, described)?;
        self.1.add_to(inputs, described)
    }
}

/// Makes a closure's checked copy and its twin have the same types. The methods that give a value are never run.
pub struct ClosureTypes<Seen, P, R>(Invariant<(Seen, P, R)>);

type Invariant<T> = PhantomData<fn(T) -> T>;

impl<Seen, P, R> Clone for ClosureTypes<Seen, P, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Seen, P, R> Copy for ClosureTypes<Seen, P, R> {}

#[allow(missing_docs, reason = "only generated code calls these")]
impl<Seen, P, R> ClosureTypes<Seen, P, R> {
    pub fn of<V: Captures<Seen = Seen>>(captures: V) -> (V, Self) {
        (captures, Self(PhantomData))
    }

    pub fn captures(self) -> Seen {
        stop()
    }

    pub fn parameters(self) -> P {
        stop()
    }

    /// The twin's closure is assigned to a variable of this type. It then knows its result's type as the checked
    /// closure does, so rustc words a mismatch alike in both, and reports it once.
    pub fn returning<'a>(self) -> &'a dyn FnOnce() -> R {
        &|| stop()
    }
}

/// `&dyn Fn`, and not `impl Fn`, lets the expected types reach parameters that have no annotation.
#[allow(missing_docs, reason = "only generated code calls these")]
impl<Seen, A, R> ClosureTypes<Seen, (A,), R> {
    pub fn closure_of_1<V, F: Describe>(
        self,
        captures: V,
        _: &dyn Fn(A) -> R,
        describe: F,
    ) -> DeviceClosure<(A,), R, V, F> {
        DeviceClosure { captures, describe, signature: PhantomData }
    }
}

#[allow(missing_docs, reason = "only generated code calls these")]
impl<Seen, A, B, R> ClosureTypes<Seen, (A, B), R> {
    pub fn closure_of_2<V, F: Describe>(
        self,
        captures: V,
        _: &dyn Fn(A, B) -> R,
        describe: F,
    ) -> DeviceClosure<(A, B), R, V, F> {
        DeviceClosure { captures, describe, signature: PhantomData }
    }
}
