/* Adds in place. Given the intrinsic, compilers regroup the sums and spill them. */
INLINE vi vi_dot_pairs(vi sum, vh a, vh b)
{
    __asm__("vpaddd {{ "{%1, %0, %0|%0, %0, %1}" }}" : "+v"(sum) : "v"(_mm512_madd_epi16(a, b)));
    return sum;
}
