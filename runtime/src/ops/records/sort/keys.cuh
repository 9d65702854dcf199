// Reads up to 64 bits of each key as a `Key`: an unsigned number that sorts as those bits should.

using namespace device_elt_grid;

constexpr unsigned DIGITS = 256, PASSES = sizeof(Key);

__device__ __forceinline__ unsigned digit_of(Key key, unsigned pass) {
    return unsigned(key >> 8 * pass) % DIGITS;
}

// One number in a key. `Part` in key.rs.
struct Part {
    const char* column;
    // The column that receives this number in sorted order, or null if the keys are not kept.
    char* sorted;
    // The bits to invert, and those to invert as well if the number's top bit is set.
    unsigned long long flip, flip_if_negative;
    unsigned char bytes, stride, shift, is_bool;
};

struct Keys {
    // The row of each value's key, or null if the keys are read in their own order.
    const unsigned* rows;
    size_t part_count;
    Part parts[8];
};

template <class Number, unsigned N>
__device__ __forceinline__ void add_part(const Part& part, const unsigned (&rows)[N], Key (&keys)[N]) {
    Number numbers[N];
#pragma unroll
    for (unsigned n = 0; n < N; ++n)
        numbers[n] = *reinterpret_cast<const Number*>(part.column + size_t(rows[n]) * part.stride);
#pragma unroll
    for (unsigned n = 0; n < N; ++n) {
        // A kernel may have left any byte in a bool.
        const Key bits = sizeof(Number) == 1 && part.is_bool ? numbers[n] != 0 : numbers[n];
        const Key if_negative = bits >> (8 * sizeof(Number) - 1) ? Key(part.flip_if_negative) : 0;
        keys[n] |= (bits ^ Key(part.flip) ^ if_negative) << part.shift;
    }
}

// Reads the keys at `first` and every `step` after it. The key at `len - 1` stands in for those past the end.
template <unsigned N>
__device__ __forceinline__ void read_keys(const Keys& from, size_t first, unsigned step, unsigned len,
                                          Key (&keys)[N]) {
    unsigned rows[N];
#pragma unroll
    for (unsigned n = 0; n < N; ++n) {
        rows[n] = first + n * step < len ? unsigned(first + n * step) : len - 1;
        if (from.rows) rows[n] = from.rows[rows[n]];
        keys[n] = 0;
    }
    for (unsigned index = 0; index < from.part_count; ++index) {
        const Part& part = from.parts[index];
        if (part.bytes == 1) add_part<unsigned char>(part, rows, keys);
        else if (part.bytes == 2) add_part<unsigned short>(part, rows, keys);
        else if (part.bytes == 4) add_part<unsigned>(part, rows, keys);
        else add_part<Key>(part, rows, keys);
    }
}

__device__ __forceinline__ bool are_kept(const Keys& keys) { return keys.parts[0].sorted; }

// Whether the keys are kept, and are one column of integers as wide as a `Key`. Undoing `read_keys` then only
// flips bits.
__device__ __forceinline__ bool are_kept_as_integers(const Keys& keys) {
    const Part& part = keys.parts[0];
    return are_kept(keys) && part.bytes == sizeof(Key) && part.stride == sizeof(Key) && !part.flip_if_negative;
}

// Undoes `read_keys` for one key, and stores it in `row` of the sorted keys.
__device__ __forceinline__ void write_key(const Keys& to, unsigned row, Key key) {
    for (unsigned index = 0; index < to.part_count; ++index) {
        const Part& part = to.parts[index];
        Key bits = key >> part.shift ^ Key(part.flip);
        if (bits >> (8 * part.bytes - 1) & 1) bits ^= Key(part.flip_if_negative);
        void* const place = part.sorted + size_t(row) * part.stride;
        if (part.bytes == 1) *static_cast<unsigned char*>(place) = bits;
        else if (part.bytes == 2) *static_cast<unsigned short*>(place) = bits;
        else if (part.bytes == 4) *static_cast<unsigned*>(place) = bits;
        else *static_cast<Key*>(place) = bits;
    }
}

// The bits in which any lane's `bits` is set.
__device__ __forceinline__ Key any_of_lanes(Key bits) {
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) bits |= __shfl_xor_sync(~0u, bits, distance);
    return bits;
}

// The columns of what is sorted. If the first is null, each value is the number of its row.
struct Values {
    void* columns[Value::LEAVES];

    __device__ __forceinline__ bool are_row_numbers() const { return sizeof(Value) == 4 && !columns[0]; }

    __device__ __forceinline__ Value at(unsigned row) const {
        Value value;
        if (are_row_numbers()) memcpy(&value, &row, sizeof(Value) < 4 ? sizeof(Value) : 4);
        else value.load(columns, row);
        return value;
    }
};
