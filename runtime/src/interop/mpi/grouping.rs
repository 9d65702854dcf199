//! Puts the rows for each rank side by side, on the device.

use crate::array::{DeviceArray, View};
use crate::element::DeviceElt;
use crate::error::{Error, Result, same_shape};
use crate::kernel::param::{Array, ArrayMut};
use crate::kernel::{Kernel, cpp_type};
use crate::ops::{RowIndex, check_indices, gather, sorted_order};

pub(super) struct Grouped<T> {
    /// The rows, grouped by destination. Within a group they keep their order.
    pub(super) array: DeviceArray<T>,
    /// How many rows go to each rank. The counts add up to the array's length.
    pub(super) counts: Vec<usize>,
}

impl<T: DeviceElt> Grouped<T> {
    pub(super) fn new<I: RowIndex>(
        array: View<'_, T>,
        destinations: View<'_, I>,
        ranks: usize,
    ) -> Result<Self> {
        let stream = array.stream();
        same_shape(array.shape(), destinations.shape())?;
        let destinations = array.on_same_stream(&destinations, "the array of destinations")?;
        check_indices(destinations, ranks, None).map_err(|error| match error {
            Error::IndexOutOfBounds { index, .. } => {
                Error::invalid(format!("destination {index} is out of range for {ranks} ranks"))
            }
            other => other,
        })?;

        let order = sorted_order(destinations, ranks.next_power_of_two().ilog2())?;
        let find_starts = Kernel::<(Array<I>, Array<u32>, ArrayMut<usize>)>::builtin(
            stream,
            "find_group_starts",
            &format!("using Destination = {};", cpp_type::<I>()),
            include_str!("grouping.cu"),
        )?;
        let mut starts = DeviceArray::unwritten(stream, &[ranks])?;
        // SAFETY: `order` holds rows of `destinations`, and each thread writes only its own start.
        unsafe { find_starts.launch(ranks, (destinations, &order, &mut starts))? };
        // A group's rows are read in rising order, so packing them first would gain little.
        let array = gather(array, order.as_view(), false)?;

        let bounds = [starts.to_vec()?, vec![array.len()]].concat();
        let counts = bounds.windows(2).map(|group| group[1].checked_sub(group[0])).collect::<Option<_>>();
        let counts =
            counts.ok_or_else(|| Error::invalid("the destinations changed while they were sorted"))?;
        Ok(Self { array, counts })
    }
}
