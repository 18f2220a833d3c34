#include <arm_neon.h>

/* Vectors of float, int32 and int16. Loads and stores touch the first n elements only. Integer
 * arithmetic is done unsigned, where wrapping is defined. */
enum { LANES = 4 };
typedef float32x4_t vf;
typedef int32x4_t vi;
typedef uint16x8_t vh;
typedef uint8x16_t vb;

INLINE uint32x4_t as_unsigned(vi v) { return vreinterpretq_u32_s32(v); }

INLINE vi as_signed(uint32x4_t v) { return vreinterpretq_s32_u32(v); }

INLINE vf vf_splat(float x) { return vdupq_n_f32(x); }

INLINE vf vf_add(vf a, vf b) { return vaddq_f32(a, b); }

INLINE vf vf_sub(vf a, vf b) { return vsubq_f32(a, b); }

INLINE vf vf_mul(vf a, vf b) { return vmulq_f32(a, b); }

INLINE vf vf_max(vf v, vf bound) { return vmaxq_f32(v, bound); }

INLINE vf vf_min(vf v, vf bound) { return vminq_f32(v, bound); }

INLINE vf vf_permute(vf v, vi lanes)
{
    const vb bytes = vreinterpretq_u8_f32(v);
    const uint8x8x2_t table = { {vget_low_u8(bytes), vget_high_u8(bytes)} };
    const vb order = vreinterpretq_u8_s32(vmlaq_n_s32(vdupq_n_s32(0x03020100), lanes, 0x04040404));
    return vreinterpretq_f32_u8(vcombine_u8(vtbl2_u8(table, vget_low_u8(order)), vtbl2_u8(table, vget_high_u8(order))));
}

INLINE float vf_total(vf v)
{
    const float32x2_t two = vadd_f32(vget_low_f32(v), vget_high_f32(v));
    return vget_lane_f32(vpadd_f32(two, two), 0);
}

INLINE vf vf_from_int(vi v) { return vcvtq_f32_s32(v); }

INLINE vi vi_from_whole(vf v) { return vcvtq_s32_f32(v); }

INLINE vi vi_splat(int32_t x) { return vdupq_n_s32(x); }

INLINE vi vi_add(vi a, vi b) { return as_signed(vaddq_u32(as_unsigned(a), as_unsigned(b))); }

INLINE vi vi_sub(vi a, vi b) { return as_signed(vsubq_u32(as_unsigned(a), as_unsigned(b))); }

INLINE vi vi_mul(vi a, vi b) { return as_signed(vmulq_u32(as_unsigned(a), as_unsigned(b))); }

INLINE vi vi_fma(vi a, vi b, vi c) { return vmlaq_s32(c, a, b); }

INLINE vi vi_max(vi a, vi b) { return vmaxq_s32(a, b); }

INLINE vi vi_min(vi a, vi b) { return vminq_s32(a, b); }

INLINE vi vi_xor(vi a, vi b) { return veorq_s32(a, b); }

INLINE vi vi_shift_left(vi v, vi bits) { return as_signed(vshlq_u32(as_unsigned(v), bits)); }

INLINE vi vi_shift_right(vi v, vi bits) { return vshlq_s32(v, vnegq_s32(bits)); }

INLINE vi vi_shift_right_unsigned(vi v, vi bits) { return vi_shift_left(v, vnegq_s32(bits)); }

INLINE vi vi_mul_high_floor(vi a, vi b) { return vqdmulhq_s32(a, b); }

INLINE vi vi_mul_high_round(vi a, vi b) { return vqrdmulhq_s32(a, b); }

INLINE vh vh_splat(int16_t x) { return vdupq_n_u16((uint16_t)x); }

INLINE vh vh_add(vh a, vh b) { return vaddq_u16(a, b); }

INLINE vh vh_sub(vh a, vh b) { return vsubq_u16(a, b); }

INLINE vh vh_mul(vh a, vh b) { return vmulq_u16(a, b); }

INLINE vh vh_fma(vh a, vh b, vh c) { return vmlaq_u16(c, a, b); }

/* Fewer than LANES 32-bit elements. */
INLINE vi first_words(const void *p, size_t n)
{
    vi v = vi_splat(0);
    if (n > 0)
        v = vsetq_lane_s32(four_bytes(p), v, 0);
    if (n > 1)
        v = vsetq_lane_s32(four_bytes((const char *)p + 4), v, 1);
    if (n > 2)
        v = vsetq_lane_s32(four_bytes((const char *)p + 8), v, 2);
    return v;
}

INLINE uint8x8_t first_bytes(const void *p, size_t n)
{
    if (n == 8)
        return vld1_u8((const uint8_t *)p);
    if (n == 4)
        return vreinterpret_u8_s32(vset_lane_s32(four_bytes(p), vdup_n_s32(0), 0));
    uint64_t bytes = 0;
    while (n--)
        bytes = bytes << 8 | ((const uint8_t *)p)[n];
    return vcreate_u8(bytes);
}

INLINE vf vf_load(const float *p, size_t n)
{
    return n == LANES ? vld1q_f32(p) : vreinterpretq_f32_s32(first_words(p, n));
}

INLINE vi vi_load(const int32_t *p, size_t n) { return n == LANES ? vld1q_s32(p) : first_words(p, n); }

INLINE vh vh_load_uint8(const uint8_t *p, size_t n) { return vmovl_u8(first_bytes(p, n)); }

INLINE vh vh_load_int8(const int8_t *p, size_t n)
{
    return vreinterpretq_u16_s16(vmovl_s8(vreinterpret_s8_u8(first_bytes(p, n))));
}

INLINE vi vi_load_uint8(const uint8_t *p, size_t n)
{
    return as_signed(vmovl_u16(vget_low_u16(vh_load_uint8(p, n))));
}

INLINE vi vi_load_int8(const int8_t *p, size_t n)
{
    return vmovl_s16(vget_low_s16(vreinterpretq_s16_u16(vh_load_int8(p, n))));
}

INLINE void vh_store_whole(int16_t *p, vh v) { vst1q_s16(p, vreinterpretq_s16_u16(v)); }

INLINE void vf_store(float *p, vf v, size_t n)
{
    if (n == LANES) {
        vst1q_f32(p, v);
        return;
    }
    if (n & 2)
        vst1_f32(p, vget_low_f32(v));
    if (n & 1)
        vst1_lane_f32(p + n - 1, n & 2 ? vget_high_f32(v) : vget_low_f32(v), 0);
}

INLINE void vi_store(int32_t *p, vi v, size_t n)
{
    if (n == LANES) {
        vst1q_s32(p, v);
        return;
    }
    if (n & 2)
        vst1_s32(p, vget_low_s32(v));
    if (n & 1)
        vst1_lane_s32(p + n - 1, n & 2 ? vget_high_s32(v) : vget_low_s32(v), 0);
}

/* Keeps the low byte of each lane. */
INLINE void vi_store_bytes(void *p, vi v, size_t n)
{
    const int16x4_t halves = vmovn_s32(v);
    const int32_t lanes = vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0);
    if (n == LANES)
        memcpy(p, &lanes, LANES);
    else
        UNROLLED for (size_t i = 0; i < LANES - 1; i++) {
            if (i < n)
                ((uint8_t *)p)[i] = (uint8_t)(lanes >> 8 * i);
        }
}

typedef struct { int16x8_t offset; vb width, low; } byte_range;

/* Counting up from `low` lets one unsigned saturation serve both kinds of byte. */
INLINE byte_range byte_range_of(int32_t zero_point, int32_t low, int32_t high)
{
    return (byte_range){vdupq_n_s16((int16_t)(zero_point - low)), vdupq_n_u8((uint8_t)(high - low)),
                        vdupq_n_u8((uint8_t)low)};
}

INLINE uint8x8_t saturate_pair(vi a, vi b, int16x8_t offset)
{
    return vqmovun_s16(vqaddq_s16(vcombine_s16(vqmovn_s32(a), vqmovn_s32(b)), offset));
}

/* The first n lanes of up to four vectors, moved by the zero point and cut to the range. */
INLINE void vi_store_saturated(void *p, const vi *v, size_t vectors, const byte_range *range, size_t n)
{
    const uint8x8_t first = saturate_pair(v[0], v[1 % vectors], range->offset);
    const uint8x8_t second = saturate_pair(v[2 % vectors], v[3 % vectors], range->offset);
    const vb bytes = vaddq_u8(vminq_u8(vcombine_u8(first, second), range->width), range->low);
    copy_few(p, &bytes, n);
}

INLINE vb vb_load(const void *p) { return vld1q_u8((const uint8_t *)p); }

INLINE void vb_store(void *p, vb v) { vst1q_u8((uint8_t *)p, v); }

INLINE vb vb_flip_sign(vb v) { return veorq_u8(v, vdupq_n_u8(0x80)); }

INLINE vb vb_max(vb a, vb b) { return vmaxq_u8(a, b); }

/* Alternates the `size`-byte elements of a and b. */
INLINE void vb_zip(vb *pair, vb a, vb b, size_t size)
{
    if (size == 1) {
        const uint8x16x2_t zipped = vzipq_u8(a, b);
        pair[0] = zipped.val[0], pair[1] = zipped.val[1];
    } else if (size == 2) {
        const uint16x8x2_t zipped = vzipq_u16(vreinterpretq_u16_u8(a), vreinterpretq_u16_u8(b));
        pair[0] = vreinterpretq_u8_u16(zipped.val[0]), pair[1] = vreinterpretq_u8_u16(zipped.val[1]);
    } else if (size == 4) {
        const uint32x4x2_t zipped = vzipq_u32(vreinterpretq_u32_u8(a), vreinterpretq_u32_u8(b));
        pair[0] = vreinterpretq_u8_u32(zipped.val[0]), pair[1] = vreinterpretq_u8_u32(zipped.val[1]);
    } else {
        pair[0] = vcombine_u8(vget_low_u8(a), vget_low_u8(b));
        pair[1] = vcombine_u8(vget_high_u8(a), vget_high_u8(b));
    }
}

{% include "isa/one_piece.h" %}
