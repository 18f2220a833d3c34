/* Tasks that show how the pool behaves. */
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

typedef struct {
    uintptr_t *owners; /* per item: the scratch of the thread that did it */
    atomic_int *visits;
    size_t items;
} args_t;

void visit(const args_t *args, size_t begin, size_t end, void *scratch)
{
    for (size_t i = begin; i < end; i++) {
        args->owners[i] = (uintptr_t)scratch;
        args->visits[i]++;
    }
}

/* Whoever takes the first item is held up until the other threads have done all the rest. */
void stall(const args_t *args, size_t begin, size_t end, void *scratch)
{
    visit(args, begin, end, scratch);
    for (size_t i = end, patience = 200000; begin == 0 && i < args->items && patience; patience--) {
        while (i < args->items && args->visits[i])
            i++;
        usleep(100);
    }
}

/* Says that it has begun, and returns once Python code has answered. */
void handshake(const args_t *args, size_t begin, size_t end, void *scratch)
{
    (void)begin, (void)end, (void)scratch;
    args->visits[0] = 1;
    for (int patience = 200000; !args->visits[1] && patience; patience--)
        usleep(100);
    args->owners[0] = args->visits[1];
}
