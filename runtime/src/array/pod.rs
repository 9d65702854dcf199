//! Arrays of structs, for kernels that have a struct of their own.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::{DeviceArray, View, ViewMut};
use crate::error::{Error, Result};
use crate::memory::Stream;

/// Every allocation is aligned to at least this.
const MAX_ALIGNMENT: usize = 256;

/// Plain structs that lie whole on a device, one after another, as C lays them out. It is for a C++ kernel that takes a
/// pointer to its own struct. In Rust, declare that parameter as a `Flat<Pod<T>>` or a `FlatMut<Pod<T>>`.
///
/// ```
/// use device_elt::param::{FlatMut, Pod};
/// use device_elt::{Device, PodArray};
///
/// const SOURCE: &str = r#"
/// struct Span { float low, high; };
/// extern "C" __global__ void widen(Span* spans, Span by) {
///     if (threadIdx.x == 0) spans->low += by.low, spans->high += by.high;
/// }"#;
/// type Span = [f32; 2]; // or a `repr(C)` struct that derives bytemuck's `Pod`
///
/// let device = Device::new()?;
/// let mut spans = PodArray::from_slice(&device, &[[1.0, 2.0]])?;
/// let widen = device.kernel::<(FlatMut<Pod<Span>>, Pod<Span>)>("widen", SOURCE)?;
/// // SAFETY: one thread changes the one span.
/// unsafe { widen.launch(1, (&mut spans, Pod([-0.5, 0.5])))? };
/// assert_eq!(spans.to_vec()?, [[0.5, 2.5]]);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct PodArray<T> {
    bytes: DeviceArray<u8>,
    element: PhantomData<T>,
}

impl<T: Pod> PodArray<T> {
    /// Uploads `structs`. `stream` may be a [`Device`](crate::Device), for its default stream.
    pub fn from_slice(stream: &Stream, structs: &[T]) -> Result<Self> {
        DeviceArray::from_slice(stream, bytemuck::cast_slice(structs)).map(Self::over)
    }

    /// `len` structs whose bytes are zeros.
    pub fn zeroed(stream: &Stream, len: usize) -> Result<Self> {
        let too_large = Error::TooLarge { rows: len, row_bytes: size_of::<T>() };
        DeviceArray::zeroed(stream, len.checked_mul(size_of::<T>()).ok_or(too_large)?).map(Self::over)
    }

    fn over(bytes: DeviceArray<u8>) -> Self {
        const {
            assert!(size_of::<T>() > 0, "a C++ struct has at least one byte");
            assert!(align_of::<T>() <= MAX_ALIGNMENT, "a struct may be aligned to at most 256 bytes");
        }
        Self { bytes, element: PhantomData }
    }

    /// The number of structs.
    pub fn len(&self) -> usize {
        self.bytes.len() / size_of::<T>()
    }

    /// Whether it has no structs.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Downloads all structs.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let out_of_memory = |()| Error::OutOfHostMemory { requested: self.bytes.len() };
        let mut structs = bytemuck::try_zeroed_vec(self.len()).map_err(out_of_memory)?;
        self.bytes.copy_to(bytemuck::cast_slice_mut(&mut structs))?;
        Ok(structs)
    }

    /// A view of the structs' bytes, through which they can be copied, lent or downloaded in part.
    pub fn bytes(&self) -> View<'_, u8> {
        self.bytes.as_view()
    }

    /// A mutable view of the structs' bytes.
    pub fn bytes_mut(&mut self) -> ViewMut<'_, u8> {
        self.bytes.as_view_mut()
    }

    pub(crate) fn rows(&self) -> Result<super::Rows<'_>> {
        self.bytes.rows()
    }
}

impl<T: Pod> fmt::Debug for PodArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} whole of {} on {}", self.len(), std::any::type_name::<T>(), self.bytes.device())
    }
}
