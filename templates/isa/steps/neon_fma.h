/* The multiply step: one lane of a vector from A times a vector of B. */
typedef vf vlhs, vrhs;

INLINE vlhs lhs_load(const float *const *row, size_t k) { return vf_load_lanes(*row + k); }

INLINE vlhs lhs_load_one(const float *const *row, size_t k) { return vld1q_dup_f32(*row + k); }

INLINE vrhs rhs_load_float32(const float *b, size_t j) { return vld1q_f32(b + j * LANES); }

INLINE vf mac(vf sum, vlhs a, vrhs b, size_t step) { return vf_fma_lane(a, step, b, sum); }
