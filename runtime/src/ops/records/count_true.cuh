// Counts the true rows of a mask. It is read as bytes, since a kernel may have left any.

namespace device_elt_pass {

using Item = size_t;

// A row of the pass is 16 bytes of `middle`. Fewer than 16 lie before it, and fewer than 16 after it.
struct Parameters {
    const unsigned char *start, *end;
    const uint4 *middle, *middle_end;
    size_t* count;
};

// The top bit of each byte that is not zero.
__device__ __forceinline__ unsigned true_bits(unsigned bytes) {
    return (((bytes & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes) & 0x80808080;
}

__device__ __forceinline__ bool produce(const Parameters& p, size_t row, Item& count) {
    const uint4 bytes = p.middle[row];
    count = __popc(true_bits(bytes.x) | true_bits(bytes.y) >> 1 | true_bits(bytes.z) >> 2 |
                   true_bits(bytes.w) >> 3);
    return true;
}

__device__ __forceinline__ Item combine(const Parameters&, const Item& earlier, const Item& later) {
    return earlier + later;
}

__device__ __forceinline__ void consume(const Parameters& p, size_t, Item count) {
    for (auto byte = p.start; byte != static_cast<const void*>(p.middle); ++byte) count += *byte != 0;
    for (auto byte = p.end; byte != static_cast<const void*>(p.middle_end);) count += *--byte != 0;
    *p.count = count;
}

__device__ __forceinline__ void consume_nothing(const Parameters& p) { consume(p, 0, 0); }

} // namespace device_elt_pass
