// The total of some neighbouring rows, and how totals go from lane to lane and from block to block.

namespace device_elt_grid {

using device_elt_pass::Item;
using device_elt_pass::Parameters;

#ifdef DEVICE_ELT_PASS_FETCHES
using device_elt_pass::fetch;
using device_elt_pass::Input;
using device_elt_pass::produce;
#else
struct Input {};
__device__ __forceinline__ Input fetch(const Parameters&, size_t) { return {}; }
__device__ __forceinline__ bool produce(const Parameters& p, size_t row, const Input&, Item& item) {
    return device_elt_pass::produce(p, row, item);
}
#endif

static_assert(sizeof(Item) <= ITEM_BYTES, "the item is larger than was declared");

constexpr unsigned THREADS = 32 * WARPS;
constexpr bool FILTERS = DEVICE_ELT_PASS_FILTERS;

// To save registers, NVIDIA's assembler runs the rounds of an unrolled loop one after another, unless it is told
// that one block on each processor is enough.
#ifdef DEVICE_ELT_WANTS_REGISTERS
#define DEVICE_ELT_PASS_BOUNDS __launch_bounds__(device_elt_grid::THREADS, 1)
#else
#define DEVICE_ELT_PASS_BOUNDS __launch_bounds__(device_elt_grid::THREADS)
#endif

// Wide items stay in memory, under rolled loops and one copy of `combine`. In registers they would
// take minutes to compile.
#if DEVICE_ELT_PASS_IS_WIDE
#define DEVICE_ELT_UNROLL_NARROW _Pragma("unroll 1")
#define DEVICE_ELT_INLINE_NARROW __noinline__
#else
#define DEVICE_ELT_UNROLL_NARROW _Pragma("unroll")
#define DEVICE_ELT_INLINE_NARROW __forceinline__
#endif

// Calls `store(n, load(n))` for each `n` below WORDS. A wide item is in memory, so several of its words are loaded
// before any is stored, and their waits overlap.
template <int WORDS, class Load, class Store> __device__ __forceinline__ void copy_words(Load load, Store store) {
    constexpr int BATCH = 16, BATCHED = DEVICE_ELT_PASS_IS_WIDE ? WORDS - WORDS % BATCH : 0;
#pragma unroll 1
    for (int first = 0; first < BATCHED; first += BATCH) {
        unsigned batch[BATCH];
#pragma unroll
        for (int n = 0; n < BATCH; ++n) batch[n] = load(first + n);
#pragma unroll
        for (int n = 0; n < BATCH; ++n) store(first + n, batch[n]);
    }
#pragma unroll
    for (int n = BATCHED; n < WORDS; ++n) store(n, load(n));
}

// An item as words, the form in which it goes through shuffles, shared memory and the board.
struct Boxed {
    static constexpr unsigned WORDS = (sizeof(Item) + 3) / 4;
#if DEVICE_ELT_PASS_IS_WIDE
    alignas(Item) alignas(unsigned) unsigned words[WORDS];

    __device__ Boxed() {}
    __device__ Boxed(const Boxed& other) { *this = other; }
    __device__ __noinline__ void operator=(const Boxed& other) {
        copy_words<WORDS>([&](int n) { return other.words[n]; }, [&](int n, unsigned word) { words[n] = word; });
    }

    __device__ __forceinline__ const Item& item() const { return *reinterpret_cast<const Item*>(words); }
    template <class Write> __device__ __forceinline__ void write(Write write) {
        write(*reinterpret_cast<Item*>(words));
    }
#else
    unsigned words[WORDS];

    __device__ __forceinline__ Item item() const {
        Item item;
        memcpy(&item, words, sizeof(Item));
        return item;
    }
    template <class Write> __device__ __forceinline__ void write(Write write) {
        Item item{};
        write(item);
        words[WORDS - 1] = 0;
        memcpy(words, &item, sizeof(Item));
    }
#endif

    __device__ DEVICE_ELT_INLINE_NARROW bool produce(const Parameters& p, size_t row, const Input& input) {
        bool yielded;
        write([&](Item& item) { yielded = device_elt_grid::produce(p, row, input, item); });
        return yielded || !FILTERS;
    }
    __device__ DEVICE_ELT_INLINE_NARROW void consume(const Parameters& p, size_t index) const {
        device_elt_pass::consume(p, index, item());
    }
};

#if DEVICE_ELT_PASS_COMBINES
using Value = Boxed;

__device__ DEVICE_ELT_INLINE_NARROW void append(const Parameters& p, Value& total, const Value& later) {
    total.write([&](Item& item) { item = device_elt_pass::combine(p, total.item(), later.item()); });
}
#else
struct Value {
    static constexpr unsigned WORDS = 0;
    unsigned words[1];
};

__device__ __forceinline__ void append(const Parameters&, Value&, const Value&) {}
#endif

// `value` means nothing if `count` is zero, so no identity is needed.
struct Total {
    Value value;
#if DEVICE_ELT_PASS_FILTERS
    size_t count;
#else
    // Only 0 or 1: without a filter an item's index is its row, so items need no counting.
    unsigned count;
#endif
};

__device__ DEVICE_ELT_INLINE_NARROW void extend(const Parameters& p, Total& total, const Total& later) {
    if (later.count == 0) return;
    if (total.count == 0) total.value = later.value;
    else append(p, total.value, later.value);
    total.count = FILTERS ? total.count + later.count : 1;
}

// The total of the lane that is `distance` before this one, or none if there is no such lane.
__device__ DEVICE_ELT_INLINE_NARROW Total from_earlier_lane(const Total& total, unsigned distance) {
    Total moved{};
    copy_words<Value::WORDS>(
        [&](int n) { return total.value.words[n]; },
        [&](int n, unsigned word) { moved.value.words[n] = __shfl_up_sync(~0u, word, distance); });
    moved.count = __shfl_up_sync(~0u, total.count, distance);
    if (lane() < distance) moved.count = 0;
    return moved;
}

// Makes each lane's total take in those of the lanes before it.
__device__ DEVICE_ELT_INLINE_NARROW void scan_lanes(const Parameters& p, Total& total) {
    DEVICE_ELT_UNROLL_NARROW
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        Total earlier = from_earlier_lane(total, distance);
        extend(p, earlier, total);
        total = earlier;
    }
}

// Where blocks post their totals: a counter of tickets, and then numbered entries. It is zeroed only
// once. Each launch tags its notes with a new number, so what earlier ones left is ignored.
struct Board {
    // The counter has a cache line to itself.
    static constexpr unsigned FIRST_ENTRY = 16, ENTRY_NOTES = Value::WORDS + (FILTERS ? 2 : 0);

    Note* notes;
    unsigned tag;
    // This block's number. All blocks with lower numbers have started, so it is safe to wait for them.
    unsigned ticket;

    // All threads of the block call this, once. A launch of one block does not touch the board's memory.
    __device__ __forceinline__ static Board draw_ticket(Note* notes) {
        return await_ticket(notes, ask_for_ticket(notes));
    }

    // These are the two halves of `draw_ticket`, so that a block can work while the counter's answer is on its way.
    __device__ __forceinline__ static Note ask_for_ticket(Note* notes) {
        return gridDim.x > 1 && threadIdx.x == 0 ? atomicAdd(notes, Note(1)) : 0;
    }
    __device__ __forceinline__ static Board await_ticket(Note* notes, Note answer) {
        if (gridDim.x == 1) return {notes, 0, 0};
        __shared__ Note drawn;
        if (threadIdx.x == 0) {
            drawn = answer;
            if (unsigned(answer) == gridDim.x - 1) post(notes, tag_of(answer) + 1, 0);
        }
        __syncthreads();
        return {notes, tag_of(drawn) + 1, unsigned(drawn)};
    }

    __device__ DEVICE_ELT_INLINE_NARROW void publish(size_t entry, const Total& total) const {
        Note* place = notes + FIRST_ENTRY + entry * ENTRY_NOTES;
        copy_words<Value::WORDS>([&](int n) { return total.value.words[n]; },
                                 [&](int n, unsigned word) { post(place + n, tag, word); });
        if constexpr (FILTERS) {
            post(place + Value::WORDS, tag, unsigned(total.count));
            post(place + Value::WORDS + 1, tag, unsigned(size_t(total.count) >> 32));
        }
    }

    __device__ DEVICE_ELT_INLINE_NARROW Total wait_for(size_t entry) const {
        const Note* place = notes + FIRST_ENTRY + entry * ENTRY_NOTES;
        Total total{};
        for (bool is_whole = false; !is_whole;) {
            is_whole = true;
            const auto read = [&](unsigned n) {
                const Note note = peek(place + n);
                is_whole &= tag_of(note) == tag;
                return unsigned(note);
            };
            copy_words<Value::WORDS>(read, [&](int n, unsigned word) { total.value.words[n] = word; });
            if constexpr (FILTERS) total.count = read(Value::WORDS) | size_t(read(Value::WORDS + 1)) << 32;
            else total.count = 1;
            if (!is_whole) pause();
        }
        return total;
    }
};

// Combines the totals in each warp's last lane, and leaves the block's total in its first thread.
__device__ __forceinline__ void reduce_warps(const Parameters& p, Total& total) {
    __shared__ Total totals[WARPS];
    if (lane() == 31) totals[warp()] = total;
    __syncthreads();
    if (threadIdx.x != 0) return;
    total = totals[0];
    DEVICE_ELT_UNROLL_NARROW
    for (unsigned other = 1; other < WARPS; ++other) extend(p, total, totals[other]);
}

// All threads of the block call this. Leaves the total of the entries in `first..end` in the first thread.
__device__ __forceinline__ void reduce_entries(const Parameters& p, const Board& board, unsigned first,
                                               unsigned end, Total& total) {
    const unsigned each = (end - first + THREADS - 1) / THREADS, own = first + threadIdx.x * each;
    total.count = 0;
    for (unsigned entry = own; entry < own + each && entry < end; ++entry)
        extend(p, total, board.wait_for(entry));
    scan_lanes(p, total);
    reduce_warps(p, total);
}

} // namespace device_elt_grid
