/* Where a vector is one piece of 16 bytes. */
INLINE vi vi_join(const vb *pieces)
{
    vi v;
    memcpy(&v, pieces, sizeof v);
    return v;
}

INLINE vb vi_piece(vi v, size_t index)
{
    (void)index;
    return vb_load(&v);
}

INLINE void vi_zip(vi *pair, vi a, vi b, size_t size)
{
    vb pieces[2];
    vb_zip(pieces, vi_piece(a, 0), vi_piece(b, 0), size);
    pair[0] = vi_join(pieces), pair[1] = vi_join(pieces + 1);
}
