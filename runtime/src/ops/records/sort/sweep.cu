// Sorts a large input. `count_digits` copies the keys and counts the digits of all passes. Then each
// pass is one launch of `sweep`, which reads and writes each key and value once.

constexpr unsigned TILE = THREADS * ROUNDS;
// How many earlier tiles' notes are in flight at once.
constexpr unsigned LOOK_AHEAD = 8;

// A sort's shared state, which starts as zeros. In memory, a note for each tile and digit follows it.
struct Progress {
    unsigned counts[8][DIGITS];
    unsigned tickets[8];
    // The bits in which any key differs from the first.
    unsigned long long varying;
};
static_assert(sizeof(Progress) <= PROGRESS_BYTES, "the notes would overlap it");

struct Sweeps {
    Keys keys;
    Values source;
    // The passes move the keys between these. `count_digits` fills the first.
    Key* buffers[2];
    Values spare, sorted;
    Progress* progress;
    unsigned len, pass;
};

extern "C" __global__ void __launch_bounds__(COUNT_THREADS) count_digits(const DEVICE_ELT_IN_PLACE Sweeps p) {
    const unsigned len = p.len;
    Progress* const progress = p.progress;
    __shared__ unsigned counts[PASSES][DIGITS];
    for (unsigned n = threadIdx.x; n < PASSES * DIGITS; n += COUNT_THREADS)
        counts[n / DIGITS][n % DIGITS] = 0;
    __syncthreads();

    Key keys[COUNT_ROUNDS], first_key[1], varying = 0;
    read_keys(p.keys, 0, 0, len, first_key);
    constexpr size_t STEP = COUNT_THREADS * COUNT_ROUNDS;
    for (size_t first = blockIdx.x * STEP + threadIdx.x; first < len; first += gridDim.x * STEP) {
        read_keys(p.keys, first, COUNT_THREADS, len, keys);
#pragma unroll
        for (unsigned n = 0; n < COUNT_ROUNDS; ++n) {
            if (first + n * COUNT_THREADS >= len) break;
            p.buffers[0][first + n * COUNT_THREADS] = keys[n];
            varying |= keys[n] ^ first_key[0];
#pragma unroll
            for (unsigned pass = 0; pass < PASSES; ++pass)
                atomicAdd(&counts[pass][digit_of(keys[n], pass)], 1u);
        }
    }
    varying = any_of_lanes(varying);
    if (lane() == 0 && varying & ~peek(&progress->varying)) atomicOr(&progress->varying, Note(varying));
    __syncthreads();
    for (unsigned n = threadIdx.x; n < PASSES * DIGITS; n += COUNT_THREADS)
        if (const unsigned count = counts[n / DIGITS][n % DIGITS])
            atomicAdd(&progress->counts[n / DIGITS][n % DIGITS], count);
}

// A bit for each pass that has to run: those whose digit varies, or else the first, to move the values.
__device__ __forceinline__ unsigned needed_passes(Key varying) {
    unsigned passes = 0;
#pragma unroll
    for (unsigned pass = 0; pass < PASSES; ++pass) passes |= unsigned(digit_of(varying, pass) != 0) << pass;
    return passes ? passes : 1;
}

// A tile posts how many keys it has of a digit, and later where the last of them ends in the output.
// Each pass has its own tags, so the notes are zeroed only once.
__device__ __forceinline__ unsigned count_tag(unsigned pass) { return 2 * pass + 1; }
__device__ __forceinline__ unsigned end_tag(unsigned pass) { return 2 * pass + 2; }

// Where this thread's digit starts in the output for `tile`, which is not the first: it adds up
// counts, backwards, until it meets an end. The first tile posts nothing but its end.
__device__ __forceinline__ unsigned look_back(const Note* digit_notes, unsigned tile, unsigned pass) {
    for (unsigned start = 0;;) {
        Note notes[LOOK_AHEAD];
#pragma unroll
        for (unsigned n = 0; n < LOOK_AHEAD; ++n)
            notes[n] = peek(digit_notes + size_t(tile > n ? tile - 1 - n : 0) * DIGITS);
#pragma unroll
        for (unsigned n = 0; n < LOOK_AHEAD; ++n) {
            if (tag_of(notes[n]) < count_tag(pass)) {
                pause();
                break;
            }
            start += unsigned(notes[n]);
            if (tag_of(notes[n]) == end_tag(pass)) return start;
            --tile;
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 2) sweep(const DEVICE_ELT_IN_PLACE Sweeps p) {
    __shared__ Ranking<THREADS / 32> ranking;
    __shared__ union {
        Key keys[TILE];
        Value values[TILE];
    } staged;
    // For each digit, what to add to a key's place in the tile to get its place in the output.
    __shared__ unsigned offsets[DIGITS];
    __shared__ unsigned ticket;

    const unsigned len = p.len, pass = p.pass;
    Progress* const progress = p.progress;
    const unsigned passes = needed_passes(progress->varying);
    if (!(passes >> pass & 1)) return;
    // A tile waits only for those with earlier tickets, which are running.
    if (threadIdx.x == 0) ticket = atomicAdd(&progress->tickets[pass], 1u);
    __syncthreads();
    const unsigned tile = ticket, start = tile * TILE, size = min(TILE, len - start);
    // How many of the needed passes come before this one, and after it.
    const unsigned done = __popc(passes & ((1u << pass) - 1)), left = __popc(passes >> pass) - 1;
    const unsigned first = warp() * 32 * ROUNDS + lane();

    // The last tile is padded with keys that stay behind all others.
    Key keys[ROUNDS];
    const Key* keys_from = (done % 2 ? p.buffers[1] : p.buffers[0]) + start + first;
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) keys[n] = first + 32 * n < size ? keys_from[32 * n] : ~Key(0);

    const unsigned count = ranking.count(keys, pass);
    Note* digit_notes = reinterpret_cast<Note*>(progress) + PROGRESS_BYTES / sizeof(Note) + threadIdx.x;
    if (threadIdx.x < DIGITS && tile > 0) post(digit_notes + size_t(tile) * DIGITS, count_tag(pass), count);
    const unsigned start_in_tile = ranking.lay_out(count);
    unsigned start_in_output = 0;
    if (tile == 0) {
        start_in_output = ranking.sum_before(progress->counts[pass][threadIdx.x % DIGITS]);
        if (threadIdx.x < DIGITS) post(digit_notes, end_tag(pass), start_in_output + count);
    }

    // The tile is sorted in shared memory first, so that each digit's entries go out side by side.
    unsigned places[ROUNDS];
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) {
        places[n] = ranking.claim(digit_of(keys[n], pass));
        staged.keys[places[n]] = keys[n];
    }

    if (threadIdx.x < DIGITS) {
        if (tile > 0) {
            start_in_output = look_back(digit_notes, tile, pass);
            post(digit_notes + size_t(tile) * DIGITS, end_tag(pass), start_in_output + count);
        }
        offsets[threadIdx.x] = start_in_output - start_in_tile;
    }
    __syncthreads();

    // The digit at each of this thread's places, four to a register, so that the values can follow their keys.
    unsigned digits[(ROUNDS + 3) / 4] = {};
    const bool stores_kept_keys = left == 0 && are_kept_as_integers(p.keys);
    Key* const keys_to =
        stores_kept_keys ? reinterpret_cast<Key*>(p.keys.parts[0].sorted) : done % 2 ? p.buffers[0] : p.buffers[1];
    const Key flip = stores_kept_keys ? Key(p.keys.parts[0].flip) : 0;
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) {
        const unsigned place = threadIdx.x + n * THREADS;
        const Key key = staged.keys[place];
        digits[n / 4] |= digit_of(key, pass) << n % 4 * 8;
        if ((left > 0 || stores_kept_keys) && place < size) keys_to[offsets[digit_of(key, pass)] + place] = key ^ flip;
    }

    if (left == 0 && are_kept(p.keys) && !stores_kept_keys) {
#pragma unroll 2
        for (unsigned place = threadIdx.x; place < size; place += THREADS)
            write_key(p.keys, offsets[digit_of(staged.keys[place], pass)] + place, staged.keys[place]);
    }

    // The values swap buffers so that the last pass leaves them in `sorted`.
    const Values from = done == 0 ? p.source : left % 2 ? p.sorted : p.spare;
    const Values to = left % 2 ? p.spare : p.sorted;
    Value values[ROUNDS];
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) values[n] = from.at(start + min(first + 32 * n, size - 1));
    __syncthreads();
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) staged.values[places[n]] = values[n];
    __syncthreads();
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) {
        const unsigned place = threadIdx.x + n * THREADS;
        const unsigned digit = (digits[n / 4] >> n % 4 * 8) % DIGITS;
        if (place < size) staged.values[place].store(to.columns, offsets[digit] + place);
    }
}
