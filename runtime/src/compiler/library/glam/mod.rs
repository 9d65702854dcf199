//! glam's types. The twins add and multiply in glam's order, so their results match the host's bit for bit.

mod float_vector;
mod mask;
mod matrix;
mod quat;
mod simd;
mod swizzle;
mod transform;
mod vector;

use glam::*;

use super::{built_in, family_marker};
use crate::compiler::sites::InFamily;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Name, Step, Value};

pub(crate) mod twins {
    pub use super::float_vector::{FloatVector2Twins as _, FloatVector3Twins as _, FloatVectorTwins as _};
    pub use super::mask::MaskTwins as _;
    pub use super::matrix::MatTwins as _;
    pub use super::quat::QuatTwins as _;
    pub use super::swizzle::{CastsTwins as _, SwizzlesTwins as _};
    pub use super::transform::TransformTwins as _;
    pub use super::vector::{IntegerVectorTwins as _, VectorTwins as _};
}

/// Gives each type of a line the markers before its colon, and the library's operators.
macro_rules! mark {
    ($($markers:tt: $($ty:ty),*;)*) => { $($(mark!(@one $markers $ty);)*)* };
    (@one [$($marker:ident),*] $ty:ty) => {
        $(#[diagnostic::do_not_recommend] impl InFamily<$marker> for $ty {})*
        built_in!(for $ty);
    };
}

family_marker!(IsVector:);
family_marker!(IsIntegerVector:);
family_marker!(IsFloatVector:);
family_marker!(IsFloatVector2:);
family_marker!(IsFloatVector3:);
family_marker!(IsMask:);
family_marker!(IsQuat:);
family_marker!(IsMat:);
family_marker!(IsTransform:);
family_marker!(HasCasts:);

mark! {
    [IsVector, HasCasts, IsFloatVector, IsFloatVector2]: Vec2, DVec2;
    [IsVector, HasCasts, IsFloatVector, IsFloatVector3]: Vec3, Vec3A, DVec3;
    [IsVector, HasCasts, IsFloatVector]: Vec4, DVec4;
    [IsVector, HasCasts, IsIntegerVector]: I8Vec2, I8Vec3, I8Vec4, U8Vec2, U8Vec3, U8Vec4;
    [IsVector, HasCasts, IsIntegerVector]: I16Vec2, I16Vec3, I16Vec4, U16Vec2, U16Vec3, U16Vec4;
    [IsVector, HasCasts, IsIntegerVector]: IVec2, IVec3, IVec4, UVec2, UVec3, UVec4;
    [IsVector, HasCasts, IsIntegerVector]: I64Vec2, I64Vec3, I64Vec4, U64Vec2, U64Vec3, U64Vec4;
    [IsMask]: BVec2, BVec3, BVec4, BVec3A, BVec4A;
    [IsQuat, HasCasts]: Quat, DQuat;
    [IsTransform, HasCasts, IsMat]: Mat2, Mat3, Mat3A, Mat4, DMat2, DMat3, DMat4;
    [IsTransform, HasCasts]: Affine2, Affine3A, DAffine2, DAffine3;
}

const LANES: [Name; 4] = ["x", "y", "z", "w"];
const AXES: [Name; 4] = ["x_axis", "y_axis", "z_axis", "w_axis"];

pub(super) fn families(ty: TypeName) -> Vec<&'static str> {
    let name = ty.ident();
    let own: &[_] = match lane_type(ty) {
        _ if name.contains("Mat") => &["Mat", "Transform"],
        _ if name.contains("Affine") => &["Affine", "Transform"],
        _ if name.contains("Quat") => &["Quat", "Vector"],
        "bool" => &["Mask", "Vector"],
        "f32" | "f64" if size(ty) == Some(2) => &["FloatVector2", "FloatVector", "Vector", "Swizzles"],
        "f32" | "f64" => &["FloatVector3", "FloatVector", "Vector", "Swizzles"],
        _ => &["IntegerVector", "Vector", "Swizzles"],
    };
    let simd = (matches!(name, "Vec3A" | "Vec4" | "Quat") && simd::is_in_use()).then_some("Simd");
    simd.into_iter().chain(own.iter().copied()).chain(["Casts"]).collect()
}

/// The name of the lanes' scalar type, taken from the type's path: glam has a module for each scalar type.
fn lane_type(ty: TypeName) -> &'static str {
    ty.0.split("::").nth(1).unwrap_or_default()
}

/// The number of lanes or columns, which is the last digit in the type's name.
fn size(ty: TypeName) -> Option<usize> {
    ty.ident().chars().rev().find_map(|letter| letter.to_digit(5)).map(|digit| digit as usize)
}

/// The type of a matrix's columns.
fn column_type(matrix: TypeName) -> Option<TypeName> {
    Some(match matrix.ident() {
        "Mat2" => TypeName::of::<Vec2>(),
        "Mat3" => TypeName::of::<Vec3>(),
        "Mat3A" => TypeName::of::<Vec3A>(),
        "Mat4" => TypeName::of::<Vec4>(),
        "DMat2" => TypeName::of::<DVec2>(),
        "DMat3" => TypeName::of::<DVec3>(),
        "DMat4" => TypeName::of::<DVec4>(),
        _ => return None,
    })
}

/// The name and type of an affine transform's matrix.
fn linear_part(affine: TypeName) -> Option<(Name, TypeName)> {
    Some(match affine.ident() {
        "Affine2" => ("matrix2", TypeName::of::<Mat2>()),
        "Affine3A" => ("matrix3", TypeName::of::<Mat3A>()),
        "DAffine2" => ("matrix2", TypeName::of::<DMat2>()),
        "DAffine3" => ("matrix3", TypeName::of::<DMat3>()),
        _ => return None,
    })
}

pub(super) fn field_types(ty: TypeName) -> Option<Vec<(Name, TypeName)>> {
    if let Some((name, matrix)) = linear_part(ty) {
        return Some(vec![(name, matrix), ("translation", column_type(matrix)?)]);
    }
    let (names, item) = match column_type(ty) {
        Some(column) => (&AXES[..size(ty)?], column),
        None if ty.ident().contains("Quat") => (&LANES[..], TypeName(lane_type(ty))),
        None if ty.ident().contains("Vec") => (&LANES[..size(ty)?], TypeName(lane_type(ty))),
        None => return None,
    };
    Some(names.iter().map(|&name| (name, item)).collect())
}

/// An affine transform is stored as its columns.
pub(super) fn real_fields(ty: TypeName, stored: &Value) -> Option<Vec<(Name, Value)>> {
    let (name, matrix) = linear_part(ty)?;
    let Value::Record(stored) = stored else { return None };
    let ((_, translation), axes) = stored.fields.split_last()?;
    Some(vec![(name, Value::record(matrix, axes.to_vec())), ("translation", translation.clone())])
}

/// An affine transform dereferences to its columns.
pub(super) fn field_path(value: &Value, name: Name) -> Option<Vec<Step>> {
    let (matrix, ty) = linear_part(value.type_name())?;
    let is_last = AXES.iter().position(|axis| *axis == name)? == size(ty)?;
    Some(if is_last {
        vec![Step::Field("translation")]
    } else {
        vec![Step::Field(matrix), Step::Field(name)]
    })
}
