#include <immintrin.h>

typedef __m128i vb;

INLINE vb vb_load(const void *p) { return _mm_loadu_si128((const __m128i *)p); }

INLINE void vb_store(void *p, vb v) { _mm_storeu_si128((__m128i *)p, v); }

INLINE vb vb_flip_sign(vb v) { return _mm_xor_si128(v, _mm_set1_epi8(-128)); }

INLINE vb vb_max(vb a, vb b) { return _mm_max_epu8(a, b); }

/* Alternates the `size`-byte elements of a and b. */
INLINE void vb_zip(vb *pair, vb a, vb b, size_t size)
{
    switch (size) {
    case 1: pair[0] = _mm_unpacklo_epi8(a, b), pair[1] = _mm_unpackhi_epi8(a, b); break;
    case 2: pair[0] = _mm_unpacklo_epi16(a, b), pair[1] = _mm_unpackhi_epi16(a, b); break;
    case 4: pair[0] = _mm_unpacklo_epi32(a, b), pair[1] = _mm_unpackhi_epi32(a, b); break;
    default: pair[0] = _mm_unpacklo_epi64(a, b), pair[1] = _mm_unpackhi_epi64(a, b); break;
    }
}
