// Keeps the items whose byte of a mask is not zero: records, or the numbers of their rows.

namespace device_elt_pass {

struct Parameters {
    const unsigned char* mask;
    // From `count.cuh`.
    const size_t* ends;
    // The number of rows in `to`. It bounds the stores, since another library may have changed the mask
    // since it was counted.
    size_t room;
    void* to[Item::LEAVES];
    void* from[Item::LEAVES];
};

__device__ __forceinline__ bool produce(const Parameters& p, size_t row, Item& item) {
    // The item is loaded whatever the mask says, so that its load need not wait for the mask's.
    if constexpr (LISTS_ROWS) memcpy(&item, &row, sizeof(row) < sizeof(item) ? sizeof(row) : sizeof(item));
    else item.load(p.from, row);
    return p.mask[row] != 0;
}

__device__ __forceinline__ void consume(const Parameters& p, size_t index, const Item& item) {
    if (index < p.room) item.store(p.to, index);
}

__device__ __forceinline__ size_t items_before(const Parameters& p, size_t row) {
    return row == 0 ? 0 : p.ends[row / 32 - 1];
}

} // namespace device_elt_pass
