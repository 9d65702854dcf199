// CUB on the same data as numbers.rs. Each line printed is a name and seconds.

template <class Key, class Value> void sort(const char* name, Value key_of) {
    Column<Key> keys(key_of), sorted_keys(zero);
    Column<uint32_t> numbers([](uint32_t row) { return row; }), order(zero);
    for (int rows = 1 << 12; rows <= MOST_ROWS; rows *= 16) {
        report(name, rows, [&](void* scratch, size_t& bytes) {
            return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.device, sorted_keys.device,
                                                   numbers.device, order.device, rows);
        });
        const auto first = order.download(rows).begin();
        const auto by_key = [&](uint32_t a, uint32_t b) { return keys.host[a] < keys.host[b]; };
        require(first[0] != first[1] && std::is_sorted(first, first + rows, by_key), name);
    }
}

template <class T, class Value> void scan(const char* name, Value value_of) {
    Column<T> values(value_of), totals(zero);
    for (int rows = 1 << 12; rows <= MOST_ROWS; rows *= 16) {
        report(name, rows, [&](void* scratch, size_t& bytes) {
            return cub::DeviceScan::InclusiveSum(scratch, bytes, values.device, totals.device, rows);
        });
        const T total = std::accumulate(values.host.begin(), values.host.begin() + rows, T(0));
        require(totals.download(rows)[rows - 1] == total, name);
    }
}

struct IsHigh {
    __host__ __device__ bool operator()(uint32_t x) const { return x >> 31; }
};

void sum_and_filter() {
    Column<uint32_t> values(mix), kept(zero), result(zero);
    Column<uint8_t> mask([](uint32_t row) { return mix(row) >> 31; });
    for (int rows = 1 << 12; rows <= MOST_ROWS; rows *= 16) {
        const auto first = values.host.begin();
        const auto sum = [&](void* scratch, size_t& bytes) {
            return cub::DeviceReduce::Sum(scratch, bytes, values.device, result.device, rows);
        };
        require(report("sum", rows, sum, result.device) == std::accumulate(first, first + rows, 0u), "sum");

        const auto by_mask = [&](void* scratch, size_t& bytes) {
            return cub::DeviceSelect::Flagged(scratch, bytes, values.device, mask.device, kept.device,
                                              result.device, rows);
        };
        const auto by_test = [&](void* scratch, size_t& bytes) {
            return cub::DeviceSelect::If(scratch, bytes, values.device, kept.device, result.device, rows, IsHigh());
        };
        std::vector<uint32_t> expected;
        std::copy_if(first, first + rows, std::back_inserter(expected), IsHigh());
        require(report("filter by a mask", rows, by_mask, result.device) == expected.size(), "the count");
        require(std::equal(expected.begin(), expected.end(), kept.download(rows).begin()), "the filter");
        require(report("filter by a test", rows, by_test, result.device) == expected.size(), "the count");
    }
}

int main() {
    sort<uint32_t>("sort by `u32`", mix);
    sort<uint64_t>("sort by `u64`", [](uint32_t row) { return uint64_t(mix(~row)) << 32 | mix(row); });
    sort<uint32_t>("sort by `u32` under 2^16", [](uint32_t row) { return mix(row) >> 16; });
    scan<uint32_t>("scan of `u32`", mix);
    // Zeros and ones, whose sums are exact in any grouping.
    scan<float>("scan of `f32`", [](uint32_t row) { return mix(row) >> 31; });
    sum_and_filter();
}
