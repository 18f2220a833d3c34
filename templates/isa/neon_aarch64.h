INLINE vf vf_div(vf a, vf b) { return vdivq_f32(a, b); }

INLINE vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }

/* a[lane] * b + c. The intrinsic wants a literal lane. */
INLINE vf vf_fma_lane(vf a, size_t lane, vf b, vf c)
{
    switch (lane) {
    case 0: return vfmaq_laneq_f32(c, b, a, 0);
    case 1: return vfmaq_laneq_f32(c, b, a, 1);
    case 2: return vfmaq_laneq_f32(c, b, a, 2);
    default: return vfmaq_laneq_f32(c, b, a, 3);
    }
}

/* To nearest, ties to even, saturating. NaN goes to the bottom, as on every target. */
INLINE vi vi_round(vf v) { return vcvtnq_s32_f32(vmaxnmq_f32(v, vf_splat(-2147483520.0f))); }
