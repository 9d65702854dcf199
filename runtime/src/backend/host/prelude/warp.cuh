// Warp operations. Each is one meeting, at which every lane learns the others' values.

#define DEVICE_ELT_LINE unsigned line = __builtin_LINE()

namespace device_elt_host {

inline int lane() { return running.thread % 32; }

template <class T> Meeting exchange(unsigned mask, T value, unsigned line) {
    static_assert(sizeof(T) <= 8, "a warp exchanges at most 64 bits a lane");
    return meet(WarpBarrier, line, mask, bits<unsigned long long>(value));
}

// A GPU looks only at the low five bits of a shuffle's distance. `source` counts within the caller's group of
// `width` lanes. If `source` is outside that group, a lane keeps its value.
template <class T> T shuffle(unsigned mask, T value, long long source, int width, unsigned line) {
    const Meeting meeting = exchange(mask, value, line);
    const long long from = (lane() & -width) + source;
    const bool present = from >= 0 && source < width && (meeting.lanes >> from & 1);
    return present ? bits<T>(meeting.values[from]) : value;
}

inline unsigned lanes_with(const Meeting& meeting, unsigned long long value) {
    unsigned lanes = 0;
    for (int other = 0; other < 32; ++other) lanes |= unsigned(meeting.values[other] == value) << other;
    return lanes & meeting.lanes;
}

} // namespace device_elt_host

inline void __syncwarp(unsigned mask = ~0u, DEVICE_ELT_LINE) { device_elt_host::exchange(mask, 0, line); }
inline unsigned __activemask(DEVICE_ELT_LINE) {
    return device_elt_host::meet(device_elt_host::ActiveMask, line, 0, 0).lanes;
}

template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = 32, DEVICE_ELT_LINE) {
    return device_elt_host::shuffle(mask, value, source & (width - 1), width, line);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32, DEVICE_ELT_LINE) {
    const long long own = device_elt_host::lane() % width;
    return device_elt_host::shuffle(mask, value, own < delta % 32 ? own : own - delta % 32, width, line);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32, DEVICE_ELT_LINE) {
    const long long own = device_elt_host::lane() % width;
    return device_elt_host::shuffle(mask, value, own + delta % 32, width, line);
}
// Unlike the other shuffles, this may read from an earlier group of `width` lanes.
template <class T> T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32, DEVICE_ELT_LINE) {
    const int lane = device_elt_host::lane();
    return device_elt_host::shuffle(mask, value, ((lane ^ flip) & 31) - (lane & -width), width, line);
}

inline unsigned __ballot_sync(unsigned mask, int vote, DEVICE_ELT_LINE) {
    return device_elt_host::lanes_with(device_elt_host::exchange(mask, vote != 0, line), 1);
}
inline int __any_sync(unsigned mask, int vote, DEVICE_ELT_LINE) {
    return __ballot_sync(mask, vote, line) != 0;
}
inline int __all_sync(unsigned mask, int vote, DEVICE_ELT_LINE) {
    return __ballot_sync(mask, !vote, line) == 0;
}

template <class T> unsigned __match_any_sync(unsigned mask, T value, DEVICE_ELT_LINE) {
    const auto meeting = device_elt_host::exchange(mask, value, line);
    return device_elt_host::lanes_with(meeting, meeting.value);
}
template <class T> unsigned __match_all_sync(unsigned mask, T value, int* all, DEVICE_ELT_LINE) {
    const auto meeting = device_elt_host::exchange(mask, value, line);
    *all = device_elt_host::lanes_with(meeting, meeting.value) == meeting.lanes;
    return *all ? mask : 0;
}
inline int __uni_sync(unsigned mask, int vote, DEVICE_ELT_LINE) {
    int all;
    __match_all_sync(mask, vote != 0, &all, line);
    return all;
}

#define DEVICE_ELT_WARP_REDUCE(name, result)                                                                 \
    template <class T> T name(unsigned mask, T a, DEVICE_ELT_LINE) {                                         \
        const auto meeting = device_elt_host::exchange(mask, a, line);                                       \
        for (int other = 0; other < 32; ++other) {                                                           \
            const T b = device_elt_host::bits<T>(meeting.values[other]);                                     \
            if (other != device_elt_host::lane() && (meeting.lanes >> other & 1)) a = result;                \
        }                                                                                                    \
        return a;                                                                                            \
    }

DEVICE_ELT_WARP_REDUCE(__reduce_add_sync, a + b)
DEVICE_ELT_WARP_REDUCE(__reduce_min_sync, min(a, b))
DEVICE_ELT_WARP_REDUCE(__reduce_max_sync, max(a, b))
DEVICE_ELT_WARP_REDUCE(__reduce_and_sync, (a & b))
DEVICE_ELT_WARP_REDUCE(__reduce_or_sync, a | b)
DEVICE_ELT_WARP_REDUCE(__reduce_xor_sync, a ^ b)
