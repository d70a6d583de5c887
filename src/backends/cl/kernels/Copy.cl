// Moves COUNT elements, each from SOURCE(index) to TARGET(index).
KERNEL {
    const uint index = get_global_id(0) * WIDTH;
    if (index < COUNT) {
        FINISH(TARGET(index), LOAD_input(SOURCE(index)));
    }
}
