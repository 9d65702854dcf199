// Sorts within short lists. A block takes some whole lists, and copies their keys to shared memory. An item's place
// is then the number of keys in its list that go before its own.

constexpr unsigned ROUNDS = TILE / THREADS;

struct ShortLists {
    Keys keys;
    Values source, sorted;
    const size_t* offsets;
    size_t list_count;
    // Block `b` starts at the list that holds row `b * block_stride`.
    size_t block_stride;
};

// The last of the lists `low..=high` that starts at or before `row`. `low` is such a list.
__device__ __forceinline__ size_t list_at(const size_t* offsets, size_t low, size_t high, size_t row) {
    while (low < high) {
        const size_t middle = high - (high - low) / 2;
        if (offsets[middle] <= row) low = middle;
        else high = middle - 1;
    }
    return low;
}

extern "C" __global__ void __launch_bounds__(THREADS) sort_short_lists(const DEVICE_ELT_IN_PLACE ShortLists p) {
    // The block's first list, and the next block's. The last block ends at `list_count`, after the last list.
    __shared__ size_t bounds[2];
    __shared__ Key tile[TILE];
    if (threadIdx.x < 2)
        bounds[threadIdx.x] = list_at(p.offsets, 0, p.list_count, (blockIdx.x + threadIdx.x) * p.block_stride);
    __syncthreads();
    const size_t first_list = bounds[0], end_list = bounds[1];
    const unsigned start = p.offsets[first_list], end = p.offsets[end_list];
    if (start == end) return;

    Key keys[ROUNDS];
    read_keys(p.keys, size_t(start) + threadIdx.x, THREADS, end, keys);
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) tile[threadIdx.x + n * THREADS] = keys[n];
    __syncthreads();

    for (unsigned slot = threadIdx.x; slot < end - start; slot += THREADS) {
        const Value value = p.source.at(start + slot);
        const size_t list = list_at(p.offsets, first_list, end_list - 1, start + slot);
        const unsigned first_slot = p.offsets[list] - start, end_slot = p.offsets[list + 1] - start;
        const Key key = tile[slot];
        unsigned place = start + first_slot;
        // Equal keys keep their order.
        for (unsigned other = first_slot; other < end_slot; ++other)
            place += (tile[other] < key) | ((tile[other] == key) & (other < slot));
        value.store(p.sorted.columns, place);
    }
}
