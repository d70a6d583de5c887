// Moves COUNT elements, each from SOURCE(index) to TARGET(index).
KERNEL {
    const uint index = ITEM_ID * WIDTH;
    if (index < COUNT) {
        FINISH(TARGET(index), LOAD_input(SOURCE(index)));
    }
}
