// The benchmark's Thrust peer, on the same data as ops.rs. Each line printed is a name and seconds.

#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/gather.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

constexpr unsigned ROWS = 1 << 24, COLUMNS = 8;
using Columns = std::vector<thrust::device_vector<float>>;

__host__ __device__ float value(unsigned row, unsigned column) { return row % 4093 + column; }

auto zipped(Columns& c) {
    return thrust::make_zip_iterator(c[0].begin(), c[1].begin(), c[2].begin(), c[3].begin(), c[4].begin(),
                                     c[5].begin(), c[6].begin(), c[7].begin());
}

void expect(Columns& out, unsigned at, unsigned source_row) {
    for (unsigned c = 0; c < COLUMNS; ++c)
        if (out[c][at] != value(source_row, c)) std::abort();
}

int main() {
    Pool scratch;
    const auto policy = thrust::cuda::par_nosync(scratch);

    Columns in(COLUMNS, thrust::device_vector<float>(ROWS)), out = in;
    thrust::device_vector<unsigned> keys(ROWS), indices(ROWS), sorted_keys(ROWS), order(ROWS);
    thrust::device_vector<bool> mask(ROWS);
    for (unsigned c = 0; c < COLUMNS; ++c)
        thrust::tabulate(in[c].begin(), in[c].end(),
                         [c] __host__ __device__(unsigned row) { return value(row, c); });
    thrust::tabulate(keys.begin(), keys.end(), [] __host__ __device__(unsigned row) { return mix(row); });
    thrust::tabulate(indices.begin(), indices.end(),
                     [] __host__ __device__(unsigned row) { return mix(row) % ROWS; });
    thrust::tabulate(mask.begin(), mask.end(),
                     [] __host__ __device__(unsigned row) { return mix(row) >> 31 == 1; });

    const auto is_set = [] __host__ __device__(bool keep) { return keep; };
    report("filter", [&] {
        thrust::copy_if(policy, zipped(in), zipped(in) + ROWS, mask.begin(), zipped(out), is_set);
    });
    unsigned first_kept = 0;
    while (mix(first_kept) >> 31 == 0) ++first_kept;
    expect(out, 0, first_kept);

    const auto by_column = [&](thrust::device_vector<unsigned>& rows) {
        for (unsigned c = 0; c < COLUMNS; ++c)
            thrust::gather(policy, rows.begin(), rows.end(), in[c].begin(), out[c].begin());
    };
    report("gather zipped",
           [&] { thrust::gather(policy, indices.begin(), indices.end(), zipped(in), zipped(out)); });
    expect(out, 77, mix(77) % ROWS);
    report("gather by column", [&] { by_column(indices); });
    expect(out, 78, mix(78) % ROWS);

    report("sort", [&] {
        thrust::copy(policy, keys.begin(), keys.end(), sorted_keys.begin());
        thrust::sequence(policy, order.begin(), order.end());
        thrust::stable_sort_by_key(policy, sorted_keys.begin(), sorted_keys.end(), order.begin());
        by_column(order);
    });
    if (!thrust::is_sorted(sorted_keys.begin(), sorted_keys.end())) std::abort();
    expect(out, 79, order[79]);
}
