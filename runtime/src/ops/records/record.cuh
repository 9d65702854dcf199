// A narrow record as plain bytes. One compiled kernel serves all types whose leaves have these sizes.

namespace device_elt_record {

template <unsigned BYTES> struct Unsigned;
template <> struct Unsigned<1> {
    using Type = unsigned char;
};
template <> struct Unsigned<2> {
    using Type = unsigned short;
};
template <> struct Unsigned<4> {
    using Type = unsigned;
};
template <> struct Unsigned<8> {
    using Type = unsigned long long;
};
template <> struct Unsigned<16> {
    using Type = uint4;
};

template <unsigned BYTES, unsigned ALIGN> struct Leaf {
    typename Unsigned<ALIGN>::Type words[BYTES / ALIGN];
};

// `columns` has an address for each leaf.
template <class First, class... Rest> struct Record {
    static constexpr unsigned LEAVES = 1 + sizeof...(Rest);
    First first;
    Record<Rest...> rest;

    __device__ __forceinline__ void load(void* const* columns, size_t row) {
        first = static_cast<const First*>(columns[0])[row];
        rest.load(columns + 1, row);
    }
    __device__ __forceinline__ void store(void* const* columns, size_t row) const {
        static_cast<First*>(columns[0])[row] = first;
        rest.store(columns + 1, row);
    }
};

template <class Last> struct Record<Last> {
    static constexpr unsigned LEAVES = 1;
    Last last;

    __device__ __forceinline__ void load(void* const* columns, size_t row) {
        last = static_cast<const Last*>(columns[0])[row];
    }
    __device__ __forceinline__ void store(void* const* columns, size_t row) const {
        static_cast<Last*>(columns[0])[row] = last;
    }
};

} // namespace device_elt_record
