//! glam's types, field by field, whatever padding or SIMD register holds them on the host.

use glam::*;

/// Stores each type as a derived struct of the same name and fields.
macro_rules! mirror {
    ($($name:ident $new:ident { $($field:ident: $ty:ty),* })*) => {$(
        const _: () = {
            #[derive(crate::element::DeviceElt)]
            pub struct $name { $(pub $field: $ty),* }

            stored_as!(
                [] glam::$name => $name, <$name>::describe(),
                |value| &$name { $($field: value.$field),* },
                |stored| Ok(Self::$new($(stored.$field),*)),
                plain: {
                    // Some of these fields are reached through `Deref`, where `offset_of!` cannot follow.
                    let value = Self::default();
                    let start = (&raw const value).addr();
                    let fields = [$(PlainField::at::<$ty>((&raw const value.$field).addr() - start)),*];
                    // SAFETY: the type is these fields, and at most an unused lane, for which zero is valid.
                    unsafe { Plain::of_fields(fields) }
                }
            );
        };
    )*};
}

macro_rules! vectors {
    ($($ty:ty: $two:ident $three:ident $four:ident),*) => {$(
        mirror! {
            $two new { x: $ty, y: $ty }
            $three new { x: $ty, y: $ty, z: $ty }
            $four new { x: $ty, y: $ty, z: $ty, w: $ty }
        }
    )*};
}

vectors!(f32: Vec2 Vec3 Vec4, f64: DVec2 DVec3 DVec4, bool: BVec2 BVec3 BVec4);
vectors!(i8: I8Vec2 I8Vec3 I8Vec4, i16: I16Vec2 I16Vec3 I16Vec4, i32: IVec2 IVec3 IVec4, i64: I64Vec2 I64Vec3 I64Vec4);
vectors!(u8: U8Vec2 U8Vec3 U8Vec4, u16: U16Vec2 U16Vec3 U16Vec4, u32: UVec2 UVec3 UVec4, u64: U64Vec2 U64Vec3 U64Vec4);

mirror! {
    Vec3A new { x: f32, y: f32, z: f32 }
    Quat from_xyzw { x: f32, y: f32, z: f32, w: f32 }
    DQuat from_xyzw { x: f64, y: f64, z: f64, w: f64 }
    Mat2 from_cols { x_axis: Vec2, y_axis: Vec2 }
    DMat2 from_cols { x_axis: DVec2, y_axis: DVec2 }
    Mat3 from_cols { x_axis: Vec3, y_axis: Vec3, z_axis: Vec3 }
    Mat3A from_cols { x_axis: Vec3A, y_axis: Vec3A, z_axis: Vec3A }
    DMat3 from_cols { x_axis: DVec3, y_axis: DVec3, z_axis: DVec3 }
    Mat4 from_cols { x_axis: Vec4, y_axis: Vec4, z_axis: Vec4, w_axis: Vec4 }
    DMat4 from_cols { x_axis: DVec4, y_axis: DVec4, z_axis: DVec4, w_axis: DVec4 }
    Affine2 from_cols { x_axis: Vec2, y_axis: Vec2, z_axis: Vec2 }
    DAffine2 from_cols { x_axis: DVec2, y_axis: DVec2, z_axis: DVec2 }
    Affine3A from_cols { x_axis: Vec3A, y_axis: Vec3A, z_axis: Vec3A, w_axis: Vec3A }
    DAffine3 from_cols { x_axis: DVec3, y_axis: DVec3, z_axis: DVec3, w_axis: DVec3 }
}
