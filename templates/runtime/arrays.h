/* Python's objects, as the binary interfaces of CPython and NumPy lay them out. Reading an array
 * here costs a tenth of what its attributes or the buffer protocol do. */
typedef struct {
    char counts[OBJECT_SIZE - sizeof(void *)];
    const void *type;
} object_t;

typedef struct {
    object_t object;
    const void *scalar_type;
    char kind, code, byte_order;
} dtype_t;

typedef struct {
    object_t object;
    const char *data;
    int rank;
    const intptr_t *shape, *strides;
    const void *base;
    const dtype_t *dtype;
    int flags;
} array_t;

typedef union {
    struct {
        object_t object;
        size_t count;
    };
    char head[TUPLE_SIZE]; /* the items follow */
} tuple_t;

enum { C_CONTIGUOUS = 0x1, ALIGNED = 0x100, WRITEABLE = 0x400 };

/* Only its `object` may be read until it is known to be an array. */
static const array_t *item(const tuple_t *tuple, size_t index)
{
    return ((const array_t *const *)(tuple + 1))[index];
}

/* Whether `array` has these flags, and the class, element type and shape of `model`. */
static int is_like(const array_t *array, const array_t *model, int flags)
{
    if (array->object.type != model->object.type || array->rank != model->rank)
        return 0;
    for (int axis = 0; axis < model->rank; axis++) {
        if (array->shape[axis] != model->shape[axis])
            return 0;
    }
    return (array->flags & flags) == flags && array->dtype->code == model->dtype->code
        && array->dtype->byte_order == model->dtype->byte_order;
}

static int has_strides(const array_t *array, const intptr_t *strides)
{
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] > 1 && array->strides[axis] != strides[axis])
            return 0;
    }
    return 1;
}

/* Of an array that runs forwards. Kernels take only bytes and 32-bit elements. */
static uintptr_t end_of(const array_t *array)
{
    size_t bytes = array->dtype->code == 'b' || array->dtype->code == 'B' ? 1 : 4;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] > 1)
            bytes += (size_t)(array->shape[axis] - 1) * (size_t)array->strides[axis];
    }
    return (uintptr_t)array->data + bytes;
}

static int overlap(const array_t *a, const array_t *b)
{
    return (uintptr_t)a->data < end_of(b) && (uintptr_t)b->data < end_of(a);
}
