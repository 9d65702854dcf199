// Sorts within short lists. A block takes some whole lists, and copies their keys to shared memory. An item's place
// is then the number of keys in its list that go before its own.
//
// Each list counts as one unit of work, and so does each item. Blocks get about as many units each, so that a long run
// of empty lists is shared out too.

constexpr unsigned ROUNDS = TILE / THREADS;

struct ShortLists {
    Keys keys;
    Values source, sorted;
    const size_t* offsets;
    size_t list_count;
    // Block `b` starts at the list that holds unit `b * block_stride`.
    size_t block_stride;
};

// The list that holds `unit`, or `list_count` if none does. A whole warp calls this, and tries 32 lists in each round.
__device__ __forceinline__ size_t list_at(const ShortLists& p, size_t unit) {
    size_t step = 1;
    while (step * 32 <= p.list_count) step *= 32;
    size_t found = 0;
    for (; step > 0; step /= 32) {
        const size_t list = found + threadIdx.x % 32 * step;
        const bool has_started = list <= p.list_count && list + p.offsets[list] <= unit;
        found += (__popc(__ballot_sync(~0u, has_started)) - 1) * step;
    }
    return found;
}

// A bit for each slot of a tile, which is set where a list starts or ends.
struct Boundaries {
    static constexpr unsigned WORDS = TILE / 32;
    unsigned words[WORDS];

    __device__ __forceinline__ void mark(unsigned slot) { atomicOr(&words[slot / 32], 1u << slot % 32); }

    __device__ __forceinline__ unsigned at_or_before(unsigned slot) const {
        unsigned word = slot / 32;
        unsigned bits = words[word] & (~0u >> (31 - slot % 32));
        while (bits == 0) bits = words[--word];
        return word * 32 + 31 - __clz(bits);
    }

    __device__ __forceinline__ unsigned after(unsigned slot) const {
        unsigned word = slot / 32;
        unsigned bits = words[word] & (~1u << slot % 32);
        while (bits == 0) bits = words[++word];
        return word * 32 + __ffs(bits) - 1;
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) sort_short_lists(const DEVICE_ELT_IN_PLACE ShortLists p) {
    // The first list of this block, and of the next. One warp finds each.
    __shared__ size_t first_lists[2];
    __shared__ Boundaries boundaries;
    __shared__ Key tile[TILE];
    const unsigned warp = threadIdx.x / 32;
    if (warp < 2) {
        const size_t list = list_at(p, (blockIdx.x + warp) * p.block_stride);
        if (threadIdx.x % 32 == 0) first_lists[warp] = list;
    }
    if (threadIdx.x < Boundaries::WORDS) boundaries.words[threadIdx.x] = 0;
    __syncthreads();
    const size_t first_list = first_lists[0], end_list = first_lists[1];
    const unsigned start = p.offsets[first_list], end = p.offsets[end_list];
    if (start == end) return;

    Key keys[ROUNDS];
    read_keys(p.keys, size_t(start) + threadIdx.x, THREADS, end, keys);
    // At least one of the tile's units is a list, so there is a slot after the last item, for its end.
    for (size_t list = first_list + threadIdx.x; list <= end_list; list += THREADS)
        boundaries.mark(p.offsets[list] - start);
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) tile[threadIdx.x + n * THREADS] = keys[n];
    __syncthreads();

    for (unsigned slot = threadIdx.x; slot < end - start; slot += THREADS) {
        const Value value = p.source.at(start + slot);
        const unsigned first_slot = boundaries.at_or_before(slot), end_slot = boundaries.after(slot);
        const Key key = tile[slot];
        unsigned place = start + first_slot;
        // Equal keys keep their order.
        for (unsigned other = first_slot; other < end_slot; ++other)
            place += (tile[other] < key) | ((tile[other] == key) & (other < slot));
        value.store(p.sorted.columns, place);
    }
}
