
// Spells a kernel's or a variable's type at compile time, for signature.rs to compare with Rust's.

#define DEVICE_ELT_CONSTEXPR __host__ __device__ constexpr

namespace device_elt {

// Counts what does not fit, so a first pass finds the size for a second.
template <size_t N> struct Text {
    char letters[N];
    size_t size;

    DEVICE_ELT_CONSTEXPR void put(char letter) {
        if (size < N) letters[size] = letter;
        ++size;
    }
    DEVICE_ELT_CONSTEXPR void add(const char* word) {
        while (*word) put(*word++);
    }
    DEVICE_ELT_CONSTEXPR void add_number(size_t number) {
        size_t scale = 1;
        while (number / scale >= 10) scale *= 10;
        for (; scale > 0; scale /= 10) put(char('0' + number / scale % 10));
    }
};

#define DEVICE_ELT_WRITE template <class Out> DEVICE_ELT_CONSTEXPR static void write(Out& out)

template <class T, class = void> struct OwnSpelling {
    DEVICE_ELT_WRITE { out.add("a type of the source's own"); }
};
template <class T> struct OwnSpelling<T, decltype(void(sizeof(T)))> {
    DEVICE_ELT_WRITE {
        if (__is_enum(T)) return out.add("an enum of "), out.add_number(8 * sizeof(T)), out.add(" bits");
        out.add("a type of the source's own ("), out.add_number(sizeof(T));
        out.add(" bytes, aligned to "), out.add_number(alignof(T)), out.put(')');
    }
};
template <class T> struct Spelling : OwnSpelling<T> {};

template <class... T, class Out> DEVICE_ELT_CONSTEXPR void spell_template(Out& out, const char* name) {
    out.add(name), out.put('<');
    [[maybe_unused]] size_t written = 0;
    ((out.add(written++ ? ", " : ""), Spelling<T>::write(out)), ...);
    out.put('>');
}

#define DEVICE_ELT_SPELL(T, name)                                                                            \
    template <> struct Spelling<T> {                                                                         \
        DEVICE_ELT_WRITE { out.add(name); }                                                                  \
    };
#define DEVICE_ELT_SPELL_PLAIN(T) DEVICE_ELT_SPELL(T, #T)
#define DEVICE_ELT_SPELL_LANES(T, vector)                                                                    \
    DEVICE_ELT_SPELL_PLAIN(T)                                                                                \
    DEVICE_ELT_SPELL_PLAIN(vector##2)                                                                        \
    DEVICE_ELT_SPELL_PLAIN(vector##3)                                                                        \
    DEVICE_ELT_SPELL_PLAIN(vector##4)

// CUDA 13 deprecates the four-lane vectors of 64-bit scalars, which CUDA 12 has no substitute for.
#ifdef __CUDACC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1215, 1444
#endif
DEVICE_ELT_SPELL_LANES(signed char, char)
DEVICE_ELT_SPELL_LANES(unsigned char, uchar)
DEVICE_ELT_SPELL_LANES(short, short)
DEVICE_ELT_SPELL_LANES(unsigned short, ushort)
DEVICE_ELT_SPELL_LANES(int, int)
DEVICE_ELT_SPELL_LANES(unsigned int, uint)
DEVICE_ELT_SPELL_LANES(long long, longlong)
DEVICE_ELT_SPELL_LANES(unsigned long long, ulonglong)
DEVICE_ELT_SPELL_LANES(float, float)
DEVICE_ELT_SPELL_LANES(double, double)
#ifdef __CUDACC__
#pragma nv_diagnostic pop
#endif
DEVICE_ELT_SPELL_PLAIN(__int128)
DEVICE_ELT_SPELL_PLAIN(unsigned __int128)
DEVICE_ELT_SPELL_PLAIN(bool)
DEVICE_ELT_SPELL_PLAIN(char32_t)
DEVICE_ELT_SPELL_PLAIN(f16)
DEVICE_ELT_SPELL_PLAIN(bf16)
DEVICE_ELT_SPELL_PLAIN(void)
DEVICE_ELT_SPELL(::dim3, "dim3")
DEVICE_ELT_SPELL(char, char(-1) < 0 ? "signed char" : "unsigned char")
DEVICE_ELT_SPELL(long, "long long")
DEVICE_ELT_SPELL(unsigned long, "unsigned long long")

#define DEVICE_ELT_SPELL_TEMPLATE(name, parameter, argument)                                                 \
    template <parameter> struct Spelling<name<argument>> {                                                   \
        DEVICE_ELT_WRITE { spell_template<argument>(out, #name); }                                           \
    };
DEVICE_ELT_SPELL_TEMPLATE(Array, class T, T)
DEVICE_ELT_SPELL_TEMPLATE(ArrayMut, class T, T)
DEVICE_ELT_SPELL_TEMPLATE(Texture, class T, T)
DEVICE_ELT_SPELL_TEMPLATE(Complex, class T, T)
DEVICE_ELT_SPELL_TEMPLATE(Tuple, class... T, T...)
DEVICE_ELT_SPELL_TEMPLATE(Option, class... T, T...)
DEVICE_ELT_SPELL_TEMPLATE(Result, class... T, T...)

template <class T, size_t N> struct Spelling<FixedArray<T, N>> {
    DEVICE_ELT_WRITE {
        out.add("FixedArray<"), Spelling<T>::write(out), out.add(", "), out.add_number(N), out.put('>');
    }
};
template <class T, size_t N> struct Spelling<T[N]> : Spelling<FixedArray<T, N>> {};
template <class T, size_t N> struct Spelling<const T[N]> : Spelling<const FixedArray<T, N>> {};
template <class T> struct Spelling<const T> {
    DEVICE_ELT_WRITE { out.add("const "), Spelling<T>::write(out); }
};
template <class T> struct Spelling<T* const> {
    DEVICE_ELT_WRITE { Spelling<T*>::write(out), out.add(" const"); }
};
template <class T> struct Spelling<volatile T> : Spelling<T> {};
template <class T> struct Spelling<const volatile T> : Spelling<const T> {};
template <class T> struct Spelling<T*> {
    DEVICE_ELT_WRITE { Spelling<T>::write(out), out.put('*'); }
};
template <class T> struct Spelling<T&> {
    DEVICE_ELT_WRITE { Spelling<T>::write(out), out.put('&'); }
};

template <class T> struct Declaration {
    DEVICE_ELT_WRITE { out.add("variable;"), Spelling<T>::write(out); }
};
template <class... P> struct Declaration<void(P...)> {
    DEVICE_ELT_WRITE {
        out.add("kernel");
        [[maybe_unused]] const int each[] = {0, (out.put(';'), Spelling<P>::write(out), 0)...};
    }
};
template <class... P> struct Declaration<void(P...) noexcept> : Declaration<void(P...)> {};

template <class T, size_t N> DEVICE_ELT_CONSTEXPR Text<N> describe(size_t index) {
    Text<N> text{};
    text.add("\1type "), text.add_number(index), text.put('=');
    Declaration<T>::write(text);
    text.put('\2');
    return text;
}

template <class T, size_t Index> struct Description {
    static constexpr size_t size = describe<T, 1>(Index).size;
    static constexpr Text<size> text = describe<T, size>(Index);
};

} // namespace device_elt

#define DEVICE_ELT_DESCRIBE(index, ...)                                                                      \
    using device_elt_type_##index = ::device_elt::Description<decltype(__VA_ARGS__), index>;                 \
    extern "C" {                                                                                             \
    DEVICE_ELT_KEPT auto device_elt_description_##index = device_elt_type_##index::text;                     \
    }
