//! CUDA C++ as people have written it for other compilers.

use device_elt::param::{ArrayMut, FlatMut};
use device_elt::{Device, DeviceArray, DeviceElt, Error, LaunchConfig, Program, Result};

use crate::support::*;

/// Runs `body` in one warp, after `opening`. It has `out`, a pointer to `N` zeros.
fn run_on<T: DeviceElt, const N: usize>(
    device: &Device,
    ty: &str,
    opening: &str,
    body: &str,
) -> Result<Vec<T>> {
    let source = format!("{opening}\nextern \"C\" __global__ void run({ty}* out) {{\n{body}\n}}");
    let mut out = DeviceArray::zeroed(device, N)?;
    let one_warp = LaunchConfig::grid([1; 3], [32, 1, 1]);
    // SAFETY: each test's body stays within `out`, and writes it without a race.
    unsafe { device.kernel::<(FlatMut<T>,)>("run", &source)?.launch(one_warp, (&mut out,))? };
    out.to_vec()
}

#[track_caller]
fn value_of(opening: &str, expression: &str) -> f64 {
    let body = format!("if (threadIdx.x == 0) *out = {expression};");
    run_on::<f64, 1>(&device(), "double", opening, &body).unwrap_or_else(|error| panic!("{error}"))[0]
}

#[test]
fn the_c_headers_can_be_included_under_either_name() {
    let names = ["stdint", "stdio", "assert", "math", "float", "limits", "stddef", "stdlib", "string"];
    let opening: String = names.map(|name| format!("#include <{name}.h>\n#include <c{name}>\n")).concat();
    let opening = opening + "#include <cuda_runtime.h>\nstruct Pair { std::int8_t a; std::uint32_t b; };";
    assert_eq!(value_of(&opening, "std::sqrt(16.0f) + std::abs(-1) + offsetof(Pair, b) + UINT8_MAX"), 264.0);
}

#[test]
fn the_usual_constants_need_no_header() {
    let opening =
        "constexpr float FAR = INFINITY; static_assert(INT_MAX == 2147483647 && SIZE_MAX == size_t(-1));";
    let expected = f64::from(f32::EPSILON) + std::f64::consts::FRAC_PI_2;
    assert_eq!(value_of(opening, "isinf(FAR) && isnan(NAN) ? FLT_EPSILON + M_PI_2 : 0"), expected);
}

#[test]
fn a_source_may_declare_what_we_do() {
    for opening in [
        "typedef unsigned long long uint64_t; const uint64_t seven = 7;",
        "typedef unsigned long uint64_t; const uint32_t seven = 7;",
        "const int INT_MAX = 7, seven = INT_MAX; typedef uint8_t Byte;",
        "#include <stdint.h>\nstruct Array { uint32_t n; }; constexpr int seven = Array{7}.n;",
        "typedef char int8_t; const double M_PI = 7, thread_index = 0; const int seven = 7;",
        "inline int for_the_host(int n) { return n; } const int seven = 7;",
        "\u{feff}const int seven = 7;",
    ] {
        assert_eq!(value_of(opening, "seven"), 7.0, "{opening}");
    }
}

#[test]
fn the_sized_integers_are_those_of_fields() {
    let source = r#"__device__ void twice(uint64_t& n) { n *= 2; }
        extern "C" __global__ void run(ArrayMut<uint64_t> a, ArrayMut<Tuple<unsigned long long>> b) {
            atomicAdd(&a[0], 1);
            if (thread_index() == 0) twice(b._0[0]);
        }"#;
    let device = device();
    let mut count = upload(&device, &[0u64]);
    let mut field = upload(&device, &[(21u64,)]);
    let kernel = device.kernel::<(ArrayMut<u64>, ArrayMut<(u64,)>)>("run", source).unwrap();
    // SAFETY: all threads add atomically, and one writes the field.
    unsafe { kernel.launch(LaunchConfig::grid([1; 3], [32, 1, 1]), (&mut count, &mut field)).unwrap() };
    assert_eq!((count.get(0).unwrap(), field.get(0).unwrap()), (32, (42,)));

    let as_a_size = "__device__ double take(uint64_t& n) { return n; } __device__ size_t size = 3;";
    assert_eq!(value_of(as_a_size, "take(size)"), 3.0);
}

#[test]
fn a_header_of_the_users_own_hides_a_standard_one() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("math.h"), "#error the own one\n").unwrap();
    assert_error(
        device().compile(&Program::new("#include <math.h>").include_dir(folder.path())),
        &["the own one"],
    );
}

#[test]
fn a_mistake_is_reported_without_the_clashes_of_other_dialects() {
    let error =
        device().compile(&Program::new("const int INT_MAX = 7;\nint x = mistake;")).unwrap_err().to_string();
    assert!(error.contains("mistake") && !error.contains("2147483647"), "{error}");
}

#[test]
fn on_the_host_an_included_assert_is_a_fault_and_cudas_headers_need_a_gpu() {
    let host = Device::host().unwrap();
    let Err(Error::Compile { log, .. }) = host.compile(&Program::new("#include <cuda_fp16.h>")) else {
        panic!()
    };
    assert!(log.contains("cuda_fp16.h") && log.contains("needs a GPU") && log.lines().count() == 1, "{log}");
    assert_error(run_on::<i32, 1>(&host, "int", "#include <assert.h>", "assert(*out == 1);"), &["*out == 1"]);
}

#[test]
fn the_common_cpp_headers_can_be_included() {
    let names = ["type_traits", "limits", "utility", "algorithm", "array", "cstdint", "cmath"];
    let opening: String = names.map(|name| format!("#include <{name}>\n")).concat();
    let expression = "std::is_same<int, std::int32_t>::value + std::max(2, 3) + std::numeric_limits<uint8_t>::max() \
                      + std::array<int, 2>{}.size() + std::pair<int, int>{0, 10}.second";
    assert_eq!(value_of(&opening, expression), 271.0);
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "needs a GPU")]
fn cudas_own_headers_need_no_folder() {
    let opening =
        "#include <cooperative_groups.h>\n#include <cuda/atomic>\n#include <cub/block/block_reduce.cuh>";
    let body = "using Reduce = cub::BlockReduce<int64_t, 32>;
        __shared__ Reduce::TempStorage storage;
        const int64_t sum = Reduce(storage).Sum(cooperative_groups::this_thread_block().thread_rank());
        if (threadIdx.x == 0) cuda::atomic_ref<int64_t, cuda::thread_scope_device>(*out).fetch_add(sum);";
    assert_eq!(run_on::<i64, 1>(&Device::cuda(0).unwrap(), "int64_t", opening, body).unwrap(), [496]);
}

#[test]
fn the_rarer_maths_has_its_known_values() {
    let cases = [
        ("erfinv(0.5)", 0.476_936_276_204_469_9),
        ("erfinv(-1e-20)", -8.862_269_254_527_58e-21),
        ("erfcinv(1e-100)", 15.065_574_702_592_645),
        ("normcdfinv(0.975)", 1.959_963_984_540_054),
        ("erfcx(30.0)", 0.018_795_888_861_416_75),
        ("cyl_bessel_i0(2.0)", 2.279_585_302_336_067),
        ("cyl_bessel_i1(-2.0)", -1.590_636_854_637_329),
        ("j0(1.0) + y1(2.0)", 0.765_197_686_557_966_6 - 0.107_032_431_540_937_55),
        ("exp10(2.0) + norm4d(1, 1, 1, 1)", 102.0),
        ("__fadd_ru(1.0f, 1e-10f) - __fadd_rd(1.0f, 1e-10f)", f32::EPSILON.into()),
        ("__int2float_rz(16777219) - __int2float_rn(16777219)", -2.0),
        ("__dp4a(0x01ff0203, 0x01010101, 10) + __sad(1, 4, 0) + umin(5u, 9u)", 23.0),
    ];
    let body: String = cases.iter().enumerate().map(|(n, (call, _))| format!("out[{n}] = {call};")).collect();
    let got =
        run_on::<f64, 12>(&device(), "double", "", &format!("if (threadIdx.x == 0) {{ {body} }}")).unwrap();
    for ((call, expected), got) in cases.into_iter().zip(got) {
        assert!((got / expected - 1.0).abs() < 1e-11, "{call} is {got}, and not {expected}");
    }
}

#[test]
fn nans_and_long_shuffles_give_what_a_gpu_gives() {
    let body = "const int next = __shfl_down_sync(~0u, int(threadIdx.x), 33 + unsigned(out[4]));
        if (threadIdx.x != 0) return;
        const double nan = __longlong_as_double(0x7ff8000000000000ll + out[4]);
        out[0] = __double2int_rn(nan), out[1] = __float2int_rn(nan), out[2] = __float2ll_rz(nan), out[3] = next;";
    assert_eq!(
        run_on::<i64, 5>(&device(), "long long", "", body).unwrap(),
        [i32::MIN.into(), 0, i64::MIN, 1, 0]
    );
}

#[test]
fn floats_have_an_atomic_maximum_unless_the_source_has_its_own() {
    let body = "atomicMax(out, float(threadIdx.x)), atomicMin(out + 1, -float(threadIdx.x));";
    assert_eq!(run_on::<f32, 2>(&device(), "float", "", body).unwrap(), [31.0, -31.0]);
    let own = "__device__ float atomicMax(float* address, float) { return atomicAdd(address, 2.0f); }";
    assert_eq!(run_on::<f32, 2>(&device(), "float", own, body).unwrap(), [64.0, -31.0]);
}

#[test]
fn a_body_that_may_not_return_is_refused() {
    let array = upload(&device(), &[1.0f32, 9.0, 2.0]);
    // SAFETY: it does not compile.
    assert_error(unsafe { array.map::<f32, _>((), "if (a > 5) return 7.f;") }, &["body.cu", "non-void"]);
}

#[test]
fn a_name_that_cuda_has_taken_works_or_says_how_to_rename_it() {
    #[derive(DeviceElt)]
    #[expect(clippy::upper_case_acronyms)]
    enum Bound {
        Finite,
        INFINITY,
    }
    let body = "out[i] = in.tag[i] == Bound::Tag::INFINITY ? INFINITY : 0;";
    let got = transform::<_, f32>(&[Bound::INFINITY, Bound::Finite], ["Bound", "float"], body);
    assert_eq!(got.unwrap(), [f32::INFINITY, 0.0]);

    #[derive(DeviceElt)]
    #[expect(non_camel_case_types)]
    struct dim3(u8);
    assert_error(
        transform::<_, u8>(&[dim3(1)], ["dim3", "uint8_t"], "out[i] = in._0[i];"),
        &["rename it with"],
    );
}

#[test]
fn on_the_host_a_kernels_output_keeps_its_place() {
    const MARK: &str = "DEVICE_ELT_TEST_PRINTS";
    if std::env::var_os(MARK).is_some() {
        println!("first");
        run_on::<i32, 1>(&Device::host().unwrap(), "int", "", r#"if (threadIdx.x == 0) printf("second\n");"#)
            .unwrap();
        return println!("third");
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--nocapture", "--exact", std::thread::current().name().unwrap()]).env(MARK, "1");
    let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
    assert!(output.contains("first\nsecond\nthird\n"), "{output}");
}
