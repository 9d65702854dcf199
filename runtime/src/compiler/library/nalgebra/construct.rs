//! The ways to make a matrix. The matrix's size comes from the type of the user's call.

use device_elt_macros::library_family;
use nalgebra::Unit;

use super::IsMatrix;

#[library_family(IsMatrix)]
impl MatrixConstructors {
    /// The entries come row by row.
    #[variadic]
    pub fn new(entries: (T,)) -> Self {
        MatrixConstructors::from_row_slice(&intrinsic::scalars(entries))
    }
    pub fn zeros() -> Self {
        Lanes::splat(intrinsic::zero_of_result(), 0)
    }
    pub fn identity() -> Self {
        intrinsic::zero_of_result().empty_product()
    }
    pub fn repeat(entry: T) -> Self {
        Lanes::splat(intrinsic::zero_of_result(), entry)
    }
    pub fn from_element(entry: T) -> Self {
        Lanes::splat(intrinsic::zero_of_result(), entry)
    }
    pub fn from_fn(entry: F) -> Self {
        let shape = intrinsic::zero_of_result();
        Matrix::build(shape.nrows(), shape.ncols(), entry)
    }
    pub fn from_diagonal(diagonal: &V) -> Self {
        let zero = Lanes::number(diagonal, 0);
        MatrixConstructors::from_fn(|row, column| if row == column { diagonal[row] } else { zero })
    }
    pub fn from_diagonal_element(entry: T) -> Self {
        let zero = intrinsic::cast_like(entry, 0);
        MatrixConstructors::from_fn(|row, column| if row == column { entry } else { zero })
    }
    pub fn from_columns(columns: &[V]) -> Self {
        MatrixConstructors::check_len(columns.len(), intrinsic::zero_of_result().ncols());
        MatrixConstructors::from_fn(|row, column| columns[column][row])
    }
    pub fn from_rows(rows: &[V]) -> Self {
        MatrixConstructors::check_len(rows.len(), intrinsic::zero_of_result().nrows());
        MatrixConstructors::from_fn(|row, column| rows[row][column])
    }
    pub fn from_column_slice(entries: &[T]) -> Self {
        MatrixConstructors::check_len(entries.len(), intrinsic::zero_of_result().len());
        Lanes::result_from_fn(|index| entries[index])
    }
    pub fn from_row_slice(entries: &[T]) -> Self {
        let shape = intrinsic::zero_of_result();
        MatrixConstructors::check_len(entries.len(), shape.len());
        let width = shape.ncols();
        MatrixConstructors::from_fn(|row, column| entries[row * width + column])
    }
    pub fn ith(index: usize, entry: T) -> Self {
        let mut vector = MatrixConstructors::zeros();
        vector[index] = entry;
        vector
    }
    pub fn x() -> Self {
        Lanes::result_from_fn(|index| index == 0)
    }
    pub fn y() -> Self {
        Lanes::result_from_fn(|index| index == 1)
    }
    pub fn z() -> Self {
        Lanes::result_from_fn(|index| index == 2)
    }
    pub fn w() -> Self {
        Lanes::result_from_fn(|index| index == 3)
    }
    pub fn x_axis() -> Unit<Self> {
        Lanes::result_from_fn(|index| index == 0)
    }
    pub fn y_axis() -> Unit<Self> {
        Lanes::result_from_fn(|index| index == 1)
    }
    pub fn z_axis() -> Unit<Self> {
        Lanes::result_from_fn(|index| index == 2)
    }
    pub fn w_axis() -> Unit<Self> {
        Lanes::result_from_fn(|index| index == 3)
    }

    /// A point or a rotation gives its homogeneous form, where the matrix has room for that.
    fn from(source: S) -> Self {
        if intrinsic::is_a(source, "OPoint") {
            Lanes::result((source, 1))
        } else if intrinsic::is_a(source, "Unit") {
            source.rotation_matrix().padded()
        } else {
            intrinsic::with_scalars(intrinsic::zero_of_result(), source)
        }
    }
    fn empty_product(self) -> Self {
        let [zero, one] = [Lanes::number(self, 0), Lanes::number(self, 1)];
        Matrix::build(self.nrows(), self.ncols(), |row, column| if row == column { one } else { zero })
    }

    /// The top left corner of an identity.
    fn padded(self) -> Larger {
        let identity = MatrixConstructors::identity();
        MatrixConstructors::from_fn(|row, column| {
            if row < self.nrows() && column < self.ncols() {
                self[(row, column)]
            } else {
                identity[(row, column)]
            }
        })
    }
    fn check_len(len: usize, needed: usize) {
        assert!(len == needed, "the matrix is made of {needed} items, but the slice has {len}");
    }
}
