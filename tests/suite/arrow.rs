//! Record batches, and Parquet files to and from pyarrow, which `python3` must be able to import.

use std::array::from_fn;
use std::fmt::Debug;
use std::fs::File;
use std::marker::PhantomData;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Schema};
use device_elt::param::ArrayMut;
use device_elt::{Complex, DeviceArray, DeviceElt, Error, Layout, Packed, Result};
use half::{bf16, f16};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::support::{Particle, Vec3, assert_error, device, particles, upload};

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
enum Kind {
    Ground,
    Water,
    Building,
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
enum Shape {
    Point,
    Circle(f32),
    Box { size: [u16; 2], solid: bool },
}

#[derive(DeviceElt, Clone, Debug, PartialEq)]
struct Everything {
    id: u64,
    offset: isize,
    mass: f64,
    alive: bool,
    letter: char,
    half: f16,
    brain: bf16,
    wide: i128,
    marker: PhantomData<u8>,
    pos: Vec3,
    pair: (i8, bool),
    grid: [[i16; 2]; 3],
    nothing: ([u8; 0], [(); 2]),
    colours: [Packed<u8, 3>; 2],
    wave: Complex<f64>,
    reading: Option<f32>,
    target: Option<Vec3>,
    flags: [Option<bool>; 3],
    span: Option<[i32; 2]>,
    nested: Option<Option<u8>>,
    seen: Option<()>,
    kind: Kind,
    guess: Option<Kind>,
    shapes: [Option<Shape>; 2],
    outcome: Result<u16, Kind>,
}

/// The counterpart of `row` in parquet_peer.py.
fn everything(n: usize) -> Everything {
    let kind = |n: usize| [Kind::Ground, Kind::Water, Kind::Building][n % 3];
    let shape = |n: usize| {
        let solid = Shape::Box { size: [(n % 1000) as u16, 7], solid: n % 5 < 2 };
        [Some(Shape::Point), Some(Shape::Circle(n as f32 / 2.0)), Some(solid), None][n % 4]
    };
    let single = n as f32;
    let double = n as f64;
    let unless = |period| !n.is_multiple_of(period);
    Everything {
        id: u64::MAX - n as u64,
        offset: -(n as isize),
        mass: double / 4.0,
        alive: unless(3),
        letter: ['a', 'é', '€', '🦀'][n % 4],
        half: f16::from_f32(single % 100.0 / 2.0),
        brain: bf16::from_f32(single % 100.0),
        wide: -(n as i128) << 70,
        marker: PhantomData,
        pos: Vec3 { x: single, y: single + 0.25, z: -single },
        pair: (((n % 200) as i16 - 100) as i8, n % 7 < 3),
        grid: from_fn(|outer| from_fn(|inner| (n % 1000 + 10 * outer + inner) as i16)),
        nothing: ([], [(); 2]),
        colours: from_fn(|outer| Packed(from_fn(|lane| (n + 3 * outer + lane) as u8))),
        wave: Complex::new(double, -0.5 * double),
        reading: unless(5).then_some(single / 8.0),
        target: unless(7).then_some(Vec3 { x: 1.0, y: single, z: 3.0 }),
        flags: from_fn(|item| [None, Some(false), Some(true)][(n / 2 + item) % 3]),
        span: unless(4).then_some([n as i32, -(n as i32)]),
        nested: [None, Some(None), Some(Some(n as u8))][n % 3],
        seen: unless(2).then_some(()),
        kind: kind(n + 2),
        guess: unless(2).then_some(kind(n)),
        shapes: [shape(n), shape(n / 3)],
        outcome: if unless(6) { Ok((n % 999) as u16) } else { Err(kind(n / 6)) },
    }
}

fn everythings(len: usize) -> Vec<Everything> {
    (0..len).map(everything).collect()
}

/// The script is part of the binary, so that it travels to a GPU machine.
#[track_caller]
fn pyarrow(action: &str, file: &Path, rows: usize) {
    let mut command = Command::new("python3");
    command.args(["-c", include_str!("../parquet_peer.py"), action]).arg(file).arg(rows.to_string());
    let output =
        command.env_remove("PYTHONOPTIMIZE").output().expect("these tests need python3 with pyarrow");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn write_parquet(file: &Path, batch: &RecordBatch) {
    let mut writer = ArrowWriter::try_new(File::create(file).unwrap(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

fn read_parquet(file: &Path) -> Vec<RecordBatch> {
    ParquetRecordBatchReader::try_new(File::open(file).unwrap(), 999).unwrap().map(Result::unwrap).collect()
}

fn import<T: DeviceElt>(batches: &[RecordBatch]) -> Result<DeviceArray<T>> {
    DeviceArray::from_record_batches(&device(), batches)
}

fn export<T: DeviceElt>(records: &[T]) -> RecordBatch {
    upload(&device(), records).to_record_batch().unwrap()
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

/// Imports an element that is the one column `value`.
fn values<T: DeviceElt>(array: impl Array + 'static) -> Result<Vec<T>> {
    import(&[batch([("value", Arc::new(array))])])?.to_vec()
}

fn structs<const N: usize>(fields: [(&str, ArrayRef); N], valid: &[bool]) -> StructArray {
    let (fields, arrays, _) = StructArray::from(batch(fields)).into_parts();
    StructArray::new(fields, arrays, Some(NullBuffer::from(valid)))
}

/// Names the first row that differs, where `assert_eq` would print them all.
#[track_caller]
fn assert_rows<T: DeviceElt + Debug + PartialEq>(array: Result<DeviceArray<T>>, expected: &[T]) {
    let found = array.unwrap().to_vec().unwrap();
    assert_eq!(found.len(), expected.len());
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "row {row}");
    }
}

#[test]
fn files_that_pyarrow_wrote_are_read() {
    for action in ["write", "write-plain"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        pyarrow(action, file.path(), 5000);
        let batches = read_parquet(file.path());
        assert_eq!(matches!(batches[0]["grid"].data_type(), DataType::List(_)), action == "write-plain");
        assert_rows(import(&batches), &everythings(5000));
    }
}

#[test]
fn pyarrow_reads_our_schema_and_values() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let batch = export(&everythings(7001));
    assert_eq!(*batch.schema(), Layout::of::<Everything>().arrow_schema());
    batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    write_parquet(file.path(), &batch);
    pyarrow("check", file.path(), 7001);
    assert_rows(import(&read_parquet(file.path())), &everythings(7001));
}

#[test]
fn batches_of_any_offset_and_length_are_joined() {
    let records = everythings(20_000);
    let mut rng = SmallRng::seed_from_u64(8);
    let whole = export(&records);
    let mut batches = Vec::new();
    let mut expected = Vec::new();
    for longest in [0, 3, 70, 9000].repeat(6) {
        let start = rng.random_range(0..11_000);
        let len = rng.random_range(0..=longest);
        batches.push(whole.slice(start, len));
        expected.extend_from_slice(&records[start..][..len]);
    }
    assert_rows(import(&batches), &expected);
}

#[test]
fn columns_match_by_name_in_each_batch() {
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Trip {
        metres: u32,
        r#type: Option<i8>,
        #[device_elt(skip)]
        note: String,
    }
    let first = record_batch!(
        ("type", Int8, [Some(1), None]),
        ("note", Utf8, ["a", "b"]),
        ("metres", UInt32, [7, 8])
    );
    let second = record_batch!(("metres", UInt32, [9]), ("type", Null, 1));
    let trips = [(7, Some(1)), (8, None), (9, None)];
    let trips = trips.map(|(metres, r#type)| Trip { metres, r#type, note: String::new() });
    assert_rows(import(&[first.unwrap(), second.unwrap()]), &trips);
}

#[test]
fn a_view_on_another_stream_is_exported_flat() {
    let device = device();
    let records = particles(120_000);
    let array = upload(&device, &records).reshape(&[300, 400]).unwrap();
    let stream = device.new_stream().unwrap();
    assert_eq!(array.to_record_batch().unwrap().num_rows(), 120_000);

    let batch = array.on(&stream).view(13..).unwrap().to_record_batch().unwrap();
    let ys = batch["pos"].as_struct()["y"].as_primitive::<Float32Type>();
    let records = &records[13..];
    assert!(ys.iter().eq(records.iter().map(|record| Some(record.pos.y))));
    assert!(batch["alive"].as_boolean().iter().eq(records.iter().map(|record| Some(record.alive))));
}

#[test]
fn no_rows_and_no_columns_work() {
    assert_eq!(import::<Everything>(&[]).unwrap().shape(), [0]);
    let empty = export::<Everything>(&[]);
    assert_eq!((empty.num_rows(), empty.num_columns()), (0, 23));
    assert_rows::<Everything>(import(&[empty]), &[]);

    let units = export(&[(); 5]);
    assert_eq!((units.num_rows(), units.num_columns()), (5, 0));
    assert_rows(import(&[units, export(&particles(2))]), &[(); 7]);

    let options = RecordBatchOptions::new().with_row_count(Some(usize::MAX));
    let endless = RecordBatch::try_new_with_options(Schema::empty().into(), vec![], &options).unwrap();
    assert_error(import::<()>(&[endless.clone(), endless]), &["overflows at batch 1"]);
}

#[test]
fn an_element_without_fields_is_the_column_value() {
    assert_eq!(export(&[1.5f32, 2.5]), batch([("value", create_array!(Float32, [1.5, 2.5]))]));
    assert_eq!(export(&[Some(4usize), None]), batch([("value", create_array!(UInt64, [Some(4), None]))]));
    assert_eq!(
        values::<u128>(FixedSizeBinaryArray::try_from(vec![&[255; 16]]).unwrap()).unwrap(),
        [u128::MAX]
    );

    let names = |layout: &Layout| -> Vec<_> {
        layout.arrow_schema().fields().iter().map(|field| field.name().clone()).collect()
    };
    for layout in [Layout::of::<Option<Vec3>>(), Layout::of::<[Vec3; 2]>(), Layout::of::<Kind>()] {
        assert_eq!(names(layout), ["value"]);
    }
    assert_eq!(names(Layout::of::<(u8, (), Vec3)>()), ["0", "2"]);
    assert_eq!(names(Layout::of::<Complex<f32>>()), ["re", "im"]);
    assert_eq!(names(Layout::of::<Shape>()), ["tag", "Circle", "Box"]);
}

#[test]
fn what_lies_under_a_null_is_ignored_and_becomes_zero() {
    let device = device();
    // Leaves ones in the staging buffer, which the import takes next.
    upload(&device, &[u64::MAX; 999]).to_vec().unwrap();
    let fields: [(_, ArrayRef); 2] = [
        ("0", create_array!(UInt32, [Some(0xD800), Some(65), None])),
        ("1", create_array!(Utf8, ["Lava", "Water", "Building"])),
    ];
    let batch = batch([("value", Arc::new(structs(fields, &[false, true, false])))]);
    let array = DeviceArray::<Option<(char, Kind)>>::from_record_batches(&device, &[batch]).unwrap();
    assert_eq!(array.to_vec().unwrap(), [None, Some(('A', Kind::Water)), None]);
    let zero = ('\0', Kind::Ground);
    assert_eq!(array.fields().Some.0.to_vec().unwrap(), [zero, ('A', Kind::Water), zero]);
}

#[test]
fn only_the_payload_of_the_named_variant_is_read() {
    let shapes = |tags: [&str; 3]| {
        let circles = structs([("0", create_array!(Float32, [Some(1.0), Some(2.0), None]))], &[true; 3]);
        let tags = Arc::new(StringArray::from(tags.to_vec()));
        import::<Shape>(&[batch([
            ("Circle", Arc::new(circles)),
            ("Box", create_array!(Null, 3)),
            ("tag", tags),
        ])])
    };
    let array = shapes(["Point", "Circle", "Point"]).unwrap();
    assert_eq!(array.to_vec().unwrap(), [Shape::Point, Shape::Circle(2.0), Shape::Point]);
    assert_eq!(array.fields().Circle.0.to_vec().unwrap(), [0.0, 2.0, 0.0]);
    assert_error(shapes(["Point", "Point", "Circle"]), &[r#"row 2, field "Circle.0": it is null"#]);
    assert_error(shapes(["Point", "Box", "Circle"]), &[r#"row 1, field "Box": it is null, but the tag"#]);
}

#[test]
fn variant_names_come_as_any_strings_or_dictionary() {
    let names = vec!["Water", "Ground"];
    let kinds = [Kind::Water, Kind::Ground];
    assert_eq!(values::<Kind>(LargeStringArray::from(names.clone())).unwrap(), kinds);
    assert_eq!(values::<Kind>(StringViewArray::from(names)).unwrap(), kinds);

    let entries = create_array!(LargeUtf8, [Some("Lava"), Some("Building"), None, Some("Water")]);
    let keys =
        UInt64Array::new(vec![0, 3, 1, 99, 2].into(), Some(vec![true, true, true, false, true].into()));
    let dictionary = DictionaryArray::new(keys, entries);
    let expected = [Some(Kind::Water), Some(Kind::Building), None, None];
    assert_eq!(values::<Option<Kind>>(dictionary.slice(1, 4)).unwrap(), expected);
    assert_error(values::<Kind>(dictionary.slice(4, 1)), &["row 0", "it is null"]);
    assert_error(values::<Kind>(dictionary), &["row 0", r#""Lava" is not a variant of Kind"#, "Ground"]);
    assert_error(values::<Kind>(UInt8Array::from(vec![0])), &["Utf8", "it is UInt8"]);
}

#[test]
fn an_enum_of_many_variants_gets_wider_keys() {
    #[rustfmt::skip]
    #[derive(DeviceElt, Debug, PartialEq)]
    enum Square {
        A0, A1, A2, A3, A4, A5, A6, A7, A8, A9, B0, B1, B2, B3, B4, B5, B6, B7, B8, B9, C0, C1, C2, C3, C4, C5,
        C6, C7, C8, C9, D0, D1, D2, D3, D4, D5, D6, D7, D8, D9, E0, E1, E2, E3, E4, E5, E6, E7, E8, E9, F0, F1,
        F2, F3, F4, F5, F6, F7, F8, F9, G0, G1, G2, G3, G4, G5, G6, G7, G8, G9, H0, H1, H2, H3, H4, H5, H6, H7,
        H8, H9, I0, I1, I2, I3, I4, I5, I6, I7, I8, I9, J0, J1, J2, J3, J4, J5, J6, J7, J8, J9, K0, K1, K2, K3,
        K4, K5, K6, K7, K8, K9, L0, L1, L2, L3, L4, L5, L6, L7, L8, L9, M0, M1, M2, M3, M4, M5, M6, M7, M8, M9,
    }
    let batch = export(&[Square::M9, Square::A1]);
    assert_eq!(batch["value"].as_dictionary::<Int16Type>().keys().values(), &[129, 1]);
    assert_rows(import(&[batch]), &[Square::M9, Square::A1]);
}

#[test]
fn lists_of_any_length_serve_if_each_has_the_arrays() {
    let item = Arc::new(Field::new("whatever", DataType::Int32, true));
    let items = create_array!(Int32, [None, Some(1), Some(2), None, Some(3), Some(4), Some(5), None]);
    let valid = Some(vec![true, true, false, true, true].into());
    let lists = LargeListArray::new(item, OffsetBuffer::from_lengths([1, 2, 1, 2, 2]), items, valid);
    let expected = [Some(Packed([1, 2])), None, Some(Packed([3, 4]))];
    assert_eq!(values::<Option<Packed<i32, 2>>>(lists.slice(1, 3)).unwrap(), expected);
    assert_error(values::<[i32; 2]>(lists.slice(3, 2)), &[r#"row 1, field "value[]": it is null"#]);
    assert_error(values::<[i32; 2]>(lists), &["row 0", "2 items were expected, but the list has 1"]);
}

#[test]
fn arrays_in_an_option_come_as_either_kind_of_list() {
    let lists = [Some([Some(1), Some(2)]), None, Some([Some(3), None])];
    let lists = FixedSizeListArray::from_iter_primitive::<UInt8Type, _, _>(lists, 2);
    assert_eq!(values::<Option<[Option<u8>; 2]>>(lists.slice(1, 2)).unwrap(), [None, Some([Some(3), None])]);

    let records = [Some([[1u8, 2, 3], [4, 5, 6]]), None, Some([[7; 3], [8; 3]])];
    let batch = export(&records);
    let last = batch["value"].as_list::<i64>().value(2).as_list::<i64>().value(1);
    assert_eq!(last.as_primitive::<UInt8Type>().values(), &[8; 3]);
    assert_rows(import(&[batch]), &records);
}

#[test]
fn a_missing_repeated_or_mistyped_column_is_named_even_without_rows() {
    let whole = export(&particles(0));
    let error = import::<Particle>(&[whole.clone(), whole.project(&[0, 1, 3, 4]).unwrap()]);
    assert!(matches!(&error, Err(Error::Column { path, .. }) if path == "mass"));
    assert_error(error, &["missing from batch 1", "charge"]);
    let repeated = whole.project(&[0, 1, 1, 2, 3, 4]).unwrap();
    assert_error(import::<Particle>(&[repeated]), &[r#"column "id""#, "more than one"]);

    let pairs = [export(&[([(1u8, 2f32); 2],)])];
    assert_error(
        import::<([(u8, bool); 2],)>(&pairs),
        &[r#"column "0[].1": Boolean was expected"#, "is Float32"],
    );
    assert_error(import::<([(u8, f32, u8); 2],)>(&pairs), &[r#"column "0[].2": it is missing"#]);
    assert_error(
        import::<([(u8, f32); 3],)>(&pairs),
        &[r#"column "0": a list of 3 items"#, "is FixedSizeList(2"],
    );
    assert_error(import::<(Vec3,)>(&pairs), &[r#"column "0": Struct"#]);
    assert_error(values::<bool>(UInt8Array::from(vec![1])), &["Boolean was expected"]);
    assert_error(values::<i64>(TimestampSecondArray::from(vec![1])), &["Int64 was expected", "Timestamp"]);
}

#[test]
fn the_first_bad_row_of_all_batches_is_named_and_nothing_leaks() {
    let device = device();
    let pairs = |null: u32, surrogate: u32| {
        let numbers = Int64Array::from_iter((0..200_000).map(|row| (row != null).then_some(1)));
        let codes =
            UInt32Array::from_iter_values((0..200_000).map(|row| 0xD800 * u32::from(row == surrogate)));
        let whole = batch([("0", Arc::new(numbers)), ("1", Arc::new(codes))]);
        let batches = [whole.slice(0, 70_001), whole.slice(70_001, 129_999)];
        DeviceArray::<(i64, char)>::from_record_batches(&device, &batches)
    };
    assert_error(
        pairs(70_003, 190_000),
        &[r#"row 70003, field "0": it is null, but the field is not an Option"#],
    );
    assert_error(pairs(150_001, 150_000), &[r#"row 150000, field "1": 55296 is not a char"#]);
    device.synchronize().unwrap();
    assert_eq!(device.memory_stats().live_bytes, 0);
}

#[test]
fn an_invalid_value_that_a_kernel_left_is_an_error() {
    let device = device();
    let source = r#"extern "C" __global__ void spoil(ArrayMut<Particle> p, ArrayMut<char32_t> c) {
        if (thread_index() == 0) *(unsigned char*)&p.alive[90041] = 2, c[1] = 0x110000;
    }"#;
    let spoil = device.kernel::<(ArrayMut<Particle>, ArrayMut<char>)>("spoil", source).unwrap();
    let mut particles = upload(&device, &particles(100_000));
    let mut chars = upload(&device, &['a'; 2]);
    // SAFETY: both rows exist.
    unsafe { spoil.launch(1, (&mut particles, &mut chars)).unwrap() };
    assert_error(particles.to_record_batch(), &[r#"row 90041, field "alive": 2 is not a bool"#]);
    assert_error(chars.to_record_batch(), &[r#"row 1, field "value": 1114112 is not a char"#]);
}

#[test]
fn an_invalid_tag_is_an_error_unless_it_is_inactive() {
    let mut array = upload(&device(), &[None, Some(Shape::Point), Some(Shape::Point)]);
    array.fields_mut().Some.0.fields_mut().tag.copy_from(&[9, 0, 3]).unwrap();
    assert_error(array.to_record_batch(), &[r#"row 2, field "value.tag": 3 is not a tag of Shape"#]);
    let valid = array.view(..2).unwrap().to_record_batch().unwrap();
    assert_rows(import(&[valid]), &[None, Some(Shape::Point)]);
    array.fields_mut().tag.set(1, &2).unwrap();
    assert_error(array.to_record_batch(), &[r#"row 1, field "value": 2 is not a tag of Option"#]);
}

#[test]
fn what_an_inactive_field_holds_is_not_exported() {
    let mut array = upload(&device(), &[Some(7u16), Some(8)]);
    array.fields_mut().tag.set(0, &0).unwrap();
    let batch = array.to_record_batch().unwrap();
    assert_eq!(batch["value"].as_primitive::<UInt16Type>().values(), &[0, 8]);
}
