//! glam's types.

use device_elt::device;
use glam::*;

use crate::samples::*;
use crate::support::*;

/// Three values of a type for each row, which has 48 numbers.
macro_rules! triples {
    ($rows:expr, $lane:ty, $from_slice:path) => {
        cast!($rows, $lane).map(|row: [$lane; 48]| [0, 16, 32].map(|start| $from_slice(&row[start..])))
    };
}

macro_rules! float_vectors {
    ($($test:ident: $vector:ident of $lane:ty;)*) => {$(
        #[test]
        fn $test() {
            same_as_host!(triples!(varied(), $lane, $vector::from_slice), |[a, b, c]| {
                let s = c.x;
                let mut d = a;
                d += b;
                d *= s;
                d[usize::from(s > 0.0)] -= b[usize::from(s < 1.0)];
                (
                    [a + b, a - b, a * b, a / b, a % b, -a, a * s, s / a, 1.0 - a, a % s, d],
                    [a.min(b), a.max(b), a.clamp(b, c), a.abs(), a.signum(), a.copysign(b), a.saturate()],
                    [a.floor(), a.ceil(), a.round(), a.trunc(), a.fract(), a.fract_gl(), a.recip(), a.sqrt()],
                    [a.div_euclid(b), a.rem_euclid(b), a.mul_add(b, c), a.step(b), a.smoothstep(b, c)],
                    [a.dot(b), a.length(), a.length_recip(), a.distance(b), a.distance_squared(b)],
                    [a.element_sum(), a.element_product(), a.min_element(), a.max_element()],
                    (a.normalize(), a.try_normalize(), a.normalize_or_zero(), a.normalize_and_length()),
                    [a.clamp_length(0.5, 2.0), a.clamp_length_min(s), a.clamp_length_max(s), a.dot_into_vec(b)],
                    [a.lerp(b, s), a.lerp_monotonic(b, s), a.midpoint(b), a.move_towards(b, s), a.reflect(b)],
                    [a.refract(b, s), a.project_onto(b), a.reject_from(b), a.reject_from_normalized(b)],
                    (
                        [a.is_nan(), a.is_finite(), a.is_normalized(), a.abs_diff_eq(b, s), a == b],
                        [a.cmplt(b).bitmask(), a.cmpge(b).bitmask(), (a.cmpne(b) & !a.is_nan_mask()).bitmask()],
                        [a.cmple(b).all(), a.cmpeq(b).any(), a.is_finite_mask().test(1)],
                        (a.is_negative_bitmask(), a.min_position(), a.max_position()),
                    ),
                    [
                        $vector::select(a.cmpgt(b), a, c),
                        $vector::splat(s) + $vector::Y,
                        $vector::from_array(a.to_array()).with_y(s).map(|lane| lane * s),
                        [a, b, c].iter().sum(),
                        [a, b, c].into_iter().product(),
                    ],
                )
            });
        }
    )*};
}

float_vectors! {
    vec2_has_the_hosts_bits: Vec2 of f32;
    vec3_has_the_hosts_bits: Vec3 of f32;
    vec3a_has_the_hosts_bits: Vec3A of f32;
    vec4_has_the_hosts_bits: Vec4 of f32;
    dvec4_has_the_hosts_bits: DVec4 of f64;
}

macro_rules! spaces {
    ($($test:ident: $vector:ident of $lane:ty, within $tolerance:expr;)*) => {$(
        #[test]
        fn $test() {
            same_as_host!(triples!(varied(), $lane, $vector::from_slice), |[a, b, _]| {
                (a.cross(b), a.any_orthogonal_vector(), a.any_orthonormal_vector(), a.any_orthonormal_pair())
            });
            close_to_host!($tolerance, triples!(ordinary(), $lane, $vector::from_slice), |[a, b, c]| (
                [a.exp(), a.exp2(), a.ln(), a.log2(), a.abs().powf(c.x), a.sin(), a.sin_cos().1],
                [a.rotate_x(c.x), a.rotate_y(c.x), a.rotate_z(c.x), a.rotate_axis(b.normalize(), c.x)],
                [a.rotate_towards(b, c.x), a.slerp(b, c.x)],
                [a.angle_between(b), a.angle_to(b, c)],
            ));
        }
    )*};
}

spaces! {
    geometry_of_vec3a_agrees: Vec3A of f32, within 1e-4;
    geometry_of_dvec3_agrees: DVec3 of f64, within 1e-12;
}

#[test]
fn geometry_of_the_plane_agrees() {
    same_as_host!(triples!(varied(), f32, Vec2::from_slice), |[a, b, _]| {
        (a.perp(), a.perp_dot(b), a.rotate(b), a.angle_to(b))
    });
    close_to_host!(1e-5, triples!(ordinary(), f32, Vec2::from_slice), |[a, b, c]| {
        (Vec2::from_angle(c.x), a.to_angle(), a.rotate_angle(c.x), a.rotate_towards(b, c.x))
    });
}

#[test]
fn integer_vectors_agree() {
    same_as_host!(triples!(drawn_from(&[-7, -2, -1, 1, 3, 100]), i32, IVec3::from_slice), |[a, b, c]| (
        [a + b, a - 2, 3 * a, a / b, a % b, -a, !a, a & b, a | 5, a ^ b, a << 2u8, a >> (b & 7).as_uvec3()],
        [a.min(b), a.max(b), a.abs(), a.signum(), a.div_euclid(b), a.rem_euclid(b), a.cross(b)],
        [a.dot(b), a.distance_squared(b), a.element_sum(), a.element_product(), a.max_element()],
        [a.manhattan_distance(b), a.chebyshev_distance(b), a.is_negative_bitmask()],
        (a.cmplt(b), a.is_negative_mask(), IVec3::select(a.cmpeq(b), b, c)),
    ));
    same_as_host!(triples!(drawn_from(&[1, 2, 15, 128, 255]), u8, U8Vec2::from_slice), |[a, b, _]| (
        [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_div(b)],
        [a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.saturating_div(b)],
        [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b - 1)],
        [a.wrapping_add_signed(b.as_i8vec2()), a.saturating_add_signed(b.as_i8vec2())],
    ));
}

#[test]
fn vectors_are_built_taken_apart_and_converted() {
    same_as_host!(cast!(varied(), f32), |[x, y, z, w]| {
        let a = vec4(x, y, z, w);
        let Vec3 { x: first, .. } = Vec3 { z, y, x: w };
        let mut mask = bvec3(x < y, true, false) ^ BVec3::splat(z < w);
        mask.set(usize::from(x > 0.0), y > 0.0);
        let mut lanes = [0.0; 5];
        a.write_to_slice(&mut lanes[1..]);
        (
            (first, Vec3 { z, ..Vec3::ONE }.to_array(), lanes, Vec3A::from_slice(&lanes), Vec2::default()),
            (a.xy(), a.wzx(), a.zwxy(), a.truncate().zzz(), vec3a(x, y, z).yzx(), a.xy().yx().extend(w)),
            (a.as_ivec4(), a.as_u8vec4(), a.as_dvec4(), a.xyz().as_i64vec3().as_vec3a(), a.xyz().to_vec3a()),
            (Vec4::from((a.zw(), x, y)), Vec3::from([x, y, z]), DVec2::from(ivec2(x as i32, 7))),
            (<[f32; 4]>::from(a), <(f32, f32)>::from(a.xy()), uvec2(1, 2), dvec3(1.0, x.into(), 3.0)),
            (a.project(), Vec3::from_homogeneous(a), a.xyz().to_homogeneous(), Vec3A::from_vec4(a)),
            (mask, Vec3::from(mask), <[u32; 3]>::from(mask), <[bool; 4]>::from(a.cmplt(Vec4::ZERO))),
        )
    });
}

macro_rules! quaternions {
    ($($test:ident: $quat:ident, $matrix:ident of $lane:ty, within $tolerance:expr;)*) => {$(
        #[test]
        fn $test() {
            same_as_host!(triples!(varied(), $lane, $quat::from_slice), |[a, b, c]| {
                let v = c.xyz();
                (
                    [a * b, a + b, a - b, a * c.w, a / c.w, -a, a.conjugate(), a.inverse(), a.normalize()],
                    // It goes by the sign of the dot product, which Rust does not specify for a NaN.
                    (!a.dot(b).is_nan()).then(|| a.lerp(b, c.w)),
                    [[a, b, c].iter().product(), [a, b].iter().sum(), a.mul_quat($quat::IDENTITY)],
                    [$quat::from_xyzw(a.w, b.x, 1.0, c.z), $quat::from_array(a.to_array())],
                    $quat::from_mat3(&$matrix::from_cols(a.xyz(), b.xyz(), v)),
                    (a * v, a.mul_vec3(v), $matrix::from_quat(a)),
                    [a.dot(b), a.length(), a.length_squared(), a.length_recip()],
                    [a.is_nan(), a.is_finite(), a.is_normalized(), a.is_near_identity(), a.abs_diff_eq(b, 1.0)],
                )
            });
            close_to_host!($tolerance, triples!(ordinary(), $lane, $quat::from_slice), |[a, b, c]| {
                let [a, b] = [a.normalize(), b.normalize()];
                let axis = c.xyz().normalize();
                let arc_to = |end| $quat::from_rotation_arc(axis, end);
                (
                    [$quat::from_axis_angle(axis, c.w), $quat::from_scaled_axis(c.xyz())],
                    [$quat::from_rotation_x(c.w), $quat::from_rotation_y(c.w), $quat::from_rotation_z(c.w)],
                    [arc_to(a * axis), arc_to(axis * 1.1), arc_to(axis * -1.1)],
                    $quat::from_rotation_arc_colinear(axis, b * axis),
                    [a.slerp(b, c.w), a.slerp_long(b, 0.25), a.slerp(a * 1.1, 0.5)],
                    (a.to_axis_angle(), a.to_scaled_axis(), a.angle_between(b)),
                    [$matrix::from_axis_angle(axis, c.w), $matrix::from_angle(c.w)],
                    [$matrix::from_rotation_x(c.w), $matrix::from_rotation_y(c.w), $matrix::from_rotation_z(c.w)],
                    $matrix::from_scale_angle_translation(axis.xy(), c.w, axis.yz()),
                )
            });
        }
    )*};
}

quaternions! {
    rotations_of_f32_agree: Quat, Mat3 of f32, within 1e-4;
    rotations_of_f64_agree: DQuat, DMat3 of f64, within 1e-12;
}

macro_rules! matrices {
    ($($test:ident: $matrix:ident of $lane:ty;)*) => {$(
        #[test]
        fn $test() {
            same_as_host!(triples!(varied(), $lane, $matrix::from_cols_slice), |[a, b, c]| {
                let s = c.x_axis.x;
                let index = usize::from(s > 0.0);
                let mut d = a;
                d *= b;
                d.col_mut(index).y = s;
                (
                    [a * b, a + b, a - b, -a, a * s, s * a, a / s, d, a.transpose(), a.abs(), a.recip()],
                    (a.determinant(), a.inverse(), a.try_inverse(), a.inverse_or_zero()),
                    (a * c.y_axis, a.col(index), a.row(index), a.diagonal(), a.mul_diagonal_scale(b.diagonal().to_array().into())),
                    [$matrix::from_diagonal(b.diagonal().to_array().into()), [a, b].iter().sum(), [a, b].iter().product()],
                    (a.to_cols_array(), $matrix::from_cols_array_2d(&a.to_cols_array_2d())),
                    (a.to_rows_array(), $matrix::from_rows_array(&a.to_cols_array())),
                    [a.is_nan(), a.is_finite(), a.abs_diff_eq(b, 2.0), a == b],
                )
            });
        }
    )*};
}

matrices! {
    mat2_has_the_hosts_bits: Mat2 of f32;
    mat3a_has_the_hosts_bits: Mat3A of f32;
    dmat3_has_the_hosts_bits: DMat3 of f64;
    mat4_has_the_hosts_bits: Mat4 of f32;
    dmat4_has_the_hosts_bits: DMat4 of f64;
}

#[test]
fn transforms_of_space_have_the_hosts_bits() {
    same_as_host!(triples!(varied(), f32, Mat4::from_cols_slice), |[m, n, other]| {
        let [p, scale] = [other.x_axis.xyz(), other.y_axis.xyz()];
        let q = Quat::from_vec4(other.z_axis);
        let [a, mut b] = [Affine3A::from_mat4(m), Affine3A::from_mat4(n)];
        b.w_axis.x += a.y_axis.z;
        b.matrix3.x_axis = a.translation;
        let linear = Mat3::from_mat4(m);
        (
            [
                m.transform_point3(p),
                m.transform_vector3(p),
                m.project_point3(p),
                linear.transpose_mul_vec3(p),
            ],
            [
                m.transform_point3a(p.into()),
                a.transform_vector3a(p.into()),
                linear * p.to_vec3a(),
                q * p.to_vec3a(),
            ],
            [a.transform_point3(p), a.transform_vector3(p)],
            [
                a * b,
                a.inverse(),
                [a, b].iter().product(),
                Affine3A { translation: p.into(), matrix3: linear.into() },
            ],
            [a * m, m * a, a.into(), Mat4::from_mat3(linear), Mat4::from_mat3_translation(linear, p)],
            [Mat4::from_translation(p), Mat4::from_scale(scale), Mat4::from_rotation_translation(q, p)],
            (
                Mat4::from_scale_rotation_translation(scale, q, p),
                Affine3A::from_scale_rotation_translation(scale, q, p),
            ),
            (m.as_dmat4(), a.as_daffine3().inverse(), q.as_dquat(), Quat::from_mat4(&m)),
            (
                mat3(p, scale, p),
                Mat3::from_rows(p, scale, p),
                Mat3 { y_axis: p, ..Mat3::IDENTITY }.mul_mat3(&linear),
            ),
        )
    });
}

#[test]
fn transforms_of_the_plane_have_the_hosts_bits() {
    same_as_host!(triples!(varied(), f32, Mat3::from_cols_slice), |[m, n, other]| {
        let p = other.x_axis.xy();
        let [a, b] = [Affine2::from_mat3(m), Affine2::from_mat3(n)];
        (
            [m.transform_point2(p), m.transform_vector2(p), a.transform_point2(p), a.z_axis, b.x_axis],
            [
                a * b,
                a.inverse(),
                Affine2::from_scale(p),
                Affine2::from_mat2_translation(Mat2::from_mat3(m), p),
            ],
            [a * m, m * a, Mat3::from_translation(p), Mat3::from_scale(p), Mat3::from_mat2(a.matrix2)],
        )
    });
}

#[test]
fn rows_are_changed_in_place_with_captured_transforms() {
    let shift = Affine3A::from_translation(vec3(1.0, 2.0, 3.0));
    let mut points = upload(&device(), &[Vec3A::X, Vec3A::Y]);
    let step = device!(|(i, point): (usize, &mut Vec3A)| {
        *point = shift.transform_point3a(*point);
        point[i] *= 10.0;
        point.z += shift.w_axis.y;
    });
    points.iter_mut().enumerate().for_each(step).unwrap();
    assert_eq!(points.to_vec().unwrap(), [vec3a(20.0, 2.0, 5.0), vec3a(1.0, 30.0, 5.0)]);
}

#[test]
fn a_lane_past_the_end_panics() {
    let lanes = device().indices(4).map(device!(|i| Vec3::ONE[i])).collect();
    assert_error(lanes.and_then(|lanes| lanes.to_vec()), &["the len is 3 but the index is 3"]);
}

#[test]
fn a_chain_sums_vectors_and_matrices() {
    let array = upload(&device(), &Vec::from_iter(0..3000));
    let vectors = array.iter().map(device!(|&n| vec3(n as f32, 1.0, -0.5)));
    assert_eq!(vectors.sum().unwrap(), vec3(4_498_500.0, 3000.0, -1500.0));
    let whole = array.iter().map(device!(|&n| IVec2::new(n, -2)));
    assert_eq!(whole.sum().unwrap(), IVec2::new(4_498_500, -6000));
    let matrices = array.iter().map(device!(|_| Mat2::IDENTITY));
    assert_eq!(matrices.sum().unwrap(), Mat2::IDENTITY * 3000.0);
}
