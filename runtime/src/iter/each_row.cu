extern "C" __global__ void each_row(const rust::Parameters p) {
    const rust::usize row = rust::usize(blockIdx.x) * blockDim.x + threadIdx.x;
    rust::Item unused;
    if (row < p.rows) rust::produce(p, row, nullptr, unused);
}
