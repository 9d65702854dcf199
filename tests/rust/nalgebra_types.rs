//! nalgebra's types.

use device_elt::{device, device_fn};
use nalgebra::{
    Matrix2, Matrix2x3, Matrix3, Matrix4, Point2, Point3, Quaternion, RowVector3, SMatrix, SVector, Unit,
    UnitComplex, UnitQuaternion, Vector2, Vector3, Vector4, Vector6,
};

use crate::samples::*;
use crate::support::*;

/// Two matrices for each row, which has 128 numbers.
macro_rules! pairs_of {
    ($rows:expr, $matrix:ty, $entry:ty) => {
        cast!($rows, $entry).map(|row: [$entry; 128]| {
            [0, 64].map(|start| <$matrix>::from_iterator(row[start..].iter().copied()))
        })
    };
}

macro_rules! shapes {
    ($($test:ident: $entry:ty, $rows:literal x $columns:literal;)*) => {$(
        #[test]
        fn $test() {
            type Matrix = SMatrix<$entry, $rows, $columns>;
            same_as_host!(pairs_of!(varied(), Matrix, $entry), |[a, b]| {
                let s = b[0];
                let mut c = a;
                c += b;
                c *= s;
                c[usize::from(s > 0.0)] = a[(usize::from(s < 1.0) % $rows, $columns - 1)];
                (
                    [a + b, a - b, -a, a * s, 2.0 * a / s, c, a.abs(), a.inf(&b), a.sup(&b)],
                    [a.component_mul(&b), a.component_div(&b), a.add_scalar(s), a.zip_map(&b, |x, y| x - s * y)],
                    (a.normalize(), a.try_normalize(1.0), a.cap_magnitude(s), [a, b].iter().sum::<Matrix>()),
                    (a.transpose(), a.transpose() * b, a.tr_mul(&b), a.map(|x| x > s), a.cast::<f64>()),
                    [a.dot(&b), a.norm(), a.norm_squared(), a.magnitude(), a.metric_distance(&b)],
                    [a.sum(), a.product(), a.mean(), a.min(), a.max(), a.amin(), a.amax()],
                    (a.iter().fold(s, |total, x| total * 0.5 + x), a.shape(), a == b),
                )
            });
        }
    )*};
}

shapes! {
    a_vector_of_three_has_the_hosts_bits: f32, 3 x 1;
    a_vector_of_four_has_the_hosts_bits: f64, 4 x 1;
    a_long_vector_has_the_hosts_bits: f32, 19 x 1;
    a_row_vector_has_the_hosts_bits: f32, 1 x 4;
    an_oblong_matrix_has_the_hosts_bits: f64, 4 x 3;
}

macro_rules! squares {
    ($($test:ident: $entry:ty, $size:literal;)*) => {$(
        #[test]
        fn $test() {
            same_as_host!(pairs_of!(varied(), SMatrix<$entry, $size, $size>, $entry), |[a, b]| {
                (a.determinant(), a.try_inverse(), a.trace(), a * b.diagonal())
            });
        }
    )*};
}

squares! {
    one_row_is_inverted_as_on_the_host: f32, 1;
    two_rows_are_inverted_as_on_the_host: f32, 2;
    three_rows_are_inverted_as_on_the_host: f64, 3;
    four_rows_are_inverted_as_on_the_host: f32, 4;
    six_rows_are_inverted_as_on_the_host: f64, 6;
}

#[test]
fn a_matrix_too_long_for_registers_is_inverted_as_on_the_host() {
    let matrices = ordinary::<81>().into_iter().map(|row| SMatrix::<f64, 9, 9>::from_column_slice(&row));
    same_as_host!(matrices, |a| a.try_inverse());
}

#[test]
fn matrices_are_built_and_their_parts_are_named() {
    same_as_host!(cast!(varied(), f32), |row: [f32; 6]| {
        let [a, b, c, d, e, f] = row;
        let v = Vector3::new(a, b, c);
        let mut m = Matrix2x3::new(a, b, c, d, e, f);
        m.m12 += m.m23;
        let mut n = Matrix3::identity();
        n.set_column(usize::from(a > 0.0), &v);
        n.set_row(2, &m.row(1).into_owned());
        n *= n;
        let mut long = Vector6::from(row);
        long.b = long.a;
        long.iter_mut().for_each(|entry| *entry += 1.0);
        let norm = long.normalize_mut();
        (
            (m, n, long, norm, v.z, RowVector3::new(d, e, f).y, m * v),
            [
                Vector3::zeros(),
                Vector3::repeat(a),
                Vector3::y(),
                *Vector3::z_axis(),
                Vector3::from_element(b),
            ],
            [
                Matrix3::from_diagonal(&v),
                Matrix3::from_diagonal_element(a),
                Matrix3::from_columns(&[v, -v, v]),
            ],
            [
                Matrix2x3::from_row_slice(&row),
                Matrix2x3::from_column_slice(&row),
                [[a, b], [c, d], [e, f]].into(),
            ],
            (Matrix2x3::from_fn(|r, c| 10 * r + c), Matrix2x3::from_rows(&[v.transpose(), n.row(0).into()])),
            (n.column(1).dot(&v), n.fixed_view::<2, 2>(1, 0).into_owned(), long.fixed_rows::<3>(2) + v),
            (<[f32; 3]>::from(v), v.push(d), v.to_homogeneous(), n.to_homogeneous(), v.zx(), m.as_slice()[3]),
            (
                v.cross(&long.xyz()),
                v.cross_matrix(),
                v.xy().perp(&Vector2::new(d, e)),
                v.lerp(&n.diagonal(), d),
            ),
            (v.argmax(), v.imin(), v.iamax(), v.iamin(), [n, n.transpose()].iter().product::<Matrix3<f32>>()),
        )
    });
}

#[test]
fn matrices_of_integers_agree() {
    same_as_host!(drawn_from(&[-7, 0, 1, 3, 100]), |[a, b, c]: [i32; 3]| {
        let v = Vector3::new(a, b, c);
        (v * v.transpose() * v / 2, v.dot(&v.abs()), v.cross(&Vector3::x()), v.max(), v.cast::<f32>())
    });
}

#[test]
fn points_have_the_hosts_bits() {
    same_as_host!(varied(), |[a, b, c, d, e, f]| {
        let p = Point3::new(a, b, c);
        let mut q = Point3::from([d, e, f]);
        q += p.coords;
        q.x *= q[usize::from(a > 0.0)];
        (
            [
                p + q.coords,
                p - q.coords,
                -p,
                p * d,
                d * p,
                p / d,
                q,
                Point3::origin(),
                Point3 { coords: p - q },
            ],
            [p.lerp(&q, d), p.inf(&q), p.sup(&q), nalgebra::center(&p, &q), q.coords.into()],
            (nalgebra::distance(&p, &q), nalgebra::distance_squared(&p, &q), p.iter().sum::<f64>(), p == q),
            (
                p.to_homogeneous(),
                Vector4::from(p),
                Point2::from_homogeneous(p.coords),
                p.xy(),
                p.cast::<f32>(),
            ),
            (Matrix2x3::new(a, b, c, d, e, f) * p, p.map(|x| x as i32), <[f64; 3]>::from(p)),
        )
    });
}

#[device_fn]
fn stretched(vector: &Vector3<f32>) -> Vector3<f32> {
    (vector * vector.norm() + vector).add_scalar(vector.x + vector[1])
}

#[device_fn]
fn either(first: &Vector3<f32>, second: Vector3<f32>) -> Vector3<f32> {
    if first.x > 0.0 { *first } else { -first + second }
}

#[test]
fn units_and_quaternions_have_the_hosts_bits() {
    same_as_host!(cast!(varied(), f32), |[a, b, c, d, e, f, g, h]: [f32; 8]| {
        let p = Quaternion::new(a, b, c, d);
        let mut q = Quaternion { coords: Vector4::new(e, f, g, h) };
        q.j += p.w;
        let v = q.imag();
        let axis = Unit::new_normalize(v);
        let [r, s] = [UnitQuaternion::from_quaternion(p), Unit::new_unchecked(q)];
        (
            [
                p * q,
                p + q,
                p - q,
                -p,
                p * e,
                p / e,
                p.conjugate(),
                p.normalize(),
                p.lerp(&q, e),
                r.lerp(&s, e),
            ],
            [
                Quaternion::identity(),
                Quaternion::from_parts(a, v),
                Quaternion::from(q.coords),
                *r.quaternion(),
            ],
            (p.try_inverse(), p.norm(), p.dot(&q), p.scalar(), p[1], r.i, r.coords, r.norm_squared()),
            [
                r * s,
                r / s,
                r.inverse(),
                r.conjugate(),
                r.nlerp(&s, e),
                r.rotation_to(&s),
                UnitQuaternion::identity(),
            ],
            (r * v, r * axis, r * Point3::from(v), r.inverse_transform_vector(&v), r.cast::<f64>()),
            (r.to_homogeneous(), Matrix4::from(r), Matrix3::from(r)),
            (r == s, s == Unit::new_unchecked(-q), axis == -axis),
            (-axis, axis.into_inner(), axis.dot(&v), v.dot(&axis), axis.y, axis[2], Unit::try_new(v, 1.0)),
            (stretched(&axis), stretched(axis.as_ref()), either(&axis, v)),
        )
    });
}

#[test]
fn rotations_by_angles_agree() {
    close_to_host!(1e-11, ordinary(), |[a, b, c, d]| {
        let v = Vector3::new(a, b, c);
        let r = UnitQuaternion::from_axis_angle(&Unit::new_normalize(v), d);
        let s = UnitQuaternion::from_euler_angles(b, c, d);
        let turn = UnitComplex::new(a);
        (
            [r, s, r.slerp(&s, 0.3), UnitQuaternion::new(v), UnitQuaternion::from_scaled_axis(v * 0.0)],
            [r.angle(), r.angle_to(&s), v.angle(&Vector3::x()), turn.angle(), turn.sin_angle(), turn.norm()],
            [turn * turn, turn / UnitComplex::from_angle(b), turn.inverse(), turn.powf(b)],
            (turn * v.xy(), turn.inverse_transform_point(&Point2::new(c, d)), Matrix3::from(turn)),
        )
    });
}

#[test]
fn rows_are_changed_in_place_with_captured_matrices() {
    let weights = SMatrix::<f32, 10, 10>::from_fn(|row, column| (row * 3 + column) as f32);
    let states = [SVector::<f32, 10>::ith(2, 1.0), SVector::repeat(0.5)];
    let mut array = upload(&device(), &states);
    let step = device!(|(i, state): (usize, &mut SVector<f32, 10>)| {
        *state = weights * *state;
        state[i + 7] = weights[(i, 9 - i)];
    });
    array.iter_mut().enumerate().for_each(step).unwrap();
    let mut expected = states.map(|state| weights * state);
    (expected[0][7], expected[1][8]) = (9.0, 11.0);
    assert_eq!(array.to_vec().unwrap(), expected);
}

#[test]
fn a_row_past_the_end_panics_though_the_next_column_has_that_entry() {
    let entries = device().indices(4).map(device!(|i| Matrix3::<f32>::identity()[(i, 0)])).collect();
    assert_error(entries.and_then(|entries| entries.to_vec()), &["out of bounds: (3, 0) of 3x3"]);
}

#[test]
fn a_chain_sums_vectors_and_matrices() {
    let array = upload(&device(), &Vec::from_iter(0..3000));
    let vectors = array.iter().map(device!(|&n| Vector3::new(n as f64, 1.0, -0.5)));
    assert_eq!(vectors.sum().unwrap(), Vector3::new(4_498_500.0, 3000.0, -1500.0));
    let matrices = array.iter().map(device!(|&n| Matrix2::new(n, 1, 0, -2)));
    assert_eq!(matrices.sum().unwrap(), Matrix2::new(4_498_500, 3000, 0, -6000));
}
