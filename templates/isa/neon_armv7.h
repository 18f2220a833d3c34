/* Lane by lane: the vector unit has only an estimate of the reciprocal. */
INLINE vf vf_div(vf a, vf b)
{
    float dividend[LANES], divisor[LANES];
    vst1q_f32(dividend, a);
    vst1q_f32(divisor, b);
    UNROLLED for (size_t i = 0; i < LANES; i++)
        dividend[i] /= divisor[i];
    return vld1q_f32(dividend);
}

INLINE vf vf_fma(vf a, vf b, vf c) { return vmlaq_f32(c, a, b); }

/* A vector for vf_fma_lane, which can name the lanes of the first eight registers only. */
INLINE vf vf_load_lanes(const float *p)
{
    vf v = vld1q_f32(p);
    __asm__("" : "+t"(v));
    return v;
}

/* a[lane] * b + c, as vmlaq_lane_f32. Given the intrinsic, clang reorders the tile and spills it. */
INLINE vf vf_fma_lane(vf a, size_t lane, vf b, vf c)
{
#define VMLA(scalar) __asm__ volatile("vmla.f32 %q0, %q1, " scalar : "+w"(c) : "w"(b), "t"(a))
    switch (lane) {
    case 0: VMLA("%e2[0]"); return c;
    case 1: VMLA("%e2[1]"); return c;
    case 2: VMLA("%f2[0]"); return c;
    default: VMLA("%f2[1]"); return c;
    }
}

/* a[lane] * half of b + c, as vmlal_lane_s16. Given the intrinsic, clang reorders the tile and spills it. */
INLINE vi vi_fma_lane(int16x4_t a, size_t lane, int16x8_t b, size_t half, vi c)
{
    const int16x4_t four = half ? vget_high_s16(b) : vget_low_s16(b);
#define VMLAL(lane) __asm__ volatile("vmlal.s16 %q0, %P1, %P2[" #lane "]" : "+w"(c) : "w"(four), "x"(a))
    switch (lane) {
    case 0: VMLAL(0); return c;
    case 1: VMLAL(1); return c;
    case 2: VMLAL(2); return c;
    default: VMLAL(3); return c;
    }
}

/* To nearest, ties to even, saturating. NaN goes to the bottom, as on every target. Conversion
 * truncates here, so the fraction is rounded off first, by adding and taking away 2^23. */
INLINE vi vi_round(vf v)
{
    const vf whole = vf_splat(8388608.0f), bottom = vf_splat(-2147483520.0f);
    const vf signed_whole = vbslq_f32(vdupq_n_u32(0x80000000u), v, whole);
    const vf rounded = vbslq_f32(vcaltq_f32(v, whole), vf_sub(vf_add(v, signed_whole), signed_whole), v);
    return vcvtq_s32_f32(vbslq_f32(vcgtq_f32(v, bottom), rounded, bottom));
}
