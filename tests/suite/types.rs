//! The element types, in transfers, views and kernels.

use std::marker::PhantomData;
use std::num::{NonZero, Wrapping};

use device_elt::{Channel, Complex, DeviceArray, DeviceElt, Layout, Packed};
use half::{bf16, f16};

use crate::support::*;

fn paths<T: DeviceElt>() -> Vec<&'static str> {
    Layout::of::<T>().leaves().iter().map(|leaf| leaf.path()).collect()
}

#[derive(DeviceElt, Clone, Debug, PartialEq)]
#[repr(u8)]
enum Shape {
    Point = 200,
    Circle(f32) = 7,
    Box { size: [u16; 2], solid: bool } = 9,
}

#[test]
fn leaves_are_ordered_as_declared() {
    assert_eq!(paths::<Particle>(), ["pos.x", "pos.y", "pos.z", "id", "mass", "charge", "alive"]);
    assert_eq!(paths::<(u8, ((), [i8; 2]))>(), ["0", "1.1.0", "1.1.1"]);
    assert_eq!(paths::<Shape>(), ["tag", "Circle.0", "Box.size.0", "Box.size.1", "Box.solid"]);
    assert_eq!(paths::<f32>(), [""]);
    let table = "(u8, f64): 2 columns, 9 bytes a row\n  column  type  bytes  texture\n  0       u8        1  1 x u8\n  1       f64       8  2 x i32";
    assert_eq!(Layout::of::<(u8, f64)>().to_string(), table);
}

#[test]
fn texture_formats_follow_the_table() {
    use Channel::*;
    fn formats<T: DeviceElt>() -> Vec<Option<(Channel, usize)>> {
        Layout::of::<T>()
            .leaves()
            .iter()
            .map(|leaf| leaf.texture_format().map(|f| (f.channel, f.channels)))
            .collect()
    }
    let narrow = [I8, I16, I32, U8, U16, U32, F32, U8, U32].map(|channel| Some((channel, 1)));
    assert_eq!(formats::<(i8, i16, i32, u8, u16, u32, f32, bool, char)>(), narrow);
    assert_eq!(
        formats::<(i64, f64, isize, u64, usize)>(),
        [I32, I32, I32, U32, U32].map(|channel| Some((channel, 2)))
    );
    assert_eq!(
        formats::<(Packed<f32, 4>, Complex<f32>, Complex<f64>)>(),
        [Some((F32, 4)), Some((F32, 2)), Some((I32, 4))]
    );
    assert_eq!(formats::<(Packed<u8, 3>, Packed<f64, 4>, u128)>(), [None; 3]);
}

#[test]
fn scalars_keep_their_extremes() {
    let low = (i8::MIN, i16::MIN, i32::MIN, i64::MIN, isize::MIN, i128::MIN, f32::MIN_POSITIVE, false, '\0');
    let high = (i8::MAX, i16::MAX, i32::MAX, i64::MAX, isize::MAX, i128::MAX, f32::INFINITY, true, char::MAX);
    Copier::new("Tuple<int8_t, short, int, int64_t, ptrdiff_t, __int128, float, bool, char32_t>")
        .check(&[low, high, low, high]);
    let unsigned = (u8::MAX, u16::MAX, u32::MAX, u64::MAX, usize::MAX, u128::MAX - 1, f64::MIN);
    Copier::new("Tuple<uint8_t, uint16_t, unsigned, uint64_t, size_t, unsigned __int128, double>")
        .check(&[Default::default(), unsigned]);
}

#[test]
fn types_without_bytes_keep_their_count() {
    #[derive(DeviceElt, Clone, Debug, PartialEq)]
    struct Unit;
    #[derive(DeviceElt, Clone, Debug, PartialEq)]
    struct Gaps((), u8, [f64; 0], Unit, PhantomData<String>, [Unit; 2], u32);

    Copier::new("Unit").check(&[Unit, Unit, Unit]);
    let gaps = |n| Gaps((), n, [], Unit, PhantomData, [Unit, Unit], 9);
    Copier::new("Gaps").check(&[gaps(1), gaps(2), gaps(3)]);
    assert_eq!(
        transform::<_, usize>(&[gaps(1), gaps(2)], ["Gaps", "size_t"], "out[i] = len(in._3) + len(in._2);")
            .unwrap(),
        [4, 4]
    );
    let device = device();
    assert_eq!(
        DeviceArray::<()>::zeroed(&device, usize::MAX).unwrap().try_clone().unwrap().len(),
        usize::MAX
    );
    assert_eq!(device.memory_stats().live_bytes, 0);
}

#[test]
fn a_kernel_tests_reads_and_builds_variants() {
    let shapes = [Shape::Point, Shape::Circle(3.0), Shape::Box { size: [4, 5], solid: true }];
    Copier::new("Shape").check(&shapes);
    let body = "Shape s = load(in, i);
        if (s.is_Point()) store(out, i, Shape::make_Box({{1, 2}}, false));
        if (in.tag[i] == Shape::Tag::Circle) store(out, i, Shape::make_Circle(in.Circle._0[i] * 2));
        if (s.is_Box()) store(out, i, Shape::make_Circle(s.Box.size[1] + in.Box.size[0][i]));";
    let expected = [Shape::Box { size: [1, 2], solid: false }, Shape::Circle(6.0), Shape::Circle(9.0)];
    assert_eq!(transform::<_, Shape>(&shapes, ["Shape"; 2], body).unwrap(), expected);

    let body = "using R = Result<float, Option<short>>;
        auto o = load(in, i);
        store(out, i, o.is_Some() ? R::make_Ok(o.Some._0) : R::make_Err(Option<short>::make_Some(-4)));";
    let results = transform::<_, Result<f32, Option<i16>>>(
        &[Some(2u8), None],
        ["Option<uint8_t>", "Result<float, Option<short>>"],
        body,
    );
    assert_eq!(results.unwrap(), [Ok(2.0), Err(Some(-4))]);
}

#[test]
fn tags_are_indices_and_inactive_fields_are_zero() {
    let device = device();
    let shapes: Vec<_> =
        (0..5000).map(|row| if row < 2500 { Shape::Circle(1.0) } else { Shape::Point }).collect();
    let array = upload(&device, &shapes);
    assert_eq!(array.fields().tag.view(2499..2501).unwrap().to_vec().unwrap(), [1, 0]);
    assert_eq!(array.fields().Circle.0.view(2500..).unwrap().to_vec().unwrap(), [0.0; 2500]);
    assert_eq!(DeviceArray::<Shape>::zeroed(&device, 1).unwrap().get(0).unwrap(), Shape::Point);
    assert_eq!(upload(&device, &[None, Some(3u8)]).fields().Some.0.to_vec().unwrap(), [0, 3]);
}

#[test]
fn an_invalid_value_is_an_error_with_its_row_and_field() {
    let spoil = "store(out, i, load(in, i)); if (i == 41 || i > 100000) *(unsigned char*)&out.alive[i] = 2;";
    assert_error(
        transform::<_, Particle>(&particles(200_000), ["Particle"; 2], spoil),
        &[r#"row 41, field "alive": 2 is not a bool"#],
    );
    let surrogate = transform::<_, [char; 2]>(
        &[0u8; 2],
        ["uint8_t", "FixedArray<char32_t, 2>"],
        "out[i][i] = 0xD800 * i;",
    );
    assert_error(surrogate, &[r#"row 1, field "1": 55296 is not a char"#]);

    let device = device();
    let mut shapes = upload(&device, &[(0u8, Shape::Point), (0, Shape::Point)]);
    shapes.fields_mut().1.fields_mut().tag.set(1, &3).unwrap();
    assert_error(shapes.get(1), &[r#"row 1, field "1": 3 is not a tag of Shape"#]);
    assert_error(
        DeviceArray::<(u8, NonZero<u32>)>::zeroed(&device, 2).unwrap().to_vec(),
        &["row 0", r#""1""#, "NonZero<u32>"],
    );
}

#[test]
fn only_the_active_variant_is_validated() {
    let spoil = "*(unsigned char*)&out.Box.solid[i] = 9; out.tag[i] = in[i];";
    assert_eq!(
        transform::<_, Shape>(&[0u8, 1], ["uint8_t", "Shape"], spoil).unwrap(),
        [Shape::Point, Shape::Circle(0.0)]
    );
    assert_error(
        transform::<_, Shape>(&[0u8, 2], ["uint8_t", "Shape"], spoil),
        &[r#"row 1, field "Box.solid""#],
    );
}

#[test]
fn wrappers_look_like_what_they_wrap() {
    let value = (Wrapping(250u8), NonZero::new(-3i64).unwrap(), None::<NonZero<u16>>, 5 as std::ffi::c_long);
    Copier::new("Tuple<uint8_t, long long, Option<uint16_t>, long>").check(&[value, value]);
}

#[test]
fn packed_vectors_and_complex_numbers_are_one_column() {
    type Vectors =
        (u8, Packed<f32, 4>, Packed<u8, 3>, Packed<i16, 2>, Packed<f64, 3>, Packed<u64, 4>, Complex<f64>);
    assert_eq!(paths::<Vectors>().len(), 7);
    let value: Vectors = (
        1,
        Packed([2.0, 3.0, 4.0, 5.0]),
        Packed([6, 7, 8]),
        Packed([-9, 10]),
        Packed([0.5; 3]),
        Packed([1, 2, 3, 4]),
        Complex::new(1.0, 2.0),
    );
    let cpp = "Tuple<uint8_t, float4, uchar3, short2, double3, ulonglong4, Complex<double>>";
    Copier::new(cpp).check(&[Vectors::default(), value, value]);
    let body = "static_assert(alignof(float4) == 16); out[i] = in._6[i] * in._6[i] + Complex<double>{in._1[i].w, 1.0 * in._2[i].z};";
    assert_eq!(
        transform::<_, Complex<f64>>(&[value], [cpp, "Complex<double>"], body).unwrap(),
        [Complex::new(2.0, 12.0)]
    );
}

#[test]
fn sixteen_bit_floats_convert_as_the_half_crate_does() {
    let floats: Vec<f32> = (0..0x7f80_0000u32)
        .step_by(0x7000)
        .flat_map(|bits| [f32::from_bits(bits), -f32::from_bits(bits + 1)])
        .collect();
    let body = "f16 h = in[i]; bf16 b = in[i]; store(out, i, {h, b, h, b});";
    let converted =
        transform::<_, (f16, bf16, f32, f32)>(&floats, ["float", "Tuple<f16, bf16, float, float>"], body)
            .unwrap();
    for (float, got) in floats.into_iter().zip(converted) {
        let (half, brain) = (f16::from_f32(float), bf16::from_f32(float));
        assert_eq!(got, (half, brain, half.to_f32(), brain.to_f32()), "{float:e}");
    }
}

#[test]
fn other_crates_vectors_have_no_padding_and_keep_their_names() {
    use nalgebra::{Matrix2x3, Point3, UnitQuaternion, Vector2};
    assert_eq!(paths::<glam::Vec3A>(), ["x", "y", "z"]);
    assert_eq!(Layout::of::<glam::Mat3A>().row_bytes(), 36);
    let affine = glam::Affine3A::from_rotation_translation(glam::Quat::from_rotation_x(1.0), glam::Vec3::Y);
    Copier::new("Tuple<Affine3A, DQuat, UVec2>")
        .check(&[(affine, glam::DQuat::from_rotation_z(2.0), glam::UVec2::X); 2]);

    let value = (
        Matrix2x3::new(1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0),
        UnitQuaternion::from_euler_angles(0.1f64, 0.2, 0.3),
        Point3::new(7i32, 8, 9),
    );
    let cpp = "Tuple<FixedArray<FixedArray<float, 2>, 3>, Quaternion, Vector3_i32>";
    Copier::new(cpp).check(&[value, value]);
    let picked = transform::<_, Vector2<f64>>(
        &[value],
        [cpp, "Vector2"],
        "auto v = load(in, i); store(out, i, {v._0[2][0] + 1.0 * v._2.y, v._1.w});",
    );
    assert_eq!(picked.unwrap(), [Vector2::new(11.0, value.1.w)]);
}

#[test]
fn the_widest_element_is_transferred() {
    let rows: Vec<[Packed<u64, 4>; 1024]> =
        (0..300).map(|row| std::array::from_fn(|item| Packed([row, item as u64, 0, 1]))).collect();
    let array = upload(&device(), &rows);
    assert_eq!(array.fields()[1000].get(299).unwrap(), Packed([299, 1000, 0, 1]));
    assert!(array.to_vec().unwrap() == rows);
}

#[test]
fn the_standard_librarys_types_and_rigid_transforms_reach_cpp() {
    use std::net::IpAddr;
    use std::ops::{Range, RangeInclusive};
    use std::time::Duration;

    #[derive(DeviceElt)]
    struct Visit {
        length: Duration,
        pages: Range<u16>,
        scores: RangeInclusive<f32>,
        from: IpAddr,
        clicks: Box<std::num::Saturating<u8>>,
        pose: nalgebra::Isometry3<f32>,
    }
    let visit = Visit {
        length: Duration::new(1, 2),
        pages: 3..4,
        scores: 5.0..=6.0,
        from: IpAddr::from([0, 0, 0, 7]),
        clicks: Box::new(std::num::Saturating(8)),
        pose: nalgebra::Isometry3::translation(0.0, 9.0, 0.0),
    };
    let body = "const Visit v = load(in, i);
        const Isometry3_f32 pose = v.pose;
        store(out, i, {{int(v.length.secs), int(v.length.nanos), v.pages.end, int(v.scores.start),
                        int(v.from.V4._0), v.clicks, int(pose.translation.y), int(pose.rotation.w)}});";
    let got = transform::<_, [i32; 8]>(&[visit], ["Visit", "FixedArray<int, 8>"], body);
    assert_eq!(got.unwrap(), [[1, 2, 4, 5, 7, 8, 9, 1]]);
}
