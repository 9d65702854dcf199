//! Modules: several kernels, constants, options and prebuilt code.

use std::process::Command;

use device_elt::param::{Array, ArrayMut, Flat, FlatMut};
use device_elt::{Device, DeviceArray, DeviceElt, Error, Program};

use crate::support::*;

const STAMP: &str = r#"
__constant__ Particle chosen;
__constant__ float weights[2];
__constant__ Dims<3> shape;
extern "C" __global__ void stamp(ArrayMut<Particle> out) {
    if (thread_index() == 0) store(out, 0, chosen);
}
extern "C" __global__ void locate(ArrayMut<float> out, Dims<2> flat) {
    if (thread_index() > 0) return;
    Option<int> extra = Option<int>::make_Some(SCALE);
    Dims<3> index = index_of(shape, 23);
    out[0] = weights[1] * extra.Some._0, out[1] = index[0] * 100 + index[1] * 10 + index[2];
    out[2] = offset_of(flat, {{2, 1}}) + 100 * volume(flat);
}"#;
type Stamp = (ArrayMut<Particle>,);
type Locate = (ArrayMut<f32>, [usize; 2]);

fn stamp_program() -> Program {
    let kernels = Program::new(STAMP).kernel::<Stamp>("stamp").kernel::<Locate>("locate");
    kernels
        .constant::<Particle>("chosen")
        .constant::<[f32; 2]>("weights")
        .constant::<[usize; 3]>("shape")
        .with_type::<Option<i32>>()
        .define("SCALE", 4)
}

#[test]
fn constants_shapes_defines_and_extra_types_reach_a_kernel() {
    let device = device();
    let module = device.compile(&stamp_program()).unwrap();
    let cube = upload(&device, &[0u8; 30]).reshape(&[2, 3, 5]).unwrap();
    let mut out = DeviceArray::zeroed(&device, 3).unwrap();
    module.set_constant("weights", &[1.0f32, 2.5]).unwrap();
    module.set_constant("shape", &cube.dims::<3>().unwrap()).unwrap();
    // SAFETY: one thread writes three rows.
    unsafe { module.kernel::<Locate>("locate").unwrap().launch(1, (&mut out, [3, 7])).unwrap() };
    assert_eq!(out.to_vec().unwrap(), [10.0, 113.0, 2115.0]);

    assert_error(cube.dims::<2>(), &["rank 2", "[2, 3, 5]"]);
    assert_error(
        module.set_constant("weights", &[1u32, 2]),
        &[r#"constant "weights" is a FixedArray<float, 2>"#],
    );
    assert_error(module.set_constant("wieghts", &0u8), &["wieghts", "\"weights\""]);
    assert_error(module.kernel::<Stamp>("locate"), &["ArrayMut<float> as parameter 0"]);
    assert_error(module.kernel::<()>("chosen"), &["not a __global__ function"]);
    assert_error(
        device.compile(&stamp_program().constant::<u8>("nowhere")),
        &[r#"constant "nowhere" is not in the source"#],
    );
}

#[test]
fn stalled_a_launch_sees_the_constant_that_was_set_before_it_in_its_own_module() {
    let device = device();
    let [module, twin] = [(); 2].map(|()| device.compile(&stamp_program()).unwrap());
    let (stamp, twin_stamp) =
        (module.kernel::<Stamp>("stamp").unwrap(), twin.kernel::<Stamp>("stamp").unwrap());
    let gate = Gate::new(&device);
    let slow = device.new_stream().unwrap();
    let mut outputs = [(); 3].map(|()| DeviceArray::zeroed(&device, 1).unwrap());
    module.set_constant("chosen", &particle(1)).unwrap();
    // SAFETY: one thread writes one row.
    unsafe {
        stamp.launch(1, (&mut outputs[0],)).unwrap();
        gate.stall(&slow);
        stamp.on(&slow).launch(1, (&mut outputs[0],)).unwrap();
        module.set_constant("chosen", &particle(2)).unwrap();
        stamp.launch(1, (&mut outputs[1],)).unwrap();
        gate.open_later();
        twin_stamp.launch(1, (&mut outputs[2],)).unwrap();
    }
    assert_eq!(outputs.map(|out| out.get(0).unwrap()), [particle(1), particle(2), Particle::default()]);
}

#[test]
fn raw_options_reach_their_own_compiler() {
    let program = Program::new("#ifndef GIVEN\n#error the option is missing\n#endif");
    assert_error(device().compile(&program), &["the option is missing"]);
    // SAFETY: a define changes no layout.
    device().compile(&unsafe { program.cuda_option("-DGIVEN").host_option("-DGIVEN") }).unwrap();
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn an_architecture_among_the_options_replaces_the_gpus() {
    let compile = |option: &str| {
        let program = Program::new("#if __CUDA_ARCH__ == 750\n#error for Turing\n#endif");
        // SAFETY: it changes no layout.
        Device::cuda(0).unwrap().compile(&unsafe { program.cuda_option(option) })
    };
    assert_error(compile("--gpu-architecture=sm_75"), &["for Turing"]);
    assert_error(compile("-arch=compute_80"), &["no machine code"]);
}

#[test]
fn on_the_host_nothing_runs_before_the_first_launch() {
    let source = r#"
        #ifdef DEVICE_ELT_HOST
        extern "C" void abort();
        static int dangerous = (abort(), 0);
        #endif
        __constant__ int value;
        extern "C" __global__ void nothing() {}"#;
    let module = Device::host()
        .unwrap()
        .compile(&Program::new(source).kernel::<()>("nothing").constant::<i32>("value"))
        .unwrap();
    module.set_constant("value", &1).unwrap();
    assert_eq!(format!("{:?}", module.kernel::<()>("nothing").unwrap()), r#"Kernel("nothing")"#);
}

const PTX: &str = include_str!("../../examples/saxpy.ptx");
type Saxpy = (FlatMut<(f32, f32)>, f32, u32);

#[test]
fn the_host_refuses_prebuilt_code() {
    // SAFETY: it is PTX.
    assert_error(unsafe { Device::host().unwrap().load(PTX) }, &["host backend cannot load PTX"]);
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn ptx_is_launched_flat_after_its_parameters_are_checked() {
    let device = Device::cuda(0).unwrap();
    // SAFETY: it is PTX.
    let module = unsafe { device.load(PTX).unwrap() };
    let mut pairs = upload(&device, &[(1.0, 10.0), (2.0, 20.0)]);
    // SAFETY: there are two rows.
    unsafe { module.kernel::<Saxpy>("saxpy").unwrap().launch(2, (&mut pairs, 3.0, 2)).unwrap() };
    assert_eq!(pairs.to_vec().unwrap(), [(1.0, 13.0), (2.0, 26.0)]);

    assert_error(
        module.kernel::<(FlatMut<(f32, f32)>, f64, u32)>("saxpy"),
        &["4 bytes as parameter 2", "double (8 bytes)"],
    );
    assert_error(module.kernel::<(Flat<(f32, f32)>, f32)>("saxpy"), &["4 parameters", "declaration 3"]);
    assert_error(module.kernel::<Saxpy>("daxpy"), &[r#""daxpy" is not in the module"#]);
    // SAFETY: PTX is text, which the driver parses.
    let broken = unsafe { device.load(PTX.replace("fma.rn.f32", "fmb.rn.f32")) };
    assert!(matches!(&broken, Err(Error::Load { code: 218, log, .. }) if log.contains("fmb")), "{broken:?}");
}

/// `Vec3` after an edit that keeps its name and size.
#[derive(DeviceElt)]
#[device_elt(name = "Vec3")]
struct Swapped {
    y: f32,
    x: f32,
    z: f32,
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU and nvcc")]
fn code_from_nvcc_runs_until_its_header_is_out_of_date() {
    type Scale<V> = (Array<V>, ArrayMut<f32>);

    let device = Device::cuda(0).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("vec3.cuh", &Program::default().with_type::<Vec3>().header().unwrap());
    write("more.cuh", &Program::default().with_type::<(Particle, Option<half::f16>)>().header().unwrap());
    write(
        "scale.cu",
        r#"
        #include "vec3.cuh"
        #include "more.cuh"
        #include "vec3.cuh"
        __constant__ Vec3 factor;
        extern "C" __global__ void scale(Array<Vec3> v, ArrayMut<float> out) {
            if (thread_index() == 0) out[0] = load(v, 1).y * factor.z;
        }"#,
    );
    for form in ["-ptx", "-cubin", "-fatbin"] {
        let nvcc = Command::new("nvcc")
            .current_dir(&folder)
            .args([form, "-std=c++17", "-arch=native", "scale.cu", "-o", "built"])
            .output()
            .unwrap();
        assert!(nvcc.status.success(), "{}", String::from_utf8_lossy(&nvcc.stderr));
        // SAFETY: nvcc has just written it.
        let module = unsafe { device.load(std::fs::read(folder.path().join("built")).unwrap()).unwrap() };
        module.set_constant("factor", &Vec3 { x: 0.0, y: 0.0, z: 8.0 }).unwrap();
        let array = upload(&device, &particles(2));
        let mut out = upload(&device, &[0.0]);
        // SAFETY: one thread reads row 1 and writes row 0.
        unsafe {
            module.kernel::<Scale<Vec3>>("scale").unwrap().launch(1, (array.fields().pos, &mut out)).unwrap()
        };
        assert_eq!(out.get(0).unwrap(), 10.0);

        assert_error(module.kernel::<Scale<Swapped>>("scale"), &["header that matches Swapped"]);
        assert_error(
            module.set_constant("factor", &Swapped { y: 0.0, x: 0.0, z: 0.0 }),
            &["header that matches"],
        );
        assert_error(module.set_constant("factor", &0u8), &["12 bytes"]);
    }
}

/// Code that users have built holds these markers, and is refused if they change.
#[test]
fn a_layouts_marker_is_fixed_and_follows_the_order_of_fields() {
    let marker = "DEVICE_ELT_MARKER(device_elt_layout_ec57e33ab96189953bf3235d)";
    assert!(Program::default().with_type::<Vec3>().header().unwrap().contains(marker));
    assert!(!Program::default().with_type::<Swapped>().header().unwrap().contains(marker));
}
