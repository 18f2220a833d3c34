/* Looks at the exponents, which no compiler option can assume away. */
INLINE int all_finite(vf v)
{
    float lanes[LANES];
    uint32_t carries = 0;
    vf_store(lanes, v, LANES);
    for (size_t i = 0; i < LANES; i++)
        carries |= ((uint32_t)four_bytes(lanes + i) & 0x7F800000u) + 0x00800000u;
    return !(carries >> 31);
}
