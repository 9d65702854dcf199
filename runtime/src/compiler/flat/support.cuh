// Rust's scalar operations in C++. Each is defined for all operands, which C++'s own are not.

#define RUST_FN __device__ __forceinline__
#define RUST_COUNTED_LOOP
// The pragma needs a `for`, but our loops are made of jumps. The body follows this `for`, and starts its next round by
// jumping to the label `again` inside it.
#define RUST_UNROLL(again) _Pragma("unroll 4") for (;;) { goto again##_body; again:; } again##_body:
// C++ lets a compiler assume that a loop without effects ends. On a GPU an empty `asm` is no effect, since
// the assembler never sees it. `pmevent` is an effect, but only counts an event for a profiler.
#ifdef DEVICE_ELT_HOST
#define RUST_KEEP_LOOP __asm__ volatile("")
#else
#define RUST_KEEP_LOOP asm volatile("pmevent 0;")
#endif
// The assembler sees through `opaque`, and would unroll a loop up to such an end completely.
#ifdef DEVICE_ELT_HOST
#define RUST_ROLLED_LOOP
#else
#define RUST_ROLLED_LOOP asm volatile(".pragma \"nounroll\";")
#endif

namespace rust {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using i128 = __int128;
using isize = i64;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using u128 = unsigned __int128;
using usize = u64;
using f32 = float;
using f64 = double;
// The 16-bit floats are held as their bits.
using f16 = u16;
using bf16 = u16;

template <class T, int N, int Alignment> struct alignas(Alignment) Lanes { T lanes[N]; };

template <int Size> struct UnsignedOf;
template <> struct UnsignedOf<1> { using Type = u8; };
template <> struct UnsignedOf<2> { using Type = u16; };
template <> struct UnsignedOf<4> { using Type = u32; };
template <> struct UnsignedOf<8> { using Type = u64; };
template <> struct UnsignedOf<16> { using Type = u128; };
template <class T> using Unsigned = typename UnsignedOf<sizeof(T)>::Type;
// C++ promotes narrow operands to a signed int, whose overflow is undefined. This unsigned type is never promoted.
template <class T> using Wrapping = typename UnsignedOf<(sizeof(T) < 4 ? 4 : sizeof(T))>::Type;

template <class T> constexpr bool IS_SIGNED = T(-1) < T(0);
template <class T> constexpr bool IS_FLOAT = T(0.5) != T(0);
template <class T> constexpr u32 BITS = 8 * sizeof(T);
template <class T> constexpr T GREATEST = T(Unsigned<T>(-1) >> IS_SIGNED<T>);
template <class T> constexpr T LEAST = T(~GREATEST<T>);

template <class To, class From> RUST_FN To reinterpret(From from) {
    To to;
    memcpy(&to, &from, sizeof(To));
    return to;
}

// For a column that no thread writes.
template <class T> RUST_FN T read_only(const T* address) {
    if constexpr (sizeof(T) <= 8) return __ldg(address);
    else return *address;
}

alignas(16) static __device__ const u64 ZERO_LANES[4] = {};

// The generated code calls this once for each lane of a row. The calls fold into one wide load, since none
// has a branch. The address is chosen as an integer: with `column + row`, NVRTC 13 does not fold them.
template <class T, int N, int Alignment>
RUST_FN Lanes<T, N, Alignment> read_only_lanes(bool is_in_bounds, const Lanes<T, N, Alignment>* column, usize row) {
    using Row = Lanes<T, N, Alignment>;
    const Row* address = (const Row*)(is_in_bounds ? usize(column) + row * sizeof(Row) : usize(ZERO_LANES));
    if constexpr (sizeof(Row) == 16 && Alignment == 16) return reinterpret<Row>(__ldg((const uint4*)address));
    else if constexpr (sizeof(Row) == 8 && Alignment == 8) return reinterpret<Row>(__ldg((const uint2*)address));
    else return *address;
}

// A store without a branch. On a GPU its address is worked out even if nothing is stored.
#ifdef DEVICE_ELT_HOST
#define RUST_STORE_IF(condition, place, value) if (condition) place = value
#else
#define RUST_STORE_IF(condition, place, value) store_if(condition, &place, value)
#define RUST_PREDICATED_STORE(width, constraint, Bits)                                           \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.b" #width " [%1], %2; }" :: \
                 "r"(u32(condition)), "l"(__cvta_generic_to_global(place)), constraint(reinterpret<Bits>(T(value))) : "memory")

template <class T, class Value> RUST_FN void store_if(bool condition, T* place, Value value) {
    if constexpr (sizeof(T) == 2) RUST_PREDICATED_STORE(16, "h", u16);
    else if constexpr (sizeof(T) == 4) RUST_PREDICATED_STORE(32, "r", u32);
    else if constexpr (sizeof(T) == 8) RUST_PREDICATED_STORE(64, "l", u64);
    else if (condition) *place = value;
}
#endif

// The rows of an array that are one thread's list. See `Spacing` in mod.rs.
struct OwnList {
    usize start, stride, len;

    RUST_FN static OwnList end_to_end(const usize* offsets, usize row) {
        const usize start = read_only(offsets + row);
        return {start, 1, read_only(offsets + row + 1) - start};
    }
    RUST_FN static OwnList interleaved(const usize* lens, usize room, usize row, usize rows) {
        const usize len = read_only(lens + row);
        return {row, rows, len < room ? len : room};
    }
    RUST_FN static OwnList interleaved(decltype(nullptr), usize room, usize row, usize rows) {
        return {row, rows, room};
    }
    RUST_FN usize row_of(usize index) const { return start + index * stride; }
};

// Reads items of a list, and loads the one after each before it is asked for.
template <class T> struct ReadAhead {
    const T* column;
    OwnList list;
    usize next_index = 0;
    T next_item = 0;

    RUST_FN ReadAhead(const T* column, const OwnList& list) : column(column), list(list) {
        if (list.len > 0) next_item = read_only(column + list.start);
    }

    // `index` must be below the list's length.
    RUST_FN T read(usize index) {
        const T item = index == next_index ? next_item : read_only(column + list.row_of(index));
        next_index = index + 1;
        if (next_index < list.len) next_item = read_only(column + list.row_of(next_index));
#ifdef __CUDA_ARCH__
        // Loading one item ahead hides the cache's latency, but not the memory's. A prefetch cannot fault,
        // wherever it points.
        asm("prefetch.global.L2 [%0];" : : "l"(u64(column) + list.row_of(index + 5) * sizeof(T)));
#endif
        return item;
    }
};

// The low bits of an integer. NVIDIA's assembler (seen in 13.0) compares the 16-bit negation of -32768 as if it were
// 32768. So each 16-bit result is cut from a hidden 32-bit one, and the compiler never forms such a negation.
template <class T, class Wide> RUST_FN T low_bits(Wide value) {
#ifndef DEVICE_ELT_HOST
    if constexpr (sizeof(T) == 2) {
        u32 hidden = u32(value);
        asm("" : "+r"(hidden));
        return T(hidden);
    }
#endif
    return T(value);
}

#define RUST_WRAPPING(name, symbol)                                                                          \
    template <class T> RUST_FN T name(T a, T b) {                                                            \
        if constexpr (IS_FLOAT<T>) return a symbol b;                                                        \
        else return low_bits<T>(Wrapping<T>(a) symbol Wrapping<T>(b));                                       \
    }
RUST_WRAPPING(op_add, +)
RUST_WRAPPING(op_sub, -)
RUST_WRAPPING(op_mul, *)

// NVIDIA's compiler (seen in 13.0) often adds a needless instruction to a 64-bit product of 32-bit numbers.
RUST_FN u64 widening_mul(u32 a, u32 b) { return u64(__umulhi(a, b)) << 32 | a * b; }

// The code has panicked before it gets here with a divisor of zero, or with LEAST / -1.
template <class T> RUST_FN T op_div(T a, T b) { return low_bits<T>(a / b); }
template <class T> RUST_FN T op_rem(T a, T b) { return a % b; }
RUST_FN f32 op_rem(f32 a, f32 b) { return fmodf(a, b); }
RUST_FN f64 op_rem(f64 a, f64 b) { return fmod(a, b); }

template <class T> RUST_FN T op_bitand(T a, T b) { return a & b; }
template <class T> RUST_FN T op_bitor(T a, T b) { return a | b; }
template <class T> RUST_FN T op_bitxor(T a, T b) { return a ^ b; }
template <class T, class N> RUST_FN T op_shl(T a, N count) { return T(Wrapping<T>(a) << u32(count) % BITS<T>); }
template <class T, class N> RUST_FN T op_shr(T a, N count) { return a >> u32(count) % BITS<T>; }
template <class T> RUST_FN T op_not(T a) { return ~a; }
RUST_FN bool op_not(bool a) { return !a; }
template <class T> RUST_FN T op_neg(T a) {
    if constexpr (IS_FLOAT<T>) return -a;
    else return op_sub(T(0), a);
}

template <class T> RUST_FN bool add_overflows(T a, T b) { return (op_add(a, b) < a) != (b < 0); }
template <class T> RUST_FN bool sub_overflows(T a, T b) { return (op_sub(a, b) > a) != (b < 0); }
template <class T> RUST_FN bool mul_overflows(T a, T b) {
    if constexpr (sizeof(T) <= 4) {
        if constexpr (IS_SIGNED<T>) return i64(a) * b != op_mul(a, b);
        else return u64(a) * b != op_mul(a, b);
    } else if constexpr (sizeof(T) == 8) {
        if constexpr (IS_SIGNED<T>) return __mul64hi(a, b) != op_mul(a, b) >> 63;
        else return __umul64hi(a, b) != 0;
    } else {
        if (IS_SIGNED<T> && a == T(-1)) return b == LEAST<T>;
        return a != 0 && op_mul(a, b) / a != b;
    }
}

// Rust's cast of a float to an integer. The limit is a power of two, so the float holds it exactly,
// or as infinity.
template <class T, class F> RUST_FN T saturate(F value) {
    const F limit = F(2) * F(GREATEST<T> / 2 + 1);
    if (value != value) return 0;
    if (value >= limit) return GREATEST<T>;
    return value <= F(LEAST<T>) ? LEAST<T> : T(value);
}

template <class T> RUST_FN T count_ones(T a) {
    if constexpr (sizeof(T) == 16) return __popcll(u64(a)) + __popcll(u64(u128(a) >> 64));
    else if constexpr (sizeof(T) == 8) return __popcll(a);
    else return __popc(Unsigned<T>(a));
}
template <class T> RUST_FN T leading_zeros(T a) {
    if constexpr (sizeof(T) == 16) return u64(u128(a) >> 64) ? __clzll(u64(u128(a) >> 64)) : 64 + __clzll(u64(a));
    else if constexpr (sizeof(T) == 8) return __clzll(a);
    else return __clz(Unsigned<T>(a)) - (32 - BITS<T>);
}
template <class T> RUST_FN T reverse_bits(T a) {
    if constexpr (sizeof(T) == 16) return u128(__brevll(u64(a))) << 64 | __brevll(u64(u128(a) >> 64));
    else if constexpr (sizeof(T) == 8) return __brevll(a);
    else return __brev(Unsigned<T>(a)) >> (32 - BITS<T>);
}

RUST_FN f32 bf16_to_f32(bf16 bits) { return reinterpret<f32>(u32(bits) << 16); }
RUST_FN bf16 f32_to_bf16(f32 value) {
    const u32 bits = reinterpret<u32>(value);
    return value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
RUST_FN f32 f16_to_f32(f16 bits) {
#ifdef __CUDA_ARCH__
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    return device_elt_half::widened(bits);
#endif
}
RUST_FN f16 f32_to_f16(f32 value) {
#ifdef __CUDA_ARCH__
    f16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return device_elt_half::narrowed(value);
#endif
}

template <class T> RUST_FN T opaque(T value) {
#ifndef DEVICE_ELT_HOST
    if constexpr (sizeof(T) == 16) {
        value = T(u128(opaque(u64(u128(value) >> 64))) << 64 | opaque(u64(value)));
    } else if constexpr (sizeof(T) == 8) {
        asm("" : "+l"(value));
    } else {
        u32 word = u32(value);
        asm("" : "+r"(word));
        value = T(word);
    }
#endif
    return value;
}

// Ends a stretch of straight code, since the compiler's time grows with the square of its length. The branch is never
// taken: a chain's grid has one dimension, and `number` is at least 1. Each cut has its own number, so that the
// compiler cannot drop it as a repeat. It gives true, so that callers gain no path for a skipped row.
#define RUST_CUT(number) if (gridDim.z == 1 + number) return true

// Several items are loaded before any is stored, so that their waits overlap.
template <class T, int Count> RUST_FN void copy_by_a_loop(T (&to)[Count], const T (&from)[Count]) {
    constexpr int BATCH = 16, BATCHED = Count - Count % BATCH;
#pragma unroll 1
    for (int first = 0; first < BATCHED; first += BATCH) {
        T batch[BATCH];
#pragma unroll
        for (int n = 0; n < BATCH; ++n) batch[n] = from[first + n];
#pragma unroll
        for (int n = 0; n < BATCH; ++n) to[first + n] = batch[n];
    }
#pragma unroll
    for (int n = BATCHED; n < Count; ++n) to[n] = from[n];
}

// Atomics, all relaxed. CUDA has most of them for unsigned words only.
template <class T> RUST_FN Unsigned<T>* word_of(T* address) { return reinterpret_cast<Unsigned<T>*>(address); }

template <class T> RUST_FN T atomic_load(T* address) {
#ifdef DEVICE_ELT_HOST
    return reinterpret<T>(__atomic_load_n(word_of(address), __ATOMIC_RELAXED));
#else
    return *static_cast<volatile T*>(address);
#endif
}
template <class T> RUST_FN T atomic_swap(T* address, T value) {
    return reinterpret<T>(atomicExch(word_of(address), reinterpret<Unsigned<T>>(value)));
}
template <class T> RUST_FN T atomic_compare_exchange(T* address, T expected, T value) {
    return reinterpret<T>(
        atomicCAS(word_of(address), reinterpret<Unsigned<T>>(expected), reinterpret<Unsigned<T>>(value)));
}
template <class T> RUST_FN T atomic_add(T* address, T value) {
    if constexpr (IS_FLOAT<T>) return atomicAdd(address, value);
    else return atomicAdd(word_of(address), Unsigned<T>(value));
}
template <class T> RUST_FN T atomic_and(T* address, T value) { return atomicAnd(word_of(address), Unsigned<T>(value)); }
template <class T> RUST_FN T atomic_or(T* address, T value) { return atomicOr(word_of(address), Unsigned<T>(value)); }
template <class T> RUST_FN T atomic_xor(T* address, T value) { return atomicXor(word_of(address), Unsigned<T>(value)); }

// Like Rust's `min` and `max`, these pass over a NaN. A value that cannot win writes nothing.
template <bool Greatest, class F> RUST_FN F atomic_float_extreme(F* address, F value) {
    F old = atomic_load(address);
    while (value == value && !(Greatest ? old >= value : old <= value)) {
        const F seen = atomic_compare_exchange(address, old, value);
        if (reinterpret<Unsigned<F>>(seen) == reinterpret<Unsigned<F>>(old)) break;
        old = seen;
    }
    return old;
}
template <class T> RUST_FN T atomic_min(T* address, T value) {
    if constexpr (IS_FLOAT<T>) return atomic_float_extreme<false>(address, value);
    else return atomicMin(address, value);
}
template <class T> RUST_FN T atomic_max(T* address, T value) {
    if constexpr (IS_FLOAT<T>) return atomic_float_extreme<true>(address, value);
    else return atomicMax(address, value);
}

// The row that a panic reports if it belongs to no row. It equals `NO_ROW` in message.rs.
constexpr usize NO_ROW = ~0ull - 1;

// Where a kernel's parameters hold the address of a column, and the size of that column's rows.
struct ColumnPlace {
    u32 offset, row_bytes;
};

// Zeroes the output's row after a panic. It goes by a table, so that a wide output needs no more code. A short table is
// unrolled, since before Volta an offset that is not constant makes every thread copy the parameters.
template <class Parameters, int Count>
RUST_FN void zero_row(const Parameters& p, const ColumnPlace (&columns)[Count], usize row) {
#pragma unroll(Count <= 32 ? Count : 1)
    for (int n = 0; n < Count; ++n) {
        u8* column;
        memcpy(&column, reinterpret_cast<const u8*>(&p) + columns[n].offset, sizeof(column));
#pragma unroll 1
        for (u32 byte = 0; byte < columns[n].row_bytes; ++byte) column[row * columns[n].row_bytes + byte] = 0;
    }
}

using device_elt_panics::PanicChannel;
using device_elt_panics::report_panic;

} // namespace rust
