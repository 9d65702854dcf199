//! What the vector and matrix families share. A value's *lanes* are its scalars, in order, whatever holds them.

use device_elt_macros::library_family;

#[library_family]
impl Lanes {
    fn count(value: V) -> usize {
        intrinsic::scalars(value).len()
    }
    /// `number`, in the type of the lanes of `value`.
    fn number(value: V, number: N) -> T {
        intrinsic::cast_like(intrinsic::scalars(value)[0], number)
    }
    /// A value of the type of `shape`, with the first lanes of `source` cast to fit it.
    fn like(shape: V, source: S) -> V {
        let first = intrinsic::scalars(shape)[0];
        intrinsic::with_scalars(shape, Lanes::each(source, |lane| intrinsic::cast_like(first, lane)))
    }
    /// The same, of the type that the user's call gives. So a function that uses it serves only that call.
    fn result(source: S) -> R {
        Lanes::like(intrinsic::zero_of_result(), source)
    }
    fn result_from_fn(lane: F) -> R {
        Lanes::result(intrinsic::unrolled_map(Lanes::count(intrinsic::zero_of_result()), lane))
    }
    fn splat(shape: V, number: N) -> V {
        Lanes::like(shape, Lanes::each(shape, |_| number))
    }

    /// An array of what `function` gives for each lane.
    fn each(value: V, mut function: F) -> [U] {
        let lanes = intrinsic::scalars(value);
        intrinsic::unrolled_map(lanes.len(), |lane| function(lanes[lane]))
    }
    /// The same for two values. A scalar goes with every lane of the other.
    fn pairs(left: V, right: V, mut function: F) -> [U] {
        if intrinsic::is_scalar(left) {
            return Lanes::each(right, |lane| function(left, lane));
        }
        if intrinsic::is_scalar(right) {
            return Lanes::each(left, |lane| function(lane, right));
        }
        let left = intrinsic::scalars(left);
        let right = intrinsic::scalars(right);
        intrinsic::unrolled_map(left.len(), |lane| function(left[lane], right[lane]))
    }
    fn map(value: V, function: F) -> V {
        intrinsic::with_scalars(value, Lanes::each(value, function))
    }
    fn zip(left: V, right: V, function: F) -> V {
        let shape = if intrinsic::is_scalar(left) { right } else { left };
        intrinsic::with_scalars(shape, Lanes::pairs(left, right, function))
    }

    fn fold(value: V, start: A, mut combine: F) -> A {
        let lanes = intrinsic::scalars(value);
        intrinsic::unrolled_fold(lanes.len(), start, |total, lane| combine(total, lanes[lane]))
    }
    /// Combines an array's items from left to right.
    fn reduce(items: [T], combine: F) -> T {
        intrinsic::unrolled_fold(items.len() - 1, items[0], |total, index| combine(total, items[index + 1]))
    }
    /// It does not start from zero, which would lose the sign of a negative zero.
    fn sum(items: [T]) -> T {
        Lanes::reduce(items, |total, item| total + item)
    }
    fn sum_by(len: usize, term: F) -> T {
        Lanes::sum(intrinsic::unrolled_map(len, term))
    }
    fn all(flags: V) -> bool {
        Lanes::fold(flags, true, |all, flag| all & flag)
    }
    fn any(flags: V) -> bool {
        Lanes::fold(flags, false, |any, flag| any | flag)
    }
    /// The position and value of the first lane that no later one beats.
    fn best(value: V, beats: F) -> (usize, T) {
        let lanes = intrinsic::scalars(value);
        intrinsic::unrolled_fold(lanes.len() - 1, (0, lanes[0]), |(position, best), before| {
            let lane = lanes[before + 1];
            let wins = beats(lane, best);
            (intrinsic::select(wins, before + 1, position), intrinsic::select(wins, lane, best))
        })
    }

    fn products(left: V, right: V) -> [T] {
        Lanes::pairs(left, right, |left, right| left * right)
    }
    /// The dot product of four lanes, in the order of a SIMD register that is folded in half.
    fn folded_dot(left: V, right: V) -> T {
        let [x, y, z, w] = Lanes::products(left, right);
        (x + z) + (y + w)
    }
    fn cross(left: V, right: V) -> V {
        let [x, y, z] = intrinsic::scalars(left);
        let [u, v, w] = intrinsic::scalars(right);
        intrinsic::with_scalars(left, (y * w - z * v, z * u - x * w, x * v - y * u))
    }
    fn perp_dot(left: V, right: V) -> T {
        let [x, y] = intrinsic::scalars(left);
        let [u, v] = intrinsic::scalars(right);
        x * v - y * u
    }
    /// The four quaternions that add up to the product of two. The real part is the last lane.
    fn quaternion_terms(left: Q, right: Q) -> [Q; 4] {
        let [i, j, k, real] = intrinsic::scalars(left);
        let [x, y, z, w] = intrinsic::scalars(right);
        let term = |factor, lanes| intrinsic::with_scalars(left, Lanes::products(factor, lanes));
        [term(real, (x, y, z, w)), term(i, (w, -z, y, -x)), term(j, (z, w, -x, -y)), term(k, (-y, x, w, -z))]
    }
    fn conjugate(quaternion: Q) -> Q {
        let [x, y, z, w] = intrinsic::scalars(quaternion);
        intrinsic::with_scalars(quaternion, (-x, -y, -z, w))
    }
    /// The determinant of three vectors, expanded along the first.
    fn determinant([a, b, c]: [[T; 3]; 3]) -> T {
        let minor = |i, j| b[i] * c[j] - b[j] * c[i];
        a[0] * minor(1, 2) - a[1] * minor(0, 2) + a[2] * minor(0, 1)
    }
    /// A square array of arrays, without one of those and without one item of each other.
    fn submatrix(grid: [[T]], outer: usize, inner: usize) -> [[T]] {
        let past = |index, skipped| if index < skipped { index } else { index + 1 };
        let len = grid.len() - 1;
        intrinsic::unrolled_map(len, |i| {
            intrinsic::unrolled_map(len, |j| grid[past(i, outer)][past(j, inner)])
        })
    }
    /// The distance from one to the next float of the lanes' type.
    fn epsilon(value: V) -> T {
        let is_single = intrinsic::bit_count(Lanes::number(value, 0)) == 32;
        if is_single { 1.1920929e-7f32 } else { 2.220446049250313e-16f64 }
    }
}
