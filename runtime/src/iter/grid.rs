//! Arrays as device code sees them by position.

use std::ops::Index;

use super::sources::Indices;
use super::{DeviceIter, Indexed};
use crate::array::{ArrayBase, Reborrow, Storage, View};
use crate::element::DeviceElt;
use crate::error::Result;
use crate::memory::Stream;
use crate::{Bundle, device, device_fn};

/// A slice with a shape, which is indexed by position, on the host and in device code. A closure that captures
/// [`array.as_grid()`](ArrayBase::as_grid) sees one. Elements along the last axis are neighbours in memory.
///
/// ```
/// use device_elt::{Device, DeviceArray, device};
///
/// let device = Device::new()?;
/// let heat = DeviceArray::from_slice(&device, &[0.0f32, 0.0, 0.0, 0.0, 8.0, 0.0])?.reshape(&[2, 3])?;
/// let grid = heat.as_grid()?;
/// let spread = device.positions([2, 3]).map(device!(|at| {
///     let around = [[0, -1], [0, 1], [-1, 0], [1, 0]].map(|offset| *grid.clamped(at, offset));
///     around.iter().sum::<f32>() / 4.0
/// }));
/// assert_eq!(spread.collect()?.to_vec()?, [0.0, 2.0, 0.0, 2.0, 2.0, 2.0]);
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Bundle, Debug)]
pub struct Grid<'a, T, const RANK: usize> {
    items: &'a [T],
    shape: [usize; RANK],
}

impl<T, const RANK: usize> Clone for Grid<'_, T, RANK> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const RANK: usize> Copy for Grid<'_, T, RANK> {}

#[device_fn]
impl<'a, T, const RANK: usize> Grid<'a, T, RANK> {
    /// A grid over `items`, or `None` unless `shape` holds exactly that many elements.
    pub fn new(items: &'a [T], shape: [usize; RANK]) -> Option<Self> {
        let mut volume = 1usize;
        for extent in shape {
            volume = volume.checked_mul(extent)?;
        }
        (volume == items.len()).then_some(Self { items, shape })
    }

    /// Its extent along each axis.
    pub fn shape(&self) -> [usize; RANK] {
        self.shape
    }

    /// The element at `position`, or `None` if that is outside the grid.
    pub fn get(&self, position: [usize; RANK]) -> Option<&'a T> {
        let mut row = 0usize;
        for (index, extent) in position.into_iter().zip(self.shape) {
            if index >= extent {
                return None;
            }
            row = row.wrapping_mul(extent).wrapping_add(index);
        }
        self.items.get(row)
    }

    /// The element that is `offset` away from `position`, or `None` if that is outside the grid.
    pub fn neighbour(&self, position: [usize; RANK], offset: [isize; RANK]) -> Option<&'a T> {
        let mut moved = position;
        for (index, offset) in moved.iter_mut().zip(offset) {
            *index = index.checked_add_signed(offset)?;
        }
        self.get(moved)
    }

    /// Like [`neighbour`](Self::neighbour), but a position outside the grid moves to the nearest edge.
    ///
    /// # Panics
    /// If the grid is empty.
    pub fn clamped(&self, position: [usize; RANK], offset: [isize; RANK]) -> &'a T {
        self.at(std::array::from_fn(|axis| {
            position[axis].saturating_add_signed(offset[axis]).min(self.shape[axis].saturating_sub(1))
        }))
    }

    /// Like [`neighbour`](Self::neighbour), but past one edge it goes on from the opposite one.
    ///
    /// # Panics
    /// If the grid is empty.
    pub fn wrapped(&self, position: [usize; RANK], offset: [isize; RANK]) -> &'a T {
        self.at(std::array::from_fn(|axis| wrapped_index(position[axis], offset[axis], self.shape[axis])))
    }

    fn at(&self, position: [usize; RANK]) -> &'a T {
        let Some(item) = self.get(position) else {
            panic!("position out of bounds: the shape is {:?} but the position is {position:?}", self.shape)
        };
        item
    }
}

#[device_fn]
impl<T, const RANK: usize> Index<[usize; RANK]> for Grid<'_, T, RANK> {
    type Output = T;

    fn index(&self, position: [usize; RANK]) -> &T {
        self.at(position)
    }
}

/// Wraps `index + offset` into `0..extent`. It divides only past an edge, since a GPU divides slowly.
#[device_fn]
fn wrapped_index(index: usize, offset: isize, extent: usize) -> usize {
    match index.checked_add_signed(offset) {
        Some(moved) if moved < extent || extent == 0 => moved,
        Some(moved) => moved % extent,
        None if offset < 0 && extent > 0 => extent - 1 - (offset.unsigned_abs() - index - 1) % extent,
        None => index,
    }
}

#[device_fn]
fn position_of<const RANK: usize>(mut row: usize, shape: [usize; RANK]) -> [usize; RANK] {
    let mut position = [0; RANK];
    for axis in (0..RANK).rev() {
        // A shape with rows has no extent of zero. Saying so spares the kernel a way to panic.
        let extent = shape[axis].max(1);
        position[axis] = if axis == 0 { row } else { row % extent };
        row /= extent;
    }
    position
}

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// A value that a closure can capture, and then sees as a [`Grid`]. It fails unless the array has `RANK` axes.
    pub fn as_grid<'s, 'a, const RANK: usize>(&'s self) -> Result<GridOnDevice<View<'a, T>, [usize; RANK]>>
    where
        S: Reborrow<'s, 'a>,
    {
        Ok(GridOnDevice { items: self.reborrow(), shape: self.dims()? })
    }
}

impl Stream {
    /// A chain of every position in `shape`, in row-major order. It collects to an array of that shape, and can be
    /// zipped with such an array.
    pub fn positions<const RANK: usize>(
        &self,
        shape: [usize; RANK],
    ) -> DeviceIter<impl Indexed<Item = [usize; RANK], Value = [usize; RANK]>> {
        DeviceIter::new(Indices { stream: self, shape }).map(device!(move |row| position_of(row, shape)))
    }
}
