// <stdint.h> and <limits.h>, with their C++ forms.
#ifndef DEVICE_ELT_INTEGERS_H
#define DEVICE_ELT_INTEGERS_H

#define DEVICE_ELT_INTEGER(name, T)                                                                          \
    typedef signed T int##name##_t;                                                                          \
    typedef unsigned T uint##name##_t;                                                                       \
    namespace std {                                                                                          \
    using ::int##name##_t;                                                                                   \
    using ::uint##name##_t;                                                                                  \
    }
#define DEVICE_ELT_INTEGERS(bits, T)                                                                         \
    DEVICE_ELT_INTEGER(bits, T) DEVICE_ELT_INTEGER(_least##bits, T) DEVICE_ELT_INTEGER(_fast##bits, T)

#ifdef DEVICE_ELT_DIALECT_LONG
#define DEVICE_ELT_WIDEST long
#else
#define DEVICE_ELT_WIDEST long long
#endif
DEVICE_ELT_INTEGERS(8, char)
DEVICE_ELT_INTEGERS(16, short)
DEVICE_ELT_INTEGERS(32, int)
DEVICE_ELT_INTEGERS(64, DEVICE_ELT_WIDEST)
DEVICE_ELT_INTEGER(ptr, DEVICE_ELT_WIDEST)
DEVICE_ELT_INTEGER(max, DEVICE_ELT_WIDEST)

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define CHAR_MAX (char(-1) < 0 ? SCHAR_MAX : UCHAR_MAX)
#define CHAR_MIN (char(-1) < 0 ? SCHAR_MIN : 0)
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LONG_MAX 9223372036854775807l
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615ul
#define LLONG_MAX 9223372036854775807ll
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ull

#define INT8_MAX SCHAR_MAX
#define INT8_MIN SCHAR_MIN
#define UINT8_MAX UCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define UINT16_MAX USHRT_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LLONG_MAX
#define INT64_MIN LLONG_MIN
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULONG_MAX
#define PTRDIFF_MAX LONG_MAX
#define PTRDIFF_MIN LONG_MIN
#define INT32_C(value) value
#define UINT32_C(value) value##u
#define INT64_C(value) value##ll
#define UINT64_C(value) value##ull

#endif
