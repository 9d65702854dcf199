//! nalgebra's types of fixed size. The twins add and multiply in nalgebra's order, so their results match the
//! host's bit for bit.
//!
//! In device code, a matrix has the one field `columns`, an array of arrays. A shared view is a copy of its entries.

mod construct;
mod inverse;
mod matrix;
mod point;
mod quaternion;
mod transform;
mod unit;

use nalgebra::{Const, Matrix, Point, Quaternion, Unit};
use num_complex::Complex;

use super::{built_in, family_marker, type_called};
use crate::compiler::flat::Operand;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Name, Step, Value, interned};

pub(crate) mod twins {
    pub use super::construct::MatrixConstructorsTwins as _;
    pub use super::inverse::SquareMatrixTwins as _;
    pub use super::matrix::MatrixTwins as _;
    pub use super::point::PointTwins as _;
    pub use super::quaternion::{QuaternionTwins as _, UnitQuaternionTwins as _};
    pub use super::transform::{IsometryTwins as _, RotationTwins as _, TranslationTwins as _};
    pub use super::unit::{UnitComplexTwins as _, UnitTwins as _};
}

/// The entry types that have twins. Complex entries have none, since the twins take each scalar for a whole entry.
pub trait Real: nalgebra::Scalar {}

macro_rules! reals {
    ($($ty:ty),*) => { $(impl Real for $ty {})* };
}

reals!(f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

family_marker!(IsMatrix: [T: Real, const R: usize, const C: usize, S] for Matrix<T, Const<R>, Const<C>, S>);
family_marker!(IsPoint: [T: Real, const D: usize] for Point<T, D>);
family_marker!(IsQuaternion: [T: Real] for Quaternion<T>);
family_marker!(IsUnitQuaternion: [T: Real] for Unit<Quaternion<T>>);
family_marker!(IsUnitComplex: [T: Real] for Unit<Complex<T>>);
family_marker!(IsUnit:
    [T: Real, const R: usize, const C: usize, S] for Unit<Matrix<T, Const<R>, Const<C>, S>>,
    [T: Real] for Unit<Quaternion<T>>,
    [T: Real] for Unit<Complex<T>>,
);
built_in!(
    [T: Real, const R: usize, const C: usize, S] for Matrix<T, Const<R>, Const<C>, S>,
    [T: Real, const D: usize] for Point<T, D>,
    [T: Real] for Quaternion<T>,
    [T: crate::compiler::sites::BuiltIn] for Unit<T>,
);

pub(super) fn families(ty: TypeName) -> Vec<&'static str> {
    let inner = || ty.arguments().first().map(|inner| inner.ident());
    match ty.ident() {
        "Matrix" => vec!["Matrix", "MatrixConstructors", "SquareMatrix"],
        "OPoint" => vec!["Point"],
        "Quaternion" => vec!["Quaternion"],
        "Unit" if inner() == Some("Quaternion") => vec!["UnitQuaternion", "Unit"],
        "Unit" if inner() == Some("Complex") => vec!["UnitComplex", "Unit"],
        "Unit" => vec!["Unit"],
        "Rotation" => vec!["Rotation"],
        "Translation" => vec!["Translation"],
        "Isometry" => vec!["Isometry"],
        _ => Vec::new(),
    }
}

/// The number in a `Const<3>`.
fn dimension(ty: &TypeName) -> Option<usize> {
    ty.arguments().first()?.0.parse().ok()
}

pub(super) fn field_types(ty: TypeName) -> Option<Vec<(Name, TypeName)>> {
    let spelled = |name: String| TypeName(interned(&name));
    let vector = |item: &TypeName, len: usize| {
        spelled(format!("{}<{}, Const<{len}>, Const<1>>", type_called("Matrix").0, item.0))
    };
    let field = match (ty.ident(), &ty.arguments()[..]) {
        ("Matrix", [item, rows, columns, ..]) => {
            ("columns", spelled(format!("[[{}; {}]; {}]", item.0, dimension(rows)?, dimension(columns)?)))
        }
        ("OPoint", [item, len]) => ("coords", vector(item, dimension(len)?)),
        ("Quaternion", [item]) => ("coords", vector(item, 4)),
        ("Unit", [value]) => ("value", *value),
        _ => return None,
    };
    Some(vec![field])
}

/// Short vectors and quaternions are stored as structs, and longer vectors as flat arrays.
pub(super) fn real_fields(ty: TypeName, stored: &Value) -> Option<Vec<(Name, Value)>> {
    let only_column = |column: Value| Value::Array([column].into());
    let columns = match stored {
        Value::Record(vector) => {
            only_column(Value::Array(vector.fields.iter().map(|(_, item)| item.clone()).collect()))
        }
        _ if ty.arguments().get(2).and_then(dimension) == Some(1) => only_column(stored.clone()),
        _ => stored.clone(),
    };
    let fields = vec![("columns", columns)];
    match ty.ident() {
        "Matrix" => Some(fields),
        "Quaternion" => Some(vec![("coords", Value::record(type_called("Matrix"), fields))]),
        _ => None,
    }
}

/// The fields `x`, `m12`, `i` and the like.
pub(super) fn field_path(value: &Value, name: Name) -> Option<Vec<Step>> {
    if let Some(coords) = value.field("coords") {
        let is_quaternion = value.type_name().ident() == "Quaternion";
        let position = ["i", "j", "k"].iter().position(|part| is_quaternion && *part == name);
        let name = position.map_or(name, |position| ["x", "y", "z"][position]);
        return Some([vec![Step::Field("coords")], field_path(coords, name)?].concat());
    }
    let is_column = value.field("columns")?.array_len()? == 1;
    let (row, column) = match name.as_bytes() {
        [b'm', row @ b'1'..=b'6', column @ b'1'..=b'6'] => {
            (usize::from(row - b'1'), usize::from(column - b'1'))
        }
        _ => {
            let position = ["x", "y", "z", "w", "a", "b"].iter().position(|known| *known == name)?;
            if is_column { (position, 0) } else { (0, position) }
        }
    };
    Some(vec![Step::Field("columns"), Step::Index(Operand::index(column)), Step::Index(Operand::index(row))])
}
