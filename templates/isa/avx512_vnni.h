INLINE vi vi_dot_pairs(vi sum, vh a, vh b) { return _mm512_dpwssd_epi32(sum, a, b); }

INLINE vi vi_dot_quads(vi sum, vi a, vi b) { return _mm512_dpbusd_epi32(sum, a, b); }
