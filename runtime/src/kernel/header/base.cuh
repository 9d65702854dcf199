// What the rest of the header needs of its compiler: NVRTC, nvcc, or the host backend's.

#if defined(DEVICE_ELT_DIALECT_USUAL) || defined(DEVICE_ELT_DIALECT_BARE)
// The dialect has settled what the source finds declared.
#elif defined(__CUDACC_RTC__) || defined(DEVICE_ELT_HOST)
// These two have no system headers, so the names that kernels take for granted are given here.
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef ptrdiff_t int64_t;
typedef size_t uint64_t;
typedef size_t uintptr_t;
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define M_PI 3.14159265358979323846
#define FLT_MAX 3.402823466e+38f
#define DBL_MAX 1.7976931348623157e+308
#else
#include <stddef.h>
#include <stdint.h>
#endif

#define DEVICE_ELT_FN __device__ __forceinline__

#ifdef __CUDACC_RTC__
#define DEVICE_ELT_OFFSET(T, member) ((size_t)__INTADDR__(&((T*)0)->member))
#else
#define DEVICE_ELT_OFFSET(T, member) __builtin_offsetof(T, member)
#endif

// A variable that is there only to be found in the compiled code.
#ifdef DEVICE_ELT_HOST
#define DEVICE_ELT_KEPT __attribute__((used, visibility("default")))
#else
#define DEVICE_ELT_KEPT __device__
#endif
#define DEVICE_ELT_MARKER(name)                                                                              \
    extern "C" {                                                                                             \
    DEVICE_ELT_KEPT char name = 1;                                                                           \
    }

namespace device_elt {

// A parameter of type Same<T> converts to T, and takes no part in deducing it.
template <class T> struct Identity { using Type = T; };
template <class T> using Same = typename Identity<T>::Type;

template <class... T> struct Tuple;
template <class... T> struct Option;
template <class... T> struct Result;

// NVIDIA's compiler (seen in 12.9, 13.0 and 13.4) loses assignments to the first member of a local
// copy of a kernel parameter that is larger than 128 bytes. It does not see through this.
template <class T> DEVICE_ELT_FN const T& opaque(const T& parameter) {
    const T* address = &parameter;
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) > 128) asm volatile("" : "+l"(address));
#endif
    return *address;
}

// The thread's number among all of its launch, block by block.
DEVICE_ELT_FN size_t thread_index() {
    const size_t block = (size_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    return block * (blockDim.x * blockDim.y * blockDim.z) + thread;
}

} // namespace device_elt
