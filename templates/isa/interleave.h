/* Turns `count` vectors of `size`-byte elements from [vector][element] into [element][vector]. */
INLINE void interleave(vb *v, size_t count, size_t size)
{
    UNROLLED for (size_t round = 0; round < 4; round++)
        if (count >> round > 1) {
            vb zipped[16];
            UNROLLED for (size_t i = 0; i < count / 2; i++)
                vb_zip(zipped + 2 * i, v[i], v[i + count / 2], size);
            UNROLLED for (size_t i = 0; i < count; i++)
                v[i] = zipped[i];
        }
}

/* Stores `bytes` of the vectors at v, starting `offset` bytes in. */
INLINE void store_piece(void *to, const vb *v, size_t offset, size_t bytes)
{
    if (bytes % 16)
        memcpy(to, (const char *)v + offset, bytes);
    else
        UNROLLED for (size_t i = 0; i < bytes / 16; i++)
            vb_store((char *)to + 16 * i, v[offset / 16 + i]);
}
