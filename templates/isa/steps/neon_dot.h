/* The multiply step: one lane of four int8 from A times a vector of int8 quads from B. */
typedef int8x16_t vlhs, vrhs;

INLINE vlhs lhs_load(const int8_t *const *row, size_t k) { return vld1q_s8(*row + k); }

INLINE vlhs lhs_load_one(const int8_t *const *row, size_t k)
{
    return vreinterpretq_s8_s32(vi_splat(four_bytes(*row + k)));
}

INLINE vrhs rhs_load_int8(const int8_t *b, size_t j) { return vld1q_s8(b + j * 16); }

/* As vdotq_laneq_s32. Given the intrinsic, GCC reorders the tile and spills it. */
INLINE vi mac(vi sum, vlhs a, vrhs b, size_t step)
{
#define SDOT(lane) __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(sum) : "w"(b), "w"(a))
    switch (step) {
    case 0: SDOT(0); return sum;
    case 1: SDOT(1); return sum;
    case 2: SDOT(2); return sum;
    default: SDOT(3); return sum;
    }
}
