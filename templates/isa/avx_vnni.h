INLINE vi vi_dot_pairs(vi sum, vh a, vh b) { return _mm256_dpwssd_avx_epi32(sum, a, b); }

INLINE vi vi_dot_quads(vi sum, vi a, vi b) { return _mm256_dpbusd_avx_epi32(sum, a, b); }
