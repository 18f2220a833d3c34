/* Builds only if both the compiler and its assembler know the instructions that the flags ask
 * for. It is never run, and includes no intrinsics header because those are slow to compile. */
void probe(void)
{
#ifdef __AVX2__
    __asm__ volatile("vpmaddwd %ymm0, %ymm0, %ymm0");
#endif
#ifdef __AVXVNNI__
    __asm__ volatile("{vex} vpdpbusd %ymm0, %ymm0, %ymm0");
#endif
#ifdef __AVX512BW__
    __asm__ volatile("vpmaddwd %zmm0, %zmm0, %zmm0");
#endif
#ifdef __AVX512VNNI__
    __asm__ volatile("vpdpbusd %zmm0, %zmm0, %zmm0");
#endif
#if defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
    __asm__ volatile("sdot v0.4s, v0.16b, v0.16b");
#endif
#if defined(__aarch64__) && defined(__ARM_FEATURE_MATMUL_INT8)
    __asm__ volatile("smmla v0.4s, v0.16b, v0.16b");
#endif
}
