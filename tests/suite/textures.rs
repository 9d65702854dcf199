//! Reading through textures.

use device_elt::param::{ArrayMut, Texture};
use device_elt::{Complex, DeviceArray, DeviceElt, Packed};

use crate::support::*;

#[derive(DeviceElt, Clone, Debug, PartialEq)]
#[allow(clippy::type_complexity)]
struct Texel {
    signed: (i8, i16, i32, i64, isize),
    unsigned: (u8, u16, u32, u64, usize),
    others: (f32, f64, bool, char, half::f16, Option<i8>),
    vectors: (
        Packed<f32, 4>,
        Packed<i8, 2>,
        Packed<u8, 4>,
        Packed<i16, 4>,
        Packed<u16, 2>,
        Packed<i32, 4>,
        Packed<f64, 2>,
    ),
    complex: (Complex<f32>, Complex<f64>),
}

fn texel(row: usize) -> Texel {
    let n = (row as i64 - 300).wrapping_mul(0x0123_4567_89ab_cdef);
    let f = n as f32;
    let d = n as f64 / 3.0;
    Texel {
        signed: (n as _, n as _, n as _, n, !n as _),
        unsigned: (n as _, n as _, n as _, n as _, !n as _),
        others: (
            f,
            d,
            n & 2 == 0,
            ['a', '\u{10ffff}'][row % 2],
            half::f16::from_f32(row as f32),
            (n & 1 == 0).then_some(-3),
        ),
        vectors: (
            Packed([f, 1.0, 2.0, -f]),
            Packed([n as _, -1]),
            Packed([1, 2, 255, n as _]),
            Packed([-1, n as _, 3, -4]),
            Packed([65_535, n as _]),
            Packed([-1, 2, n as _, 4]),
            Packed([d, -d]),
        ),
        complex: (Complex::new(f, 0.5), Complex::new(0.25, d)),
    }
}

#[test]
fn a_texture_gives_back_every_format_from_any_row() {
    let source = r#"extern "C" __global__ void fetch(Texture<Texel> from, ArrayMut<Texel> to) {
        size_t i = thread_index();
        if (i < len(from)) store(to, i, load(from, i));
    }"#;
    let device = device();
    let texels = (0..1500).map(texel).collect::<Vec<_>>();
    let array = upload(&device, &texels);
    let fetch = device.kernel::<(Texture<Texel>, ArrayMut<Texel>)>("fetch", source).unwrap();
    for rows in [0..1500, 1..700, 513..1499, 9..9] {
        let mut fetched = DeviceArray::zeroed(&device, rows.len()).unwrap();
        // SAFETY: both have a row for each thread that passes the test.
        unsafe { fetch.launch(1500, (array.view(rows.clone()).unwrap(), &mut fetched)).unwrap() };
        assert_eq!(fetched.to_vec().unwrap(), texels[rows]);
    }
}

#[test]
fn stalled_a_texture_sees_later_writes_and_outlives_its_array() {
    let source = r#"extern "C" __global__ void add(Texture<Particle> from, ArrayMut<double> sum) {
        if (thread_index() == 0) sum[0] += from.mass[1];
    }"#;
    let device = device();
    let add = device.kernel::<(Texture<Particle>, ArrayMut<f64>)>("add", source).unwrap();
    let gate = Gate::new(&device);
    let mut array = upload(&device, &particles(2));
    let mut sum = upload(&device, &[0.0]);
    // SAFETY: one thread reads row 1 and writes row 0.
    unsafe {
        add.launch(1, (&array, &mut sum)).unwrap();
        array.set(1, &particle(20)).unwrap();
        gate.stall(&device);
        add.launch(1, (&array, &mut sum)).unwrap();
    }
    drop((array, add));
    gate.open();
    assert_eq!(sum.get(0).unwrap(), 10.5);
}

#[test]
fn a_leaf_without_a_format_is_refused() {
    assert_error(
        device().kernel::<(Texture<(u8, Packed<f32, 3>)>,)>("any", ""),
        &[r#"field "1""#, "Packed<f32, 3>", "no texture format"],
    );
}
