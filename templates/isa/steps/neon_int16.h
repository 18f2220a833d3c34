/* The multiply step: one int16 lane from A times four int16 from B, widened. B is loaded eight
 * columns at a time, and each half serves one step. */
typedef int16x4_t vlhs;
typedef struct { int16x8_t eight; size_t half; } vrhs;

INLINE vlhs lhs_load(const int16_t *const *row, size_t k) { return vld1_s16(*row + k); }

INLINE vlhs lhs_load_one(const int16_t *const *row, size_t k) { return vld1_dup_s16(*row + k); }

INLINE vrhs rhs_load_int16(const int16_t *b, size_t j) { return (vrhs){vld1q_s16(b + j / 2 * 8), j % 2}; }

INLINE vrhs rhs_load_int8(const int8_t *b, size_t j)
{
    int8x8_t bytes = vld1_s8(b + j / 2 * 8);
    __asm__("" : "+w"(bytes)); /* or clang for Armv7 widens by way of the stack */
    return (vrhs){vmovl_s8(bytes), j % 2};
}

INLINE vi mac(vi sum, vlhs a, vrhs b, size_t step) { return vi_fma_lane(a, step, b.eight, b.half, sum); }
