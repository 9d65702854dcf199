// The sum of fused.rs, by Thrust over an array of structs. It prints its seconds, and the sum.

#include <thrust/device_vector.h>
#include <thrust/tabulate.h>
#include <thrust/transform_reduce.h>

struct Standard {
    float x, y, z, vx, vy, vz, charge;
    unsigned id;
    double mass;
    bool alive;
};

struct Contribution {
    __device__ double operator()(const Standard& p) const { return p.x > 32768.f ? p.mass * p.charge : 0; }
};

int main() {
    Pool scratch;
    thrust::device_vector<Standard> records(1 << 24);
    thrust::tabulate(records.begin(), records.end(), [] __host__ __device__(unsigned row) {
        const float x = row % 65521;
        return Standard{x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, row, row / 2.0, row % 3 != 0};
    });
    double sum = 0;
    report("Thrust on structs", [&] {
        sum = thrust::transform_reduce(thrust::cuda::par_nosync(scratch), records.begin(), records.end(),
                                       Contribution(), 0.0, cuda::std::plus<double>());
    });
    std::printf("Thrust on structs sum %.17g\n", sum);
}
