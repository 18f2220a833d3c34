/* The multiply step: four broadcast uint8 from A times a vector of int8 quads from B. */
typedef const uint8_t *vlhs;
typedef vi vrhs;

INLINE vlhs lhs_load(const uint8_t *const *row, size_t k) { return *row + k; }

INLINE vlhs lhs_load_one(const uint8_t *const *row, size_t k) { return *row + k; }

INLINE vrhs rhs_load_int8(const int8_t *b, size_t j) { return vi_load_whole(b + j * 4 * LANES); }

INLINE vi mac_lanes(vi sum, vi a, vrhs b) { return vi_dot_quads(sum, a, b); }

INLINE vi mac(vi sum, vlhs a, vrhs b, size_t step)
{
    return mac_lanes(sum, vi_splat(four_bytes(a + 4 * step)), b);
}
