/* What the benchmarks measure against besides libraries: the multiply ceilings and a plain loop. */
#include <stddef.h>
#include <stdint.h>

/* Each step is the fastest exact multiply-add that the compiler's flags allow. */
#if defined(__AVX2__)
#define CHAINS 12
#ifdef __AVX512F__
#define BYTES 64
#define REGISTER "v"
#else
#define BYTES 32
#define REGISTER "x"
#endif
#define FLOAT_STEP "vfmadd231ps %2, %2, %0"
#if defined(__AVX512VNNI__)
#define INTEGER_STEP "vpdpbusd %2, %2, %0"
#define PRODUCTS BYTES
#elif defined(__AVXVNNI__)
#define INTEGER_STEP "%{vex%} vpdpbusd %2, %2, %0"
#define PRODUCTS BYTES
#else
#define INTEGER_STEP "vpmaddwd %2, %2, %1\n vpaddd %1, %0, %0"
#define PRODUCTS (BYTES / 2)
#endif
#elif defined(__aarch64__)
#define CHAINS 24
#define BYTES 16
#define REGISTER "w"
#define FLOAT_STEP "fmla %0.4s, %2.4s, %2.4s"
#if defined(__ARM_FEATURE_MATMUL_INT8)
#define INTEGER_STEP "smmla %0.4s, %2.16b, %2.16b"
#define PRODUCTS 32
#elif defined(__ARM_FEATURE_DOTPROD)
#define INTEGER_STEP "sdot %0.4s, %2.16b, %2.16b"
#define PRODUCTS 16
#else
#define INTEGER_STEP "smlal %0.4s, %2.4h, %2.4h"
#define PRODUCTS 4
#endif
#endif

#ifdef CHAINS
typedef int32_t vector __attribute__((vector_size(BYTES)));

/* Runs independent chains of one step, and returns how many multiply-adds that was. */
#define PEAK(step, products)                                                            \
    vector sums[CHAINS] = {{0}}, operand = {0}, spare;                                  \
    for (size_t round = 0; round < rounds; round++) {                                   \
        _Pragma("GCC unroll 24") for (int i = 0; i < CHAINS; i++)                       \
            __asm__ volatile(step                                                       \
                             : "+" REGISTER(sums[i]), "=&" REGISTER(spare)              \
                             : REGISTER(operand));                                      \
    }                                                                                   \
    return rounds * CHAINS * (products)

size_t float_peak(size_t rounds) { PEAK(FLOAT_STEP, BYTES / 4); }
size_t integer_peak(size_t rounds) { PEAK(INTEGER_STEP, PRODUCTS); }
#else
size_t float_peak(size_t rounds) { return 0 * rounds; }
size_t integer_peak(size_t rounds) { return 0 * rounds; }
#endif

/* C = A B, in the order of loops that a compiler can vectorise. */
#define TRIPLE_LOOP(name, operand, sum)                                                 \
    void name(size_t m, size_t n, size_t k, const operand *restrict a,                  \
              const operand *restrict b, sum *restrict c)                               \
    {                                                                                   \
        for (size_t i = 0; i < m; i++) {                                                \
            for (size_t j = 0; j < n; j++)                                              \
                c[i * n + j] = 0;                                                       \
            for (size_t p = 0; p < k; p++)                                              \
                for (size_t j = 0; j < n; j++)                                          \
                    c[i * n + j] += a[i * k + p] * b[p * n + j];                        \
        }                                                                               \
    }

TRIPLE_LOOP(float_loop, float, float)
TRIPLE_LOOP(integer_loop, int8_t, int32_t)
