/* Vectors of float, int32 and int16 as plain C, in loops short enough to vectorise. Loads and
 * stores touch the first n elements only. Integers wrap. */
enum { LANES = 4 };
typedef struct { float at[LANES]; } vf;
typedef struct { int32_t at[LANES]; } vi;
typedef struct { int16_t at[2 * LANES]; } vh;
typedef struct { uint8_t at[16]; } vb;
#define LANEWISE(type, n, value) \
    type result = {{ "{{0}}" }}; \
    for (size_t i = 0; i < (n); i++) \
        result.at[i] = (value); \
    return result

INLINE vf vf_splat(float x) { LANEWISE(vf, LANES, x); }

INLINE vf vf_add(vf a, vf b) { LANEWISE(vf, LANES, a.at[i] + b.at[i]); }

INLINE vf vf_sub(vf a, vf b) { LANEWISE(vf, LANES, a.at[i] - b.at[i]); }

INLINE vf vf_mul(vf a, vf b) { LANEWISE(vf, LANES, a.at[i] * b.at[i]); }

INLINE vf vf_div(vf a, vf b) { LANEWISE(vf, LANES, a.at[i] / b.at[i]); }

INLINE vf vf_fma(vf a, vf b, vf c) { LANEWISE(vf, LANES, a.at[i] * b.at[i] + c.at[i]); }

INLINE vf vf_max(vf v, vf bound) { LANEWISE(vf, LANES, v.at[i] < bound.at[i] ? bound.at[i] : v.at[i]); }

INLINE vf vf_min(vf v, vf bound) { LANEWISE(vf, LANES, v.at[i] > bound.at[i] ? bound.at[i] : v.at[i]); }

INLINE vf vf_permute(vf v, vi lanes) { LANEWISE(vf, LANES, v.at[lanes.at[i] & (LANES - 1)]); }

INLINE float vf_total(vf v) { return (v.at[0] + v.at[2]) + (v.at[1] + v.at[3]); }

INLINE vf vf_from_int(vi v) { LANEWISE(vf, LANES, (float)v.at[i]); }

INLINE vi vi_from_whole(vf v) { LANEWISE(vi, LANES, (int32_t)v.at[i]); }

/* To nearest, ties to even, saturating. Sums this large have no fraction bits. */
INLINE int32_t round_even(float x)
{
    const float limited = x > -2147483520.0f ? (x < 2147483520.0f ? x : 2147483520.0f) : -2147483520.0f;
    const double shifted = (double)limited + 6755399441055744.0;
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return (int32_t)(uint32_t)bits;
}

INLINE vi vi_round(vf v) { LANEWISE(vi, LANES, round_even(v.at[i])); }

INLINE vi vi_splat(int32_t x) { LANEWISE(vi, LANES, x); }

INLINE vi vi_add(vi a, vi b) { LANEWISE(vi, LANES, (int32_t)((uint32_t)a.at[i] + (uint32_t)b.at[i])); }

INLINE vi vi_sub(vi a, vi b) { LANEWISE(vi, LANES, (int32_t)((uint32_t)a.at[i] - (uint32_t)b.at[i])); }

INLINE vi vi_mul(vi a, vi b) { LANEWISE(vi, LANES, (int32_t)((uint32_t)a.at[i] * (uint32_t)b.at[i])); }

INLINE vi vi_fma(vi a, vi b, vi c) { return vi_add(vi_mul(a, b), c); }

INLINE vi vi_max(vi a, vi b) { LANEWISE(vi, LANES, a.at[i] > b.at[i] ? a.at[i] : b.at[i]); }

INLINE vi vi_min(vi a, vi b) { LANEWISE(vi, LANES, a.at[i] < b.at[i] ? a.at[i] : b.at[i]); }

INLINE vi vi_xor(vi a, vi b) { LANEWISE(vi, LANES, a.at[i] ^ b.at[i]); }

INLINE vi vi_shift_left(vi v, vi bits) { LANEWISE(vi, LANES, (int32_t)((uint32_t)v.at[i] << bits.at[i])); }

INLINE vi vi_shift_right(vi v, vi bits) { LANEWISE(vi, LANES, v.at[i] >> bits.at[i]); }

INLINE vi vi_shift_right_unsigned(vi v, vi bits) { LANEWISE(vi, LANES, (int32_t)((uint32_t)v.at[i] >> bits.at[i])); }

INLINE vi vi_mul_high_floor(vi a, vi b) { LANEWISE(vi, LANES, (int32_t)((int64_t)a.at[i] * b.at[i] >> 31)); }

INLINE vi vi_mul_high_round(vi a, vi b) { LANEWISE(vi, LANES, (int32_t)(((int64_t)a.at[i] * b.at[i] + (1 << 30)) >> 31)); }

INLINE vh vh_splat(int16_t x) { LANEWISE(vh, 2 * LANES, x); }

INLINE vh vh_add(vh a, vh b) { LANEWISE(vh, 2 * LANES, (int16_t)(a.at[i] + b.at[i])); }

INLINE vh vh_sub(vh a, vh b) { LANEWISE(vh, 2 * LANES, (int16_t)(a.at[i] - b.at[i])); }

INLINE vh vh_mul(vh a, vh b) { LANEWISE(vh, 2 * LANES, (int16_t)(a.at[i] * b.at[i])); }

INLINE vh vh_fma(vh a, vh b, vh c) { return vh_add(vh_mul(a, b), c); }

INLINE vf vf_load(const float *p, size_t n) { LANEWISE(vf, LANES, i < n ? p[i] : 0); }

INLINE vi vi_load(const int32_t *p, size_t n) { LANEWISE(vi, LANES, i < n ? p[i] : 0); }

INLINE vi vi_load_uint8(const uint8_t *p, size_t n) { LANEWISE(vi, LANES, i < n ? p[i] : 0); }

INLINE vi vi_load_int8(const int8_t *p, size_t n) { LANEWISE(vi, LANES, i < n ? p[i] : 0); }

INLINE vh vh_load_uint8(const uint8_t *p, size_t n) { LANEWISE(vh, 2 * LANES, i < n ? p[i] : 0); }

INLINE vh vh_load_int8(const int8_t *p, size_t n) { LANEWISE(vh, 2 * LANES, i < n ? p[i] : 0); }

INLINE void vh_store_whole(int16_t *p, vh v) { memcpy(p, v.at, sizeof v); }

INLINE void vf_store(float *p, vf v, size_t n)
{
    for (size_t i = 0; i < LANES; i++)
        if (i < n)
            p[i] = v.at[i];
}

INLINE void vi_store(int32_t *p, vi v, size_t n)
{
    for (size_t i = 0; i < LANES; i++)
        if (i < n)
            p[i] = v.at[i];
}

INLINE void vi_store_bytes(void *p, vi v, size_t n)
{
    for (size_t i = 0; i < LANES; i++)
        if (i < n)
            ((uint8_t *)p)[i] = (uint8_t)v.at[i];
}

typedef struct { int32_t zero_point, low, high; } byte_range;

INLINE byte_range byte_range_of(int32_t zero_point, int32_t low, int32_t high)
{
    return (byte_range){zero_point, low - zero_point, high - zero_point};
}

/* The first n lanes of up to four vectors, moved by the zero point and cut to the range. */
INLINE void vi_store_saturated(void *p, const vi *v, size_t vectors, const byte_range *range, size_t n)
{
    for (size_t i = 0; i < vectors && i * LANES < n; i++) {
        const vi cut = vi_min(vi_max(v[i], vi_splat(range->low)), vi_splat(range->high));
        vi_store_bytes((char *)p + i * LANES, vi_add(cut, vi_splat(range->zero_point)), n - i * LANES);
    }
}

INLINE vb vb_load(const void *p) { LANEWISE(vb, 16, ((const uint8_t *)p)[i]); }

INLINE void vb_store(void *p, vb v) { memcpy(p, v.at, sizeof v); }

INLINE vb vb_flip_sign(vb v) { LANEWISE(vb, 16, v.at[i] ^ 0x80); }

INLINE vb vb_max(vb a, vb b) { LANEWISE(vb, 16, a.at[i] > b.at[i] ? a.at[i] : b.at[i]); }

/* Alternates the `size`-byte elements of a and b. */
INLINE void vb_zip(vb *pair, vb a, vb b, size_t size)
{
    uint8_t zipped[32];
    for (size_t i = 0; i < 16; i += size) {
        memcpy(zipped + 2 * i, a.at + i, size);
        memcpy(zipped + 2 * i + size, b.at + i, size);
    }
    memcpy(pair, zipped, sizeof zipped);
}

{% include "isa/one_piece.h" %}
