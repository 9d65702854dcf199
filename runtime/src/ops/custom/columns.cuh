// An array as bare addresses. They take half the parameter space of a view, so that every element fits.

namespace device_elt_columns {

template <class T, size_t LEAVES> struct Columns {
    void* addresses[LEAVES > 0 ? LEAVES : 1];

    template <bool STORES> struct Move {
        void* const* next;
        size_t row;

        template <class Leaf> DEVICE_ELT_FN void operator()(Leaf& leaf, Leaf&) {
            Leaf& stored = static_cast<Leaf*>(*next++)[row];
            if constexpr (STORES) stored = leaf;
            else leaf = stored;
        }
        template <class A, class B> DEVICE_ELT_FN void count(A&, B&) {}
    };

    DEVICE_ELT_FN T load(size_t row) const {
        T value;
        Move<false> move{addresses, row};
        device_elt::Members<T>::zip(move, value, value);
        return value;
    }

    DEVICE_ELT_FN void store(size_t row, T value) const {
        Move<true> move{addresses, row};
        device_elt::Members<T>::zip(move, value, value);
    }
};

} // namespace device_elt_columns
