/* Stand-ins for instructions that the test device lacks, written from their definitions.
 * Work-items trade registers through `exchange`, which has SLOTS words for each of them. */
#define SLOTS 6
#define ITEM (get_local_id(1) * get_local_size(0) + get_local_id(0))

static int byte_at(uint word, int index, bool is_signed)
{
    const int value = word >> 8 * index & 255;
    return is_signed && value > 127 ? value - 256 : value;
}

static int dot_bytes(uint a, uint b, bool a_signed, bool b_signed)
{
    int sum = 0;
    for (int index = 0; index < 4; index++)
        sum += byte_at(a, index, a_signed) * byte_at(b, index, b_signed);
    return sum;
}

static float dot_halves(uint a, uint b) { return dot(vload_half2(0, (half *)&a), vload_half2(0, (half *)&b)); }

#define dot_s8_s8(a, b) dot_bytes(a, b, true, true)
#define dot_s8_u8(a, b) dot_bytes(a, b, true, false)
#define dot_u8_s8(a, b) dot_bytes(a, b, false, true)
#define dot_u8_u8(a, b) dot_bytes(a, b, false, false)
#define dot_f16_f16(a, b) dot_halves(a, b)

#define dot_4x8packed_ss_int dot_s8_s8
#define dot_4x8packed_su_int dot_s8_u8
#define dot_4x8packed_us_int dot_u8_s8
#define dot_4x8packed_uu_uint dot_u8_u8

#define OVERLOAD static __attribute__((overloadable))
OVERLOAD int product(char4 a, char4 b) { return dot_s8_s8(as_uint(a), as_uint(b)); }
OVERLOAD uint product(uchar4 a, uchar4 b) { return dot_u8_u8(as_uint(a), as_uint(b)); }
OVERLOAD float product(float a, float b) { return a * b; }
#define arm_dot product

/* Lane 4y + x receives acc + the sum over j of a(4y + j) . b(4j + x). */
#define MATRIX_MULTIPLY(operand, total)                                                          \
    OVERLOAD total arm_matrix_multiply(local uint *exchange, operand a, operand b, total acc)    \
    {                                                                                            \
        const int lane = ITEM % 16;                                                              \
        local uint *team = exchange + (ITEM - lane) * SLOTS;                                     \
        team[lane] = as_uint(a);                                                                 \
        team[16 + lane] = as_uint(b);                                                            \
        barrier(CLK_LOCAL_MEM_FENCE);                                                            \
        for (int j = 0; j < 4; j++)                                                              \
            acc += product(as_##operand(team[lane / 4 * 4 + j]), as_##operand(team[16 + 4 * j + lane % 4])); \
        barrier(CLK_LOCAL_MEM_FENCE);                                                            \
        return acc;                                                                              \
    }
MATRIX_MULTIPLY(float, float)
MATRIX_MULTIPLY(char4, int)
MATRIX_MULTIPLY(uchar4, uint)

/* The warp spreads its registers into A[16][8] and B[8][8], in words, and multiplies those. */
#define ptx_mma(dot, c0, c1, c2, c3, a0, a1, a2, a3, b0, b1)                                     \
    do {                                                                                         \
        const int group = ITEM % 32 / 4, thread = ITEM % 4;                                      \
        local uint *A = exchange + ITEM / 32 * 32 * SLOTS, *B = A + 128;                         \
        A[group * 8 + thread] = a0;                                                              \
        A[(group + 8) * 8 + thread] = a1;                                                        \
        A[group * 8 + thread + 4] = a2;                                                          \
        A[(group + 8) * 8 + thread + 4] = a3;                                                    \
        B[thread * 8 + group] = b0;                                                              \
        B[(thread + 4) * 8 + group] = b1;                                                        \
        barrier(CLK_LOCAL_MEM_FENCE);                                                            \
        for (int w = 0; w < 8; w++) {                                                            \
            c0 += dot(A[group * 8 + w], B[w * 8 + 2 * thread]);                                  \
            c1 += dot(A[group * 8 + w], B[w * 8 + 2 * thread + 1]);                              \
            c2 += dot(A[(group + 8) * 8 + w], B[w * 8 + 2 * thread]);                            \
            c3 += dot(A[(group + 8) * 8 + w], B[w * 8 + 2 * thread + 1]);                        \
        }                                                                                        \
        barrier(CLK_LOCAL_MEM_FENCE);                                                            \
    } while (0)

/* Lanes 8i to 8i + 7 name the rows of matrix i, and every lane takes one word of each matrix. */
#define ptx_ldmatrix(r0, r1, r2, r3, address)                                                    \
    do {                                                                                         \
        const int lane = ITEM % 32;                                                              \
        local uint *rows = exchange + ITEM / 32 * 32 * SLOTS;                                    \
        vstore4(*(address), lane, rows);                                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                            \
        r0 = rows[lane], r1 = rows[32 + lane], r2 = rows[64 + lane], r3 = rows[96 + lane];       \
        barrier(CLK_LOCAL_MEM_FENCE);                                                            \
    } while (0)

#define ptx_dp4a(dot, sum, a, b) sum += dot(a, b)
#define ptx_copy(to, from, bytes) *(to) = (bytes) ? *(global const uint4 *)(from) : (uint4)0
