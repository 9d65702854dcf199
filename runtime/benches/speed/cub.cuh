// What the peers that call CUB share. Scratch and outputs exist before the clock starts, and what the
// host reads comes to pinned memory.

#include <cstdint>
#include <cub/cub.cuh>
#include <numeric>
#include <string>

constexpr int MOST_ROWS = 1 << 24;

// The same values on the host and on the device.
template <class T> struct Column {
    std::vector<T> host;
    T* device;

    template <class Value> explicit Column(Value value) : host(MOST_ROWS) {
        for (uint32_t row = 0; row < MOST_ROWS; ++row) host[row] = value(row);
        check(cudaMalloc(&device, MOST_ROWS * sizeof(T)));
        check(cudaMemcpy(device, host.data(), MOST_ROWS * sizeof(T), cudaMemcpyDefault));
    }
    Column(const Column&) = delete;
    ~Column() { cudaFree(device); }

    const std::vector<T>& download(int rows) {
        check(cudaMemcpy(host.data(), device, rows * sizeof(T), cudaMemcpyDefault));
        return host;
    }
};

uint32_t zero(uint32_t) { return 0; }

// `work` takes CUB's scratch and its size. With `result`, one number is read back as well.
template <class Work>
uint32_t report(const char* name, int rows, Work work, const uint32_t* result = nullptr) {
    void* scratch;
    uint32_t* pinned;
    size_t bytes = 0;
    check(work(nullptr, bytes));
    check(cudaMalloc(&scratch, bytes));
    check(cudaMallocHost(&pinned, sizeof(uint32_t)));
    const double seconds = median_time([&] {
        check(work(scratch, bytes));
        if (result) check(cudaMemcpyAsync(pinned, result, sizeof(uint32_t), cudaMemcpyDeviceToHost));
    });
    std::printf("%s %d %g\n", name, rows, seconds);
    const uint32_t value = result ? *pinned : 0;
    check(cudaFree(scratch));
    check(cudaFreeHost(pinned));
    return value;
}
