/* Runs kernels for runner.py, on whatever CPU this was compiled for. Requests come on standard
 * input; every number is 64 bits. Each buffer ends at a page that may not be read or written. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef size_t query_t(const void *);
typedef void task_t(const void *, size_t, size_t, void *);
typedef struct {
    char *map, *data;
    size_t map_size, size;
    int written;
} buffer;

static void receive(void *to, size_t size)
{
    if (fread(to, 1, size, stdin) != size)
        exit(0);
}

static size_t number(void)
{
    uint64_t value;
    receive(&value, sizeof value);
    return (size_t)value;
}

static char *bytes(void)
{
    const size_t size = number();
    char *data = calloc(size + 1, 1);
    receive(data, size);
    return data;
}

static void *found(void *address)
{
    if (!address) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return address;
}

/* NULL for an empty name. */
static void *symbol(void *library)
{
    char *name = bytes();
    void *address = *name ? found(dlsym(library, name)) : NULL;
    free(name);
    return address;
}

static buffer guarded(size_t size)
{
    const size_t page = (size_t)getpagesize(), body = (size + page - 1) / page * page;
    char *map = mmap(NULL, body + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (map == MAP_FAILED || (body && mprotect(map + page, body, PROT_READ | PROT_WRITE)))
        abort();
    memset(map + page, 0xFF, body);
    return (buffer){map, map + page + body - size, body + 2 * page, size, 0};
}

static void serve(void)
{
    char *path = bytes();
    void *library = found(dlopen(path, RTLD_NOW));
    query_t *query = (query_t *)symbol(library), *scratch_size = (query_t *)symbol(library);
    task_t *task = (task_t *)symbol(library);
    char *args = bytes();
    const size_t count = number();
    buffer buffers[count + 1];
    for (size_t i = 0; i < count; i++) {
        buffers[i] = guarded(number());
        buffers[i].written = (int)number();
        const size_t member = number();
        char *pointer = buffers[i].data + number();
        memcpy(args + member, &pointer, sizeof pointer);
        receive(buffers[i].data, buffers[i].size);
    }
    buffers[count] = guarded(scratch_size ? (scratch_size(args) + 63) / 64 * 64 : 0);

    /* Work items are independent, so they are done in uneven ranges, last first. */
    const uint64_t answer = query(args);
    for (size_t end = task ? answer : 0; end > 0; end /= 3)
        task(args, end / 3, end, buffers[count].data);

    fwrite(&answer, sizeof answer, 1, stdout);
    for (size_t i = 0; i <= count; i++) {
        if (buffers[i].written)
            fwrite(buffers[i].data, 1, buffers[i].size, stdout);
        munmap(buffers[i].map, buffers[i].map_size);
    }
    fflush(stdout);
    free(args);
    free(path);
}

int main(void)
{
    for (;;)
        serve();
}
