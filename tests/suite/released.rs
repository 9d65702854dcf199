//! What users have stored with a release. `tests/released` has files that 20b6b2a wrote; they are never rewritten.

use device_elt::param::ArrayMut;
use device_elt::{Complex, Device, DeviceElt, Packed, Program};

use crate::support::*;

#[derive(DeviceElt, Clone, Debug, PartialEq)]
enum Shape {
    Point,
    Circle(f32),
    Box { sides: [u16; 2] },
}

#[derive(DeviceElt, Clone, Debug, PartialEq)]
struct Item {
    id: u128,
    letter: char,
    shape: Shape,
    weight: Option<f64>,
    nested: Option<Option<bool>>,
    corners: [(i8, Complex<f32>); 2],
    colour: Packed<u8, 4>,
}

fn items() -> Vec<Item> {
    let item = |(row, shape): (u8, Shape)| Item {
        id: u128::MAX - u128::from(row),
        letter: ['a', 'ö', '∑'][usize::from(row)],
        shape,
        weight: (row != 1).then_some(0.1),
        nested: [None, Some(None), Some(Some(true))][usize::from(row)],
        corners: [(-1, Complex::new(0.5, row.into())), (2, Complex::new(3.0, 4.0))],
        colour: Packed([row, 1, 2, 3]),
    };
    (0..).zip([Shape::Point, Shape::Circle(2.5), Shape::Box { sides: [3, 4] }]).map(item).collect()
}

/// Of `extern "C" __global__ void grow(ArrayMut<Item> items)`, which doubles each weight, by NVRTC 12.6 for
/// `compute_61`, behind the release's header.
const KERNEL: &str = include_str!("../released/grow.ptx");

#[test]
#[cfg(feature = "arrow")]
fn its_parquet_file_opens_whole_and_has_todays_schema() {
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, include_bytes!("../released/items.parquet")).unwrap();
    let reader = parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
    let batches: Vec<_> = reader.build().unwrap().map(Result::unwrap).collect();
    assert_eq!(batches[0].schema().fields(), device_elt::arrow60::schema::<Item>().fields());
    assert_eq!(device_elt::arrow60::upload::<Item>(&device(), &batches).unwrap().to_vec().unwrap(), items());
}

#[test]
fn its_kernel_has_every_marker_of_todays_header() {
    let header = Program::default().with_type::<Item>().header().unwrap();
    let markers: Vec<_> = header
        .lines()
        .filter_map(|line| line.strip_prefix("DEVICE_ELT_MARKER(")?.strip_suffix(')'))
        .collect();
    assert!(markers.len() > 5 && markers.iter().all(|marker| KERNEL.contains(marker)), "{markers:?}");
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn gpu_that_loads_its_kernel_runs_it() {
    let device = Device::cuda(0).unwrap();
    let mut expected = items();
    let mut array = upload(&device, &expected);
    // SAFETY: it is PTX, and each thread checks its index and changes only its own row.
    unsafe {
        device
            .load(KERNEL)
            .unwrap()
            .kernel::<(ArrayMut<Item>,)>("grow")
            .unwrap()
            .launch(3, (&mut array,))
            .unwrap()
    };
    expected.iter_mut().filter_map(|item| item.weight.as_mut()).for_each(|weight| *weight *= 2.0);
    assert_eq!(array.to_vec().unwrap(), expected);
}
