/* The multiply step: a broadcast pair of int16 from A times a vector of pairs from B. */
typedef const int16_t *vlhs;
typedef vh vrhs;

INLINE vlhs lhs_load(const int16_t *const *row, size_t k) { return *row + k; }

INLINE vlhs lhs_load_one(const int16_t *const *row, size_t k) { return *row + k; }

INLINE vrhs rhs_load_int16(const int16_t *b, size_t j) { return vi_load_whole(b + j * 2 * LANES); }

INLINE vrhs rhs_load_int8(const int8_t *b, size_t j) { return vh_load_int8(b + j * 2 * LANES, 2 * LANES); }

INLINE vi mac_lanes(vi sum, vh a, vrhs b) { return vi_dot_pairs(sum, a, b); }

INLINE vi mac(vi sum, vlhs a, vrhs b, size_t step)
{
    return mac_lanes(sum, vi_splat(four_bytes(a + 2 * step)), b);
}
