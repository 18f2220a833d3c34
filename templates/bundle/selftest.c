/* Checks the bundle on this machine against values that were worked out in NumPy. */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200112L
#endif
#include "cases.h"

static int passed, failed;

/* In pieces and backwards, as an application's threads might. */
static void run_task(const char *name, task_t *task, const void *args, size_t items,
    size_t scratch_size)
{
    const size_t piece = items / 3 + 1;
    (void)name;
    for (size_t end = items, begin; end > 0; end = begin) {
        begin = end > piece ? end - piece : 0;
        task(args, begin, end, buffer(scratch_size));
    }
}

static void report(const char *name, int right)
{
    printf("%-6s %s\n", right ? "ok" : "FAILED", name);
    passed += right;
    failed += !right;
}

void check_floats(const char *name, const float *actual, size_t count, const float *expected,
    size_t step, float tolerance)
{
    int right = 1;
    for (size_t i = 0; i < count; i++) {
        const float wanted = i % step == 0 ? expected[i / step] : actual[i];
        right &= actual[i] == wanted || fabsf(actual[i] - wanted) <= tolerance;
    }
    report(name, right);
}

void check_bytes(const char *name, const void *actual, size_t size, uint32_t checksum)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += ((const uint8_t *)actual)[i] * (noise(size, i) | 1);
    report(name, sum == checksum);
}

int main(void)
{
    if (!run_cases())
        return 1;
    printf("%d right, %d wrong\n", passed, failed);
    return failed > 0;
}
