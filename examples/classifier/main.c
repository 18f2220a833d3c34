/* Classifies a photograph with a compiled ResNet-18 whose weights are mapped from their file.
 * docs/networks.md has the commands that build it and run it under qemu-aarch64.
 *
 *     classify resnet.weights photograph.raw
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "resnet.h"
#include "resnet_pool.h"

enum { THREADS = 2 };

static void fail(const char *subject, const char *complaint)
{
    fprintf(stderr, "%s: %s\n", subject, complaint);
    exit(1);
}

static const void *map_file(const char *path, size_t *size)
{
    struct stat status;
    const int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &status))
        fail(path, "cannot be opened");
    *size = (size_t)status.st_size;
    const void *data = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        fail(path, "cannot be mapped");
    close(file);
    return data;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        fail("usage", "classify WEIGHTS PHOTOGRAPH");
    size_t weights_size, image_size;
    const void *weights = map_file(argv[1], &weights_size);
    const float *image = map_file(argv[2], &image_size);
    if (image_size != RESNET_INPUT0_ELEMENTS * sizeof *image)
        fail(argv[2], "is not one float32 image of 3x224x224");

    resnet_context net;
    void *workspace = aligned_alloc(64, resnet_workspace_size(THREADS));
    if (!workspace)
        fail(argv[0], "out of memory");
    if (resnet_init(&net, weights, weights_size, workspace, THREADS, resnet_parallel_for) != RESNET_OK)
        fail(argv[1], "belongs to another bundle");

    float probabilities[RESNET_OUTPUT0_ELEMENTS];
    resnet_run(&net, image, probabilities);
    free(workspace);

    int best = 0;
    for (int i = 1; i < RESNET_OUTPUT0_ELEMENTS; i++)
        best = probabilities[i] > probabilities[best] ? i : best;
    printf("ImageNet class %d, probability %.4f\n", best, probabilities[best]);
    return 0;
}
