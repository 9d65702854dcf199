// CUDA's keywords and vector types for a plain C++ compiler. No system header is included, since
// its names (select, index, random) would be taken from kernels that NVRTC accepts.

#define DEVICE_ELT_HOST 1
#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define asm                                                                                                  \
    static_assert(false, "inline PTX cannot run on the host backend: guard it with __CUDA_ARCH__");          \
    __asm__
#define NULL __null

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

// This printf writes at once. The C library's would buffer the text, which would then appear after Rust's later output.
extern "C" int vdprintf(int, const char*, __builtin_va_list);
extern "C" __attribute__((visibility("hidden"))) inline int printf(const char* format, ...) {
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    const int written = vdprintf(1, format, arguments);
    __builtin_va_end(arguments);
    return written;
}
extern "C" void* memcpy(void*, const void*, size_t) noexcept;
extern "C" void* memset(void*, int, size_t) noexcept;

#define DEVICE_ELT_VECTORS(name, T)                                                                          \
    struct name##1 {                                                                                         \
        T x;                                                                                                 \
    };                                                                                                       \
    struct alignas(2 * sizeof(T)) name##2 {                                                                  \
        T x, y;                                                                                              \
    };                                                                                                       \
    struct name##3 {                                                                                         \
        T x, y, z;                                                                                           \
    };                                                                                                       \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {                                             \
        T x, y, z, w;                                                                                        \
    };                                                                                                       \
    inline name##1 make_##name##1(T x) { return {x}; }                                                       \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                               \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                       \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

DEVICE_ELT_VECTORS(char, signed char)
DEVICE_ELT_VECTORS(uchar, unsigned char)
DEVICE_ELT_VECTORS(short, short)
DEVICE_ELT_VECTORS(ushort, unsigned short)
DEVICE_ELT_VECTORS(int, int)
DEVICE_ELT_VECTORS(uint, unsigned int)
DEVICE_ELT_VECTORS(long, long)
DEVICE_ELT_VECTORS(ulong, unsigned long)
DEVICE_ELT_VECTORS(longlong, long long)
DEVICE_ELT_VECTORS(ulonglong, unsigned long long)
DEVICE_ELT_VECTORS(float, float)
DEVICE_ELT_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

namespace device_elt_host {

template <class To, class From> To bits(From from) {
    To to{};
    __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

// A parameter of type Same<T> converts to T, and takes no part in deducing it.
template <class T> struct Identity { using Type = T; };
template <class T> using Same = typename Identity<T>::Type;

} // namespace device_elt_host

template <class T> T __ldg(const T* address) { return *address; }
template <class T> T __ldcg(const T* address) { return *address; }
template <class T> T __ldcs(const T* address) { return *address; }
template <class T> void __stcg(T* address, device_elt_host::Same<T> value) { *address = value; }
template <class T> void __stcs(T* address, device_elt_host::Same<T> value) { *address = value; }
