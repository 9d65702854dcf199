//! Durations, ranges, addresses, boxes and rigid transforms.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::Saturating;
use std::time::Duration;

use device_elt::{DeviceArray, DeviceElt, device};
use nalgebra::{Isometry3, IsometryMatrix2, Point2, Point3, Vector2, Vector3};

use crate::support::*;

#[test]
fn durations_are_stds() {
    let pairs = [(0, 0), (1_999_999_999, 1), (3_000_000_001, 2_999_999_999), (u64::MAX, 77)];
    same_as_host!(pairs.map(|(a, b)| (Duration::from_nanos(a), Duration::from_nanos(b))), |(a, b)| {
        let made = (Duration::new(1, 2_500_000_000), Duration::from_millis(b.subsec_nanos().into()));
        let numbers =
            (a.as_secs(), a.as_millis(), a.as_micros(), a.as_nanos(), a.as_secs_f32(), a.as_secs_f64());
        (a + b, a - b, a * 7, a / 3, b.checked_sub(a), a > b, a.min(b), a.is_zero(), made, numbers)
    });
}

#[test]
fn a_second_of_nanoseconds_is_no_duration() {
    let mut array = DeviceArray::<Duration>::zeroed(&device(), 2).unwrap();
    array.fields_mut().nanos.set(1, &1_000_000_000).unwrap();
    assert_error(array.to_vec(), &["row 1", "1000000000 nanoseconds"]);
}

#[test]
fn ranges_are_stored_as_far_as_they_have_run() {
    let rows = [(2u8..5, 3i64..=3), (9..9, 0..=4)];
    let mut array = upload(&device(), &rows);
    let step = device!(|(open, closed): &mut (std::ops::Range<u8>, std::ops::RangeInclusive<i64>)| {
        *open = if open.contains(&3) { 0..1 } else { open.clone() };
        closed.next();
    });
    array.iter_mut().for_each(step).unwrap();
    let mut exhausted = 3..=3;
    exhausted.next();
    let expected = [(0..1, exhausted), (9..9, 1..=4)];
    assert_eq!(array.to_vec().unwrap(), expected);
    assert_eq!(upload(&device(), &expected).to_vec().unwrap(), expected);
}

#[test]
fn saturating_numbers_saturate() {
    same_as_host!([(100i8, 100i8), (-128, 3)].map(|(a, b)| (Saturating(a), Saturating(b))), |(a, b)| {
        let mut sum = a;
        sum += b;
        (sum, a - b, a * b, a / b, -a, a & b, a < b)
    });
}

#[test]
fn addresses_are_matched_compared_and_taken_apart() {
    let addresses = [IpAddr::from([10, 0, 0, 7]), IpAddr::from([0x2001, 0xdb8, 0, 0, 0, 0, 0, 1])];
    same_as_host!(addresses, |address| match address {
        IpAddr::V4(four) => (
            four.octets()[3],
            four == Ipv4Addr::LOCALHOST,
            IpAddr::V4(Ipv4Addr::from_bits(four.to_bits() + 1))
        ),
        IpAddr::V6(six) => (six.octets()[0], six > Ipv6Addr::LOCALHOST, address),
    });
}

#[test]
fn a_box_is_reached_through() {
    #[derive(DeviceElt, Debug, PartialEq)]
    struct Parcel {
        weight: Box<f32>,
        size: Box<(u8, u8)>,
    }
    let mut parcels = upload(&device(), &[Parcel { weight: Box::new(1.5), size: Box::new((2, 3)) }]);
    parcels.iter_mut().for_each(device!(|parcel| *parcel.weight *= f32::from(parcel.size.1))).unwrap();
    assert_eq!(parcels.get(0).unwrap(), Parcel { weight: Box::new(4.5), size: Box::new((2, 3)) });
}

#[test]
fn isometries_move_points_and_vectors() {
    same_as_host!([Isometry3::new(Vector3::new(1.0f32, 2.0, 3.0), Vector3::new(0.3, -0.2, 0.9))], |pose| {
        let point = Point3::new(0.5, -4.0, 2.0);
        (pose.transform_point(&point), pose.transform_vector(&point.coords), pose.translation.vector.y, pose)
    });
    same_as_host!([IsometryMatrix2::new(Vector2::new(1.0f64, 2.0), 0.7)], |pose| {
        let point = Point2::new(0.5, -4.0);
        (
            pose.transform_point(&point),
            pose.translation.transform_point(&point),
            *pose.rotation.matrix(),
            pose,
        )
    });
}
