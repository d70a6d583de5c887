// All the work is in the expression.
KERNEL {
    const uint index = ITEM_ID * WIDTH;
    if (index < COUNT) {
        FINISH(index, ANCHOR(index));
    }
}
