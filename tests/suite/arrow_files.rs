//! Files as other tools write them, and our own.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use device_elt::{DeviceArray, DeviceElt, Result, arrow60};
use glam::DVec2;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::support::*;

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
#[device_elt(transparent)]
struct Id(i64);

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
enum Payment {
    Card,
    #[device_elt(rename = "no charge")]
    Free,
}

#[derive(DeviceElt, Clone, Debug, PartialEq)]
struct Trip {
    trip_id: Id,
    #[device_elt(rename = "Fare amount", decimals = 2)]
    cents: i32,
    #[device_elt(unit = "ms")]
    pickup: i64,
    #[device_elt(unit = "days")]
    day: i16,
    passengers: Option<u8>,
    payment: Payment,
    plate: [u8; 4],
    place: DVec2,
    refund: Option<Payment>,
    length: Duration,
}

/// The counterpart of the rows in files_of_tools.py.
fn trips() -> [Trip; 2] {
    let first = Trip {
        trip_id: Id(7),
        cents: 1250,
        pickup: 1_000_000_000_123,
        day: 10,
        passengers: Some(2),
        payment: Payment::Card,
        plate: *b"AB12",
        place: DVec2::new(1.5, 2.0),
        refund: None,
        length: Duration::from_millis(120_005),
    };
    let second = Trip {
        trip_id: Id(8),
        cents: -5,
        pickup: -1000,
        day: -1,
        passengers: None,
        payment: Payment::Free,
        plate: *b"\0\xffzz",
        place: DVec2::new(-3.0, 0.1),
        refund: None,
        length: Duration::ZERO,
    };
    [first, second]
}

fn read<T: DeviceElt>(columns: &[(&str, ArrayRef)]) -> Result<Vec<T>> {
    arrow60::upload(&device(), &[RecordBatch::try_from_iter(columns.to_vec()).unwrap()])?.to_vec()
}

fn values<T: DeviceElt>(array: impl Array + 'static) -> Result<Vec<T>> {
    read(&[("value", Arc::new(array))])
}

#[test]
#[ignore = "needs pandas, polars, pyarrow and duckdb"]
fn what_four_tools_write_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let script = include_str!("../files_of_tools.py");
    assert!(Command::new("python3").args(["-c", script]).arg(folder.path()).status().unwrap().success());
    for tool in ["pyarrow", "pandas", "polars", "duckdb"] {
        let file = File::open(folder.path().join(tool).with_extension("parquet")).unwrap();
        let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap();
        let batches: Vec<_> = reader.map(|batch| batch.unwrap()).collect();
        let read =
            arrow60::upload::<Trip>(&device(), &batches).unwrap_or_else(|error| panic!("{tool}: {error}"));
        assert_eq!(read.to_vec().unwrap(), trips(), "{tool}");
    }
    for file in ["pandas.arrow", "polars.arrow"] {
        let read = DeviceArray::<Trip>::load(&device(), folder.path().join(file));
        assert_eq!(read.unwrap().to_vec().unwrap(), trips(), "{file}");
    }
}

#[test]
fn attributes_shape_what_is_written() {
    let batch = arrow60::download(&upload(&device(), &trips())).unwrap();
    assert_eq!(&*batch["trip_id"], &Int64Array::from(vec![7, 8]));
    let fares = Decimal128Array::from(vec![1250, -5]).with_precision_and_scale(38, 2).unwrap();
    assert_eq!(&*batch["Fare amount"], &fares);
    assert_eq!(&*batch["payment"], &DictionaryArray::<Int8Type>::from_iter(["Card", "no charge"]));
    assert_eq!(arrow60::upload::<Trip>(&device(), &[batch]).unwrap().to_vec().unwrap(), trips());
}

#[test]
fn a_name_matches_loosely_only_where_that_is_unambiguous() {
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Pair {
        a_b: u8,
        ab: u8,
    }
    let column = |name, value: u8| (name, Arc::new(UInt8Array::from(vec![value])) as ArrayRef);
    assert_eq!(read::<Pair>(&[column("ab", 1), column("A B", 2)]).unwrap(), [Pair { a_b: 2, ab: 1 }]);
    assert_error(read::<Pair>(&[column("ab", 1)]), &["\"a_b\"", "missing"]);
    assert_error(read::<Pair>(&[column("AB", 1)]), &["\"AB\"", "for it or for \"a_b\""]);
    assert_error(read::<u8>(&[column("Value", 1), column("VALUE", 2)]), &["\"Value\" and \"VALUE\""]);

    #[derive(DeviceElt, Debug, PartialEq)]
    enum Prefix {
        Mb,
        MB,
    }
    assert_eq!(values::<Prefix>(StringArray::from(vec!["MB"])).unwrap(), [Prefix::MB]);
    assert_error(
        values::<Prefix>(StringArray::from(vec!["Mb", "mb"])),
        &["row 1", "may mean \"Mb\" or \"MB\""],
    );
}

#[test]
fn numbers_are_converted_only_if_they_stay_exact() {
    assert_eq!(values::<i64>(Int8Array::from(vec![-128])).unwrap(), [-128]);
    assert_eq!(values::<u128>(UInt64Array::from(vec![u64::MAX])).unwrap(), [u64::MAX.into()]);
    assert_eq!(values::<f64>(Float32Array::from(vec![-0.1])).unwrap(), [f64::from(-0.1f32)]);
    assert!(values::<f32>(Float64Array::from(vec![f64::NAN])).unwrap()[0].is_nan());
    assert_error(values::<u8>(Int64Array::from(vec![255, 256])), &["row 1", "\"value\"", "256", "u8"]);
    assert_error(values::<u64>(Int32Array::from(vec![0, -1])), &["row 1", "-1"]);
    assert_error(values::<f32>(Float64Array::from(vec![0.5, f64::INFINITY, 0.1])), &["row 2", "0.1", "f32"]);
    assert_error(values::<f32>(Int32Array::from(vec![1 << 24, (1 << 24) + 1])), &["row 1", "16777217"]);
    assert_error(values::<f64>(Int64Array::from(vec![i64::MIN, i64::MAX])), &["row 1"]);
    assert_error(values::<i32>(Float64Array::from(vec![3.0, f64::NAN])), &["row 1", "NaN"]);
    assert_error(values::<half::bf16>(Float32Array::from(vec![1.5, 1.001])), &["row 1"]);
}

#[test]
fn times_and_decimals_come_in_the_stated_unit() {
    #[derive(DeviceElt, Debug, PartialEq)]
    #[device_elt(transparent)]
    struct Seconds(#[device_elt(unit = "s")] Option<i32>);
    assert_eq!(
        values::<Seconds>(Date32Array::from(vec![Some(2), None])).unwrap(),
        [Some(172_800), None].map(Seconds)
    );
    assert_error(values::<Seconds>(TimestampMillisecondArray::from(vec![-3000, 1500])), &["row 1", "1500"]);
    assert_error(values::<Seconds>(Date32Array::from(vec![30_000])), &["row 0", "i32"]);
    assert_error(values::<i64>(TimestampSecondArray::from(vec![1])), &["Timestamp", "unit = "]);
    assert_error(
        values::<Duration>(DurationNanosecondArray::from(vec![5, -1])),
        &["row 1", "-1", "Duration"],
    );

    #[derive(DeviceElt, Debug, PartialEq)]
    #[device_elt(transparent)]
    struct Cents(#[device_elt(decimals = 2)] i64);
    let thousandths = |values| Decimal128Array::from(values).with_precision_and_scale(9, 3).unwrap();
    assert_eq!(values::<Cents>(thousandths(vec![-1230])).unwrap(), [Cents(-123)]);
    assert_eq!(values::<Cents>(Int64Array::from(vec![5])).unwrap(), [Cents(500)]);
    assert_error(values::<Cents>(thousandths(vec![10, 11])), &["row 1", "2 decimals"]);
    assert_error(values::<i64>(thousandths(vec![1000, 1500])), &["row 1", "without `decimals`"]);
}

#[test]
fn dictionaries_binaries_and_lists_fill_what_they_fit() {
    let keys = || Int32Array::from(vec![Some(1), None, Some(0), Some(1)]);
    let numbers = DictionaryArray::<Int32Type>::new(keys(), Arc::new(Int64Array::from(vec![None, Some(40)])));
    assert_eq!(values::<Option<i64>>(numbers.clone()).unwrap(), [Some(40), None, None, Some(40)]);
    assert_error(values::<u8>(numbers), &["row 1", "null"]);
    let no_entries = DictionaryArray::new(Int32Array::new_null(2), Arc::new(Float64Array::new_null(0)));
    assert_eq!(values::<Option<Payment>>(no_entries).unwrap(), [None; 2]);

    assert_error(
        values::<[u8; 2]>(BinaryArray::from(vec![&b"ab"[..], b"c"])),
        &["row 1", "2 bytes", "has 1"],
    );
    let lists =
        ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1), Some(2)]), Some(vec![])]);
    assert_eq!(values::<Option<DVec2>>(lists.slice(0, 1)).unwrap(), [Some(DVec2::new(1.0, 2.0))]);
    assert_error(values::<Option<DVec2>>(lists), &["row 1", "2 items"]);
}

#[test]
fn a_saved_array_comes_back_with_its_shape() {
    let device = device();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trips.arrow");
    for shape in [&[2, 3][..], &[], &[4, 0]] {
        let rows = Vec::from_iter(trips().into_iter().cycle().take(shape.iter().product()));
        upload(&device, &rows).reshape(shape).unwrap().save(&path).unwrap();
        let loaded = DeviceArray::<Trip>::load(&device, &path).unwrap();
        assert_eq!((loaded.shape(), loaded.to_vec().unwrap()), (shape, rows));
        assert_error(DeviceArray::<u8>::load(&device, &path), &["\"value\"", "missing"]);
    }
}

#[test]
fn a_save_that_fails_leaves_the_old_file_and_one_that_works_keeps_its_permissions() {
    let device = device();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kinds.arrow");
    let mut array = upload(&device, &[Payment::Free]);
    array.save(&path).unwrap();
    fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    array.save(&path).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);

    array.fields_mut().tag.fill(&9).unwrap();
    assert_error(array.save(&path), &["row 0", "9"]);
    assert_eq!(DeviceArray::<Payment>::load(&device, &path).unwrap().to_vec().unwrap(), [Payment::Free]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_error(array.save(folder.path().join("nowhere/kinds.arrow")), &["saving", "nowhere"]);

    let whole = fs::read(&path).unwrap();
    for len in [0, 5, whole.len() / 2, whole.len() - 1] {
        fs::write(&path, &whole[..len]).unwrap();
        assert_error(DeviceArray::<Payment>::load(&device, &path), &["loading", "kinds.arrow"]);
    }
}

#[test]
fn an_interval_is_a_duration_unless_it_has_months() {
    use arrow_array::types::IntervalMonthDayNanoType as Interval;
    let intervals = |months| {
        arrow_array::IntervalMonthDayNanoArray::from(vec![
            Interval::make_value(0, 0, 0),
            Interval::make_value(months, 2, 5),
        ])
    };
    assert_eq!(values::<Duration>(intervals(0)).unwrap(), [Duration::ZERO, Duration::new(2 * 86_400, 5)]);
    assert_error(values::<Duration>(intervals(1)), &["row 1", "has months"]);
}
