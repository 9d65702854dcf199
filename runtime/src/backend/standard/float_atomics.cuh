// CUDA has no atomicMin or atomicMax for floats. These are templates, so that a source's own overload wins.
#ifdef __CUDACC_RTC__
namespace device_elt_floats {

template <class T> struct Bits {};
template <> struct Bits<float> { using Float = float; using Word = unsigned; };
template <> struct Bits<double> { using Float = double; using Word = unsigned long long; };

template <bool Greatest, class T> __device__ T keep_extreme(T* address, T value) {
    union { T number; typename Bits<T>::Word word; } old{*(volatile T*)address}, wanted{value};
    while (Greatest ? value > old.number : value < old.number) {
        const auto seen = atomicCAS((typename Bits<T>::Word*)address, old.word, wanted.word);
        if (seen == old.word) break;
        old.word = seen;
    }
    return old.number;
}

} // namespace device_elt_floats

template <class T> __device__ T atomicMin(T* address, typename device_elt_floats::Bits<T>::Float value) {
    return device_elt_floats::keep_extreme<false>(address, value);
}
template <class T> __device__ T atomicMax(T* address, typename device_elt_floats::Bits<T>::Float value) {
    return device_elt_floats::keep_extreme<true>(address, value);
}
#endif
