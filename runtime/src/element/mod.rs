//! Element types: what the derive implements, and the types that are built in.

mod atomic;
mod atomic_vector;
mod column;
mod convert;
mod gate;
mod in_files;
mod init_guard;
mod invalid;
mod layout;
mod leaf_type;
mod node;
#[macro_use]
mod plain;
mod row;
mod stack;
mod tile;
mod transpose;
mod types;

use std::any::Any;

pub use atomic::{AtomicElt, AtomicF32, AtomicF64};
pub use atomic_vector::AtomicVector;
pub(crate) use atomic_vector::Vector;
pub(crate) use column::Column;
pub use column::{Copier, Free, Malloc, Marshal, out_of_line};
pub use convert::{Explain, Reason, from_stored, to_stored};
pub use device_elt_macros::DeviceElt;
pub use gate::{Deferred, Gate, Gated, NotThreadSafe, Probe, ThreadSafe, Unproven, sum};
pub(crate) use in_files::{InFiles, Unit};
pub(crate) use init_guard::InitGuard;
pub use invalid::Invalid;
pub(crate) use invalid::{Cause, not_a, unknown_tag, within};
pub(crate) use layout::Placement;
pub use layout::{Layout, Leaf};
pub use leaf_type::TextureFormats;
pub(crate) use leaf_type::{Form, LeafType, Scalar};
pub(crate) use node::{Kind, Member, Spelling, StandIn, Variant, without_modules};
pub use node::{Name, Node};
pub use plain::{Plain, PlainField};
pub use row::{RowReader, RowWriter};
pub(crate) use row::{read_value, write_value};
pub(crate) use stack::with_stack_for;
pub(crate) use tile::Tile;
pub(crate) use types::Float;
pub use types::{Lane, Packed};

/// A type that can live on a device, as one column per scalar field.
///
/// Implement it with `#[derive(DeviceElt)]`. The trait's items serve the derive and are not part
/// of the stable interface. A wrong hand-written impl gives errors, panics or wrong values, but
/// never undefined behaviour.
///
/// ```
/// use device_elt::{DeviceElt, Layout};
///
/// #[derive(DeviceElt)]
/// #[device_elt(name = "Probe")] // its name in C++
/// struct Sensor {
///     position: [f32; 2],
///     reading: Option<f64>,
///     #[device_elt(stored_as = u32)] // through `From` and `TryFrom`
///     address: std::net::Ipv4Addr,
///     #[device_elt(skip)] // comes back as `Default::default()`
///     label: String,
/// }
///
/// let paths: Vec<_> = Layout::of::<Sensor>().leaves().iter().map(|leaf| leaf.path()).collect();
/// assert_eq!(paths, ["position.0", "position.1", "reading.tag", "reading.Some.0", "address"]);
/// ```
///
/// On a type, `#[device_elt(bound = "..")]` replaces the inferred bounds, and
/// `#[device_elt(crate = "..")]` gives this crate's path where it is renamed. `rename`, `unit`, `decimals` and
/// `transparent` say how the type appears in Arrow.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored on a device",
    label = "not a `DeviceElt`",
    note = "derive `DeviceElt` for it, leave the field out with `#[device_elt(skip)]`, \
            or convert it with `#[device_elt(stored_as = Type)]`"
)]
pub trait DeviceElt: Sized + Send + Sync + 'static {
    /// The number of columns.
    #[doc(hidden)]
    const LEAVES: usize;
    /// The bytes of one row, over all columns.
    #[doc(hidden)]
    const ROW_BYTES: usize;
    /// Whether the type holds an enum with payloads, so that a row is written and read through branches.
    #[doc(hidden)]
    const BRANCHES: bool = false;
    /// One handle per field.
    #[doc(hidden)]
    type Columns: Send + Sync + 'static;
    /// One view per field.
    #[doc(hidden)]
    type Fields<P: Projection>;

    #[doc(hidden)]
    fn describe() -> Node;
    /// Whether the device can itself split this type's host bytes into columns, and merge them back.
    #[doc(hidden)]
    fn plain() -> Plain<Self> {
        Plain::NO
    }
    /// Takes a column for each leaf.
    #[doc(hidden)]
    fn malloc(malloc: &mut Malloc<'_>) -> Self::Columns;
    /// Releases each leaf's share of its allocation.
    #[doc(hidden)]
    fn free(columns: Self::Columns, free: &mut Free);
    /// Pairs each leaf's source with its destination.
    #[doc(hidden)]
    fn copy<'a>(from: &'a Self::Columns, to: &'a Self::Columns, copy: &mut Copier<'a>);
    /// Lists each leaf's column.
    #[doc(hidden)]
    fn marshal<'a>(columns: &'a Self::Columns, marshal: &mut Marshal<'a>);
    /// Lists each leaf's texture format.
    #[doc(hidden)]
    fn texture_formats(formats: &mut TextureFormats);
    #[doc(hidden)]
    fn fields<'a, P: Project<'a>>(columns: &'a Self::Columns, project: P) -> Self::Fields<P>;
    /// Adds to `key` which variants `value` has, and so which branches its row takes. Only speed depends on the key.
    #[doc(hidden)]
    #[inline(always)]
    fn branch_key(_value: &Self, key: u8) -> u8 {
        key
    }
    /// This takes no `self`, since a method could hide a method of the user's own.
    #[doc(hidden)]
    fn write_row(value: &Self, row: &mut RowWriter<'_>);
    #[doc(hidden)]
    fn read_row(row: &mut RowReader<'_>) -> Result<Self, Invalid>;
}

/// Some element's [`DeviceElt::Columns`]. Erasing the type spares views a `DeviceElt` bound, which
/// would repeat the error of an unsupported field.
pub(crate) type AnyColumns = dyn Any + Send + Sync;

/// Says which kind of view `fields` returns.
pub trait Projection: Copy {
    /// The view of a field of type `F`.
    type Of<F>;
}

/// Makes the view of a field from its columns.
pub trait Project<'a>: Projection {
    /// `columns` holds an `F::Columns`; a view of anything else gives errors.
    fn field<F>(self, columns: &'a AnyColumns) -> Self::Of<F>;
}

/// Appends a variant's `index` to `key`, as a digit in base `variants`. The key wraps round.
#[inline(always)]
pub fn add_branch(key: u8, index: usize, variants: usize) -> u8 {
    key.wrapping_mul(variants as u8).wrapping_add(index as u8)
}
