// A chain's functions, as `ops/pass` wants them. A function that has panicked gives false, and then any
// item will do, since the next wait fails.

#define DEVICE_ELT_PASS_FETCHES

namespace device_elt_pass {

using rust::Input;
using rust::Item;

struct Parameters {
    rust::Parameters chain;
    // Where the number of items goes, if rows may be skipped.
    rust::usize* count;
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
RUST_FN void consume(const Parameters& p, size_t, const Item& total) {
    Item identity;
    rust::identity(p.chain, identity);
    rust::consume(p.chain, 0, combine(p, identity, total));
}
#else
RUST_FN void consume(const Parameters& p, size_t index, const Item& item) { rust::consume(p.chain, index, item); }
#endif

RUST_FN void consume_nothing(const Parameters& p) {
#if CHAIN_HAS_IDENTITY
    Item identity;
    rust::identity(p.chain, identity);
    rust::consume(p.chain, 0, identity);
#elif CHAIN_REDUCES
    rust::consume_nothing(p.chain, 0);
#endif
}

RUST_FN void consume_count(const Parameters& p, size_t count) { *p.count = count; }

} // namespace device_elt_pass
