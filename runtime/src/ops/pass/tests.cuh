// Adds up the numbers that are multiples of `divisor`, and notes every call.

namespace device_elt_pass {

struct Item {
    unsigned long long number, padding[PADDING_WORDS + 1];
};

struct Parameters {
    unsigned long long divisor, *produced, *consumed, *count;
};

__device__ __forceinline__ bool produce(const Parameters& p, size_t row, Item& item) {
    atomicAdd(&p.produced[row], 1ull);
    item = {row + 1, {}};
    return item.number % p.divisor == 0;
}

__device__ __forceinline__ Item combine(const Parameters&, const Item& earlier, const Item& later) {
    return {earlier.number + later.number, {}};
}

__device__ __forceinline__ void consume(const Parameters& p, size_t index, const Item& item) {
    atomicAdd(&p.consumed[index], item.number);
}

__device__ __forceinline__ void consume_count(const Parameters& p, size_t count) {
    atomicAdd(p.count, count + 1ull);
}

__device__ __forceinline__ void consume_nothing(const Parameters& p) { consume_count(p, 0); }

} // namespace device_elt_pass
