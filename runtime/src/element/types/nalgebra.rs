//! nalgebra's fixed-size types. A matrix is an array of its columns.

use std::any::type_name;

use nalgebra::{ArrayStorage, Point, Quaternion, Rotation, SMatrix, SVector, Scalar, Translation};

use crate::element::{DeviceElt, Name, Node};

/// Short vectors keep their `x`, `y`, `z` and `w`.
fn describe_matrix<T: DeviceElt, const R: usize, const C: usize>() -> Node {
    match (R, C) {
        (1..=4, 1) => {
            let name = Name::derived::<SVector<T, R>>(&format!("Vector{R}"), &[&type_name::<T>()]);
            Node::record(name, &["x", "y", "z", "w"].map(|axis| (axis, T::describe()))[..R])
        }
        (_, 1) => <[T; R]>::describe(),
        _ => <[[T; R]; C]>::describe(),
    }
}

stored_as!(
    [T: DeviceElt, const R: usize, const C: usize] SMatrix<T, R, C> => [[T; R]; C], describe_matrix::<T, R, C>(),
    |matrix| &matrix.data.0, |columns| Ok(Self::from_array_storage(ArrayStorage(columns))),
    // SAFETY: a fixed-size matrix holds only its array of columns.
    plain: unsafe { Plain::wrapping::<[[T; R]; C]>() }
);
stored_as!(
    [T: DeviceElt + nalgebra::Scalar, const D: usize] Point<T, D> => SVector<T, D>, SVector::<T, D>::describe(),
    |point| &point.coords, |coords| Ok(Self { coords }),
    plain: __plain_struct!(coords: SVector<T, D>)
);
stored_as!(
    [T: DeviceElt] nalgebra::Unit<T> => T, T::describe(),
    |unit| unit.as_ref(), |value| Ok(Self::new_unchecked(value)),
    // SAFETY: `new_unchecked` is safe, and only wraps its value.
    plain: unsafe { Plain::wrapping::<T>() }
);

#[derive(DeviceElt)]
#[device_elt(name = "Quaternion")]
pub struct Ijkw<T> {
    pub i: T,
    pub j: T,
    pub k: T,
    pub w: T,
}

impl<T: Scalar> From<&Quaternion<T>> for Ijkw<T> {
    fn from(quaternion: &Quaternion<T>) -> Self {
        let [[i, j, k, w]] = quaternion.coords.data.0.clone();
        Self { i, j, k, w }
    }
}

stored_as!(
    [T: DeviceElt + nalgebra::Scalar] Quaternion<T> => Ijkw<T>, Ijkw::<T>::describe(),
    |quaternion| &quaternion.into(), |Ijkw { i, j, k, w }| Ok(Self::new(w, i, j, k)),
    plain: __plain_struct!(coords: SVector<T, 4>)
);

stored_as!(
    [T: DeviceElt + nalgebra::Scalar, const D: usize] Rotation<T, D> => SMatrix<T, D, D>, SMatrix::<T, D, D>::describe(),
    |rotation| rotation.matrix(), |matrix| Ok(Self::from_matrix_unchecked(matrix)),
    // SAFETY: `from_matrix_unchecked` is safe, and only wraps its matrix.
    plain: unsafe { Plain::wrapping::<SMatrix<T, D, D>>() }
);
stored_as!(
    [T: DeviceElt, const D: usize] Translation<T, D> => SVector<T, D>, SVector::<T, D>::describe(),
    |translation| &translation.vector, |vector| Ok(Self { vector }),
    plain: __plain_struct!(vector: SVector<T, D>)
);

#[derive(DeviceElt)]
pub struct Isometry<R, T> {
    pub rotation: R,
    pub translation: T,
}

/// C++ knows an isometry by nalgebra's alias, as `Isometry3_f32` or `IsometryMatrix3_f32`.
fn describe_isometry<T: DeviceElt, R: DeviceElt, const D: usize>() -> Node {
    let rotation = R::describe();
    let kind = if type_name::<R>().contains("Rotation") { "IsometryMatrix" } else { "Isometry" };
    let name = Name::derived::<nalgebra::Isometry<T, R, D>>(&format!("{kind}{D}"), &[&type_name::<T>()]);
    Node::record(name, &[("rotation", rotation), ("translation", Translation::<T, D>::describe())])
}

stored_as!(
    [T: DeviceElt + Clone, R: DeviceElt + Clone, const D: usize]
    nalgebra::Isometry<T, R, D> => Isometry<R, Translation<T, D>>, describe_isometry::<T, R, D>(),
    |isometry| &Isometry {
        rotation: isometry.rotation.clone(),
        translation: Translation { vector: isometry.translation.vector.clone() },
    },
    |Isometry { rotation, translation }| Ok(Self { rotation, translation }),
    plain: __plain_struct!(rotation: R, translation: Translation<T, D>)
);
