/* Vectors of float, int32 and int16. Loads and stores touch the first n elements only. */
enum { LANES = 16 };
typedef __m512 vf;
typedef __m512i vi, vh;

INLINE vf vf_splat(float x) { return _mm512_set1_ps(x); }

INLINE vf vf_add(vf a, vf b) { return _mm512_add_ps(a, b); }

INLINE vf vf_sub(vf a, vf b) { return _mm512_sub_ps(a, b); }

INLINE vf vf_mul(vf a, vf b) { return _mm512_mul_ps(a, b); }

INLINE vf vf_div(vf a, vf b) { return _mm512_div_ps(a, b); }

INLINE vf vf_fma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }

INLINE vf vf_max(vf v, vf bound) { return _mm512_max_ps(bound, v); }

INLINE vf vf_min(vf v, vf bound) { return _mm512_min_ps(bound, v); }

INLINE float vf_total(vf v) { return _mm512_reduce_add_ps(v); }

INLINE vf vf_from_int(vi v) { return _mm512_cvtepi32_ps(v); }

INLINE vi vi_from_whole(vf v) { return _mm512_cvttps_epi32(v); }

INLINE vi vi_round(vf v) { return _mm512_cvtps_epi32(vf_min(v, vf_splat(2147483520.0f))); }

INLINE vi vi_splat(int32_t x) { return _mm512_set1_epi32(x); }

INLINE vi vi_add(vi a, vi b) { return _mm512_add_epi32(a, b); }

INLINE vi vi_sub(vi a, vi b) { return _mm512_sub_epi32(a, b); }

INLINE vi vi_mul(vi a, vi b) { return _mm512_mullo_epi32(a, b); }

INLINE vi vi_fma(vi a, vi b, vi c) { return vi_add(vi_mul(a, b), c); }

INLINE vi vi_max(vi a, vi b) { return _mm512_max_epi32(a, b); }

INLINE vi vi_min(vi a, vi b) { return _mm512_min_epi32(a, b); }

INLINE vi vi_xor(vi a, vi b) { return _mm512_xor_si512(a, b); }

INLINE vi vi_shift_left(vi v, vi bits) { return _mm512_sllv_epi32(v, bits); }

INLINE vi vi_shift_right(vi v, vi bits) { return _mm512_srav_epi32(v, bits); }

INLINE vi vi_shift_right_unsigned(vi v, vi bits) { return _mm512_srlv_epi32(v, bits); }

INLINE vf vf_permute(vf v, vi sources) { return _mm512_permutexvar_ps(sources, v); }

INLINE vi vi_permute(vi v, vi sources) { return _mm512_permutexvar_epi32(sources, v); }

INLINE vh vh_splat(int16_t x) { return _mm512_set1_epi16(x); }

INLINE vh vh_add(vh a, vh b) { return _mm512_add_epi16(a, b); }

INLINE vh vh_sub(vh a, vh b) { return _mm512_sub_epi16(a, b); }

INLINE vh vh_mul(vh a, vh b) { return _mm512_mullo_epi16(a, b); }

INLINE vh vh_fma(vh a, vh b, vh c) { return vh_add(vh_mul(a, b), c); }

/* (a * b + nudge) >> 31, from the 64-bit products of the even and the odd lanes. */
INLINE vi multiply_high(vi a, vi b, int64_t nudge)
{
    const vi offset = _mm512_set1_epi64(nudge);
    const vi even = _mm512_mul_epi32(a, b);
    const vi odd = _mm512_mul_epi32(_mm512_srli_epi64(a, 32), _mm512_srli_epi64(b, 32));
    const vi low = _mm512_srli_epi64(_mm512_add_epi64(even, offset), 31);
    const vi high = _mm512_slli_epi64(_mm512_add_epi64(odd, offset), 1);
    return _mm512_mask_blend_epi32(0xAAAA, low, high);
}

INLINE vi vi_mul_high_floor(vi a, vi b) { return multiply_high(a, b, 0); }

INLINE vi vi_mul_high_round(vi a, vi b) { return multiply_high(a, b, 1 << 30); }

INLINE __mmask16 first_lanes(size_t n) { return (__mmask16)((1u << n) - 1); }

INLINE __m128i first_bytes(const void *p, size_t n)
{
    return n == 16 ? vb_load(p) : _mm_maskz_loadu_epi8(first_lanes(n), p);
}

INLINE __m256i first_bytes_wide(const void *p, size_t n)
{
    return n == 32 ? _mm256_loadu_si256((const __m256i *)p) : _mm256_maskz_loadu_epi8((1u << n) - 1, p);
}

INLINE vf vf_load(const float *p, size_t n)
{
    return n == LANES ? _mm512_loadu_ps(p) : _mm512_maskz_loadu_ps(first_lanes(n), p);
}

INLINE vi vi_load(const int32_t *p, size_t n)
{
    return n == LANES ? _mm512_loadu_si512(p) : _mm512_maskz_loadu_epi32(first_lanes(n), p);
}

INLINE vi vi_load_uint8(const uint8_t *p, size_t n) { return _mm512_cvtepu8_epi32(first_bytes(p, n)); }

INLINE vi vi_load_int8(const int8_t *p, size_t n) { return _mm512_cvtepi8_epi32(first_bytes(p, n)); }

INLINE vh vh_load_uint8(const uint8_t *p, size_t n) { return _mm512_cvtepu8_epi16(first_bytes_wide(p, n)); }

INLINE vh vh_load_int8(const int8_t *p, size_t n) { return _mm512_cvtepi8_epi16(first_bytes_wide(p, n)); }

INLINE vi vi_load_whole(const void *p) { return _mm512_loadu_si512(p); }

INLINE void vh_store_whole(int16_t *p, vh v) { _mm512_storeu_si512(p, v); }

INLINE void vf_store(float *p, vf v, size_t n)
{
    if (n == LANES)
        _mm512_storeu_ps(p, v);
    else
        _mm512_mask_storeu_ps(p, first_lanes(n), v);
}

INLINE void vi_store(int32_t *p, vi v, size_t n) { vf_store((float *)p, _mm512_castsi512_ps(v), n); }

/* Keeps the low byte of each lane. */
INLINE void vi_store_bytes(void *p, vi v, size_t n)
{
    if (n == LANES)
        vb_store(p, _mm512_cvtepi32_epi8(v));
    else
        _mm_mask_storeu_epi8(p, first_lanes(n), _mm512_cvtepi32_epi8(v));
}

typedef struct { vh offset; vi width, low; } byte_range;

/* Counting up from `low` lets one unsigned saturation serve both kinds of byte. */
INLINE byte_range byte_range_of(int32_t zero_point, int32_t low, int32_t high)
{
    return (byte_range){vh_splat((int16_t)(zero_point - low)), _mm512_set1_epi8((char)(high - low)),
                        _mm512_set1_epi8((char)low)};
}

/* The first n lanes of up to four vectors, moved by the zero point and cut to the range. */
INLINE void vi_store_saturated(void *p, const vi *v, size_t vectors, const byte_range *range, size_t n)
{
    const vh first = _mm512_adds_epi16(_mm512_packs_epi32(v[0], v[1 % vectors]), range->offset);
    const vh second = _mm512_adds_epi16(_mm512_packs_epi32(v[2 % vectors], v[3 % vectors]), range->offset);
    const vi mixed = _mm512_add_epi8(_mm512_min_epu8(_mm512_packus_epi16(first, second), range->width), range->low);
    static const int32_t order[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const vi bytes = vi_permute(mixed, _mm512_loadu_si512(order));
    const uint64_t mask = UINT64_MAX >> (64 - n);
    if (vectors == 1)
        _mm_mask_storeu_epi8(p, (__mmask16)mask, _mm512_castsi512_si128(bytes));
    else if (vectors == 2)
        _mm256_mask_storeu_epi8(p, (__mmask32)mask, _mm512_castsi512_si256(bytes));
    else
        _mm512_mask_storeu_epi8(p, mask, bytes);
}

/* A vector as LANES / 4 pieces of 16 bytes. */
INLINE vi vi_join(const vb *pieces)
{
    const vi half = _mm512_inserti32x4(_mm512_castsi128_si512(pieces[0]), pieces[1], 1);
    return _mm512_inserti32x4(_mm512_inserti32x4(half, pieces[2], 2), pieces[3], 3);
}

INLINE vb vi_piece(vi v, size_t index)
{
    switch (index) {
    case 0: return _mm512_castsi512_si128(v);
    case 1: return _mm512_extracti32x4_epi32(v, 1);
    case 2: return _mm512_extracti32x4_epi32(v, 2);
    default: return _mm512_extracti32x4_epi32(v, 3);
    }
}

/* Alternates the `size`-byte elements of a and b, within each piece. */
INLINE void vi_zip(vi *pair, vi a, vi b, size_t size)
{
    switch (size) {
    case 1: pair[0] = _mm512_unpacklo_epi8(a, b), pair[1] = _mm512_unpackhi_epi8(a, b); break;
    case 2: pair[0] = _mm512_unpacklo_epi16(a, b), pair[1] = _mm512_unpackhi_epi16(a, b); break;
    case 4: pair[0] = _mm512_unpacklo_epi32(a, b), pair[1] = _mm512_unpackhi_epi32(a, b); break;
    default: pair[0] = _mm512_unpacklo_epi64(a, b), pair[1] = _mm512_unpackhi_epi64(a, b); break;
    }
}
