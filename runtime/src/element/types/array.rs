//! `[T; N]`, split by item.

use std::array;
use std::mem::MaybeUninit;

use crate::element::{
    Copier, DeviceElt, Free, InitGuard, Invalid, Malloc, Marshal, Node, Plain, PlainField, Project,
    Projection, RowReader, RowWriter, TextureFormats, within,
};

#[diagnostic::do_not_recommend]
impl<T: DeviceElt, const N: usize> DeviceElt for [T; N] {
    const LEAVES: usize = N * T::LEAVES;
    const ROW_BYTES: usize = N * T::ROW_BYTES;
    const BRANCHES: bool = T::BRANCHES;
    type Columns = [T::Columns; N];
    type Fields<P: Projection> = [P::Of<T>; N];

    fn describe() -> Node {
        Node::array(T::describe(), N)
    }

    fn plain() -> Plain<Self> {
        // An array can be very long only if its items have no leaves. If they also have no size,
        // the first stands for all.
        let items = if size_of::<T>() == 0 { N.min(1) } else { N };
        // SAFETY: an array is its items, end to end.
        unsafe { Plain::of_fields((0..items).map(|index| PlainField::at::<T>(index * size_of::<T>()))) }
    }

    fn malloc(malloc: &mut Malloc<'_>) -> Self::Columns {
        array::from_fn(|_| T::malloc(malloc))
    }

    fn free(columns: Self::Columns, free: &mut Free) {
        columns.into_iter().for_each(|item| T::free(item, free));
    }

    fn copy<'a>(from: &'a Self::Columns, to: &'a Self::Columns, copy: &mut Copier<'a>) {
        from.iter().zip(to).for_each(|(from, to)| T::copy(from, to, copy));
    }

    #[inline]
    fn marshal<'a>(columns: &'a Self::Columns, marshal: &mut Marshal<'a>) {
        columns.iter().for_each(|item| T::marshal(item, marshal));
    }

    fn texture_formats(formats: &mut TextureFormats) {
        (0..N).for_each(|_| T::texture_formats(formats));
    }

    fn fields<'a, P: Project<'a>>(columns: &'a Self::Columns, project: P) -> Self::Fields<P> {
        columns.each_ref().map(|item| project.field::<T>(item))
    }

    #[inline(always)]
    fn branch_key(value: &Self, key: u8) -> u8 {
        value.iter().fold(key, |key, item| T::branch_key(item, key))
    }

    #[inline(always)]
    fn write_row(value: &Self, row: &mut RowWriter<'_>) {
        let row = &mut row.take_array(T::ROW_BYTES, N);
        for item in value {
            T::write_row(item, row);
        }
    }

    #[inline(always)]
    fn read_row(row: &mut RowReader<'_>) -> Result<Self, Invalid> {
        let row = &mut row.take_array(T::ROW_BYTES, N);
        let mut slots = [const { MaybeUninit::uninit() }; N];
        let mut items = InitGuard::new(&mut slots);
        items.extend(
            N,
            #[inline(always)]
            |index| within(index, T::read_row(row), row),
        )?;
        items.finish();
        // SAFETY: `finish` has seen all `N` written, and an array of `MaybeUninit` has the array's layout.
        Ok(unsafe { slots.as_ptr().cast::<Self>().read() })
    }
}
