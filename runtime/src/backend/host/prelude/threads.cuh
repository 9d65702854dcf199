// Thread indices, shared memory and block barriers: the C++ side of block.rs.

static thread_local uint3 threadIdx, blockIdx;
static thread_local dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace device_elt_host {

enum Reason : unsigned { BlockBarrier, WarpBarrier, ActiveMask, Trap };

struct Meeting {
    Reason kind;
    unsigned thread, line, lanes;
    unsigned long long value, values[32];
    const char* message;
};

struct Block {
    uint3 grid, size, index;
    unsigned next_thread;
    const char* parameters;
    const size_t* offsets;
    void (*suspend)(const void*, Meeting*);
};

struct Running {
    Block* block;
    const void* suspender;
    unsigned thread;
};
static thread_local Running running;

// Other threads of the block run during the call, so this thread's identity is put back afterwards.
inline Meeting meet(Reason kind, unsigned line, unsigned lanes, unsigned long long value,
                    const char* message = nullptr) {
    Meeting meeting{kind, running.thread, line, lanes, value, {}, message};
    const Running self = running;
    const uint3 index = threadIdx;
    self.block->suspend(self.suspender, &meeting);
    running = self;
    threadIdx = index;
    return meeting;
}

template <class T> T parameter(const Block* block, size_t index) {
    alignas(T) char bytes[sizeof(T)];
    __builtin_memcpy(bytes, block->parameters + block->offsets[index], sizeof(T));
    return *reinterpret_cast<T*>(bytes);
}

template <auto Kernel> struct Threads {
    template <class... P> Threads(Block* block, const void* suspender, const P&... parameters) {
        const uint3 size = block->size;
        gridDim = block->grid, blockDim = size, blockIdx = block->index;
        while (block->next_thread < size.x * size.y * size.z) {
            const unsigned thread = block->next_thread++;
            running = {block, suspender, thread};
            threadIdx = thread < size.x
                            ? uint3{thread, 0, 0}
                            : uint3{thread % size.x, thread / size.x % size.y, thread / (size.x * size.y)};
            Kernel(parameters...);
        }
    }
};

// `Threads` is built with braces, because only braces evaluate their arguments in order.
template <auto Kernel, class... P> void run(void (*)(P...), Block* block, const void* suspender) {
    size_t index = 0;
    Threads<Kernel>{block, suspender, parameter<P>(block, index++)...};
}

struct DynamicShared {
    static void* memory() {
        alignas(128) static thread_local char bytes[DEVICE_ELT_SHARED_BYTES];
        return bytes;
    }
    template <class T> operator T*() const { return static_cast<T*>(memory()); }
};

struct Place {
    const volatile void* address;
    size_t bytes;
};

} // namespace device_elt_host

#define DEVICE_ELT_EXPORT extern "C" __attribute__((visibility("default")))
#define DEVICE_ELT_EXPORT_KERNEL(symbol, ...)                                                                \
    DEVICE_ELT_EXPORT void symbol(device_elt_host::Block* block_, const void* suspender_) {                  \
        device_elt_host::run<&::__VA_ARGS__>(&::__VA_ARGS__, block_, suspender_);                            \
    }
#define DEVICE_ELT_EXPORT_VARIABLE(symbol, ...)                                                              \
    DEVICE_ELT_EXPORT const device_elt_host::Place symbol = {&::__VA_ARGS__, sizeof(::__VA_ARGS__)};

inline int __syncthreads_count(int vote, unsigned line = __builtin_LINE()) {
    return device_elt_host::meet(device_elt_host::BlockBarrier, line, 0, vote != 0).value;
}
inline void __syncthreads(unsigned line = __builtin_LINE()) { __syncthreads_count(0, line); }
inline int __syncthreads_or(int vote, unsigned line = __builtin_LINE()) {
    return __syncthreads_count(vote, line) != 0;
}
inline int __syncthreads_and(int vote, unsigned line = __builtin_LINE()) {
    return __syncthreads_count(!vote, line) == 0;
}

[[noreturn]] inline void __trap(const char* why = "trap", unsigned line = __builtin_LINE()) {
    device_elt_host::meet(device_elt_host::Trap, line, 0, 0, why);
    __builtin_unreachable();
}

#ifdef NDEBUG
#define assert(condition) void(0)
#else
#define assert(condition) ((condition) ? void(0) : __trap("assertion failed: " #condition))
#endif

extern "C" int usleep(unsigned);
inline void __nanosleep(unsigned nanoseconds) { usleep(nanoseconds / 1000); }
