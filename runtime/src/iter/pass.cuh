// A chain's functions, as `ops/pass` wants them. A function that has panicked gives false, and then any
// item will do, since the next wait fails.

#define DEVICE_ELT_PASS_FETCHES

namespace device_elt_pass {

using rust::Input;
using rust::Item;

struct Parameters {
    rust::Parameters chain;
    // The count of the items, the offsets of the lists, or the tallies: see `Task` in kernel.rs.
    rust::usize* numbers;
    rust::usize number_count;
};

RUST_FN Input fetch(const Parameters& p, size_t row) { return rust::fetch(p.chain, row); }

RUST_FN bool produce(const Parameters& p, size_t row, const Input& input, Item& item) {
    if (rust::produce(p.chain, row, input, item)) return true;
#if CHAIN_SKIPS_AS_IDENTITY
    rust::identity(p.chain, item);
#else
    item = {};
#endif
    return false;
}

#if CHAIN_COMBINES
RUST_FN Item combine(const Parameters& p, const Item& earlier, const Item& later) {
    Item total;
    return rust::combine(p.chain, rust::NO_ROW, earlier, later, total) ? total : earlier;
}
#endif

#if CHAIN_HAS_IDENTITY
RUST_FN void consume(const Parameters& p, size_t index, const Item& total) {
    Item identity;
    rust::identity(p.chain, identity);
    rust::consume(p.chain, index, combine(p, identity, total));
}

RUST_FN void consume_empty(const Parameters& p, size_t index) {
    Item identity;
    rust::identity(p.chain, identity);
    rust::consume(p.chain, index, identity);
}
#elif CHAIN_TALLIES
RUST_FN void consume(const Parameters&, size_t, const Item&) {}
RUST_FN size_t bin_of(const Item& item) { return item.of_usize[0]; }
#else
RUST_FN void consume(const Parameters& p, size_t index, const Item& item) { rust::consume(p.chain, index, item); }
#endif

RUST_FN void consume_nothing(const Parameters& p) {
#if CHAIN_HAS_IDENTITY
    consume_empty(p, 0);
#elif CHAIN_REDUCES
    rust::consume_nothing(p.chain, 0);
#endif
}

RUST_FN void consume_count(const Parameters& p, size_t count) { *p.numbers = count; }

RUST_FN size_t list_count(const Parameters& p) { return p.number_count - 1; }
RUST_FN size_t list_start(const Parameters& p, size_t list) { return rust::read_only(p.numbers + list); }

RUST_FN size_t bin_count(const Parameters& p) { return p.number_count; }
RUST_FN rust::usize* tallies(const Parameters& p) { return p.numbers; }

} // namespace device_elt_pass
