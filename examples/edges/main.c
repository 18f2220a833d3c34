/* Draws a disc, finds its edge with the two layers of kernels.toml, and prints that. */
#include <stdio.h>
#include <stdlib.h>

#include "edges.h"
#include "edges_pool.h"

enum { HEIGHT = 20, WIDTH = 40, THREADS = 2 };

static uint8_t image[HEIGHT + 2][WIDTH + 2];
static uint8_t gradients[EDGES_GRADIENTS_OUTPUT_COUNT];
static uint8_t strength[HEIGHT][WIDTH];

static void draw_disc(void)
{
    for (int y = 0; y < HEIGHT + 2; y++) {
        for (int x = 0; x < WIDTH + 2; x++) {
            const int across = 2 * x - WIDTH - 1, down = 2 * (2 * y - HEIGHT - 1);
            image[y][x] = across * across + down * down < 32 * 32 ? 200 : 0;
        }
    }
}

int main(void)
{
    if (!edges_target()) {
        fprintf(stderr, "this CPU runs none of the bundle's targets\n");
        return 1;
    }
    draw_disc();

    /* One piece of scratch for each thread, large enough for either layer. */
    const size_t first = edges_gradients_scratch_size(), second = edges_strength_scratch_size();
    const size_t stride = ((first > second ? first : second) / 64 + 1) * 64;
    void *scratch = aligned_alloc(64, THREADS * stride);
    if (!scratch)
        return 1;

    /* A layer runs as a task on several threads, or as a plain call. */
    const edges_gradients_args args = {.input = (const uint8_t *)image, .output = gradients};
    edges_parallel_for(edges_gradients_run, &args, edges_gradients_run_items(), THREADS, scratch,
        stride);
    edges_strength(gradients, (uint8_t *)strength, scratch);
    free(scratch);

    printf("target: %s\n", edges_target());
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++)
            putchar(" .:-+*#@"[strength[y][x] / 32]);
        putchar('\n');
    }
    return 0;
}
