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

/* a[lane] * b + c. The intrinsic wants a literal lane. */
INLINE vf vf_fma_lane(vf a, size_t lane, vf b, vf c)
{
    const float32x2_t half = lane < 2 ? vget_low_f32(a) : vget_high_f32(a);
    return lane % 2 ? vmlaq_lane_f32(c, b, half, 1) : vmlaq_lane_f32(c, b, half, 0);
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
