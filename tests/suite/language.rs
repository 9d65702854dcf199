//! CUDA C++ that must mean the same on both backends.

use device_elt::param::{Array, ArrayMut};
use device_elt::{Device, DeviceArray, DeviceElt, Error, LaunchConfig, Layout, Result};

use crate::support::*;

/// Runs `body` in each thread, with `i` as its number and `out` to write to.
fn run<T: DeviceElt>(
    device: &Device,
    cpp_type: &str,
    config: LaunchConfig,
    len: usize,
    body: &str,
) -> Result<Vec<T>> {
    let source = format!(
        "extern \"C\" __global__ void run(ArrayMut<{cpp_type}> out) {{\nconst size_t i = thread_index();\n{body}\n}}"
    );
    let mut out = DeviceArray::zeroed(device, len)?;
    // SAFETY: each test's body stays within `len` rows, and writes them without a race.
    unsafe { device.kernel::<(ArrayMut<T>,)>("run", &source)?.launch(config, (&mut out,))? };
    out.to_vec()
}

fn blocks(count: u32, threads: u32) -> LaunchConfig {
    LaunchConfig::grid([count, 1, 1], [threads, 1, 1])
}

#[test]
fn a_three_dimensional_grid_numbers_its_threads_block_by_block() {
    let body = "__syncthreads(); store(out, i, {{threadIdx.x, threadIdx.y, threadIdx.z, blockIdx.x, blockIdx.y, blockIdx.z}});";
    let got = run::<[u32; 6]>(
        &device(),
        "FixedArray<unsigned, 6>",
        LaunchConfig::grid([2, 3, 4], [5, 3, 2]),
        720,
        body,
    )
    .unwrap();
    let expected: Vec<_> =
        (0..720).map(|i| [i % 5, i / 5 % 3, i / 15 % 2, i / 30 % 2, i / 60 % 3, i / 180]).collect();
    assert_eq!(got, expected);
}

#[test]
fn barriers_order_static_and_dynamic_shared_memory() {
    let body = "__shared__ int sums[1024];
        extern __shared__ int reversed[];
        const unsigned t = threadIdx.x;
        sums[t] = reversed[(1023 - t) * 25] = i;
        for (unsigned half = 512; half > 0; half /= 2) {
            __syncthreads();
            if (t < half) sums[t] += sums[t + half];
        }
        const int votes = __syncthreads_count(t % 4 == 0) + __syncthreads_or(t == 9) + 2 * __syncthreads_and(t != 9);
        store(out, i, {sums[0], reversed[t * 25], votes});";
    let got = run::<(i32, i32, i32)>(
        &device(),
        "Tuple<int, int, int>",
        blocks(8, 1024).with_shared_bytes(102_400),
        8192,
        body,
    )
    .unwrap();
    let expected: Vec<_> = (0..8192).map(|i| ((i & !1023..=i | 1023).sum(), i ^ 1023, 257)).collect();
    assert_eq!(got, expected);
}

#[test]
fn records_sit_in_shared_memory_column_by_column() {
    let source = r#"extern "C" __global__ void rotate(Array<Particle> from, ArrayMut<Particle> to, ArrayMut<Complex<float>> z) {
        __shared__ SharedBlock<Particle, 33> fixed;
        ArrayMut<Particle> carved = shared_block<Particle>(33);
        VolatileArray<Complex<float>> numbers = shared_block<Complex<float>>(33, shared_bytes<Particle>(33));
        VolatileArray<Particle> shaky = fixed;
        const unsigned t = threadIdx.x, next = (t + 1) % len(fixed);
        store(fixed, t, load(from, t));
        store(numbers, t, {1.f * t, 1.f * shared_bytes<Particle>(33)});
        __syncthreads();
        store(carved, t, load(shaky, next));
        __syncthreads();
        store(to, t, load(carved, next));
        to.mass[t] = fixed.mass[t];
        z[t] = load(numbers, next);
    }"#;
    let device = device();
    let bytes = Layout::of::<Particle>().shared_bytes(33).unwrap();
    let (mut to, mut z) =
        (DeviceArray::zeroed(&device, 33).unwrap(), DeviceArray::zeroed(&device, 33).unwrap());
    let rotate = device
        .kernel::<(Array<Particle>, ArrayMut<Particle>, ArrayMut<device_elt::Complex<f32>>)>("rotate", source)
        .unwrap();
    // SAFETY: 33 threads have 33 rows of each array and block, with barriers between their uses.
    unsafe {
        rotate
            .launch(
                blocks(1, 33).with_shared_bytes(bytes + 272),
                (&upload(&device, &particles(33)), &mut to, &mut z),
            )
            .unwrap()
    };
    let expected: Vec<_> =
        (0..33).map(|t| Particle { mass: particle(t).mass, ..particle((t + 2) % 33) }).collect();
    assert_eq!(
        (to.to_vec().unwrap(), z.get(4).unwrap()),
        (expected, device_elt::Complex::new(5.0, bytes as f32))
    );
}

#[test]
fn warps_shuffle_vote_and_match() {
    let body = "const unsigned all = ~0u, lane = i % 32;
        int same;
        __match_all_sync(all, i / 32, &same);
        FixedArray<unsigned, 10> r = {{
            unsigned(__shfl_sync(all, double(i), 11, 8)), unsigned(__shfl_up_sync(all, i, 3, 16)),
            unsigned(__shfl_down_sync(all, i, 5)), unsigned(__shfl_xor_sync(all, float(i), 6)),
            __ballot_sync(all, lane % 3 == 0), unsigned(__any_sync(all, i == 40) + 2 * __all_sync(all, i != 40)),
            __match_any_sync(all, lane / 8), unsigned(same), __reduce_add_sync(all, lane), 0}};
        if (lane % 2) r[9] = __shfl_sync(0xaaaaaaaa, unsigned(i), 31);
        store(out, i, r);";
    let got = run::<[u32; 10]>(&device(), "FixedArray<unsigned, 10>", blocks(2, 64), 128, body).unwrap();
    let expected = (0..128u32).map(|i| {
        let up = if i % 16 < 3 { i } else { i - 3 };
        let down = if i % 32 < 27 { i + 5 } else { i };
        [
            i / 8 * 8 + 3,
            up,
            down,
            i ^ 6,
            0x4924_9249,
            if i / 32 == 1 { 1 } else { 2 },
            0xff << (i % 32 / 8 * 8),
            1,
            496,
            (i | 31) * (i % 2),
        ]
    });
    assert_eq!(got, expected.collect::<Vec<_>>());
}

#[test]
fn threads_that_have_returned_are_not_waited_for() {
    let body = "if (i >= 40) return; __syncthreads(); out[i] = __ballot_sync(i < 32 ? ~0u : 0xff, 1);";
    assert_eq!(run::<u32>(&device(), "unsigned", blocks(1, 96), 40, body).unwrap()[31..33], [u32::MAX, 0xff]);
}

#[test]
fn atomics_count_every_thread() {
    let body = "atomicAdd(&out._0[0], 0.5f), atomicAdd(&out._1[0], 2.0), atomicMin(&out._2[0], -int(i));
        atomicInc(&out._3[0], 999u), atomicXor(&out._3[1], unsigned(i == 77));
        for (int seen = 0, was; (was = atomicCAS(&out._2[1], seen, seen + 3)) != seen;) seen = was;";
    let got = run::<(f32, f64, i32, u32)>(
        &device(),
        "Tuple<float, double, int, unsigned>",
        blocks(64, 128),
        2,
        body,
    )
    .unwrap();
    assert_eq!(got, [(4096.0, 16_384.0, -8191, 192), (0.0, 0.0, 24_576, 1)]);
}

#[test]
fn the_usual_maths_is_there() {
    let x = 0.7f64;
    let pi = std::f64::consts::PI;
    let cases = [
        ("sinf(x) + cos(x) + __expf(x) + log(double(x))", x.sin() + x.cos() + x.exp() + x.ln()),
        (
            "rsqrtf(x) + pow(x, 2) + powf(x, 3) + atan2f(x, 2)",
            x.powf(-0.5) + x.powi(2) + x.powi(3) + x.atan2(2.0),
        ),
        ("min(3, 4) + max(x, 0.f) + abs(-2) + fabs(-x) + floorf(-x) + fmaf(x, 2, 1)", 5.0 + 4.0 * x),
        ("(sincosf(x, &s, &c), s / c) + sinpif(x) + __saturatef(9)", x.tan() + (pi * x).sin() + 1.0),
        ("__popc(0xf0) + __clz(1) + __ffs(8) + __brev(1u << 31) + __umulhi(1u << 31, 8)", 44.0),
        ("__float2int_rn(2.5f + x) + __float2uint_rz(-x) + (__float_as_int(1.f) >> 23)", 130.0),
        ("make_float4(1, 2, 3, x).w + isnan(NAN) + isinf(INFINITY) + sizeof(sqrt(x)) + M_PI", x + 6.0 + pi),
    ];
    let lines = cases.iter().enumerate().map(|(row, (text, _))| format!("out[{row}] = {text};"));
    let body = format!("float x = 0.7f + i, s, c; {}", lines.collect::<String>());
    for (got, (text, expected)) in
        run::<f64>(&device(), "double", blocks(1, 1), cases.len(), &body).unwrap().iter().zip(cases)
    {
        assert!((got - expected).abs() < 1e-5, "{text} is {got}, not {expected}");
    }
}

#[test]
fn on_the_host_a_barrier_that_cannot_be_met_is_an_error() {
    let across_kinds = "if (i == 3) __syncthreads();\nelse __syncwarp();";
    assert_error(
        run::<u8>(&Device::host().unwrap(), "uint8_t", blocks(1, 32), 1, across_kinds),
        &["never be met", "line 4"],
    );
    let across_lines = "if (i < 32) __syncthreads();\nelse __syncthreads();";
    assert_error(
        run::<u8>(&Device::host().unwrap(), "uint8_t", blocks(1, 64), 1, across_lines),
        &["line 3", "line 4"],
    );
}

#[test]
fn on_the_host_more_blocks_wait_at_barriers_than_there_are_stacks() {
    let source = r#"extern "C" __global__ void linger(ArrayMut<int> out) {
        __syncthreads();
        if (thread_index() == 0) __nanosleep(300000000), out[0] = 1;
    }"#;
    let device = Device::host().unwrap();
    let linger = device.kernel::<(ArrayMut<i32>,)>("linger", source).unwrap();
    let mut outputs: Vec<_> = (0..40).map(|_| upload(&device.new_stream().unwrap(), &[0])).collect();
    for out in &mut outputs {
        // SAFETY: one thread writes one row.
        unsafe { linger.on(out.stream()).launch(blocks(1, 1024), (out,)).unwrap() };
    }
    assert!(outputs.iter().all(|out| out.get(0).unwrap() == 1));
}

#[test]
fn on_the_host_inline_ptx_is_a_compile_error() {
    let result = run::<u32>(
        &Device::host().unwrap(),
        "unsigned",
        blocks(1, 1),
        1,
        r#"asm volatile("mov.u32 %0, %%laneid;" : "=r"(out[0]));"#,
    );
    assert!(
        matches!(result, Err(Error::Compile { log, .. }) if log.contains("inline PTX") && log.contains("kernel.cu:3"))
    );
}
