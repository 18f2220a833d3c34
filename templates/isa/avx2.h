/* Vectors of float, int32 and int16. Loads and stores touch the first n elements only. */
enum { LANES = 8 };
typedef __m256 vf;
typedef __m256i vi, vh;

INLINE vf vf_splat(float x) { return _mm256_set1_ps(x); }

INLINE vf vf_add(vf a, vf b) { return _mm256_add_ps(a, b); }

INLINE vf vf_sub(vf a, vf b) { return _mm256_sub_ps(a, b); }

INLINE vf vf_mul(vf a, vf b) { return _mm256_mul_ps(a, b); }

INLINE vf vf_div(vf a, vf b) { return _mm256_div_ps(a, b); }

INLINE vf vf_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }

INLINE vf vf_max(vf v, vf bound) { return _mm256_max_ps(bound, v); }

INLINE vf vf_min(vf v, vf bound) { return _mm256_min_ps(bound, v); }

INLINE float vf_total(vf v)
{
    const __m128 four = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    const __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

INLINE vf vf_from_int(vi v) { return _mm256_cvtepi32_ps(v); }

INLINE vi vi_from_whole(vf v) { return _mm256_cvttps_epi32(v); }

INLINE vi vi_round(vf v) { return _mm256_cvtps_epi32(vf_min(v, vf_splat(2147483520.0f))); }

INLINE vi vi_splat(int32_t x) { return _mm256_set1_epi32(x); }

INLINE vi vi_add(vi a, vi b) { return _mm256_add_epi32(a, b); }

INLINE vi vi_sub(vi a, vi b) { return _mm256_sub_epi32(a, b); }

INLINE vi vi_mul(vi a, vi b) { return _mm256_mullo_epi32(a, b); }

INLINE vi vi_fma(vi a, vi b, vi c) { return vi_add(vi_mul(a, b), c); }

INLINE vi vi_max(vi a, vi b) { return _mm256_max_epi32(a, b); }

INLINE vi vi_min(vi a, vi b) { return _mm256_min_epi32(a, b); }

INLINE vi vi_xor(vi a, vi b) { return _mm256_xor_si256(a, b); }

INLINE vi vi_shift_left(vi v, vi bits) { return _mm256_sllv_epi32(v, bits); }

INLINE vi vi_shift_right(vi v, vi bits) { return _mm256_srav_epi32(v, bits); }

INLINE vi vi_shift_right_unsigned(vi v, vi bits) { return _mm256_srlv_epi32(v, bits); }

INLINE vf vf_permute(vf v, vi sources) { return _mm256_permutevar8x32_ps(v, sources); }

INLINE vi vi_permute(vi v, vi sources) { return _mm256_permutevar8x32_epi32(v, sources); }

INLINE vh vh_splat(int16_t x) { return _mm256_set1_epi16(x); }

INLINE vh vh_add(vh a, vh b) { return _mm256_add_epi16(a, b); }

INLINE vh vh_sub(vh a, vh b) { return _mm256_sub_epi16(a, b); }

INLINE vh vh_mul(vh a, vh b) { return _mm256_mullo_epi16(a, b); }

INLINE vh vh_fma(vh a, vh b, vh c) { return vh_add(vh_mul(a, b), c); }

/* (a * b + nudge) >> 31, from the 64-bit products of the even and the odd lanes. */
INLINE vi multiply_high(vi a, vi b, int64_t nudge)
{
    const vi offset = _mm256_set1_epi64x(nudge);
    const vi even = _mm256_mul_epi32(a, b);
    const vi odd = _mm256_mul_epi32(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(b, 32));
    const vi low = _mm256_srli_epi64(_mm256_add_epi64(even, offset), 31);
    const vi high = _mm256_slli_epi64(_mm256_add_epi64(odd, offset), 1);
    return _mm256_blend_epi32(low, high, 0xAA);
}

INLINE vi vi_mul_high_floor(vi a, vi b) { return multiply_high(a, b, 0); }

INLINE vi vi_mul_high_round(vi a, vi b) { return multiply_high(a, b, 1 << 30); }

INLINE vi first_lanes(size_t n)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* n < 8 bytes, gathered in a register: a load from a buffer would wait for the stores to it. */
INLINE int64_t few_bytes(const uint8_t *p, size_t n)
{
    uint64_t bytes = n & 1 ? p[n - 1] : 0;
    if (n & 2)
        bytes = bytes << 16 | (uint64_t)(p[n & 4] | p[(n & 4) + 1] << 8);
    return (int64_t)(n & 4 ? bytes << 32 | (uint32_t)four_bytes(p) : bytes);
}

INLINE __m128i first_bytes(const void *p, size_t n)
{
    if (n == 16)
        return vb_load(p);
    if (n < 8)
        return _mm_cvtsi64_si128(few_bytes((const uint8_t *)p, n));
    const __m128i low = _mm_loadl_epi64((const __m128i *)p);
    return n == 8 ? low : _mm_insert_epi64(low, few_bytes((const uint8_t *)p + 8, n - 8), 1);
}

INLINE vf vf_load(const float *p, size_t n)
{
    return n == LANES ? _mm256_loadu_ps(p) : _mm256_maskload_ps(p, first_lanes(n));
}

INLINE vi vi_load(const int32_t *p, size_t n)
{
    return n == LANES ? _mm256_loadu_si256((const vi *)p) : _mm256_maskload_epi32(p, first_lanes(n));
}

INLINE vi vi_load_uint8(const uint8_t *p, size_t n) { return _mm256_cvtepu8_epi32(first_bytes(p, n)); }

INLINE vi vi_load_int8(const int8_t *p, size_t n) { return _mm256_cvtepi8_epi32(first_bytes(p, n)); }

INLINE vh vh_load_uint8(const uint8_t *p, size_t n) { return _mm256_cvtepu8_epi16(first_bytes(p, n)); }

INLINE vh vh_load_int8(const int8_t *p, size_t n) { return _mm256_cvtepi8_epi16(first_bytes(p, n)); }

INLINE vi vi_load_whole(const void *p) { return _mm256_loadu_si256((const vi *)p); }

INLINE void vh_store_whole(int16_t *p, vh v) { _mm256_storeu_si256((vh *)p, v); }

/* A masked store would be slow on AMD. */
INLINE void vf_store(float *p, vf v, size_t n)
{
    float lanes[LANES];
    if (n == LANES) {
        _mm256_storeu_ps(p, v);
    } else {
        _mm256_storeu_ps(lanes, v);
        copy_few(p, lanes, n % LANES * sizeof *p);
    }
}

INLINE void vi_store(int32_t *p, vi v, size_t n) { vf_store((float *)p, _mm256_castsi256_ps(v), n); }

/* Keeps the low byte of each lane. */
INLINE void vi_store_bytes(void *p, vi v, size_t n)
{
    const vi halves = _mm256_shuffle_epi8(v, _mm256_set1_epi32(0x0C080400));
    const __m128i bytes =
        _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
    const int64_t lanes = _mm_cvtsi128_si64(bytes);
    if (n == LANES)
        memcpy(p, &lanes, LANES);
    else
        copy_few(p, &lanes, n % LANES);
}

typedef struct { vh offset; vi width, low; } byte_range;

/* Counting up from `low` lets one unsigned saturation serve both kinds of byte. */
INLINE byte_range byte_range_of(int32_t zero_point, int32_t low, int32_t high)
{
    return (byte_range){vh_splat((int16_t)(zero_point - low)), _mm256_set1_epi8((char)(high - low)),
                        _mm256_set1_epi8((char)low)};
}

/* The first n lanes of up to four vectors, moved by the zero point and cut to the range. */
INLINE void vi_store_saturated(void *p, const vi *v, size_t vectors, const byte_range *range, size_t n)
{
    const vh first = _mm256_adds_epi16(_mm256_packs_epi32(v[0], v[1 % vectors]), range->offset);
    const vh second = _mm256_adds_epi16(_mm256_packs_epi32(v[2 % vectors], v[3 % vectors]), range->offset);
    const vi mixed = _mm256_add_epi8(_mm256_min_epu8(_mm256_packus_epi16(first, second), range->width), range->low);
    const vi bytes = vi_permute(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    if (n == sizeof bytes)
        memcpy(p, &bytes, sizeof bytes);
    else
        copy_few(p, &bytes, n);
}

/* A vector as LANES / 4 pieces of 16 bytes. */
INLINE vi vi_join(const vb *pieces) { return _mm256_set_m128i(pieces[1], pieces[0]); }

INLINE vb vi_piece(vi v, size_t index) { return index ? _mm256_extracti128_si256(v, 1) : _mm256_castsi256_si128(v); }

/* Alternates the `size`-byte elements of a and b, within each piece. */
INLINE void vi_zip(vi *pair, vi a, vi b, size_t size)
{
    switch (size) {
    case 1: pair[0] = _mm256_unpacklo_epi8(a, b), pair[1] = _mm256_unpackhi_epi8(a, b); break;
    case 2: pair[0] = _mm256_unpacklo_epi16(a, b), pair[1] = _mm256_unpackhi_epi16(a, b); break;
    case 4: pair[0] = _mm256_unpacklo_epi32(a, b), pair[1] = _mm256_unpackhi_epi32(a, b); break;
    default: pair[0] = _mm256_unpacklo_epi64(a, b), pair[1] = _mm256_unpackhi_epi64(a, b); break;
    }
}
