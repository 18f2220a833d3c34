/* The multiply step: one broadcast element of A times a vector of B. */
typedef const float *vlhs;
typedef vf vrhs;

INLINE vlhs lhs_load(const float *const *row, size_t k) { return *row + k; }

INLINE vlhs lhs_load_one(const float *const *row, size_t k) { return *row + k; }

INLINE vrhs rhs_load_float32(const float *b, size_t j) { return vf_load(b + j * LANES, LANES); }

INLINE vf mac_lanes(vf sum, vf a, vrhs b) { return vf_fma(a, b, sum); }

INLINE vf mac(vf sum, vlhs a, vrhs b, size_t step) { return mac_lanes(sum, vf_splat(a[step]), b); }
