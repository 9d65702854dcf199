// The running count of a mask's true rows, by groups of 32. The mask is read as bytes, since a kernel
// may have left any byte in a bool.

namespace device_elt_pass {

using Item = size_t;

struct Parameters {
    const unsigned char* mask;
    size_t len;
    // For each whole group, the count up to its end.
    size_t* ends;
    // The count of all true rows. It is volatile because the host watches it.
    volatile size_t* total;
};

__device__ __forceinline__ unsigned count_bytes(const unsigned char* bytes, unsigned len) {
    unsigned count = 0;
    for (unsigned n = 0; n < len; ++n) count += bytes[n] != 0;
    return count;
}

// The top bit of each byte that is not zero.
__device__ __forceinline__ unsigned true_bits(unsigned bytes) {
    return (((bytes & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes) & 0x80808080;
}

__device__ __forceinline__ unsigned count_words(uint4 words) {
    return __popc(true_bits(words.x) | true_bits(words.y) >> 1 | true_bits(words.z) >> 2 |
                  true_bits(words.w) >> 3);
}

__device__ __forceinline__ bool produce(const Parameters& p, size_t group, Item& count) {
    const unsigned char* bytes = p.mask + 32 * group;
    const uint4* words = reinterpret_cast<const uint4*>(bytes);
    count = IS_ALIGNED ? count_words(words[0]) + count_words(words[1]) : count_bytes(bytes, 32);
    return true;
}

__device__ __forceinline__ Item combine(const Parameters&, const Item& earlier, const Item& later) {
    return earlier + later;
}

// Adds the rows that make no whole group.
__device__ __noinline__ void finish(const Parameters& p, size_t count) {
    *p.total = count + count_bytes(p.mask + p.len / 32 * 32, p.len % 32);
}

__device__ __forceinline__ void consume(const Parameters& p, size_t group, const Item& count) {
    p.ends[group] = count;
    if (group + 1 == p.len / 32) finish(p, count);
}

__device__ __forceinline__ void consume_nothing(const Parameters& p) { finish(p, 0); }

} // namespace device_elt_pass
