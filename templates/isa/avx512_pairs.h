/* The empty statement pins each sum to its register, so that compilers do not regroup and spill. */
INLINE vi vi_dot_pairs(vi sum, vh a, vh b)
{
    sum = vi_add(sum, _mm512_madd_epi16(a, b));
    __asm__("" : "+v"(sum));
    return sum;
}
