// A warp takes WARP_ROWS rows at a time. Loads are fastest if neighbouring lanes take neighbouring rows, but combining
// in order is fastest if each lane has a run of RUN rows. So items pass through shared memory.

namespace device_elt_grid {

// How many of the rows from `first` on a warp takes, if they stop at `end`.
__device__ __forceinline__ unsigned rows_from(size_t first, size_t end) {
    return first >= end ? 0 : end - first < WARP_ROWS ? unsigned(end - first) : WARP_ROWS;
}

// All rounds are produced before any is taken, so that their loads are in flight together.
template <unsigned ROUNDS, class Take>
__device__ __forceinline__ void produce_rounds(const Parameters& p, size_t first, Take& take) {
    Input inputs[ROUNDS];
    Boxed items[ROUNDS];
    bool yielded[ROUNDS];
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) inputs[n] = fetch(p, first + lane() + 32 * n);
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) yielded[n] = items[n].produce(p, first + lane() + 32 * n, inputs[n]);
#pragma unroll
    for (unsigned n = 0; n < ROUNDS; ++n) take(items[n], yielded[n]);
}

// Produces the rows in rounds of 32. After each, all lanes call `take(item, whether there is one)`.
template <class Take>
__device__ __forceinline__ void produce_rows(const Parameters& p, size_t first, unsigned rows, Take take) {
    constexpr unsigned FEW = 4;
    unsigned done = 0;
    if constexpr (RUN > 1)
        if (rows == WARP_ROWS) return produce_rounds<RUN>(p, first, take);
    if constexpr (RUN > FEW) {
#pragma unroll 1
        for (; done + 32 * FEW <= rows; done += 32 * FEW) produce_rounds<FEW>(p, first + done, take);
    }
#pragma unroll 1
    for (; done < rows; done += 32) {
        Boxed item{};
        const unsigned row = done + lane();
        const bool yielded = row < rows && item.produce(p, first + row, fetch(p, first + row));
        take(item, yielded);
    }
}

// One warp's items in shared memory, without gaps. They lie word by word, and RUN is odd, so that there is no bank
// conflict whether lanes take neighbouring slots or a run each.
struct Stage {
    unsigned words[Boxed::WORDS][WARP_ROWS];

    __device__ DEVICE_ELT_INLINE_NARROW void put(unsigned slot, const Boxed& item) {
        copy_words<Boxed::WORDS>([&](int n) { return item.words[n]; },
                                 [&](int n, unsigned word) { words[n][slot] = word; });
    }

    __device__ DEVICE_ELT_INLINE_NARROW Boxed get(unsigned slot) const {
        Boxed item;
        copy_words<Boxed::WORDS>([&](int n) { return words[n][slot]; },
                                 [&](int n, unsigned word) { item.words[n] = word; });
        return item;
    }

    // Returns how many items the rows have yielded.
    __device__ __forceinline__ unsigned fill(const Parameters& p, size_t first, unsigned rows) {
        unsigned filled = 0;
#ifdef DEVICE_ELT_HOST
        // The lanes share one core, where a vote for each round would take far longer than the work.
        for (unsigned row = 0; lane() == 0 && row < rows; ++row)
            if (Boxed item; item.produce(p, first + row, fetch(p, first + row))) put(filled++, item);
        return __shfl_sync(~0u, filled, 0);
#else
        produce_rows(p, first, rows, [&](const Boxed& item, bool yielded) {
            const unsigned yielding = FILTERS ? __ballot_sync(~0u, yielded) : ~0u;
            if (yielded) put(filled + (FILTERS ? __popc(yielding & earlier_lanes()) : lane()), item);
            filled += __popc(yielding);
        });
        __syncwarp();
        return FILTERS ? filled : rows;
#endif
    }

    // Calls `visit(slot)` for every STEP-th of the `filled` slots from `first` on, at most RUN times.
    template <unsigned STEP, class Visit>
    __device__ __forceinline__ static void for_slots(unsigned first, unsigned filled, Visit visit) {
        if (RUN > 1 && filled == WARP_ROWS) {
#pragma unroll
            for (unsigned n = 0; n < RUN; ++n) visit(first + n * STEP);
        } else {
#pragma unroll 1
            for (unsigned slot = first; slot < filled && slot < first + RUN * STEP; slot += STEP) visit(slot);
        }
    }

    // Consumes the items, at the indices from `start` on.
    __device__ __forceinline__ void consume_all(const Parameters& p, size_t start, unsigned filled) const {
        for_slots<32>(lane(), filled, [&](unsigned slot) { get(slot).consume(p, start + slot); });
    }

#if DEVICE_ELT_PASS_COMBINES
    // The total of this lane's run and those before it.
    __device__ __forceinline__ Total scan_runs(const Parameters& p, unsigned filled) const {
        Total total{};
        for_slots<1>(lane() * RUN, filled, [&](unsigned slot) { extend(p, total, {get(slot), 1}); });
        scan_lanes(p, total);
        return total;
    }
#endif
};

} // namespace device_elt_grid
