// The kernel of a chain whose rows have nothing to do with each other. A thread takes ROWS_PER_THREAD of
// them, a block's width apart.

#ifdef DEVICE_ELT_WANTS_REGISTERS
// For the reason, see `DEVICE_ELT_PASS_BOUNDS` in total.cuh.
#define EACH_ROW_BOUNDS __launch_bounds__(MAX_BLOCK_THREADS, 1)
#else
#define EACH_ROW_BOUNDS
#endif

extern "C" __global__ void EACH_ROW_BOUNDS each_row(const DEVICE_ELT_IN_PLACE rust::Parameters p) {
    const rust::usize first = rust::usize(blockIdx.x) * blockDim.x * ROWS_PER_THREAD + threadIdx.x;
    rust::Input inputs[ROWS_PER_THREAD];
    rust::Item unused;
    if (first >= p.rows) return;
#pragma unroll
    for (unsigned n = 0; n < ROWS_PER_THREAD; ++n)
        if (n == 0 || first + n * blockDim.x < p.rows) inputs[n] = rust::fetch(p, first + n * blockDim.x);
#pragma unroll
    for (unsigned n = 0; n < ROWS_PER_THREAD; ++n)
        if (n == 0 || first + n * blockDim.x < p.rows) rust::produce(p, first + n * blockDim.x, inputs[n], unused);
}
