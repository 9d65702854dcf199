//! What matrices and affine transforms share. A *grid* is an array of columns, each an array of lanes.

use device_elt_macros::library_family;

use super::IsTransform;

#[library_family(IsTransform)]
impl Transform {
    #[variadic]
    pub fn from_cols(columns: (V,)) -> Self {
        Lanes::result(columns)
    }
    pub fn from_cols_array(lanes: &A) -> Self {
        Lanes::result(lanes)
    }
    pub fn from_cols_array_2d(lanes: &A) -> Self {
        Lanes::result(lanes)
    }
    pub fn to_cols_array(&self) -> A {
        Lanes::result(self)
    }
    pub fn to_cols_array_2d(&self) -> A {
        Lanes::result(self)
    }
    pub fn from_cols_slice(slice: &[T]) -> Self {
        Vector::from_slice(slice)
    }
    pub fn write_cols_to_slice(&self, slice: &mut [T]) {
        Vector::write_to_slice(self, slice)
    }
    pub fn from_mat2(matrix: M) -> Self {
        Transform::from(matrix)
    }
    pub fn from_mat3(matrix: M) -> Self {
        Transform::from(matrix)
    }
    pub fn from_mat3a(matrix: M) -> Self {
        Transform::from(matrix)
    }
    pub fn from_mat4(matrix: M) -> Self {
        Transform::from(matrix)
    }
    pub fn from_mat2_translation(matrix: M, translation: V) -> Self {
        Transform::moved(matrix.grid(), translation)
    }
    pub fn from_mat3_translation(matrix: M, translation: V) -> Self {
        Transform::moved(matrix.grid(), translation)
    }

    pub fn from_scale(scale: V) -> Self {
        Transform::result(Transform::diagonal_grid(scale))
    }
    pub fn from_translation(translation: V) -> Self {
        Transform::moved(Transform::diagonal_grid(Lanes::splat(translation, 1)), translation)
    }
    pub fn from_angle(angle: T) -> Self {
        Transform::result(Transform::plane_grid(angle))
    }
    pub fn from_angle_translation(angle: T, translation: V) -> Self {
        Transform::moved(Transform::plane_grid(angle), translation)
    }
    pub fn from_scale_angle(scale: V, angle: T) -> Self {
        Transform::result(Transform::scaled(Transform::plane_grid(angle), scale))
    }
    pub fn from_scale_angle_translation(scale: V, angle: T, translation: V) -> Self {
        Transform::moved(Transform::scaled(Transform::plane_grid(angle), scale), translation)
    }
    pub fn from_rotation_x(angle: T) -> Self {
        let (sin, cos) = angle.sin_cos();
        Transform::result([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    }
    pub fn from_rotation_y(angle: T) -> Self {
        let (sin, cos) = angle.sin_cos();
        Transform::result([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
    }
    pub fn from_rotation_z(angle: T) -> Self {
        Transform::from_angle(angle)
    }
    pub fn from_axis_angle(axis: V, angle: T) -> Self {
        let (sin, cos) = angle.sin_cos();
        let [x, y, z] = (axis * sin).to_array();
        let outer = |i, j| axis[i] * axis[j] * (1.0 - cos);
        Transform::result([
            [outer(0, 0) + cos, outer(0, 1) + z, outer(0, 2) - y],
            [outer(0, 1) - z, outer(1, 1) + cos, outer(1, 2) + x],
            [outer(0, 2) + y, outer(1, 2) - x, outer(2, 2) + cos],
        ])
    }
    pub fn from_quat(rotation: Q) -> Self {
        Transform::result(rotation.grid())
    }
    pub fn from_rotation_translation(rotation: Q, translation: V) -> Self {
        Transform::moved(rotation.grid(), translation)
    }
    /// The scale also reaches the zeros in a `Mat4`'s last row, and can give them a sign.
    pub fn from_scale_rotation_translation(scale: V, rotation: Q, translation: V) -> Self {
        let unscaled = Transform::moved(rotation.grid(), translation);
        Lanes::result(Transform::scaled(unscaled.grid(), scale))
    }

    pub fn transform_vector2(&self, vector: V) -> V {
        intrinsic::with_scalars(vector, self.weighted_columns(vector))
    }
    pub fn transform_vector3(&self, vector: V) -> V {
        intrinsic::with_scalars(vector, self.weighted_columns(vector))
    }
    pub fn transform_vector3a(&self, vector: V) -> V {
        intrinsic::with_scalars(vector, self.weighted_columns(vector))
    }
    pub fn transform_point2(&self, point: V) -> V {
        intrinsic::with_scalars(point, self.image_of(point))
    }
    pub fn transform_point3(&self, point: V) -> V {
        intrinsic::with_scalars(point, self.image_of(point))
    }
    pub fn transform_point3a(&self, point: V) -> V {
        intrinsic::with_scalars(point, self.image_of(point))
    }
    pub fn inverse(&self) -> Self {
        self.inverted()
    }
    pub fn is_nan(&self) -> bool {
        FloatVector::is_nan(self)
    }
    pub fn is_finite(&self) -> bool {
        FloatVector::is_finite(self)
    }
    pub fn abs_diff_eq(&self, other: Self, tolerance: T) -> bool {
        FloatVector::abs_diff_eq(self, other, tolerance)
    }

    fn from(source: M) -> Self {
        Transform::result(source.grid())
    }
    fn empty_product(self) -> Self {
        self.with_grid([[1]])
    }

    fn grid(self) -> Grid {
        let lanes = intrinsic::scalars(self);
        let height = Lanes::count(self.x_axis);
        let column = |column| intrinsic::unrolled_map(height, |row| lanes[column * height + row]);
        intrinsic::unrolled_map(lanes.len() / height, column)
    }
    /// Cuts off what does not fit, and takes what is missing from the identity.
    fn with_grid(self, grid: Grid) -> Self {
        let height = Lanes::count(self.x_axis);
        let lanes = intrinsic::unrolled_map(Lanes::count(self), |lane| {
            let [column, row] = [lane / height, lane % height];
            if column < grid.len() && row < grid[0].len() { grid[column][row] } else { column == row }
        });
        Lanes::like(self, lanes)
    }
    fn result(grid: Grid) -> Self {
        intrinsic::zero_of_result().with_grid(grid)
    }
    fn moved(linear: Grid, translation: V) -> Self {
        let column = |column| if column < linear.len() { linear[column] } else { translation.to_array() };
        Transform::result(intrinsic::unrolled_map(linear.len() + 1, column))
    }
    /// Multiplies as many columns as `scale` has lanes.
    fn scaled(grid: Grid, scale: V) -> Grid {
        intrinsic::unrolled_map(grid.len(), |column| {
            if column < Lanes::count(scale) {
                Lanes::products(grid[column], scale[column])
            } else {
                grid[column]
            }
        })
    }
    fn diagonal_grid(diagonal: V) -> Grid {
        let size = Lanes::count(diagonal);
        let entry = |column, row| if column == row { diagonal[row] } else { Lanes::number(diagonal, 0) };
        intrinsic::unrolled_map(size, |column| intrinsic::unrolled_map(size, |row| entry(column, row)))
    }
    fn plane_grid(angle: T) -> Grid {
        let (sin, cos) = angle.sin_cos();
        [[cos, sin], [-sin, cos]]
    }
    /// The sum of the first columns, each times its lane of `weights`.
    fn weighted_columns(self, weights: V) -> Column {
        let grid = self.grid();
        let term = |column| intrinsic::with_scalars(self.x_axis, grid[column]) * weights[column];
        Lanes::sum_by(Lanes::count(weights), term)
    }
    fn image_of(self, point: V) -> Column {
        self.weighted_columns(point) + self.grid()[Lanes::count(point)]
    }
}

#[library_family]
impl Affine {
    fn mul(self, other: Self) -> Self {
        if !intrinsic::has_field(other, "translation") {
            return other.with_grid(self.grid()) * other;
        }
        intrinsic::with_scalars(self, (self.linear() * other.linear(), self.image_of(other.translation)))
    }
    fn inverted(self) -> Self {
        let linear = self.linear().inverted();
        intrinsic::with_scalars(self, (linear, -(linear * self.translation)))
    }
    fn linear(self) -> Mat {
        *intrinsic::element(self, 0)
    }
}
