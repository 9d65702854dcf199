//! Where kernels in C++ meet device code in Rust.

use device_elt::param::ArrayMut;
use device_elt::{DeviceArray, DeviceElt, device};

use crate::support::*;

#[test]
fn a_reduction_in_cpp_gives_an_earlier_kernels_panic() {
    let device = device();
    for stream in [&*device, &device.new_stream().unwrap()] {
        let quotients = stream.indices(5000).map(device!(|i| 100 / (i as u32 ^ 4000))).collect().unwrap();
        // SAFETY: the body adds unsigned numbers.
        let total = unsafe { quotients.on(&device).reduce(0, (), "return a + b;") };
        assert_error(total, &["attempt to divide by zero", "row 4000"]);
        device.synchronize().unwrap();
    }
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
enum Signal {
    Off,
    Level(u8),
    Broken,
}

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
struct Lamp {
    is_lit: bool,
    signal: Signal,
    letter: char,
}

/// One for each byte that is no tag of `Signal`.
const SPOILED_ROWS: usize = 253;

#[test]
fn an_invalid_bool_from_cpp_is_true_and_an_invalid_tag_is_the_last_variant() {
    let device = device();
    let source = r#"extern "C" __global__ void spoil(ArrayMut<Lamp> lamps) {
        size_t i = thread_index();
        if (i >= len(lamps)) return;
        *(unsigned char*)&lamps.is_lit[i] = 2 + i;
        *(unsigned char*)&lamps.signal.tag[i] = 3 + i;
        lamps.letter[i] = 0xD800 + i;
    }"#;
    let spoil = device.kernel::<(ArrayMut<Lamp>,)>("spoil", source).unwrap();
    let mut spoiled = DeviceArray::<Lamp>::zeroed(&device, SPOILED_ROWS).unwrap();
    // SAFETY: each thread checks its index, and writes only its own row.
    unsafe { spoil.launch(SPOILED_ROWS, (&mut spoiled,)).unwrap() };

    let seen = spoiled.iter().map(device!(|lamp| {
        let signal = match lamp.signal {
            Signal::Off => 0,
            Signal::Level(level) => level,
            Signal::Broken => 9,
        };
        ([10, 20][lamp.is_lit as usize], !lamp.is_lit, lamp.is_lit == (signal == 9), lamp.letter.is_ascii())
    }));
    assert_eq!(seen.collect().unwrap().to_vec().unwrap(), [(20, false, true, false); SPOILED_ROWS]);
    assert_eq!(spoiled.iter().filter(device!(|lamp| lamp.is_lit)).count().unwrap(), SPOILED_ROWS);
    let flipped = spoiled.iter().map(device!(|lamp| lamp.is_lit ^ true)).collect().unwrap();
    assert_eq!(flipped.to_vec().unwrap(), [false; SPOILED_ROWS]);
    assert_error(spoiled.iter().map(device!(|lamp| lamp.letter)).max(), &["is not a char"]);
}
