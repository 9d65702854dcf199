//! Square matrices. `transform` has what they share with affine transforms.

use device_elt_macros::library_family;

use super::IsMat;

#[library_family(IsMat)]
impl Mat {
    #[variadic]
    pub fn from_rows(rows: (V,)) -> Self {
        Lanes::result(rows).transpose()
    }
    pub fn from_rows_array(lanes: &A) -> Self {
        Lanes::result(lanes).transpose()
    }
    pub fn to_rows_array(&self) -> A {
        Lanes::result(self.transpose())
    }
    pub fn from_diagonal(diagonal: V) -> Self {
        Transform::from_scale(diagonal)
    }

    pub fn col(&self, index: usize) -> V {
        *Mat::col_mut(self, index)
    }
    pub fn col_mut(&mut self, index: usize) -> &mut V {
        assert!(
            index < self.size(),
            "index out of bounds: the len is {} but the index is {index}",
            self.size()
        );
        intrinsic::element(self, index)
    }
    pub fn row(&self, index: usize) -> V {
        self.transpose().col(index)
    }
    pub fn diagonal(&self) -> V {
        let grid = self.grid();
        Lanes::result_from_fn(|index| grid[index][index])
    }
    pub fn transpose(&self) -> Self {
        let grid = self.grid();
        self.with_entries(|column, row| grid[row][column])
    }
    pub fn abs(&self) -> Self {
        Lanes::map(self, Float::abs)
    }
    pub fn recip(&self) -> Self {
        Lanes::map(self, Float::recip)
    }

    pub fn determinant(&self) -> T {
        match self.size() {
            2 => self.x_axis.perp_dot(self.y_axis),
            3 => self.x_axis.dot(self.y_axis.cross(self.z_axis)),
            _ => {
                let grid = self.grid();
                let cofactors = intrinsic::unrolled_map(4, |row| Mat::cofactor(grid, 0, row));
                self.x_axis.dot(intrinsic::with_scalars(self.x_axis, cofactors))
            }
        }
    }
    pub fn try_inverse(&self) -> Option<Self> {
        let inverse = self.inverted();
        inverse.is_finite().then_some(inverse)
    }
    pub fn inverse_or_zero(&self) -> Self {
        self.try_inverse().unwrap_or(Lanes::splat(self, 0))
    }

    pub fn mul_vec2(&self, vector: V) -> V {
        self * vector
    }
    pub fn mul_vec3(&self, vector: V) -> V {
        self * vector
    }
    pub fn mul_vec3a(&self, vector: V) -> V {
        self * vector
    }
    pub fn mul_vec4(&self, vector: V) -> V {
        self * vector
    }
    pub fn mul_mat2(&self, other: &Self) -> Self {
        self * other
    }
    pub fn mul_mat3(&self, other: &Self) -> Self {
        self * other
    }
    pub fn mul_mat4(&self, other: &Self) -> Self {
        self * other
    }
    pub fn add_mat2(&self, other: &Self) -> Self {
        self + other
    }
    pub fn add_mat3(&self, other: &Self) -> Self {
        self + other
    }
    pub fn add_mat4(&self, other: &Self) -> Self {
        self + other
    }
    pub fn sub_mat2(&self, other: &Self) -> Self {
        self - other
    }
    pub fn sub_mat3(&self, other: &Self) -> Self {
        self - other
    }
    pub fn sub_mat4(&self, other: &Self) -> Self {
        self - other
    }
    pub fn mul_scalar(&self, factor: T) -> Self {
        self * factor
    }
    pub fn div_scalar(&self, divisor: T) -> Self {
        self / divisor
    }
    pub fn mul_diagonal_scale(&self, scale: V) -> Self {
        intrinsic::with_scalars(self, Transform::scaled(self.grid(), scale))
    }
    pub fn transpose_mul_vec2(&self, vector: V) -> V {
        Lanes::result_from_fn(|column| self.col(column).dot(vector))
    }
    pub fn transpose_mul_vec3(&self, vector: V) -> V {
        Lanes::result_from_fn(|column| self.col(column).dot(vector))
    }
    pub fn transpose_mul_vec3a(&self, vector: V) -> V {
        self.transpose_mul_vec3(vector)
    }
    pub fn transpose_mul_vec4(&self, vector: V) -> V {
        Lanes::result_from_fn(|column| self.col(column).dot(vector))
    }
    pub fn project_point3(&self, point: V) -> V {
        let image = self.image_of(point);
        intrinsic::with_scalars(point, image / image.w)
    }
    pub fn project_point3a(&self, point: V) -> V {
        self.project_point3(point)
    }

    fn add(left: Self, right: Self) -> Self {
        Vector::add(left, right)
    }
    fn sub(left: Self, right: Self) -> Self {
        Vector::sub(left, right)
    }
    fn div(left: Self, right: Self) -> Self {
        Vector::div(left, right)
    }
    fn neg(self) -> Self {
        Vector::neg(self)
    }
    fn mul(left: Self, right: R) -> R {
        if intrinsic::is_scalar(left) || intrinsic::is_scalar(right) {
            Vector::mul(left, right)
        } else if intrinsic::has_field(right, "x") {
            intrinsic::with_scalars(right, left.weighted_columns(right))
        } else {
            let right = left.with_grid(right.grid());
            let column = |column| left.weighted_columns(right.col(column));
            intrinsic::with_scalars(left, intrinsic::unrolled_map(left.size(), column))
        }
    }

    fn size(self) -> usize {
        Lanes::count(self.x_axis)
    }
    fn with_entries(self, entry: F) -> Self {
        let size = self.size();
        intrinsic::with_scalars(
            self,
            intrinsic::unrolled_map(size * size, |lane| entry(lane / size, lane % size)),
        )
    }
    fn inverted(self) -> Self {
        let grid = self.grid();
        let adjugate = match self.size() {
            2 => intrinsic::with_scalars(self, (grid[1][1], -grid[0][1], -grid[1][0], grid[0][0])),
            3 => self
                .with_entries(|column, row| Lanes::cross(grid[(row + 1) % 3], grid[(row + 2) % 3])[column]),
            _ => self.with_entries(|column, row| Mat::cofactor(grid, row, column)),
        };
        adjugate * self.determinant().recip()
    }
    /// Of four columns.
    fn cofactor(grid: Grid, column: usize, row: usize) -> T {
        let minor = Lanes::determinant(Lanes::submatrix(grid, column, row));
        if (column + row) % 2 == 0 { minor } else { -minor }
    }
}
