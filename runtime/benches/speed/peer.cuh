// What the peers in CUDA C++ share. The harness puts it before each.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "%s failed\n", what);
    std::exit(1);
}

void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

// `mix` in ops.rs.
__host__ __device__ unsigned mix(unsigned x) {
    x *= 0x9e3779b1u, x ^= x >> 15, x *= 0x85ebca77u;
    return x ^ x >> 13;
}

// Thrust's scratch comes from the stream-ordered pool, so that no cudaMalloc is on the clock.
struct Pool {
    using value_type = char;

    Pool() {
        cudaMemPool_t pool;
        unsigned long long keep_all = ~0ull;
        cudaDeviceGetDefaultMemPool(&pool, 0);
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
    }
    char* allocate(std::ptrdiff_t bytes) {
        void* memory;
        if (cudaMallocAsync(&memory, bytes, 0) != cudaSuccess) std::abort();
        return static_cast<char*>(memory);
    }
    void deallocate(char* memory, size_t) { cudaFreeAsync(memory, 0); }
};

// The median seconds of `work`, and of the GPU finishing it.
template <class Work> double median_time(Work work) {
    std::vector<double> times;
    for (double total = 0; times.size() < 3 || (times.size() < 101 && total < 1); total += times.back()) {
        const auto start = std::chrono::steady_clock::now();
        work();
        check(cudaDeviceSynchronize());
        times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

template <class Work> void report(const char* name, Work work) { std::printf("%s %g\n", name, median_time(work)); }
