// `reduce` and both scans, as a pass over an array.

namespace device_elt_pass {

using Item = Element;

struct Parameters {
    Columns input;
#if DEVICE_ELT_FOLD_REDUCES
    Item* total;
#else
    Columns output;
    size_t len;
#endif
    Item identity;
    alignas(alignof(P) > 8 ? alignof(P) : 8) P p;
};

DEVICE_ELT_FN bool produce(const Parameters& all, size_t row, Item& item) {
    all.input.load(row, item);
    return true;
}

DEVICE_ELT_FN Item combine(const Parameters& all, const Item& earlier, const Item& later) {
    return device_elt_body::apply(earlier, later, device_elt::opaque(all.p));
}

#if DEVICE_ELT_FOLD_REDUCES
DEVICE_ELT_FN void consume(const Parameters& all, size_t, const Item& total) { *all.total = total; }

DEVICE_ELT_FN void consume_nothing(const Parameters& all) { *all.total = device_elt::opaque(all.identity); }
#else
// An exclusive scan puts each total one row later. The last total has no row, so its thread writes the
// identity to the first row instead.
DEVICE_ELT_FN void consume(const Parameters& all, size_t row, const Item& total) {
#if DEVICE_ELT_FOLD_IS_EXCLUSIVE
    const bool is_last = row + 1 == all.len;
    all.output.store(is_last ? 0 : row + 1, is_last ? device_elt::opaque(all.identity) : total);
#else
    all.output.store(row, total);
#endif
}

DEVICE_ELT_FN void consume_nothing(const Parameters&) {}
#endif

} // namespace device_elt_pass
