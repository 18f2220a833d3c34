/* Unlike on x86, the bytes of a are signed. */
INLINE vi vi_dot_quads(vi sum, vi a, vi b)
{
    return vdotq_s32(sum, vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b));
}
