//! Tuples of up to twelve items. Their views are tuples too.

use crate::element::{
    Copier, DeviceElt, Free, Invalid, Malloc, Marshal, Name, Node, Plain, PlainField, Project, Projection,
    RowReader, RowWriter, Spelling, TextureFormats, within,
};

macro_rules! tuple {
    ($($item:ident $index:tt),*) => {
        #[diagnostic::do_not_recommend]
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($item: DeviceElt),*> DeviceElt for ($($item,)*) {
            const LEAVES: usize = 0 $(+ $item::LEAVES)*;
            const ROW_BYTES: usize = 0 $(+ $item::ROW_BYTES)*;
            const BRANCHES: bool = false $(|| $item::BRANCHES)*;
            type Columns = ($($item::Columns,)*);
            type Fields<P: Projection> = ($(P::Of<$item>,)*);

            fn describe() -> Node {
                Node::record(Name(Spelling::Tuple), &[$((stringify!($index), $item::describe())),*])
            }
            fn plain() -> Plain<Self> {
                // SAFETY: a tuple is its items.
                unsafe { Plain::of_fields([$(PlainField::at::<$item>(std::mem::offset_of!(Self, $index))),*]) }
            }
            fn malloc(malloc: &mut Malloc<'_>) -> Self::Columns {
                ($($item::malloc(malloc),)*)
            }
            fn free(columns: Self::Columns, free: &mut Free) {
                $($item::free(columns.$index, free);)*
            }
            fn copy<'a>(from: &'a Self::Columns, to: &'a Self::Columns, copy: &mut Copier<'a>) {
                $($item::copy(&from.$index, &to.$index, copy);)*
            }
            #[inline]
            fn marshal<'a>(columns: &'a Self::Columns, marshal: &mut Marshal<'a>) {
                $($item::marshal(&columns.$index, marshal);)*
            }
            fn texture_formats(formats: &mut TextureFormats) {
                $($item::texture_formats(formats);)*
            }
            fn fields<'a, P: Project<'a>>(columns: &'a Self::Columns, project: P) -> Self::Fields<P> {
                ($(project.field::<$item>(&columns.$index),)*)
            }
            #[inline(always)]
            fn branch_key(value: &Self, key: u8) -> u8 {
                $(let key = $item::branch_key(&value.$index, key);)*
                key
            }
            #[inline(always)]
            fn write_row(value: &Self, row: &mut RowWriter<'_>) {
                $($item::write_row(&value.$index, row);)*
            }
            #[inline(always)]
            fn read_row(row: &mut RowReader<'_>) -> Result<Self, Invalid> {
                Ok(($(within(stringify!($index), $item::read_row(row), row)?,)*))
            }
        }
    };
}

tuple!();
tuple!(A 0);
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11);
