//! Methods that only move lanes into another type.

use device_elt_macros::library_family;

use super::{HasCasts, IsVector};

macro_rules! swizzles {
    ($($name:ident($($lane:ident)*))*) => {
        #[library_family(IsVector)]
        impl Swizzles {
            $(pub fn $name(self) -> V { Lanes::result(($(self.$lane,)*)) })*
        }
    };
}

swizzles! {
    xx(x x) xy(x y) xz(x z) xw(x w) yx(y x) yy(y y) yz(y z) yw(y w) zx(z x) zy(z y) zz(z z) zw(z w) wx(w x)
    wy(w y) wz(w z) ww(w w) xxx(x x x) xxy(x x y) xxz(x x z) xyx(x y x) xyy(x y y) xyz(x y z) xzx(x z x)
    xzy(x z y) xzz(x z z) yxx(y x x) yxy(y x y) yxz(y x z) yyx(y y x) yyy(y y y) yyz(y y z) yzx(y z x)
    yzy(y z y) yzz(y z z) zxx(z x x) zxy(z x y) zxz(z x z) zyx(z y x) zyy(z y y) zyz(z y z) zzx(z z x)
    zzy(z z y) zzz(z z z) xyw(x y w) xzw(x z w) xwy(x w y) xwz(x w z) yxw(y x w) yzw(y z w) ywx(y w x)
    ywz(y w z) zxw(z x w) zyw(z y w) zwx(z w x) zwy(z w y) wxy(w x y) wxz(w x z) wyx(w y x) wyz(w y z)
    wzx(w z x) wzy(w z y) www(w w w) xyzw(x y z w) xywz(x y w z) xzyw(x z y w) xzwy(x z w y) xwyz(x w y z)
    xwzy(x w z y) yxzw(y x z w) yxwz(y x w z) yzxw(y z x w) yzwx(y z w x) ywxz(y w x z) ywzx(y w z x)
    zxyw(z x y w) zxwy(z x w y) zyxw(z y x w) zywx(z y w x) zwxy(z w x y) zwyx(z w y x) wxyz(w x y z)
    wxzy(w x z y) wyxz(w y x z) wyzx(w y z x) wzxy(w z x y) wzyx(w z y x) xxxx(x x x x) yyyy(y y y y)
    zzzz(z z z z) wwww(w w w w) xxyy(x x y y) zzww(z z w w) xyxy(x y x y) zwzw(z w z w) xxzz(x x z z)
    yyww(y y w w) xyzx(x y z x) xyzz(x y z z)
}

macro_rules! casts {
    ($($by_value:ident)*; $($by_reference:ident)*) => {
        #[library_family(HasCasts)]
        impl Casts {
            $(pub fn $by_value(self) -> V { Lanes::result(self) })*
            $(pub fn $by_reference(&self) -> V { Lanes::result(self) })*
        }
    };
}

casts! {
    as_vec2 as_vec3 as_vec4 as_dvec2 as_dvec3 as_dvec4 as_i8vec2 as_i8vec3 as_i8vec4 as_u8vec2 as_u8vec3
    as_u8vec4 as_i16vec2 as_i16vec3 as_i16vec4 as_u16vec2 as_u16vec3 as_u16vec4 as_ivec2 as_ivec3 as_ivec4
    as_uvec2 as_uvec3 as_uvec4 as_i64vec2 as_i64vec3 as_i64vec4 as_u64vec2 as_u64vec3 as_u64vec4 as_vec3a
    to_vec3 to_vec3a as_quat as_dquat;
    as_mat2 as_mat3 as_mat4 as_dmat2 as_dmat3 as_dmat4 as_affine2 as_daffine2 as_affine3a as_daffine3
}
