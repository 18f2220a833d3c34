{% for name, v in (("interleave", "vb"), ("interleave_pieces", "vi")) %}
/* Turns `count` vectors of `size`-byte elements from [vector][element] into [element][vector]{{ ",\n * in each 16-byte piece" if v == "vi" }}. */
INLINE void {{ name }}({{ v }} *v, size_t count, size_t size)
{
    UNROLLED for (size_t round = 0; round < 4; round++)
        if (count >> round > 1) {
            {{ v }} zipped[16];
            UNROLLED for (size_t i = 0; i < count / 2; i++)
                {{ v }}_zip(zipped + 2 * i, v[i], v[i + count / 2], size);
            UNROLLED for (size_t i = 0; i < count; i++)
                v[i] = zipped[i];
        }
}

{% endfor %}
/* Stores `bytes` of the vectors at v, starting `offset` bytes in. */
INLINE void store_piece(void *to, const vb *v, size_t offset, size_t bytes)
{
    if (bytes % 16)
        memcpy(to, (const char *)v + offset, bytes);
    else
        UNROLLED for (size_t i = 0; i < bytes / 16; i++)
            vb_store((char *)to + 16 * i, v[offset / 16 + i]);
}
