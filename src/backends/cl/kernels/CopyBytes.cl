// For memory that only kernels may touch.
kernel void CopyBytes(global uchar* target, global const uchar* source) {
    target[get_global_id(0)] = source[get_global_id(0)];
}
