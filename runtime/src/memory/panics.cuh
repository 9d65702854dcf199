// How a kernel reports a panic. The Rust side is panics.rs, which defines PANIC_RECORDS and PANIC_NUMBERS.

namespace device_elt_panics {

using Word = unsigned long long;

struct PanicRecord {
    Word thread, launch, best_inverted_row, lock, inverted_row, kernel, site, numbers[PANIC_NUMBERS];
};

struct PanicChannel {
    PanicRecord* records;
    unsigned* flag;
    Word thread, launch, kernel;
};

__device__ __forceinline__ Word load_word(Word* word) {
#ifdef DEVICE_ELT_HOST
    return __atomic_load_n(word, __ATOMIC_RELAXED);
#else
    return *static_cast<volatile Word*>(word);
#endif
}

__device__ __forceinline__ void raise_flag(unsigned* flag) {
#ifdef DEVICE_ELT_HOST
    atomicExch(flag, 1u);
#else
    // The flag is in pinned memory, to which not every bus carries atomics.
    *static_cast<volatile unsigned*>(flag) = 1;
#endif
}

// Gives whether `word` is now `own`, having been zero or `own` before.
__device__ __forceinline__ bool claim(Word* word, Word own) {
    Word holder = load_word(word);
    if (holder == 0) holder = atomicCAS(word, 0ull, own);
    return holder == 0 || holder == own;
}

// Each host thread has a record, which keeps the lowest panicking row of that thread's first launch to panic.
template <int Count>
__device__ __forceinline__ void report_panic(const PanicChannel& channel, Word row, unsigned site,
                                             const Word (&numbers)[Count]) {
    PanicRecord* record = channel.records;
    while (!claim(&record->thread, channel.thread))
        if (++record == channel.records + PANIC_RECORDS) return;
    if (!claim(&record->launch, channel.launch)) return;
    const Word inverted_row = ~row;
    if (load_word(&record->best_inverted_row) >= inverted_row) return;
    if (atomicMax(&record->best_inverted_row, inverted_row) >= inverted_row) return;

    // The lock is given back inside the loop, since before Volta a warp's lanes leave a loop together.
    for (bool is_done = false; !is_done;) {
        is_done = load_word(&record->best_inverted_row) != inverted_row;
        if (!is_done && atomicCAS(&record->lock, 0ull, 1ull) == 0) {
            __threadfence();
            if (load_word(&record->inverted_row) < inverted_row) {
                atomicExch(&record->inverted_row, inverted_row);
                atomicExch(&record->kernel, channel.kernel);
                atomicExch(&record->site, Word(site));
#pragma unroll
                for (int n = 0; n < Count; ++n) atomicExch(&record->numbers[n], numbers[n]);
            }
            raise_flag(channel.flag);
            __threadfence();
            atomicExch(&record->lock, 0ull);
            is_done = true;
        }
    }
}

} // namespace device_elt_panics
