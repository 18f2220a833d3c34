/* The multiply step: one lane of four int8 from A times a vector of int8 quads from B. */
typedef int8x16_t vlhs, vrhs;

INLINE vlhs lhs_load(const int8_t *const *row, size_t k) { return vld1q_s8(*row + k); }

INLINE vlhs lhs_load_one(const int8_t *const *row, size_t k)
{
    return vreinterpretq_s8_s32(vi_splat(four_bytes(*row + k)));
}

INLINE vrhs rhs_load_int8(const int8_t *b, size_t j) { return vld1q_s8(b + j * 16); }

INLINE vi mac(vi sum, vlhs a, vrhs b, size_t step)
{
    switch (step) {
    case 0: return vdotq_laneq_s32(sum, b, a, 0);
    case 1: return vdotq_laneq_s32(sum, b, a, 1);
    case 2: return vdotq_laneq_s32(sum, b, a, 2);
    default: return vdotq_laneq_s32(sum, b, a, 3);
    }
}
