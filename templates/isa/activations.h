/* Functions of real numbers, built from any target's words. All but quantising keep a NaN. */

INLINE vf vf_load_float32(const float *p, size_t n) { return vf_load(p, n); }

INLINE vf vf_load_uint8(const uint8_t *p, size_t n) { return vf_from_int(vi_load_uint8(p, n)); }

INLINE vf vf_load_int8(const int8_t *p, size_t n) { return vf_from_int(vi_load_int8(p, n)); }

INLINE void vf_store_float32(float *p, vf v, size_t n) { vf_store(p, v, n); }

INLINE void vf_store_uint8(uint8_t *p, vf v, size_t n) { vi_store_bytes(p, vi_from_whole(v), n); }

INLINE void vf_store_int8(int8_t *p, vf v, size_t n) { vi_store_bytes(p, vi_from_whole(v), n); }

INLINE vf vf_clip(vf x, vf low, vf high) { return vf_min(vf_max(x, low), high); }

INLINE vf vf_prelu(vf x, vf slope)
{
    return vf_fma(slope, vf_min(x, vf_splat(0)), vf_max(x, vf_splat(0)));
}

INLINE vf vf_hard_sigmoid(vf x, vf alpha, vf beta)
{
    return vf_clip(vf_fma(x, alpha, beta), vf_splat(0), vf_splat(1));
}

/* 2^k e^r with |r| <= ln(2)/2. At the two bounds the bits of 2^k spell zero and infinity. */
INLINE vf vf_exp(vf x)
{
    static const float series[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
    x = vf_clip(x, vf_splat(-88.0f), vf_splat(88.5f));
    const vi k = vi_round(vf_mul(x, vf_splat(1.44269504f)));
    const vf coarse = vf_fma(vf_from_int(k), vf_splat(-0.693145752f), x);
    const vf r = vf_fma(vf_from_int(k), vf_splat(-1.42860677e-6f), coarse);
    vf sum = vf_splat(series[0]), power;
    UNROLLED for (size_t i = 1; i < sizeof series / sizeof *series; i++)
        sum = vf_fma(sum, r, vf_splat(series[i]));
    const vi bits = vi_shift_left(vi_add(k, vi_splat(127)), vi_splat(23));
    memcpy(&power, &bits, sizeof power);
    return vf_mul(sum, power);
}

INLINE vf vf_sigmoid(vf x)
{
    return vf_div(vf_splat(1), vf_add(vf_splat(1), vf_exp(vf_sub(vf_splat(0), x))));
}

INLINE vf vf_dequantize(vf x, vf scale, vf zero_point) { return vf_mul(vf_sub(x, zero_point), scale); }

INLINE vf vf_steps(vf x, vf scale, vf zero_point)
{
    return vf_add(vf_from_int(vi_round(vf_div(x, scale))), zero_point);
}

INLINE vf vf_quantize_uint8(vf x, vf scale, vf zero_point)
{
    return vf_clip(vf_steps(x, scale, zero_point), vf_splat(0), vf_splat(255));
}

INLINE vf vf_quantize_int8(vf x, vf scale, vf zero_point)
{
    return vf_clip(vf_steps(x, scale, zero_point), vf_splat(-128), vf_splat(127));
}
