/* The multiply step: two rows of eight int8 from A times two columns of B. Each sum is a 2x2 block. */
typedef struct { int64x2_t upper, lower; } vlhs; /* two steps of each row */
typedef int8x16_t vrhs;

INLINE vlhs lhs_load(const int8_t *const *row, size_t k)
{
    return (vlhs){vreinterpretq_s64_s8(vld1q_s8(row[0] + k)), vreinterpretq_s64_s8(vld1q_s8(row[1] + k))};
}

INLINE int64x2_t eight_bytes(const int8_t *p) { return vdupq_lane_s64(vreinterpret_s64_s8(vld1_s8(p)), 0); }

INLINE vlhs lhs_load_one(const int8_t *const *row, size_t k)
{
    return (vlhs){eight_bytes(row[0] + k), eight_bytes(row[1] + k)};
}

INLINE vrhs rhs_load_int8(const int8_t *b, size_t j) { return vld1q_s8(b + j * 16); }

INLINE int64x2_t zip_halves(int64x2_t a, int64x2_t b, size_t half)
{
    return half ? vzip2q_s64(a, b) : vzip1q_s64(a, b);
}

/* As vmmlaq_s32. Given the intrinsic, GCC reorders the tile and spills it. */
INLINE vi mac(vi sum, vlhs a, vrhs b, size_t step)
{
    const int64x2_t rows = zip_halves(a.upper, a.lower, step);
    __asm__ volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(rows), "w"(b));
    return sum;
}

/* Vector j of row i, from the blocks of a tile that is `vectors` wide. */
INLINE vi unshuffle(const vi *blocks, size_t vectors, size_t i, size_t j)
{
    const vi *pair = blocks + 2 * (i / 2 * vectors + j);
    return vreinterpretq_s32_s64(
        zip_halves(vreinterpretq_s64_s32(pair[0]), vreinterpretq_s64_s32(pair[1]), i % 2));
}
