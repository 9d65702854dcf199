// Both compilers declare the C library's functions by themselves. This adds their names in `std`.
#ifndef DEVICE_ELT_FUNCTIONS_H
#define DEVICE_ELT_FUNCTIONS_H

#ifndef NULL
#define NULL 0
#endif
#ifndef offsetof
#define offsetof DEVICE_ELT_OFFSET
#endif

#ifdef DEVICE_ELT_HOST
extern "C" void* malloc(size_t) noexcept;
extern "C" void free(void*) noexcept;
// The system's <algorithm> names std::rand.
namespace std {
extern "C" int rand() noexcept;
}
#endif

namespace std {
using ::malloc, ::free;
using nullptr_t = decltype(nullptr);
using ::size_t, ::ptrdiff_t, ::printf, ::memcpy, ::memset, ::abs, ::labs, ::llabs;
using ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::sinh, ::cosh, ::tanh, ::asinh, ::acosh, ::atanh;
using ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p, ::logb, ::ilogb, ::pow, ::sqrt, ::cbrt, ::hypot;
using ::floor, ::ceil, ::trunc, ::round, ::rint, ::nearbyint, ::lrint, ::llrint, ::lround, ::llround;
using ::fabs, ::fmin, ::fmax, ::fdim, ::fma, ::fmod, ::remainder, ::copysign, ::nextafter;
using ::frexp, ::ldexp, ::scalbn, ::modf, ::erf, ::erfc, ::tgamma, ::lgamma;
using ::isnan, ::isinf, ::isfinite, ::signbit;
using ::sinf, ::cosf, ::expf, ::logf, ::powf, ::sqrtf, ::fabsf, ::floorf, ::ceilf, ::fminf, ::fmaxf;
} // namespace std

#endif
