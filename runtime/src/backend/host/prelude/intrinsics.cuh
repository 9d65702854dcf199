// CUDA's intrinsics: rounding in a given direction, conversions, and operations on bits.

extern "C" int fesetround(int) noexcept;

namespace device_elt_host {

// The values of <fenv.h>.
#ifdef __aarch64__
constexpr int round_rn = 0, round_ru = 0x400000, round_rd = 0x800000, round_rz = 0xc00000;
#else
constexpr int round_rn = 0, round_rd = 0x400, round_ru = 0x800, round_rz = 0xc00;
#endif

// Hides `value` from the optimiser, which can then neither fold arithmetic on it nor move that past `fesetround`.
template <class T> T pinned(T value) {
    __asm__ volatile("" : "+m"(value) : : "memory");
    return value;
}

template <int Direction, class Result, class Compute, class... T> Result rounded(Compute compute, T... x) {
    if (Direction == round_rn) return compute(x...);
    fesetround(Direction);
    const Result result = pinned<Result>(compute(pinned(x)...));
    fesetround(round_rn);
    return result;
}

// Conversions saturate on a GPU. NaN becomes zero if both types have 32 bits, and otherwise the
// value with only its top bit set.
template <class T, class From> T saturate(From value) {
    const T top = T(1ull << (8 * sizeof(T) - 1)), high = T(-1) < 0 ? T(~top) : T(-1), low = ~high;
    if (value != value) return sizeof(T) == 4 && sizeof(From) == 4 ? 0 : top;
    return value <= From(low) ? low : value >= From(high) ? high : T(value);
}

} // namespace device_elt_host

#define DEVICE_ELT_ROUNDED(mode, Result, name, expression)                                                   \
    template <class... A> Result name##_##mode(A... arguments) {                                             \
        const auto compute = [](Result x, Result y = 0, Result z = 0) { return expression; };                \
        return device_elt_host::rounded<device_elt_host::round_##mode, Result>(compute, Result(arguments)...); \
    }
#define DEVICE_ELT_ARITHMETIC(mode, T, prefix)                                                               \
    DEVICE_ELT_ROUNDED(mode, T, prefix##add, x + y)                                                          \
    DEVICE_ELT_ROUNDED(mode, T, prefix##sub, x - y)                                                          \
    DEVICE_ELT_ROUNDED(mode, T, prefix##mul, x * y)                                                          \
    DEVICE_ELT_ROUNDED(mode, T, prefix##div, x / y)                                                          \
    DEVICE_ELT_ROUNDED(mode, T, prefix##rcp, 1 / x)                                                          \
    DEVICE_ELT_ROUNDED(mode, T, prefix##sqrt, sqrt(x))
#define DEVICE_ELT_NARROW(mode, From, To, name)                                                              \
    template <class = void> To name##_##mode(From x) {                                                       \
        return device_elt_host::rounded<device_elt_host::round_##mode, To>([](From x) { return To(x); }, x); \
    }
#define DEVICE_ELT_CONVERT(mode, to_whole, name, Integer)                                                    \
    inline Integer __float2##name##_##mode(float x) { return device_elt_host::saturate<Integer>(to_whole(x)); } \
    inline Integer __double2##name##_##mode(double x) { return device_elt_host::saturate<Integer>(to_whole(x)); } \
    DEVICE_ELT_NARROW(mode, Integer, float, __##name##2float)                                                \
    DEVICE_ELT_NARROW(mode, Integer, double, __##name##2double)
#define DEVICE_ELT_DIRECTION(mode, to_whole)                                                                 \
    DEVICE_ELT_ARITHMETIC(mode, float, __f)                                                                  \
    DEVICE_ELT_ARITHMETIC(mode, double, __d)                                                                 \
    DEVICE_ELT_ROUNDED(mode, float, __fmaf, fma(x, y, z))                                                    \
    DEVICE_ELT_ROUNDED(mode, double, __fma, fma(x, y, z))                                                    \
    DEVICE_ELT_NARROW(mode, double, float, __double2float)                                                   \
    DEVICE_ELT_CONVERT(mode, to_whole, int, int)                                                             \
    DEVICE_ELT_CONVERT(mode, to_whole, uint, unsigned)                                                       \
    DEVICE_ELT_CONVERT(mode, to_whole, ll, long long)                                                        \
    DEVICE_ELT_CONVERT(mode, to_whole, ull, unsigned long long)
DEVICE_ELT_DIRECTION(rn, rint)
DEVICE_ELT_DIRECTION(rz, trunc)
DEVICE_ELT_DIRECTION(rd, floor)
DEVICE_ELT_DIRECTION(ru, ceil)

#define DEVICE_ELT_REINTERPRET(name, From, To)                                                               \
    inline To __##From##_as_##name(From x) { return device_elt_host::bits<To>(x); }                          \
    inline From __##name##_as_##From(To x) { return device_elt_host::bits<From>(x); }
DEVICE_ELT_REINTERPRET(int, float, int)
DEVICE_ELT_REINTERPRET(uint, float, unsigned)
DEVICE_ELT_REINTERPRET(longlong, double, long long)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
    return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline int __mulhi(int x, int y) { return (long long)x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
    return (unsigned __int128)x * y >> 64;
}
inline int __mul24(int x, int y) { return (x << 8 >> 8) * (y << 8 >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) << (shift & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) >> (shift & 31);
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned picked = 0;
    for (int n = 0; n < 4; ++n) picked |= unsigned(bytes >> 8 * (selector >> 4 * n & 7) & 0xff) << 8 * n;
    return picked;
}
template <class = void> unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return shift >= 32 ? low : __funnelshift_l(low, high, shift);
}
template <class = void> unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
    return shift >= 32 ? high : __funnelshift_r(low, high, shift);
}
template <class = void> int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
template <class = void> int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
template <class = void> unsigned __uhadd(unsigned x, unsigned y) { return (0ull + x + y) >> 1; }
template <class = void> unsigned __urhadd(unsigned x, unsigned y) { return (1ull + x + y) >> 1; }
template <class = void> unsigned __sad(int x, int y, unsigned z) { return z + max(x, y) - min(x, y); }
template <class = void> unsigned __usad(unsigned x, unsigned y, unsigned z) { return z + max(x, y) - min(x, y); }
template <class T> T __dp4a(T x, device_elt_host::Same<T> y, device_elt_host::Same<T> sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += (x << shift >> 24) * (y << shift >> 24);
    return sum;
}

#define DEVICE_ELT_EXTREMES(prefix, T)                                                                       \
    template <class = void> T prefix##min(T x, T y) { return min(x, y); }                                    \
    template <class = void> T prefix##max(T x, T y) { return max(x, y); }
DEVICE_ELT_EXTREMES(u, unsigned)
DEVICE_ELT_EXTREMES(ll, long long)
DEVICE_ELT_EXTREMES(ull, unsigned long long)
