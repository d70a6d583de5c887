// A convolution or a dense layer as a matrix product of PIXELS rows by GROUP_OUTPUTS columns, for each of GROUPS. A
// batched matrix product is the same with a group for each matrix, and so with another ROW_OF(pixel, group).
//
// This is what the templates that follow it have in common. The work size picks one of them.

#define SUM4 JOIN(SUM, 4)
#define VECTORS ((GROUP_OUTPUTS + 3) / 4)

// Where a pixel's window starts: x and y in the image, which wrap around in the padding, and z as a row of the input.
// A tile that sticks out repeats the last pixel.
uint3 JOIN(NAME, _corner)(PARAMETERS, uint group, uint wanted) {
    const uint pixel = min(wanted, (uint)PIXELS - 1);
    if (IS_POINTWISE) {
        return (uint3)(0, 0, ROW_OF(pixel, group));
    }
    const uint left = pixel % OUTPUT_X * STRIDE_X - PAD_X;
    const uint top = pixel / OUTPUT_X % OUTPUT_Y * STRIDE_Y - PAD_Y;
    return (uint3)(left, top, ROW_OF((pixel / OUTPUT_X / OUTPUT_Y * INPUT_Y + top) * INPUT_X + left, group));
}

// Whether a tap of such a window is in the image, and the index of its first input.
#define DOWN_OF(tap) ((tap) / TAPS_X * DILATION_Y)
#define ACROSS_OF(tap) ((tap) % TAPS_X * DILATION_X)
#define IS_INSIDE(corner, tap) (!IS_PADDED || ((corner.y + DOWN_OF(tap) < INPUT_Y) & (corner.x + ACROSS_OF(tap) < INPUT_X)))
#define OFFSET_OF(tap) ((DOWN_OF(tap) * INPUT_X + ACROSS_OF(tap)) * GROUPS * GROUP_INPUTS)
#define START_OF(corner, tap) (corner.z * GROUP_INPUTS + OFFSET_OF(tap))

// Finishes the sums of 4 neighbouring channels, of which at least the first exists.
void JOIN(NAME, _store)(PARAMETERS, SUM4 sums, uint group, uint pixel, uint vector) {
    const uint column = (group * VECTORS + vector) * 4;
    const JOIN(RESULT_TYPE, 4) values = RESULT(sums, column);
    const uint index = ROW_OF(pixel, group) * GROUP_OUTPUTS + vector * 4;
#if WIDTH == 4
    FINISH(index, values);
#else
    RESULT_TYPE lanes[4];
    vstore4(values, 0, lanes);
    UNROLLED for (uint lane = 0; lane < 4; ++lane) {
        if (vector * 4 + lane < GROUP_OUTPUTS) {
            FINISH(index + lane, lanes[lane]);
        }
    }
#endif
}
