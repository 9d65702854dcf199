// What the blocks of one launch need to tell each other their results.

namespace device_elt_grid {

// 32 bits of data, and above them a tag that says whether the data has arrived. Both are written at
// once, so no fence has to order them.
using Note = unsigned long long;

__device__ __forceinline__ unsigned tag_of(Note note) { return note >> 32; }

#ifdef DEVICE_ELT_HOST
extern "C" int sched_yield() noexcept;

inline void post(Note* place, unsigned tag, unsigned data) {
    __atomic_store_n(place, Note(tag) << 32 | data, __ATOMIC_RELAXED);
}
inline Note peek(const Note* place) { return __atomic_load_n(place, __ATOMIC_RELAXED); }

// `__activemask` returns to the scheduler, which ends this block if the awaited one has faulted.
inline void pause() {
    sched_yield();
    __activemask();
}
#else
__device__ __forceinline__ void post(Note* place, unsigned tag, unsigned data) {
    *static_cast<volatile Note*>(place) = Note(tag) << 32 | data;
}
__device__ __forceinline__ Note peek(const Note* place) { return *static_cast<const volatile Note*>(place); }

// On a GPU there is nothing to do: other warps run during each load, and a fault ends them all.
__device__ __forceinline__ void pause() {}
#endif

__device__ __forceinline__ unsigned lane() { return threadIdx.x % 32; }
__device__ __forceinline__ unsigned warp() { return threadIdx.x / 32; }
__device__ __forceinline__ unsigned earlier_lanes() { return (1u << lane()) - 1; }

} // namespace device_elt_grid
