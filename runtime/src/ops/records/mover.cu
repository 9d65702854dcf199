constexpr int WORDS = 8;

struct Row {
    unsigned words[WORDS];
};

template <class Words> __device__ __forceinline__ Row read_row(const Words& words, size_t index) {
    Row row;
#pragma unroll
    for (int n = 0; n < WORDS; ++n) {
        const size_t address = words.from[n] + index * words.strides[n];
        row.words[n] = 0;
        if (words.widths[n] == 4) row.words[n] = *reinterpret_cast<const uint32_t*>(address);
        if (words.widths[n] == 2) row.words[n] = *reinterpret_cast<const uint16_t*>(address);
        if (words.widths[n] == 1) row.words[n] = *reinterpret_cast<const uint8_t*>(address);
    }
    return row;
}

template <class Words>
__device__ __forceinline__ void write_row(const Words& words, size_t index, const Row& row) {
#pragma unroll
    for (int n = 0; n < WORDS; ++n) {
        const size_t address = words.to[n] + index * words.strides[n];
        if (words.widths[n] == 4) *reinterpret_cast<uint32_t*>(address) = row.words[n];
        if (words.widths[n] == 2) *reinterpret_cast<uint16_t*>(address) = row.words[n];
        if (words.widths[n] == 1) *reinterpret_cast<uint8_t*>(address) = row.words[n];
    }
}

template <class Indices> __device__ __forceinline__ size_t read_index(const Indices& indices, size_t i) {
    return indices.wide ? reinterpret_cast<const uint64_t*>(indices.address)[i]
                        : reinterpret_cast<const uint32_t*>(indices.address)[i];
}

// False if there is no such index, or it is out of bounds.
template <class Indices>
__device__ __forceinline__ bool find_row(const Indices& indices, size_t i, size_t& row) {
    return i < indices.len && (row = read_index(indices, i)) < indices.bound;
}

#ifdef WANTS_find_bad_index
// Leaves in `found` the first bad index's distance from the end. So zero means none, and `atomicMax` finds the first.
extern "C" __global__ void find_bad_index(Indices indices, Option<unsigned long long> allowed,
                                          ArrayMut<unsigned long long> found) {
    const size_t first = size_t(blockIdx.x) * blockDim.x * 4 + threadIdx.x;
    unsigned long long from_end = 0;
#pragma unroll
    for (int n = 3; n >= 0; --n) {
        const size_t i = min(first + n * blockDim.x, size_t(indices.len - 1)), row = read_index(indices, i);
        if (row >= indices.bound && !(allowed.is_Some() && row == allowed.Some._0))
            from_end = indices.len - i;
    }
    if (from_end) atomicMax(&found[0], from_end);
}
#endif

#ifdef WANTS_gather_rows
extern "C" __global__ void gather_rows(Words words, Indices indices) {
    size_t i = thread_index(), row;
    if (find_row(indices, i, row)) write_row(words, i, read_row(words, row));
}
#endif

#ifdef WANTS_pack_rows
extern "C" __global__ void pack_rows(Words words, ArrayMut<uint4> packed) {
    const size_t i = thread_index();
    if (2 * i >= len(packed)) return;
    const Row row = read_row(words, i);
    packed[2 * i] = {row.words[0], row.words[1], row.words[2], row.words[3]};
    packed[2 * i + 1] = {row.words[4], row.words[5], row.words[6], row.words[7]};
}
#endif

#ifdef WANTS_gather_packed
extern "C" __global__ void gather_packed(Words words, Indices indices, Array<uint4> packed) {
    size_t i = thread_index(), row;
    if (!find_row(indices, i, row)) return;
    const uint4 low = packed[2 * row], high = packed[2 * row + 1];
    write_row(words, i, {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}});
}
#endif

#ifdef WANTS_claim_rows
extern "C" __global__ void claim_rows(Indices indices, ArrayMut<unsigned long long> winners) {
    size_t i = thread_index(), row;
    if (find_row(indices, i, row)) atomicMax(&winners[row], (unsigned long long)i);
}
#endif

#ifdef WANTS_scatter_rows
extern "C" __global__ void scatter_rows(Words words, Indices indices, Array<unsigned long long> winners) {
    size_t i = thread_index(), row;
    if (find_row(indices, i, row) && winners[row] == i) write_row(words, row, read_row(words, i));
}
#endif

#ifdef WANTS_scatter_sorted
extern "C" __global__ void scatter_sorted(Words words, Indices indices, Array<unsigned> order) {
    size_t place = thread_index(), row;
    if (place >= indices.len || !find_row(indices, order[place], row)) return;
    const bool is_last = place + 1 == indices.len || read_index(indices, order[place + 1]) != row;
    if (is_last) write_row(words, row, read_row(words, order[place]));
}
#endif
