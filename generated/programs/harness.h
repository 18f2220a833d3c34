/* What the cases are written with. selftest.c and timing.c each define run_task and the checks. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void task_t(const void *args, size_t begin, size_t end, void *scratch);

static void run_task(const char *name, task_t *task, const void *args, size_t items,
    size_t scratch_size);

/* `expected` holds every `step`th of the `count` values. */
void check_floats(const char *name, const float *actual, size_t count, const float *expected,
    size_t step, float tolerance);

void check_bytes(const char *name, const void *actual, size_t size, uint32_t checksum);

static void *blocks[256];
static size_t block_count;

/* Exactly `size` bytes where the system can align them, so that a sanitizer sees any overrun.
 * They start as NaN, which shows what a kernel left unwritten. */
static inline void *buffer(size_t size)
{
    void *block = NULL;
#if defined(__unix__) || defined(__APPLE__)
    const size_t slack = 0;
    if (posix_memalign(&block, 64, size + !size) != 0)
        block = NULL;
#else
    const size_t slack = 63;
    block = malloc(size + slack);
#endif
    if (!block || block_count == sizeof blocks / sizeof *blocks) {
        printf("out of memory\n");
        exit(2);
    }
    blocks[block_count++] = block;
    return memset((char *)block + (-(uintptr_t)block & slack), 0xff, size);
}

static inline void free_buffers(void)
{
    while (block_count > 0)
        free(blocks[--block_count]);
}

static inline void *copy_of(const void *data, size_t size)
{
    return memcpy(buffer(size), data, size);
}

/* The same sequence as acl_codegen's samples, from which the expected values were worked out. */
static inline uint32_t noise(size_t count, size_t index)
{
    uint32_t x = (uint32_t)(count * 31 + index) * 0x9e3779b1u;
    x = (x ^ x >> 15) * 0x85ebca6bu;
    return x ^ x >> 13;
}

static inline void *random_bytes(size_t count)
{
    uint8_t *values = buffer(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (uint8_t)(noise(count, i) >> 24);
    return values;
}

static inline void *random_words(size_t count)
{
    int32_t *values = buffer(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (int32_t)(noise(count, i) >> 16) - 32768;
    return values;
}

static inline void *random_floats(size_t count)
{
    float *values = buffer(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(noise(count, i) >> 16) / 32768 - 1;
    return values;
}
