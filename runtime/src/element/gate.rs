//! Helpers that let the derive's output give one error for each mistake, and be quick to check. None of them
//! runs, and none bears on soundness.
//!
//! Take a struct with a field that is neither an element nor `Send`:
//!
//! ```text
//! #[derive(DeviceElt)]
//! struct Node { id: u32, owner: Rc<str> }
//! ```
//!
//! The impl uses `<Rc<str> as DeviceElt>` a dozen times, and the trait asks for `Send` and `Sync`. Written plainly, that
//! would be over a dozen errors. So the derive writes this, less the paths:
//!
//! ```text
//! type Checked = Gate<{ let _ = <u32 as DeviceElt>::describe; let _ = <Rc<str> as DeviceElt>::describe; true }>;
//! type Field1 = Gated<Rc<str>, Checked>;
//! type Doubtful = Unproven<Node, { Probe::<Node>::IS_THREAD_SAFE }>;
//!
//! impl DeviceElt for Node where Doubtful: ThreadSafe<Deferred> { /* uses `<Field1 as DeviceElt>` */ }
//! ```
//!
//! 1. The constant in `Checked` gives the one error, on the field's own tokens.
//! 2. `Field1` is `Rc<str>`, but rustc must evaluate that constant to learn so. If the constant has an error, rustc says
//!    nothing more of whatever uses `Field1`.
//! 3. The where clause supplies the `Send + Sync` that the trait asks for, and rustc checks it only where `Node` is used.
//! 4. For a thread-safe type `Doubtful` is `()`, since the clause is then not needed. So all correct structs have the same
//!    clause, and rustc reuses what it has worked out for one of them.

use std::marker::PhantomData;

/// Holds a constant, on which other types can then depend.
pub struct Gate<const OPEN: bool>;

/// `T`, which rustc learns only once the constant in the [`Gate`] `G` has compiled.
pub type Gated<T, G> = <G as Through<T>>::Type;

/// Makes [`Gated`] depend on its gate.
pub trait Through<T> {
    /// Always `T`.
    type Type;
}

impl<T, const OPEN: bool> Through<T> for Gate<OPEN> {
    type Type = T;
}

/// `Send + Sync`. With [`Deferred`] for `D`, a bound on this trait mentions a lifetime. rustc checks such a
/// bound where the impl is used, whereas it checks a bound with no lifetime where the impl is written.
pub trait ThreadSafe<D>
where
    for<'a> Self: Send + Sync,
{
}

impl<T: Send + Sync, D> ThreadSafe<D> for T {}

/// Any type that binds a lifetime. A `for<'a>` in the derive's own output would make each struct's clause a different one.
pub type Deferred = fn(&());

/// `()` if `T` is thread-safe, and otherwise `T`.
pub type Unproven<T, const IS_THREAD_SAFE: bool> = <Gate<IS_THREAD_SAFE> as Unless<T>>::Type;

/// The choice that [`Unproven`] makes.
pub trait Unless<T> {
    /// `T`, unless the gate is open.
    type Type;
}

impl<T> Unless<T> for Gate<true> {
    type Type = ();
}

impl<T> Unless<T> for Gate<false> {
    type Type = T;
}

/// Tells whether a concrete `T` is `Send` and `Sync`. The inherent constant exists only if so, and then hides
/// the constant of `NotThreadSafe`.
pub struct Probe<T>(PhantomData<T>);

impl<T: Send + Sync> Probe<T> {
    /// The answer for a thread-safe type.
    pub const IS_THREAD_SAFE: bool = true;
}

/// Gives a [`Probe`] its answer where it has none of its own.
pub trait NotThreadSafe {
    /// The answer for any other type.
    const IS_THREAD_SAFE: bool = false;
}

impl<T> NotThreadSafe for Probe<T> {}

/// Adds up `terms`. rustc checks a call of this faster than a chain of `+`.
pub const fn sum(terms: &[usize]) -> usize {
    let mut total = 0;
    let mut index = 0;
    while index < terms.len() {
        total += terms[index];
        index += 1;
    }
    total
}
