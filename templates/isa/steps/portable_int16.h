/* The multiply step: short dot products of int16, a loop that compilers know how to vectorise. */
enum { DOT_LENGTH = 16 };
typedef const int16_t *vlhs;
typedef struct { int16_t at[LANES * DOT_LENGTH]; } vrhs;

INLINE vlhs lhs_load(const int16_t *const *row, size_t k) { return *row + k; }

INLINE vlhs lhs_load_one(const int16_t *const *row, size_t k) { return *row + k; }

INLINE vrhs rhs_load_int16(const int16_t *b, size_t j) { LANEWISE(vrhs, LANES * DOT_LENGTH, b[j * LANES * DOT_LENGTH + i]); }

INLINE vrhs rhs_load_int8(const int8_t *b, size_t j) { LANEWISE(vrhs, LANES * DOT_LENGTH, b[j * LANES * DOT_LENGTH + i]); }

INLINE vi mac(vi sum, vlhs a, vrhs b, size_t step)
{
    UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
        uint32_t dot = (uint32_t)sum.at[lane];
        for (size_t k = 0; k < DOT_LENGTH; k++)
            dot += (uint32_t)(a[step * DOT_LENGTH + k] * b.at[lane * DOT_LENGTH + k]);
        sum.at[lane] = (int32_t)dot;
    }
    return sum;
}
