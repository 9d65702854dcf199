//! Traces, determinants and inverses: by formula for small matrices, and otherwise by Gauss's elimination.

use device_elt_macros::library_family;

use super::IsMatrix;

#[library_family(IsMatrix)]
impl SquareMatrix {
    pub fn trace(&self) -> T {
        self.check_square();
        let zero = Lanes::number(self, 0);
        intrinsic::unrolled_fold(self.nrows(), zero, |total, index| total + self[(index, index)])
    }
    pub fn determinant(&self) -> T {
        self.check_square();
        let rows = self.rows_beside_identity(0usize);
        match rows.len() {
            1 => rows[0][0],
            2 => Lanes::perp_dot(rows[0], rows[1]),
            3 => Lanes::determinant(rows),
            size => {
                let (upper, is_odd) = Elimination::triangulated(rows);
                let diagonal = intrinsic::unrolled_map(size, |index| upper[index][index]);
                let product = Lanes::reduce(diagonal, |total, entry| total * entry);
                intrinsic::select(is_odd, -product, product)
            }
        }
    }
    pub fn try_inverse(self) -> Option<Self> {
        self.check_square();
        match self.nrows() {
            1 => (self[0] != 0.0).then(|| Lanes::map(self, Float::recip)),
            2 => {
                let [a, b, c, d] = intrinsic::scalars(self);
                self.over_determinant(intrinsic::with_scalars(self, (d, -b, -c, a)))
            }
            3 => self.over_determinant(self.adjugate_of_three()),
            4 => {
                let adjugate = self.adjugate_of_four();
                let determinant = Lanes::sum_by(4, |index| self[(index, 0)] * adjugate[(0, index)]);
                (determinant != 0.0).then(|| adjugate * determinant.recip())
            }
            _ => self.inverse_by_elimination(),
        }
    }
    pub fn try_inverse_mut(&mut self) -> bool {
        let Some(inverse) = self.try_inverse() else { return false };
        *self = inverse;
        true
    }

    fn check_square(&self) {
        let (height, width) = self.shape();
        assert!(height == width, "the matrix must be square, but is {height}x{width}");
    }
    fn over_determinant(self, adjugate: Self) -> Option<Self> {
        let determinant = self.determinant();
        (determinant != 0.0).then(|| adjugate / determinant)
    }
    fn adjugate_of_three(self) -> Self {
        Matrix::build(3, 3, |row, column| {
            let entry = |down, right| self[((column + down) % 3, (row + right) % 3)];
            let [falling, rising] = [entry(1, 1) * entry(2, 2), entry(1, 2) * entry(2, 1)];
            // nalgebra negates a minor here, which shows in the sign of a zero.
            if row == 1 && column == 0 { -(rising - falling) } else { falling - rising }
        })
    }
    fn adjugate_of_four(self) -> Self {
        Matrix::build(4, 4, |row, column| {
            let [a, b, c] = Lanes::submatrix(self.columns, row, column);
            let term = |first, second, third| {
                let product = first * second * third;
                if (row + column) % 2 == 0 { product } else { -product }
            };
            let by_a = term(a[0], b[1], c[2]) - term(a[0], b[2], c[1]);
            let by_b = by_a - term(b[0], a[1], c[2]) + term(b[0], a[2], c[1]);
            by_b + term(c[0], a[1], b[2]) - term(c[0], a[2], b[1])
        })
    }
    fn inverse_by_elimination(self) -> Option<Self> {
        let size = self.nrows();
        let (upper, _) = Elimination::triangulated(self.rows_beside_identity(size));
        if Lanes::any(intrinsic::unrolled_map(size, |index| upper[index][index] == 0.0)) {
            return None;
        }
        let solved = intrinsic::unrolled_fold(size, upper, |rows, done| {
            Elimination::substituted(rows, size - 1 - done)
        });
        Some(Matrix::build(size, size, |row, column| solved[row][size + column]))
    }
    /// Its rows, each followed by `count` entries of the identity's.
    fn rows_beside_identity(self, count: usize) -> Rows {
        let size = self.nrows();
        let one = Lanes::number(self, 1);
        Elimination::rows(size, size + count, |row, column| {
            if column < size { self[(row, column)] } else { intrinsic::cast_like(one, column - size == row) }
        })
    }
}

/// It works on an array of rows. Pivots are moved by selecting, so every entry can stay in a register.
#[library_family]
impl Elimination {
    fn rows(height: usize, width: usize, entry: F) -> Rows {
        intrinsic::unrolled_map(height, |row| intrinsic::unrolled_map(width, |column| entry(row, column)))
    }
    /// The rows with an upper triangle, below which the entries mean nothing, and whether that took an odd
    /// number of swaps.
    fn triangulated(rows: Rows) -> (Rows, bool) {
        intrinsic::unrolled_fold(rows.len(), (rows, false), |(rows, is_odd), step| {
            let sizes = intrinsic::unrolled_map(rows.len() - step, |below| rows[step + below][step].abs());
            let pivot = step + Lanes::best(sizes, |size, best| size > best).0;
            let rows = Elimination::swapped(rows, step, pivot);
            let rows = if rows[step][step] == 0.0 { rows } else { Elimination::cleared_below(rows, step) };
            (rows, is_odd ^ (pivot != step))
        })
    }
    fn swapped(rows: Rows, step: usize, pivot: usize) -> Rows {
        Elimination::rows(rows.len(), rows[0].len(), |row, column| {
            let own = rows[row][column];
            if row < step || column < step {
                own
            } else if row > step {
                intrinsic::select(pivot == row, rows[step][column], own)
            } else {
                intrinsic::unrolled_fold(rows.len() - step, own, |entry, below| {
                    intrinsic::select(pivot == step + below, rows[step + below][column], entry)
                })
            }
        })
    }
    fn cleared_below(rows: Rows, step: usize) -> Rows {
        let reciprocal = rows[step][step].recip();
        let factors = intrinsic::unrolled_map(rows.len(), |row| rows[row][step] * reciprocal);
        Elimination::rows(rows.len(), rows[0].len(), |row, column| {
            let own = rows[row][column];
            if row > step && column > step { own - rows[step][column] * factors[row] } else { own }
        })
    }
    /// Solves row `step` in the columns beside the triangle, and takes it out of the rows above.
    fn substituted(rows: Rows, step: usize) -> Rows {
        let solution = Lanes::each(rows[step], |entry| entry / rows[step][step]);
        Elimination::rows(rows.len(), rows[0].len(), |row, column| {
            let own = rows[row][column];
            if column < rows.len() || row > step {
                own
            } else if row == step {
                solution[column]
            } else {
                own - solution[column] * rows[row][step]
            }
        })
    }
}
