#include <string.h>

#if defined(__GNUC__) || defined(__clang__)
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define UNROLLED _Pragma("GCC unroll 32")
#define ROLLED _Pragma("GCC unroll 1")
#define PREFETCH(address) __builtin_prefetch((const void *)(address), 0, 2)
#define OPAQUE(index) __asm__("" : "+r"(index))
#else
#define INLINE static inline
#define NOINLINE
#define UNROLLED
#define ROLLED
#define PREFETCH(address) ((void)(address))
#define OPAQUE(index) ((void)0)
#endif

INLINE size_t min_size(size_t a, size_t b) { return a < b ? a : b; }

INLINE size_t max_size(size_t a, size_t b) { return a > b ? a : b; }

INLINE size_t ceil_div(size_t a, size_t b) { return (a + b - 1) / b; }

INLINE size_t round_up(size_t a, size_t b) { return ceil_div(a, b) * b; }

/* A block size that the caller may leave at zero, cut to the extent that it divides. */
INLINE size_t block_size(size_t chosen, size_t usual, size_t extent)
{
    return max_size(min_size(chosen ? chosen : usual, extent), 1);
}

/* An odd number of cache lines, so that rows this far apart spread over all cache sets. */
INLINE size_t spread(size_t bytes) { return (ceil_div(bytes, 64) | 1) * 64; }

/* Hands out the next piece of scratch. With no scratch it only counts. */
INLINE void *carve(void *scratch, size_t *used, size_t bytes)
{
    void *piece = scratch ? (char *)scratch + *used : NULL;
    *used += round_up(bytes, 64);
    return piece;
}

/* memcpy for fewer than 32 bytes, without the call. */
INLINE void copy_few(void *to, const void *from, size_t bytes)
{
    size_t done = 0;
    UNROLLED for (size_t piece = 16; piece > 0; piece /= 2)
        if (bytes & piece) {
            memcpy((char *)to + done, (const char *)from + done, piece);
            done += piece;
        }
}

INLINE int32_t four_bytes(const void *p)
{
    int32_t word;
    memcpy(&word, p, sizeof word);
    return word;
}
