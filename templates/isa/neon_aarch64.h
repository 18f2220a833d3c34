INLINE vf vf_div(vf a, vf b) { return vdivq_f32(a, b); }

INLINE vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }

INLINE vf vf_load_lanes(const float *p) { return vld1q_f32(p); }

/* a[lane] * b + c, as vfmaq_laneq_f32. Given the intrinsic, GCC reorders the tile and spills it. */
INLINE vf vf_fma_lane(vf a, size_t lane, vf b, vf c)
{
#define FMLA(lane) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[" #lane "]" : "+w"(c) : "w"(b), "w"(a))
    switch (lane) {
    case 0: FMLA(0); return c;
    case 1: FMLA(1); return c;
    case 2: FMLA(2); return c;
    default: FMLA(3); return c;
    }
}

/* a[lane] * half of b + c, as vmlal_lane_s16. Given the intrinsic, GCC reorders the tile and spills it. */
INLINE vi vi_fma_lane(int16x4_t a, size_t lane, int16x8_t b, size_t half, vi c)
{
    const int16x8_t lanes = vcombine_s16(a, vdup_n_s16(0));
#define SMLAL(lane) \
    if (half) \
        __asm__ volatile("smlal2 %0.4s, %1.8h, %2.h[" #lane "]" : "+w"(c) : "w"(b), "x"(lanes)); \
    else \
        __asm__ volatile("smlal %0.4s, %1.4h, %2.h[" #lane "]" : "+w"(c) : "w"(b), "x"(lanes))
    switch (lane) {
    case 0: SMLAL(0); return c;
    case 1: SMLAL(1); return c;
    case 2: SMLAL(2); return c;
    default: SMLAL(3); return c;
    }
}

/* To nearest, ties to even, saturating. NaN goes to the bottom, as on every target. */
INLINE vi vi_round(vf v) { return vcvtnq_s32_f32(vmaxnmq_f32(v, vf_splat(-2147483520.0f))); }
