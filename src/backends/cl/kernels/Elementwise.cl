// All the work is in the expression.
KERNEL {
    const uint index = get_global_id(0) * WIDTH;
    if (index < COUNT) {
        FINISH(index, ANCHOR(index));
    }
}
