// Scans the source in the order of its targets, starting afresh at each new target. The last running total of a target
// is then combined with what the target's row holds.

namespace device_elt_pass {

struct Item {
    Element value;
    unsigned long long target;
};

struct Parameters {
    Columns source, rows;
    const unsigned long long* targets;
    const unsigned* order;
    size_t len;
    P p;
};

DEVICE_ELT_FN Element apply(const Parameters& all, const Element& earlier, const Element& later) {
    return device_elt_body::apply(earlier, later, device_elt::opaque(all.p));
}

DEVICE_ELT_FN bool produce(const Parameters& all, size_t index, Item& item) {
    const size_t row = all.order[index];
    all.source.load(row, item.value);
    item.target = all.targets[row];
    return item.target != DROP;
}

DEVICE_ELT_FN Item combine(const Parameters& all, const Item& earlier, const Item& later) {
    if (earlier.target != later.target) return later;
    return {apply(all, earlier.value, later.value), later.target};
}

// Dropped rows sort last, so an item's number is its place in the order.
DEVICE_ELT_FN void consume(const Parameters& all, size_t index, const Item& total) {
    if (index + 1 < all.len && all.targets[all.order[index + 1]] == total.target) return;
    all.rows.store(total.target, apply(all, all.rows.load(total.target), total.value));
}

DEVICE_ELT_FN void consume_count(const Parameters&, size_t) {}

} // namespace device_elt_pass
