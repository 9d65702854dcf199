// CUB on the same data as lists.rs. Each line printed is a name, a number and seconds.

__global__ void find_starts(const uint32_t* keys, int bins, uint32_t* starts) {
    const int bin = blockIdx.x * blockDim.x + threadIdx.x;
    if (bin <= bins) starts[bin] = cub::LowerBound(keys, MOST_ROWS, uint32_t(bin));
}

// The sorts are told how few bits the keys have.
void by_key(int bits) {
    const int bins = 1 << bits;
    Column<uint32_t> keys([&](uint32_t row) { return mix(row) % bins; }), values([](uint32_t row) { return row; });
    Column<uint32_t> sorted_keys(zero), sorted(zero), results(zero), distinct(zero), count(zero);
    std::vector<uint32_t> counts(bins), sums(bins);
    for (int row = 0; row < MOST_ROWS; ++row) ++counts[keys.host[row]], sums[keys.host[row]] += row;
    const auto sort = [&](void* scratch, size_t& bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.device, sorted_keys.device, values.device,
                                               sorted.device, MOST_ROWS, 0, bits);
    };

    report("binned", bins, [&](void* scratch, size_t& bytes) {
        check(sort(scratch, bytes));
        if (scratch) find_starts<<<bins / 256 + 1, 256>>>(sorted_keys.device, bins, results.device);
        return cudaGetLastError();
    });
    require(results.download(2)[1] == counts[0], "binning");

    report("histogram", bins, [&](void* scratch, size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, keys.device, results.device, bins + 1, 0u,
                                                   uint32_t(bins), MOST_ROWS);
    });
    require(std::equal(counts.begin(), counts.end(), results.download(bins).begin()), "the histogram");

    // The sort needs the more scratch.
    const auto reduce = [&](void* scratch, size_t& bytes) {
        check(sort(scratch, bytes));
        if (!scratch) return cudaSuccess;
        return cub::DeviceReduce::ReduceByKey(scratch, bytes, sorted_keys.device, distinct.device, sorted.device,
                                              results.device, count.device, cuda::std::plus<>(), MOST_ROWS);
    };
    report("reduce by key", bins, reduce, count.device);
    require(results.download(1)[0] == sums[distinct.download(1)[0]], "the reduction");
}

// `offsets` in lists.rs.
void by_list(const std::string& shape, uint32_t first, uint32_t mean) {
    std::vector<uint32_t> starts = {0, first};
    while (starts.back() < MOST_ROWS)
        starts.push_back(std::min<uint32_t>(starts.back() + mix(starts.size()) % (2 * mean + 1), MOST_ROWS));
    const int lists = starts.size() - 1;
    Column<uint32_t> offsets([&](uint32_t row) { return row <= lists ? starts[row] : 0; }), values(mix), out(zero);

    report(("sum, " + shape).c_str(), mean, [&](void* scratch, size_t& bytes) {
        return cub::DeviceSegmentedReduce::Sum(scratch, bytes, values.device, out.device, lists, offsets.device,
                                               offsets.device + 1);
    });
    require(out.download(1)[0] == std::accumulate(&values.host[0], &values.host[first], 0u), "the sums");

    report(("sort, " + shape).c_str(), mean, [&](void* scratch, size_t& bytes) {
        return cub::DeviceSegmentedSort::StableSortKeys(scratch, bytes, values.device, out.device, MOST_ROWS, lists,
                                                        offsets.device, offsets.device + 1);
    });
    const auto sorted = out.download(first).begin();
    require(std::is_sorted(sorted, sorted + first), "the sorts");
}

int main() {
    by_key(4);
    by_key(20);
    by_list("alike", 4, 4);
    by_list("alike", 100, 100);
    by_list("alike", 100000, 100000);
    by_list("one has half", MOST_ROWS / 2, 100);
}
