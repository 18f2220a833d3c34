/* The AVX-512 and VNNI intrinsics that the vocabulary uses, for a CPU that has only AVX2.
 * Wherever AVX2 has the same instruction, it does the work on each half. */
#pragma once
#include_next <immintrin.h>
#include <stdint.h>
#include <string.h>

#define EMULATED static __attribute__((unused))
#define __asm__(...) /* they only steer the compiler, but for one that runner.py rewrites */

typedef struct { __m256 half[2]; } wide_ps;
typedef union { __m256i half[2]; int32_t at[16]; } wide_si;
#define __m512 wide_ps
#define __m512i wide_si

#define SPLAT(type, name, scalar, narrow) \
    EMULATED type wide_##name(scalar x) { return (type){{narrow(x), narrow(x)}}; }
#define UNARY(type, name, from) \
    EMULATED type wide_##name(from a) { return (type){{_mm256_##name(a.half[0]), _mm256_##name(a.half[1])}}; }
#define BINARY_AS(type, name, narrow) \
    EMULATED type wide_##name(type a, type b) \
    { return (type){{narrow(a.half[0], b.half[0]), narrow(a.half[1], b.half[1])}}; }
#define BINARY(type, name) BINARY_AS(type, name, _mm256_##name)
#define SHIFT(name) \
    EMULATED wide_si wide_##name(wide_si a, int bits) \
    { return (wide_si){{_mm256_##name(a.half[0], bits), _mm256_##name(a.half[1], bits)}}; }
#define WIDEN(name, from, low, high) \
    EMULATED wide_si wide_##name(from a) { return (wide_si){{_mm256_##name(low), _mm256_##name(high)}}; }
#define TERNARY(type, name, narrow) \
    EMULATED type wide_##name(type a, type b, type c) \
    { return (type){{narrow(a.half[0], b.half[0], c.half[0]), narrow(a.half[1], b.half[1], c.half[1])}}; }
#define MASKED_LOAD(type, name, size) \
    EMULATED type name(uint64_t mask, const void *p) \
    { type v; memset(&v, 0, sizeof v); copy_masked(&v, p, mask, sizeof v, size); return v; }
#define MASKED_STORE(type, name, size) \
    EMULATED void name(void *p, uint64_t mask, type v) { copy_masked(p, &v, mask, sizeof v, size); }

/* As on the real CPU, elements outside the mask are not touched and cannot fault. */
EMULATED void copy_masked(void *to, const void *from, uint64_t mask, size_t bytes, size_t size)
{
    for (size_t i = 0; i < bytes / size; i++)
        if (mask >> i & 1)
            memcpy((char *)to + i * size, (const char *)from + i * size, size);
}

EMULATED __m256i narrow_dpwssd(__m256i sum, __m256i a, __m256i b)
{
    return _mm256_add_epi32(sum, _mm256_madd_epi16(a, b));
}

/* a is unsigned and b is signed. */
EMULATED __m256i narrow_dpbusd(__m256i sum, __m256i a, __m256i b)
{
    const __m256i even_a = _mm256_srli_epi16(_mm256_slli_epi16(a, 8), 8);
    const __m256i even_b = _mm256_srai_epi16(_mm256_slli_epi16(b, 8), 8);
    return narrow_dpwssd(narrow_dpwssd(sum, even_a, even_b), _mm256_srli_epi16(a, 8), _mm256_srai_epi16(b, 8));
}

EMULATED wide_si wide_mask_blend_epi32(uint16_t mask, wide_si a, wide_si b)
{
    copy_masked(&a, &b, mask, sizeof a, 4);
    return a;
}

EMULATED __m128i wide_cvtepi32_epi8(wide_si a)
{
    uint8_t bytes[16];
    for (int i = 0; i < 16; i++)
        bytes[i] = (uint8_t)a.at[i];
    return _mm_loadu_si128((const __m128i *)bytes);
}

EMULATED wide_si wide_permutexvar_epi32(wide_si order, wide_si a)
{
    for (int i = 0; i < 16; i++)
        order.at[i] = a.at[order.at[i] & 15];
    return order;
}

EMULATED float wide_reduce_add_ps(wide_ps v)
{
    const __m256 eight = _mm256_add_ps(v.half[0], v.half[1]);
    return eight[0] + eight[1] + eight[2] + eight[3] + eight[4] + eight[5] + eight[6] + eight[7];
}

EMULATED __m256i wide_castsi512_si256(wide_si v) { return v.half[0]; }
EMULATED __m128i wide_castsi512_si128(wide_si v) { return _mm256_castsi256_si128(v.half[0]); }
EMULATED wide_ps wide_loadu_ps(const void *p) { wide_ps v; memcpy(&v, p, sizeof v); return v; }
EMULATED wide_si wide_loadu_si512(const void *p) { wide_si v; memcpy(&v, p, sizeof v); return v; }
EMULATED void wide_storeu_ps(void *p, wide_ps v) { memcpy(p, &v, sizeof v); }
EMULATED void wide_storeu_si512(void *p, wide_si v) { memcpy(p, &v, sizeof v); }
EMULATED wide_ps wide_castsi512_ps(wide_si v) { return wide_loadu_ps(&v); }
EMULATED wide_si wide_inserti32x4(wide_si v, __m128i piece, int index) { memcpy(v.at + 4 * index, &piece, 16); return v; }
EMULATED __m128i wide_extracti32x4_epi32(wide_si v, int index) { return _mm_loadu_si128((const __m128i *)(v.at + 4 * index)); }
EMULATED wide_si wide_castsi128_si512(__m128i piece) { return wide_inserti32x4((wide_si){0}, piece, 0); }

EMULATED wide_ps wide_permutexvar_ps(wide_si order, wide_ps a)
{
    return wide_castsi512_ps(wide_permutexvar_epi32(order, wide_loadu_si512(&a)));
}

SPLAT(wide_ps, set1_ps, float, _mm256_set1_ps)
SPLAT(wide_si, set1_epi8, char, _mm256_set1_epi8)
SPLAT(wide_si, set1_epi16, int16_t, _mm256_set1_epi16)
SPLAT(wide_si, set1_epi32, int32_t, _mm256_set1_epi32)
SPLAT(wide_si, set1_epi64, int64_t, _mm256_set1_epi64x)
UNARY(wide_ps, cvtepi32_ps, wide_si) UNARY(wide_si, cvtps_epi32, wide_ps) UNARY(wide_si, cvttps_epi32, wide_ps)
BINARY(wide_ps, add_ps) BINARY(wide_ps, sub_ps) BINARY(wide_ps, mul_ps) BINARY(wide_ps, div_ps)
BINARY(wide_ps, max_ps) BINARY(wide_ps, min_ps)
BINARY(wide_si, add_epi16) BINARY(wide_si, sub_epi16) BINARY(wide_si, mullo_epi16) BINARY(wide_si, madd_epi16)
BINARY(wide_si, add_epi32) BINARY(wide_si, sub_epi32) BINARY(wide_si, mullo_epi32) BINARY(wide_si, mul_epi32)
BINARY(wide_si, max_epi32) BINARY(wide_si, min_epi32) BINARY(wide_si, add_epi64)
BINARY(wide_si, sllv_epi32) BINARY(wide_si, srav_epi32) BINARY(wide_si, srlv_epi32)
BINARY(wide_si, add_epi8) BINARY(wide_si, min_epu8) BINARY(wide_si, adds_epi16)
BINARY(wide_si, packs_epi32) BINARY(wide_si, packus_epi16)
BINARY_AS(wide_si, xor_si512, _mm256_xor_si256)
BINARY(wide_si, unpacklo_epi8) BINARY(wide_si, unpacklo_epi16) BINARY(wide_si, unpacklo_epi32) BINARY(wide_si, unpacklo_epi64)
BINARY(wide_si, unpackhi_epi8) BINARY(wide_si, unpackhi_epi16) BINARY(wide_si, unpackhi_epi32) BINARY(wide_si, unpackhi_epi64)
SHIFT(slli_epi64) SHIFT(srli_epi64)
WIDEN(cvtepu8_epi32, __m128i, a, _mm_srli_si128(a, 8))
WIDEN(cvtepi8_epi32, __m128i, a, _mm_srli_si128(a, 8))
WIDEN(cvtepu8_epi16, __m256i, _mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1))
WIDEN(cvtepi8_epi16, __m256i, _mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1))
TERNARY(wide_ps, fmadd_ps, _mm256_fmadd_ps)
TERNARY(wide_si, dpwssd_epi32, narrow_dpwssd)
TERNARY(wide_si, dpbusd_epi32, narrow_dpbusd)
MASKED_LOAD(wide_ps, wide_maskz_loadu_ps, 4)
MASKED_LOAD(wide_si, wide_maskz_loadu_epi32, 4)
MASKED_LOAD(__m256i, narrow_maskz_loadu_epi8, 1)
MASKED_LOAD(__m128i, short_maskz_loadu_epi8, 1)
MASKED_STORE(wide_ps, wide_mask_storeu_ps, 4)
MASKED_STORE(wide_si, wide_mask_storeu_epi8, 1)
MASKED_STORE(__m256i, narrow_mask_storeu_epi8, 1)
MASKED_STORE(__m128i, short_mask_storeu_epi8, 1)

#define _mm_maskz_loadu_epi8 short_maskz_loadu_epi8
#define _mm_mask_storeu_epi8 short_mask_storeu_epi8
#define _mm256_mask_storeu_epi8 narrow_mask_storeu_epi8
#define _mm256_maskz_loadu_epi8 narrow_maskz_loadu_epi8
#undef _mm256_dpwssd_avx_epi32
#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpwssd_avx_epi32 narrow_dpwssd
#define _mm256_dpbusd_avx_epi32 narrow_dpbusd
