// Sorts an input that fits one block, with all passes in shared memory.

constexpr unsigned BLOCK_ROUNDS = BLOCK_ROWS / BLOCK_THREADS;

struct OneBlock {
    Keys keys;
    Values source, sorted;
    unsigned len;
};

// Moves each of the block's `entries` to its place.
template <class T>
__device__ __forceinline__ void exchange(T (&entries)[BLOCK_ROUNDS], const unsigned (&places)[BLOCK_ROUNDS],
                                         T* buffer, unsigned first) {
#pragma unroll
    for (unsigned n = 0; n < BLOCK_ROUNDS; ++n) buffer[places[n]] = entries[n];
    __syncthreads();
#pragma unroll
    for (unsigned n = 0; n < BLOCK_ROUNDS; ++n) entries[n] = buffer[first + 32 * n];
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    sort_in_one_block(const DEVICE_ELT_IN_PLACE OneBlock p) {
    __shared__ union {
        Ranking<BLOCK_THREADS / 32> ranking;
        Key keys[BLOCK_ROWS];
    } shared;
    __shared__ unsigned short shared_rows[BLOCK_ROWS];
    const unsigned len = p.len;
    const unsigned first = warp() * 32 * BLOCK_ROUNDS + lane();

    Key keys[BLOCK_ROUNDS], first_key[1], varying = 0;
    unsigned short rows[BLOCK_ROUNDS];
    read_keys(p.keys, first, 32, len, keys);
    read_keys(p.keys, 0, 0, len, first_key);
#pragma unroll
    for (unsigned n = 0; n < BLOCK_ROUNDS; ++n) {
        varying |= keys[n] ^ first_key[0];
        rows[n] = first + 32 * n;
        // The block is padded with keys that stay behind all others.
        if (rows[n] >= len) keys[n] = ~Key(0);
    }

    for (unsigned pass = 0; pass < PASSES; ++pass) {
        if (!__syncthreads_or(digit_of(varying, pass))) continue;
        shared.ranking.lay_out(shared.ranking.count(keys, pass));
        unsigned places[BLOCK_ROUNDS];
#pragma unroll
        for (unsigned n = 0; n < BLOCK_ROUNDS; ++n) places[n] = shared.ranking.claim(digit_of(keys[n], pass));
        exchange(rows, places, shared_rows, first);
        exchange(keys, places, shared.keys, first);
    }

    if (are_kept(p.keys)) {
#pragma unroll
        for (unsigned n = 0; n < BLOCK_ROUNDS; ++n)
            if (first + 32 * n < len) write_key(p.keys, first + 32 * n, keys[n]);
    }

    Value values[BLOCK_ROUNDS];
#pragma unroll
    for (unsigned n = 0; n < BLOCK_ROUNDS; ++n) values[n] = p.source.at(first + 32 * n < len ? rows[n] : 0);
#pragma unroll
    for (unsigned n = 0; n < BLOCK_ROUNDS; ++n)
        if (first + 32 * n < len) values[n].store(p.sorted.columns, first + 32 * n);
}
