//! `Option` and `Result`, laid out as the derive lays out an enum.

#![allow(non_snake_case, reason = "a variant's views go by the variant's name")]

use crate::element::{
    DeviceElt, Invalid, Name, Node, Project, Projection, RowReader, RowWriter, Spelling, add_branch, within,
};

/// The views of an `Option<T>`.
pub struct OptionFields<P: Projection, T> {
    /// 0 for `None`, 1 for `Some`.
    pub tag: P::Of<u8>,
    /// The value, in the rows that have one.
    pub Some: (P::Of<T>,),
}

#[diagnostic::do_not_recommend]
impl<T: DeviceElt> DeviceElt for Option<T> {
    columns_of!((u8, T));
    const BRANCHES: bool = true;
    type Fields<P: Projection> = OptionFields<P, T>;

    fn describe() -> Node {
        let variants: [(_, &[_]); 2] = [("None", &[]), ("Some", &[("0", T::describe())])];
        Node::choice(Name(Spelling::Option), u8::describe(), &variants)
    }

    fn fields<'a, P: Project<'a>>(columns: &'a Self::Columns, project: P) -> Self::Fields<P> {
        let (tag, some) = <(u8, T)>::fields(columns, project);
        OptionFields { tag, Some: (some,) }
    }

    #[inline(always)]
    fn branch_key(value: &Self, key: u8) -> u8 {
        add_branch(key, value.is_some().into(), 2)
    }

    #[inline(always)]
    fn write_row(value: &Self, row: &mut RowWriter<'_>) {
        row.put(u8::from(value.is_some()));
        let some = &mut row.take(T::ROW_BYTES);
        if let Some(value) = value {
            T::write_row(value, some);
        }
    }

    #[inline(always)]
    fn read_row(row: &mut RowReader<'_>) -> Result<Self, Invalid> {
        let tag = row.get::<u8>();
        let some = &mut row.take(T::ROW_BYTES);
        match tag {
            0 => Ok(None),
            1 => Ok(Some(within("Some.0", T::read_row(some), row)?)),
            _ => Err(row.invalid_tag(tag.into(), "Option", 2)),
        }
    }
}

/// The views of a `Result<T, E>`.
pub struct ResultFields<P: Projection, T, E> {
    /// 0 for `Ok`, 1 for `Err`.
    pub tag: P::Of<u8>,
    /// The value, in the rows that have one.
    pub Ok: (P::Of<T>,),
    /// The error, in the other rows.
    pub Err: (P::Of<E>,),
}

#[diagnostic::do_not_recommend]
impl<T: DeviceElt, E: DeviceElt> DeviceElt for Result<T, E> {
    columns_of!((u8, T, E));
    const BRANCHES: bool = true;
    type Fields<P: Projection> = ResultFields<P, T, E>;

    fn describe() -> Node {
        let variants: [(_, &[_]); 2] = [("Ok", &[("0", T::describe())]), ("Err", &[("0", E::describe())])];
        Node::choice(Name(Spelling::Result), u8::describe(), &variants)
    }

    fn fields<'a, P: Project<'a>>(columns: &'a Self::Columns, project: P) -> Self::Fields<P> {
        let (tag, ok, err) = <(u8, T, E)>::fields(columns, project);
        ResultFields { tag, Ok: (ok,), Err: (err,) }
    }

    #[inline(always)]
    fn branch_key(value: &Self, key: u8) -> u8 {
        add_branch(key, value.is_err().into(), 2)
    }

    #[inline(always)]
    fn write_row(value: &Self, row: &mut RowWriter<'_>) {
        row.put(u8::from(value.is_err()));
        let (ok, err) = (&mut row.take(T::ROW_BYTES), &mut row.take(E::ROW_BYTES));
        match value {
            Ok(value) => T::write_row(value, ok),
            Err(error) => E::write_row(error, err),
        }
    }

    #[inline(always)]
    fn read_row(row: &mut RowReader<'_>) -> Result<Self, Invalid> {
        let tag = row.get::<u8>();
        let ok = &mut row.take(T::ROW_BYTES);
        let err = &mut row.take(E::ROW_BYTES);
        match tag {
            0 => Ok(Ok(within("Ok.0", T::read_row(ok), row)?)),
            1 => Ok(Err(within("Err.0", E::read_row(err), row)?)),
            _ => Err(row.invalid_tag(tag.into(), "Result", 2)),
        }
    }
}
