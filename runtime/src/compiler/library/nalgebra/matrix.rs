//! Matrices and vectors: their entries, arithmetic and norms.

use device_elt_macros::library_family;

use super::IsMatrix;

#[library_family(IsMatrix)]
impl Matrix {
    pub fn nrows(&self) -> usize {
        self.columns[0].len()
    }
    pub fn ncols(&self) -> usize {
        self.columns.len()
    }
    pub fn shape(&self) -> (usize, usize) {
        (self.nrows(), self.ncols())
    }
    pub fn len(&self) -> usize {
        self.nrows() * self.ncols()
    }
    pub fn iter(&self) -> Iter {
        (0..self.len()).map(move |index| Matrix::index(self, index))
    }
    pub fn iter_mut(&mut self) -> Iter {
        Matrix::iter(self)
    }
    pub fn as_slice(&self) -> &[T] {
        let entries = intrinsic::scalars(self);
        &intrinsic::array_from_fn(entries.len(), |index| entries[index])
    }
    pub fn into_owned(self) -> Self {
        self
    }
    pub fn clone_owned(&self) -> Self {
        Lanes::map(self, |entry| entry)
    }
    pub fn cast<U>(self) -> Other {
        Lanes::result(self)
    }

    pub fn column(&self, column: usize) -> View {
        self.fixed_view(0usize, column)
    }
    pub fn row(&self, row: usize) -> View {
        self.fixed_view(row, 0usize)
    }
    pub fn fixed_columns<const N: usize>(&self, first: usize) -> View {
        self.column(first)
    }
    pub fn fixed_rows<const N: usize>(&self, first: usize) -> View {
        self.row(first)
    }
    pub fn fixed_view<const R: usize, const C: usize>(&self, top: usize, left: usize) -> View {
        MatrixConstructors::from_fn(|row, column| {
            self[(top.saturating_add(row), left.saturating_add(column))]
        })
    }
    pub fn set_column(&mut self, column: usize, entries: &V) {
        intrinsic::unrolled_map(self.nrows(), |row| self[(row, column)] = entries[row]);
    }
    pub fn set_row(&mut self, row: usize, entries: &V) {
        intrinsic::unrolled_map(self.ncols(), |column| self[(row, column)] = entries[column]);
    }
    pub fn fill(&mut self, entry: T) {
        *self = Lanes::splat(self, entry);
    }
    pub fn copy_from(&mut self, source: &Self) {
        *self = intrinsic::with_scalars(self, source);
    }
    pub fn transpose(&self) -> Transposed {
        Matrix::build(self.ncols(), self.nrows(), |row, column| self[(column, row)])
    }
    pub fn diagonal(&self) -> V {
        self.check_square();
        Lanes::result_from_fn(|index| self[(index, index)])
    }
    pub fn push(&self, last: T) -> Longer {
        Lanes::result((self, last))
    }
    pub fn to_homogeneous(&self) -> Larger {
        if intrinsic::zero_of_result().ncols() == 1 { Lanes::result((self, 0)) } else { self.padded() }
    }
    pub fn xy(&self) -> V {
        Lanes::result((self[0], self[1]))
    }
    pub fn xz(&self) -> V {
        Lanes::result((self[0], self[2]))
    }
    pub fn yx(&self) -> V {
        Lanes::result((self[1], self[0]))
    }
    pub fn yz(&self) -> V {
        Lanes::result((self[1], self[2]))
    }
    pub fn zx(&self) -> V {
        Lanes::result((self[2], self[0]))
    }
    pub fn zy(&self) -> V {
        Lanes::result((self[2], self[1]))
    }
    pub fn xyz(&self) -> V {
        Lanes::result((self[0], self[1], self[2]))
    }
    pub fn xzy(&self) -> V {
        Lanes::result((self[0], self[2], self[1]))
    }
    pub fn yxz(&self) -> V {
        Lanes::result((self[1], self[0], self[2]))
    }
    pub fn yzx(&self) -> V {
        Lanes::result((self[1], self[2], self[0]))
    }
    pub fn zxy(&self) -> V {
        Lanes::result((self[2], self[0], self[1]))
    }
    pub fn zyx(&self) -> V {
        Lanes::result((self[2], self[1], self[0]))
    }

    pub fn map(&self, mut function: F) -> Other {
        Matrix::build(self.nrows(), self.ncols(), |row, column| function(self[(row, column)]))
    }
    pub fn zip_map(&self, other: &Self, mut function: F) -> Other {
        Matrix::build(self.nrows(), self.ncols(), |row, column| {
            function(self[(row, column)], other[(row, column)])
        })
    }
    pub fn fold(&self, start: A, combine: F) -> A {
        Lanes::fold(self, start, combine)
    }
    pub fn abs(&self) -> Self {
        Lanes::map(self, |entry| entry.abs())
    }
    pub fn add_scalar(&self, term: T) -> Self {
        Matrix::add(self, term)
    }
    pub fn scale(&self, factor: T) -> Self {
        self * factor
    }
    pub fn unscale(&self, divisor: T) -> Self {
        self / divisor
    }
    pub fn component_mul(&self, other: &Self) -> Self {
        Lanes::zip(self, other, |left, right| left * right)
    }
    pub fn component_div(&self, other: &Self) -> Self {
        Matrix::div(self, other)
    }
    pub fn inf(&self, other: &Self) -> Self {
        Lanes::zip(self, other, Matrix::lesser)
    }
    pub fn sup(&self, other: &Self) -> Self {
        Lanes::zip(self, other, Matrix::greater)
    }
    /// Where the start has no weight it is not read, so a NaN in it does not spread.
    pub fn lerp(&self, end: &Self, share: T) -> Self {
        let rest = 1 - share;
        Lanes::zip(self, end, |start, end| if rest == 0 { end * share } else { end * share + start * rest })
    }

    pub fn sum(&self) -> T {
        Lanes::fold(self, Lanes::number(self, 0), |total, entry| total + entry)
    }
    pub fn product(&self) -> T {
        Lanes::reduce(intrinsic::scalars(self), |total, entry| total * entry)
    }
    pub fn mean(&self) -> T {
        self.sum() / Lanes::number(self, self.len())
    }
    pub fn min(&self) -> T {
        Lanes::reduce(intrinsic::scalars(self), Matrix::lesser)
    }
    pub fn max(&self) -> T {
        Lanes::reduce(intrinsic::scalars(self), Matrix::greater)
    }
    pub fn amin(&self) -> T {
        self.abs().min()
    }
    pub fn amax(&self) -> T {
        self.abs().max()
    }
    pub fn argmin(&self) -> (usize, T) {
        Lanes::best(self, |entry, best| entry < best)
    }
    pub fn argmax(&self) -> (usize, T) {
        Lanes::best(self, |entry, best| entry > best)
    }
    pub fn imin(&self) -> usize {
        self.argmin().0
    }
    pub fn imax(&self) -> usize {
        self.argmax().0
    }
    pub fn iamin(&self) -> usize {
        self.abs().imin()
    }
    pub fn iamax(&self) -> usize {
        self.abs().imax()
    }

    pub fn dot(&self, other: &Self) -> T {
        if self.ncols() == 1 {
            return Matrix::column_dot(self.columns[0], other.columns[0]);
        }
        intrinsic::unrolled_fold(self.ncols(), Lanes::number(self, 0), |total, column| {
            Matrix::add_in_blocks(total, Lanes::products(self.columns[column], other.columns[column]))
        })
    }
    pub fn tr_mul(&self, other: &Other) -> Product {
        let entry = |row, column| Matrix::column_dot(self.columns[row], other.columns[column]);
        Matrix::build(self.ncols(), other.columns.len(), entry)
    }
    pub fn cross(&self, other: &Self) -> Self {
        assert!(self.len() == 3, "a cross product takes vectors of 3 entries, but these have {}", self.len());
        Lanes::cross(self, other)
    }
    pub fn cross_matrix(&self) -> Square {
        let [x, y, z] = intrinsic::scalars(self);
        Lanes::result([[0, z, -y], [-z, 0, x], [y, -x, 0]])
    }
    pub fn perp(&self, other: &Self) -> T {
        Lanes::perp_dot(self, other)
    }
    pub fn angle(&self, other: &Self) -> T {
        let [first, second] = [self.norm(), Matrix::norm(other)];
        if first == 0.0 || second == 0.0 {
            return Lanes::number(self, 0);
        }
        (self.dot(other) / (first * second)).clamp(-1.0, 1.0).acos()
    }

    pub fn norm_squared(&self) -> T {
        Lanes::sum_by(self.ncols(), |column| Matrix::column_dot(self.columns[column], self.columns[column]))
    }
    pub fn norm(&self) -> T {
        self.norm_squared().sqrt()
    }
    pub fn magnitude_squared(&self) -> T {
        self.norm_squared()
    }
    pub fn magnitude(&self) -> T {
        self.norm()
    }
    pub fn metric_distance(&self, other: &Self) -> T {
        let difference = self - other;
        Lanes::sum(Lanes::products(difference, difference)).sqrt()
    }
    pub fn normalize(&self) -> Self {
        self / self.norm()
    }
    pub fn normalize_mut(&mut self) -> T {
        let norm = self.norm();
        *self = self / norm;
        norm
    }
    pub fn try_normalize(&self, least_norm: T) -> Option<Self> {
        let norm = self.norm();
        if norm <= least_norm { None } else { Some(self / norm) }
    }
    pub fn cap_magnitude(&self, limit: T) -> Self {
        let norm = self.norm();
        if norm > limit { self * (limit / norm) } else { self.clone_owned() }
    }

    fn add(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left + right)
    }
    fn sub(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left - right)
    }
    fn div(left: Self, right: Self) -> Self {
        Lanes::zip(left, right, |left, right| left / right)
    }
    fn neg(self) -> Self {
        Lanes::map(self, |entry| -entry)
    }
    fn mul(left: Self, right: Other) -> Product {
        if intrinsic::is_scalar(left) || intrinsic::is_scalar(right) {
            return Lanes::zip(left, right, |left, right| left * right);
        }
        if intrinsic::is_a(right, "OPoint") {
            return right.with_coords(left * right.coords);
        }
        let rows = left.transpose();
        let entry = |row, column| Lanes::sum(Lanes::products(rows.columns[row], right.columns[column]));
        Matrix::build(left.nrows(), right.columns.len(), entry)
    }
    /// A single number counts down the columns.
    fn index(&self, index: I) -> &T {
        let (height, width) = self.shape();
        let (row, column) = if intrinsic::is_scalar(index) {
            assert!(index < self.len(), "Matrix index out of bounds: {index} of {} entries", self.len());
            if width == 1 { (index, 0) } else { (index % height, index / height) }
        } else {
            let (row, column) = index;
            assert!(
                row < height && column < width,
                "Matrix index out of bounds: ({row}, {column}) of {height}x{width}"
            );
            index
        };
        let columns = intrinsic::element(self, 0);
        intrinsic::element(intrinsic::element(columns, column), row)
    }

    fn build(height: usize, width: usize, mut entry: F) -> Self {
        let column = |column| intrinsic::array_from_fn(height, |row| entry(row, column));
        Matrix { columns: intrinsic::array_from_fn(width, column) }
    }
    fn column_dot(left: [T], right: [T]) -> T {
        match left.len() {
            2 | 3 => Lanes::sum(Lanes::products(left, right)),
            4 => Lanes::folded_dot(left, right),
            _ => Matrix::add_in_blocks(Lanes::number(left, 0), Lanes::products(left, right)),
        }
    }
    /// Eight running sums take the whole blocks of eight. They join `total` in pairs, and then the rest does.
    fn add_in_blocks(mut total: T, terms: [T]) -> T {
        let blocks = terms.len() / 8;
        if blocks > 0 {
            let running = |offset| Lanes::sum_by(blocks, |block| terms[8 * block + offset]);
            total =
                intrinsic::unrolled_fold(4, total, |total, pair| total + (running(pair) + running(pair + 4)));
        }
        intrinsic::unrolled_fold(terms.len() % 8, total, |total, index| total + terms[8 * blocks + index])
    }
    // Unlike std's `min` and `max`, these give the right operand if either is NaN.
    fn lesser(left: T, right: T) -> T {
        intrinsic::select(left <= right, left, right)
    }
    fn greater(left: T, right: T) -> T {
        intrinsic::select(left >= right, left, right)
    }
}
