//! Compiling, checking and launching.

use device_elt::param::{Array, ArrayMut, Flat, FlatMut, Texture};
use device_elt::{Device, DeviceArray, Error, LaunchConfig, Packed, Program};

use crate::support::*;

const DRIFT: &str = r#"
__device__ float total(Array<Vec3> pos, size_t i) { return pos.x[i] + pos.y[i]; }
extern "C" __global__ void drift(ArrayMut<Particle> p, Vec3 wind, float dt) {
    size_t i = thread_index();
    if (i >= len(p)) return;
    p.pos.x[i] += wind.y * dt;
    Particle q = load(p, i);
    q.mass = total(p.pos, i);
    q.alive = !q.alive;
    store(p, i, q);
}"#;
type Drift = (ArrayMut<Particle>, Vec3, f32);

#[test]
fn a_kernel_updates_the_rows_of_its_view() {
    let device = device();
    let mut expected = particles(10_000);
    let mut array = upload(&device, &expected);
    let drift = device.kernel::<Drift>("drift", DRIFT).unwrap();
    // SAFETY: each thread touches only its own row.
    unsafe {
        drift.launch(9000, (array.view_mut(3..8000).unwrap(), Vec3 { x: 1.0, y: 4.0, z: 9.0 }, 0.5)).unwrap();
        drift.launch(0, (&mut array, Vec3::default(), 1.0)).unwrap();
        drift.launch(1, (&mut DeviceArray::zeroed(&device, 0).unwrap(), Vec3::default(), 1.0)).unwrap();
    }
    for p in &mut expected[3..8000] {
        p.pos.x += 2.0;
        (p.mass, p.alive) = ((p.pos.x + p.pos.y).into(), !p.alive);
    }
    assert_eq!(array.to_vec().unwrap(), expected);
}

#[test]
fn a_signature_that_differs_is_refused_by_parameter() {
    let device = device();
    let message =
        r#"kernel "drift" takes ArrayMut<Particle> as parameter 0, but was declared with Array<Particle>"#;
    assert_error(device.kernel::<(Array<Particle>, Vec3, f32)>("drift", DRIFT), &[message]);
    assert_error(
        device.kernel::<(ArrayMut<Particle>, Vec3, i32)>("drift", DRIFT),
        &["float as parameter 2", "with int"],
    );
    assert_error(
        device.kernel::<(ArrayMut<Particle>, Vec3)>("drift", DRIFT),
        &["parameter 2", "3 parameters", "declaration 2"],
    );
    assert_error(
        device.kernel::<(ArrayMut<Particle>, Vec3, f32, u8)>("drift", DRIFT),
        &["nothing as parameter 3"],
    );
    assert_error(
        device.kernel::<(ArrayMut<Particle>, (f32, f32, f32), f32)>("drift", DRIFT),
        &["Vec3 as parameter 1", "Tuple<float, float, float>"],
    );

    let raw = r#"extern "C" __global__ void raw(float* __restrict__ x) {}"#;
    assert_error(
        device.kernel::<(ArrayMut<f32>,)>("raw", raw),
        &["float* as parameter 0", "ArrayMut<float>"],
    );
    assert_error(device.kernel::<(Flat<f32>,)>("raw", raw), &["with const float*"]);
    device.kernel::<(FlatMut<f32>,)>("raw", raw).unwrap();
}

#[test]
fn an_unknown_or_unsafe_name_is_refused() {
    let device = device();
    assert_error(device.kernel::<Drift>("dirft", DRIFT), &[r#"kernel "dirft" is not in the source"#]);
    for name in ["", "drift); int x = (1", "a\nb", "1st"] {
        assert_error(device.kernel::<Drift>(name, DRIFT), &["is not a C++ identifier"]);
    }
    assert_error(device.compile(&Program::new("").define("A B", 1)), &["not a C++ identifier"]);
    assert_error(device.compile(&Program::new("").define("A", "1\n#error")), &["must end with its line"]);
}

#[test]
fn a_compile_error_cites_the_sources_own_line() {
    let source =
        "\n\nextern \"C\" __global__ void broken(Array<Particle> p) {\n    p.mass[0] = no_such_thing;\n}";
    let Err(Error::Compile { log, .. }) = device().kernel::<(Array<Particle>,)>("broken", source) else {
        panic!()
    };
    assert!(
        (log.contains("kernel.cu:4:") || log.contains("kernel.cu(4)")) && log.contains("no_such_thing"),
        "{log}"
    );
    let writes = r#"extern "C" __global__ void writes(Array<float> a) { a[0] = 1; }"#;
    assert!(matches!(device().kernel::<(Array<f32>,)>("writes", writes), Err(Error::Compile { .. })));
}

#[test]
fn the_surplus_threads_of_whole_warps_run() {
    let source = r#"namespace stats { __global__ void select(ArrayMut<unsigned long long> n) {
        atomicAdd(&n[0], 1ull), atomicMax(&n[1], (unsigned long long)thread_index()), atomicOr(&n[2], blockDim.x % 32ull);
    } }"#;
    let device = device();
    let mut counts = DeviceArray::<u64>::zeroed(&device, 3).unwrap();
    // SAFETY: it touches three rows, atomically.
    unsafe {
        device
            .kernel::<(ArrayMut<u64>,)>("stats::select", source)
            .unwrap()
            .launch(1000, (&mut counts,))
            .unwrap()
    };
    assert_eq!(counts.to_vec().unwrap(), [1024, 1023, 0]);
}

#[test]
fn a_flat_array_is_a_pointer_for_each_leaf() {
    let source = r#"extern "C" __global__ void flat(const float* x, const float* y, const float* z, const short* scale, double* sum, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) sum[i] = (x[i] + 2 * y[i] + 4 * z[i]) * scale[i];
    }"#;
    let device = device();
    let array = upload(&device, &particles(4));
    let mut out = upload(&device, &[(2i16, 0f64); 2]);
    let kernel = device.kernel::<(Flat<Vec3>, FlatMut<(i16, f64)>, i32)>("flat", source).unwrap();
    // SAFETY: both arrays have two rows.
    unsafe { kernel.launch(2, (array.fields().pos.view(2..).unwrap(), &mut out, 2)).unwrap() };
    assert_eq!(out.fields().1.to_vec().unwrap(), [-3.0, -5.0]);
}

#[test]
fn a_bad_launch_is_an_error_with_its_numbers() {
    let device = device();
    let other = Device::host().unwrap();
    let kernel = device.kernel::<Drift>("drift", DRIFT).unwrap();
    let mut array = upload(&device, &particles(3));
    // SAFETY: the kernel stays within its array, if it runs at all.
    let mut launch =
        |config: LaunchConfig| unsafe { kernel.launch(config, (&mut array, Vec3::default(), 1.0)) };
    assert_error(launch(LaunchConfig::grid([1; 3], [33, 32, 1])), &["1056", "1024"]);
    assert_error(launch(LaunchConfig::grid([1; 3], [1, 0, 1])), &["0 threads"]);
    assert_error(launch(LaunchConfig::grid([1; 3], [1, 1, 65])), &["65", "64"]);
    assert_error(launch(LaunchConfig::grid([1, 65_536, 1], [1; 3])), &["65536", "65535"]);
    assert_error(launch(LaunchConfig::threads(usize::MAX)), &["18446744073709551615 threads"]);
    assert_error(launch(LaunchConfig::threads(1).with_shared_bytes(1 << 20)), &["1048576 bytes"]);
    // SAFETY: as above.
    unsafe {
        assert_error(
            kernel.launch(3, (&mut upload(&other, &particles(3)), Vec3::default(), 1.0)),
            &["parameter 0", "another device"],
        );
        assert_error(
            kernel.on(&other).launch(3, (&mut upload(&other, &particles(3)), Vec3::default(), 1.0)),
            &["another device"],
        );
    }
    assert_eq!(array.to_vec().unwrap(), particles(3));
    assert_error(device.kernel::<([Packed<u64, 4>; 1024],)>("big", ""), &["32768 bytes of parameters"]);
}

#[test]
fn checked_mode_names_the_miss_and_touches_nothing() {
    let source = r#"extern "C" __global__ void poke(Texture<int> from, ArrayMut<Particle> p, size_t read, size_t write) {
        if (thread_index() == 0) p.pos.y[write] = from[read];
    }"#;
    type Poke = (Texture<i32>, ArrayMut<Particle>, usize, usize);
    let device = device();
    let poke = device
        .compile(&Program::new(source).kernel::<Poke>("poke").checked(true))
        .unwrap()
        .kernel::<Poke>("poke")
        .unwrap();
    let from = upload(&device, &[77]);
    let mut array = upload(&device, &particles(10));
    let mut expected = particles(10);
    // SAFETY: in checked mode, no index reaches past a view.
    let mut launch =
        |read, write| unsafe { poke.launch(1, (&from, array.view_mut(..5).unwrap(), read, write)) };
    assert_error(
        launch(0, 5),
        &[r#"kernel "poke", parameter 1, field "pos.y": index 5 is out of bounds for length 5"#],
    );
    assert_error(launch(0, usize::MAX), &["index 18446744073709551615"]);
    assert_error(launch(1 << 40, 4), &["parameter 0: index 1099511627776", "length 1"]);
    launch(0, 4).unwrap();
    expected[4].pos.y = 77.0;
    assert_eq!(array.to_vec().unwrap(), expected);
}

#[test]
fn the_environment_turns_checked_mode_on() {
    if !passed_in_child(&[("DEVICE_ELT_CHECKED", "1")]) {
        assert_error(
            transform::<_, Particle>(&particles(2), ["Particle"; 2], "store(out, i, load(in, i + 1));"),
            &["index 2", "length 2"],
        );
    }
}

#[test]
fn a_missing_compiler_is_named_and_transfers_need_none() {
    if !passed_in_child(&[("CXX", "/no/such/c++"), ("DEVICE_ELT_NVRTC", "/no/such/nvrtc")]) {
        let device = device();
        assert_error(device.kernel::<Drift>("drift", DRIFT), &["is not available", "/no/such/"]);
        assert_eq!(DeviceArray::filled(&device, 9, &particle(1)).unwrap().get(8).unwrap(), particle(1));
    }
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn large_an_array_past_two_to_the_32_rows_is_reached() {
    let source = r#"extern "C" __global__ void stamp(ArrayMut<uint8_t> a) {
        size_t i = thread_index();
        if (i < len(a)) a[i] = i % 251;
    }"#;
    let device = Device::cuda(0).unwrap();
    let len = (1usize << 32) + 1000;
    let mut array = DeviceArray::<(u8, u8)>::zeroed(&device, len).unwrap();
    // SAFETY: each thread writes only its own row.
    unsafe {
        device
            .kernel::<(ArrayMut<u8>,)>("stamp", source)
            .unwrap()
            .launch(len, (array.fields_mut().1,))
            .unwrap()
    };
    let expected: Vec<_> = (len - 2000..len).map(|row| (0, (row % 251) as u8)).collect();
    assert_eq!(array.try_clone().unwrap().view(len - 2000..).unwrap().to_vec().unwrap(), expected);
    let fetch = device
        .kernel::<(Texture<u8>,)>("fetch", r#"extern "C" __global__ void fetch(Texture<uint8_t>) {}"#)
        .unwrap();
    // SAFETY: the kernel does nothing.
    assert_error(unsafe { fetch.launch(1, (array.fields().0,)) }, &["4294968296", "texture width"]);
}
