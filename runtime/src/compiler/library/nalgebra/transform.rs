//! Rotations, translations and isometries, applied to points and vectors.

use device_elt_macros::library_family;
use nalgebra::{Isometry, Rotation, Translation};

use super::super::family_marker;
use super::Real;

family_marker!(IsRotation: [T: Real, const D: usize] for Rotation<T, D>);
family_marker!(IsTranslation: [T: Real, const D: usize] for Translation<T, D>);
family_marker!(IsIsometry: [T: Real, R, const D: usize] for Isometry<T, R, D>);

#[library_family(IsRotation)]
impl Rotation {
    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }
    pub fn transform_vector(&self, vector: &Vector) -> Vector {
        self.matrix * *vector
    }
    pub fn transform_point(&self, point: &Point) -> Point {
        intrinsic::with_scalars(*point, self.matrix * point.coords)
    }
}

#[library_family(IsTranslation)]
impl Translation {
    pub fn transform_point(&self, point: &Point) -> Point {
        *point + self.vector
    }
}

#[library_family(IsIsometry)]
impl Isometry {
    pub fn transform_vector(&self, vector: &Vector) -> Vector {
        self.rotation.transform_vector(vector)
    }
    pub fn transform_point(&self, point: &Point) -> Point {
        self.rotation.transform_point(point) + self.translation.vector
    }
}
