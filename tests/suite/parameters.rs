//! Kernels whose parameters know nothing of our header.

use device_elt::param::{Flat, FlatMut, Null, Pod};
use device_elt::{Complex, Device, DeviceArray, PodArray, Program};
use half::{bf16, f16};

use crate::support::*;

#[test]
fn a_template_is_named_with_its_arguments() {
    let source = "namespace ops { template <class T, int N> __global__ void fill(T* out) {
        if (threadIdx.x == 0) *out = N;
    } }";
    let device = device();
    let mut out = DeviceArray::zeroed(&device, 1).unwrap();
    let fill = device.kernel::<(FlatMut<f64>,)>("ops::fill<double, -4>", source).unwrap();
    // SAFETY: one thread writes the one row.
    unsafe { fill.launch(1, (&mut out,)).unwrap() };
    assert_eq!(out.get(0).unwrap(), -4.0);

    let declare = |name| device.kernel::<(FlatMut<f64>,)>(name, source);
    assert_error(declare("ops::fill<float, 4>"), &["takes float*", "declared with double*"]);
    assert_error(declare("ops::fill"), &["lacks its arguments"]);
    for name in
        ["fill<int>>", "fill<int", "fill<int> x<y>", "fill<int); int x; (int>", "fill<int /* >", "<int>"]
    {
        assert_error(declare(name), &["not a C++ identifier"]);
    }
}

#[test]
fn cs_own_types_stand_for_ours() {
    let source = r#"enum Mode { ADD, SCALE = 5 }; enum class Sign : char { MINUS = -1 };
        extern "C" __global__ void mix(volatile float* out, const float2* __restrict__ z, const void* raw, Mode mode,
                                       Sign sign, dim3 size, double2 w) {
            if (threadIdx.x == 0) *out = int(sign) * (z->y + *(const short*)raw + mode + size.z + w.y);
        }"#;
    type Mix = (FlatMut<f32>, Flat<Complex<f32>>, Flat<i16>, i32, i8, [u32; 3], Complex<f64>);
    let device = device();
    let mut out = DeviceArray::zeroed(&device, 1).unwrap();
    let z = upload(&device, &[Complex::new(0.0, 0.5)]);
    let raw = upload(&device, &[10]);
    let arguments = (&mut out, &z, &raw, 5, -1, [1, 2, 100], Complex::new(0.0, 1000.0));
    // SAFETY: one thread touches the first row of each.
    unsafe { device.kernel::<Mix>("mix", source).unwrap().launch(1, arguments).unwrap() };
    assert_eq!(out.get(0).unwrap(), -1115.5);

    let source =
        r#"enum Mode { ADD }; extern "C" __global__ void set(void* out, Mode mode, float* const* rows) {}"#;
    device.kernel::<(FlatMut<u8>, u32, Flat<usize>)>("set", source).unwrap();
    assert_error(
        device.kernel::<(Flat<u8>, u32, Flat<usize>)>("set", source),
        &["takes void*", "const unsigned"],
    );
    assert_error(device.kernel::<(FlatMut<u8>, u8, Flat<usize>)>("set", source), &["an enum of 32 bits"]);
    assert_error(device.kernel::<(FlatMut<u8>, f32, Flat<usize>)>("set", source), &["an enum of 32 bits"]);
    assert_error(device.kernel::<(FlatMut<u8>, u32, Flat<f32>)>("set", source), &["takes float* const*"]);
}

#[test]
fn an_optional_array_is_null_when_it_is_left_out() {
    let source = r#"extern "C" __global__ void add(const int* a, const short* b, int* sum) {
        if (threadIdx.x == 0) *sum = *sum * 100 + (a ? *a : 1) + (b ? *b : 2);
    }"#;
    let device = device();
    let add = device.kernel::<(Option<Flat<(i32, i16)>>, FlatMut<i32>)>("add", source).unwrap();
    let pairs = upload(&device, &[(30, 4)]);
    let mut sum = upload(&device, &[0]);
    // SAFETY: one thread touches the first row of each array that it is given.
    unsafe {
        for pairs in [Some(&pairs), None] {
            add.launch(1, (pairs, &mut sum)).unwrap();
        }
        add.launch(1, (Null, &mut sum)).unwrap();
    }
    assert_eq!(sum.get(0).unwrap(), 340_303);
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(16))]
struct Body {
    mass: f64,
    ids: [u32; 2],
}

#[test]
fn a_pod_type_stands_for_a_struct_of_its_size_and_alignment() {
    let source = r#"struct __align__(16) Body { double mass; unsigned ids[2]; __device__ Body(double m) : mass(m) {} };
        extern "C" __global__ void merge(char shift, Body extra, const Body* from, Body* to) {
            if (threadIdx.x < 2) to[threadIdx.x] = from[1 - threadIdx.x], to[threadIdx.x].mass += extra.mass + shift;
        }"#;
    let device = device();
    let bodies = [Body { mass: 1.0, ids: [2, 3] }, Body { mass: 4.0, ids: [5, 6] }];
    let from = PodArray::from_slice(&device, &bodies).unwrap();
    let mut to = PodArray::zeroed(&device, 2).unwrap();
    let merge =
        device.kernel::<(i8, Pod<Body>, Flat<Pod<Body>>, FlatMut<Pod<Body>>)>("merge", source).unwrap();
    // SAFETY: two threads write a row each.
    unsafe { merge.launch(2, (10, Pod(bodies[1]), &from, &mut to)).unwrap() };
    assert_eq!(to.to_vec().unwrap(), [Body { mass: 18.0, ids: [5, 6] }, Body { mass: 15.0, ids: [2, 3] }]);

    assert_error(
        device.kernel::<(i8, Pod<Body>, Flat<Pod<[f64; 2]>>, FlatMut<Pod<Body>>)>("merge", source),
        &["parameter 2", "16 bytes, aligned to 16", "16 bytes, aligned to 8"],
    );
    assert_error(PodArray::<Body>::zeroed(&device, usize::MAX / 2), &["too large"]);
}

#[test]
fn a_kernel_may_have_64_parameters() {
    macro_rules! with_63 {
        ([$($first:tt)*] $each:tt) => { with_63!(@nine [$($first)*] $each, $each, $each, $each, $each, $each, $each,) };
        (@nine [$($first:tt)*] $($seven:tt)*) => {
            ($($first)*, $($seven)* $($seven)* $($seven)* $($seven)* $($seven)* $($seven)* $($seven)* $($seven)* $($seven)*)
        };
    }
    let parameters: String = (0..63).map(|n| format!(", int p{n}")).collect();
    let sum: String = (0..63).map(|n| format!(" + p{n}")).collect();
    let source =
        format!("__global__ void sum(int* out{parameters}) {{ if (threadIdx.x == 0) *out = 0{sum}; }}");
    let device = device();
    let mut out = upload(&device, &[0]);
    let kernel = device.kernel::<with_63!([FlatMut<i32>] i32)>("sum", &source).unwrap();
    // SAFETY: one thread writes the one row.
    unsafe { kernel.launch(1, with_63!([&mut out] 2)).unwrap() };
    assert_eq!(out.get(0).unwrap(), 126);
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn cudas_own_halves_stand_for_ours() {
    let source = r#"#include <cuda_fp16.h>
        #include <cuda_bf16.h>
        template <class A, class B> __global__ void scale(A* values, B factor) {
            if (threadIdx.x == 0) *values = float(*values) * float(factor);
        }"#;
    type Scale = (FlatMut<f16>, bf16);
    let device = Device::cuda(0).unwrap();
    let name = "scale<__half, __nv_bfloat16>";
    let mut values = upload(&device, &[f16::from_f32(1.5)]);
    let scale = device.compile(&Program::new(source).kernel::<Scale>(name)).unwrap().kernel::<Scale>(name);
    // SAFETY: one thread changes the one row.
    unsafe { scale.unwrap().launch(1, (&mut values, bf16::from_f32(3.0))).unwrap() };
    assert_eq!(values.get(0).unwrap().to_f32(), 4.5);
    assert_error(device.kernel::<(FlatMut<bf16>, bf16)>(name, source), &["takes f16*"]);
}
