/* The multiply step: one int16 lane from A times four int16 from B, widened. B is loaded eight
 * columns at a time, and each half serves one step. */
typedef int16x4_t vlhs, vrhs;

INLINE vlhs lhs_load(const int16_t *const *row, size_t k) { return vld1_s16(*row + k); }

INLINE vlhs lhs_load_one(const int16_t *const *row, size_t k) { return vld1_dup_s16(*row + k); }

INLINE vrhs half_of(int16x8_t v, size_t j) { return j % 2 ? vget_high_s16(v) : vget_low_s16(v); }

INLINE vrhs rhs_load_int16(const int16_t *b, size_t j) { return half_of(vld1q_s16(b + j / 2 * 8), j); }

INLINE vrhs rhs_load_int8(const int8_t *b, size_t j) { return half_of(vmovl_s8(vld1_s8(b + j / 2 * 8)), j); }

INLINE vi mac(vi sum, vlhs a, vrhs b, size_t step)
{
    switch (step) {
    case 0: return vmlal_lane_s16(sum, b, a, 0);
    case 1: return vmlal_lane_s16(sum, b, a, 1);
    case 2: return vmlal_lane_s16(sum, b, a, 2);
    default: return vmlal_lane_s16(sum, b, a, 3);
    }
}
