// An array as bare addresses. They take half the parameter space of a view, so that every element fits.

namespace device_elt_columns {

template <class T, size_t LEAVES> struct Columns {
    void* addresses[LEAVES > 0 ? LEAVES : 1];

    // Loads or stores each leaf in turn. The overload says which: a `const` leaf is stored, and any other is loaded.
    struct Move {
        void* const* next;
        size_t row;

        template <class Leaf> DEVICE_ELT_FN void operator()(Leaf& leaf, Leaf&) {
            leaf = static_cast<Leaf*>(*next++)[row];
        }
        template <class Leaf> DEVICE_ELT_FN void operator()(const Leaf& leaf, const Leaf&) {
            static_cast<Leaf*>(*next++)[row] = leaf;
        }
        template <class A, class B> DEVICE_ELT_FN void count(A&, B&) {}
    };

    DEVICE_ELT_FN void load(size_t row, T& value) const {
        Move move{addresses, row};
        device_elt::Members<T>::zip(move, value, value);
    }

    DEVICE_ELT_FN T load(size_t row) const {
        T value;
        load(row, value);
        return value;
    }

    DEVICE_ELT_FN void store(size_t row, const T& value) const {
        Move move{addresses, row};
        device_elt::Members<T>::zip(move, value, value);
    }
};

} // namespace device_elt_columns
