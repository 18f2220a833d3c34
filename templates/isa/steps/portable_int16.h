/* The multiply step: one int16 from A times a vector of B, widened. */
typedef const int16_t *vlhs;
typedef vi vrhs;

INLINE vlhs lhs_load(const int16_t *const *row, size_t k) { return *row + k; }

INLINE vlhs lhs_load_one(const int16_t *const *row, size_t k) { return *row + k; }

INLINE vrhs rhs_load_int16(const int16_t *b, size_t j) { LANEWISE(vi, LANES, b[j * LANES + i]); }

INLINE vrhs rhs_load_int8(const int8_t *b, size_t j) { return vi_load_int8(b + j * LANES, LANES); }

INLINE vi mac(vi sum, vlhs a, vrhs b, size_t step) { return vi_fma(vi_splat(a[step]), b, sum); }
