/* Times each task of the bundle on one core: layers at their shape, kernels at a sample's. */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200112L
#endif
#include <time.h>

#include "cases.h"

#ifndef SECONDS_PER_TASK
#define SECONDS_PER_TASK 0.2
#endif

/* On a board with no clock(), put a read of its cycle counter here. */
static double seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

/* Doubles the calls until they take long enough for a coarse clock. */
static void run_task(const char *name, task_t *task, const void *args, size_t items,
    size_t scratch_size)
{
    void *scratch = buffer(scratch_size);
    double elapsed = 0;
    long calls = 0;
    task(args, 0, items, scratch);
    while (elapsed < SECONDS_PER_TASK / 2 && calls < 1L << 24) {
        const double start = seconds();
        calls = calls ? 2 * calls : 1;
        for (long i = 0; i < calls; i++)
            task(args, 0, items, scratch);
        elapsed = seconds() - start;
    }
    printf("%12.1f us %6lu items %9lu bytes of scratch  %s\n", 1e6 * elapsed / (double)calls,
        (unsigned long)items, (unsigned long)scratch_size, name);
}

void check_floats(const char *name, const float *actual, size_t count, const float *expected,
    size_t step, float tolerance)
{
    (void)name, (void)actual, (void)count, (void)expected, (void)step, (void)tolerance;
}

void check_bytes(const char *name, const void *actual, size_t size, uint32_t checksum)
{
    (void)name, (void)actual, (void)size, (void)checksum;
}

int main(void) { return !run_cases(); }
