// The step of graphs.rs, as bare launches and as a captured graph whose scalar is frozen.

constexpr int ROWS = 4096, KERNELS = 20, STEPS = 200;

__global__ void add(unsigned* values, size_t len, unsigned amount) {
    const size_t row = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (row < len) values[row] += amount;
}

int main() {
    unsigned* values;
    cudaStream_t stream;
    check(cudaMalloc(&values, ROWS * sizeof(unsigned)));
    check(cudaMemset(values, 0, ROWS * sizeof(unsigned)));
    check(cudaDeviceSynchronize());
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const auto launch_each = [&] {
        for (int kernel = 0; kernel < KERNELS; ++kernel) add<<<ROWS / 256, 256, 0, stream>>>(values, ROWS, 1);
    };
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_each();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph));

    unsigned steps = 0, last;
    const auto report_step = [&](const char* name, auto step) {
        const double seconds = median_time([&] {
            for (int n = 0; n < STEPS; ++n, ++steps) step();
        });
        std::printf("%s %g\n", name, seconds / STEPS);
    };
    report_step("launches", launch_each);
    report_step("graph", [&] { check(cudaGraphLaunch(executable, stream)); });
    check(cudaMemcpy(&last, values + ROWS - 1, sizeof last, cudaMemcpyDefault));
    require(last == steps * KERNELS, "the sum");
}
