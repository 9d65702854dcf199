//! The element types that are built in.
//!
//! Each impl is marked `do_not_recommend`, or rustc would list them under every unsupported field.

/// Implements `DeviceElt` for a type that is one column of `$storage`.
macro_rules! leaf {
    (
        [$($generics:tt)*] $ty:ty, $leaf_type:expr, $storage:ty,
        |$value:ident| $to_storage:expr, |$stored:ident $(, $row:ident)?| $from_storage:expr
    ) => {
        const _: () = {
            use $crate::element::*;

            #[diagnostic::do_not_recommend]
            impl<$($generics)*> DeviceElt for $ty {
                const LEAVES: usize = 1;
                const ROW_BYTES: usize = size_of::<$storage>();
                type Columns = Column;
                type Fields<P: Projection> = ();

                fn describe() -> Node {
                    Node::new(Kind::Leaf($leaf_type))
                }
                fn plain() -> Plain<Self> {
                    // SAFETY: each such type has the bits of its column's values.
                    unsafe { Plain::leaf($leaf_type) }
                }
                fn malloc(malloc: &mut Malloc<'_>) -> Column {
                    malloc.column()
                }
                fn free(column: Column, free: &mut Free) {
                    free.column(column);
                }
                fn copy<'a>(from: &'a Column, to: &'a Column, copy: &mut Copier<'a>) {
                    copy.column(from, to);
                }
                #[inline]
                fn marshal<'a>(column: &'a Column, marshal: &mut Marshal<'a>) {
                    marshal.column(column);
                }
                fn texture_formats(formats: &mut TextureFormats) {
                    formats.leaf($leaf_type);
                }
                fn fields<'a, P: Project<'a>>(_: &'a Column, _: P) {}
                #[inline(always)]
                fn write_row(value: &Self, row: &mut RowWriter<'_>) {
                    let $value = *value;
                    row.put::<$storage>($to_storage);
                }
                #[inline(always)]
                fn read_row(row: &mut RowReader<'_>) -> Result<Self, Invalid> {
                    let $stored = row.get::<$storage>();
                    $(let $row = &*row;)?
                    $from_storage
                }
            }
        };
    };
}

/// The items of a `DeviceElt` impl whose columns are those of `$stored`.
macro_rules! columns_of {
    ($stored:ty) => {
        const LEAVES: usize = <$stored>::LEAVES;
        const ROW_BYTES: usize = <$stored>::ROW_BYTES;
        type Columns = <$stored as $crate::element::DeviceElt>::Columns;

        fn malloc(malloc: &mut $crate::element::Malloc<'_>) -> Self::Columns {
            <$stored>::malloc(malloc)
        }
        fn free(columns: Self::Columns, free: &mut $crate::element::Free) {
            <$stored>::free(columns, free);
        }
        fn copy<'a>(from: &'a Self::Columns, to: &'a Self::Columns, copy: &mut $crate::element::Copier<'a>) {
            <$stored as $crate::element::DeviceElt>::copy(from, to, copy);
        }
        #[inline]
        fn marshal<'a>(columns: &'a Self::Columns, marshal: &mut $crate::element::Marshal<'a>) {
            <$stored>::marshal(columns, marshal);
        }
        fn texture_formats(formats: &mut $crate::element::TextureFormats) {
            <$stored>::texture_formats(formats);
        }
    };
}

/// Implements `DeviceElt` for a type that is stored as `$stored` and has its fields. `$write` gives a
/// `&$stored`, and `$read` a `Result<Self, Invalid>`. Without a `plain:` argument, the type is not plain.
macro_rules! stored_as {
    (
        [$($generics:tt)*] $ty:ty => $stored:ty, $describe:expr,
        |$value:pat_param| $write:expr, |$loaded:pat_param $(, $row:ident)?| $read:expr
        $(, plain: $plain:expr)?
    ) => {
        const _: () = {
            use $crate::element::*;

            #[diagnostic::do_not_recommend]
            impl<$($generics)*> DeviceElt for $ty {
                columns_of!($stored);
                const BRANCHES: bool = <$stored>::BRANCHES;
                type Fields<P: Projection> = <$stored as DeviceElt>::Fields<P>;

                fn describe() -> Node {
                    $describe.standing_for::<Self>()
                }
                $(fn plain() -> Plain<Self> {
                    $plain
                })?
                fn fields<'a, P: Project<'a>>(columns: &'a Self::Columns, project: P) -> Self::Fields<P> {
                    <$stored>::fields(columns, project)
                }
                #[inline(always)]
                fn branch_key(value: &Self, key: u8) -> u8 {
                    let $value = value;
                    <$stored>::branch_key($write, key)
                }
                #[inline(always)]
                fn write_row(value: &Self, row: &mut RowWriter<'_>) {
                    let $value = value;
                    <$stored as DeviceElt>::write_row($write, row);
                }
                #[inline(always)]
                fn read_row(row: &mut RowReader<'_>) -> Result<Self, Invalid> {
                    let $loaded = <$stored as DeviceElt>::read_row(row)?;
                    $(let $row = &*row;)?
                    $read
                }
            }
        };
    };
}

mod array;
mod choice;
#[cfg(feature = "glam")]
mod glam;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod ordering;
mod packed;
mod scalar;
mod standard;
mod tuple;
mod wrapper;

pub(crate) use packed::Float;
pub use packed::{Lane, Packed};
