// Works out where each key of a block goes if they are sorted by one digit, keeping their order
// otherwise. A warp holds neighbouring keys, in rounds of 32. Thread d looks after digit d.

// The lanes that have the same digit.
__device__ __forceinline__ unsigned peers_of(unsigned digit) {
#ifdef DEVICE_ELT_HOST
    return __match_any_sync(~0u, digit);
#else
    // A GPU's own match takes a step for each distinct value, and Pascal has none.
    unsigned peers = ~0u;
#pragma unroll
    for (unsigned bit = 1; bit < DIGITS; bit *= 2) {
        // Written in PTX, since the compiler makes twice as many instructions from the same in C++.
        unsigned alike;
        asm volatile("{ .reg .pred is_set;"
                     "  and.b32 %0, %1, %2;"
                     "  setp.ne.u32 is_set, %0, 0;"
                     "  vote.sync.ballot.b32 %0, is_set, 0xffffffff;"
                     "  @!is_set not.b32 %0, %0; }"
                     : "=r"(alike)
                     : "r"(digit), "r"(bit));
        peers &= alike;
    }
    return peers;
#endif
}

template <unsigned WARPS> struct Ranking {
    static_assert(32 * WARPS >= DIGITS, "each digit needs a thread");

    // First how many keys each warp has of each digit, and then where its next one goes.
    unsigned places[WARPS][DIGITS];
    unsigned warp_sums[DIGITS / 32];

    // Returns how many keys of the block have this thread's digit.
    template <unsigned N> __device__ __forceinline__ unsigned count(const Key (&keys)[N], unsigned pass) {
#pragma unroll
        for (unsigned n = 0; n < DIGITS / 32; ++n) places[warp()][32 * n + lane()] = 0;
        __syncwarp();
#pragma unroll
        for (unsigned n = 0; n < N; ++n) atomicAdd(&places[warp()][digit_of(keys[n], pass)], 1u);
        __syncthreads();
        unsigned total = 0;
        if (threadIdx.x < DIGITS) {
#pragma unroll
            for (unsigned other = 0; other < WARPS; ++other) total += places[other][threadIdx.x];
        }
        return total;
    }

    // The sum of `value` over the digits before this thread's. A barrier must lie between two calls.
    __device__ __forceinline__ unsigned sum_before(unsigned value) {
        unsigned through = value;
        if (threadIdx.x < DIGITS) {
#pragma unroll
            for (unsigned distance = 1; distance < 32; distance *= 2) {
                const unsigned earlier = __shfl_up_sync(~0u, through, distance);
                if (lane() >= distance) through += earlier;
            }
            if (lane() == 31) warp_sums[warp()] = through;
        }
        __syncthreads();
#pragma unroll
        for (unsigned other = 0; other < DIGITS / 32; ++other)
            if (other < warp()) through += warp_sums[other];
        return through - value;
    }

    // Call this after `count`, with its result. Returns the first place of this thread's digit.
    __device__ __forceinline__ unsigned lay_out(unsigned total) {
        const unsigned start = sum_before(total);
        if (threadIdx.x < DIGITS) {
            unsigned place = start;
#pragma unroll
            for (unsigned other = 0; other < WARPS; ++other) {
                const unsigned in_warp = places[other][threadIdx.x];
                places[other][threadIdx.x] = place;
                place += in_warp;
            }
        }
        __syncthreads();
        return start;
    }

    // Call this after `lay_out`, for each round in turn. Returns the place of this lane's key.
    __device__ __forceinline__ unsigned claim(unsigned digit) {
        const unsigned peers = peers_of(digit), earlier = __popc(peers & earlier_lanes());
        const unsigned last_peer = 31 - __clz(peers);
        unsigned start = 0;
        if (lane() == last_peer) start = atomicAdd(&places[warp()][digit], earlier + 1);
        return __shfl_sync(~0u, start, last_peer) + earlier;
    }
};
