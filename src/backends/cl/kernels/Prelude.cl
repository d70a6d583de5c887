// What every program starts with.

// Integer and quantized results must be CpuRef's very bytes, so a multiply-add is fused only where a kernel says FMA.
#pragma OPENCL FP_CONTRACT OFF
#if defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if defined(HAS_HALVES)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#if defined(HAS_ARM_DOT_ACC)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#elif defined(HAS_ARM_DOT)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

// A device without the instruction emulates fma() with dozens of others.
#if defined(HAS_FMA)
#define FMA(a, b, c) fma(a, b, c)
#else
#define FMA(a, b, c) ((a) * (b) + (c))
#endif

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

// `condition ? value : otherwise`, in which Mesa 22.3 turns a constant -1 into 0.
#define INTEGER_OR(condition, value, otherwise) (((condition) ? (value) ^ (otherwise) : 0) ^ (otherwise))

// Each kernel defines NAME, KERNEL_PARAMETERS, PARAMETERS for its functions, and ARGUMENTS. Chain.cl makes KERNEL of
// them. SIZE_PARAMETERS and SIZE_ARGUMENTS are the sizes in which the layers that share the kernel differ.
//
// One function finishes WIDTH of a kernel's results at a time: it applies the fused expression, and stores the outputs.
#define FINISH(index, values) JOIN(NAME, _finish)(ARGUMENTS, index, values)

// A tensor is passed as a buffer and an offset in bytes. Each kernel defines which buffer a name stands for.
#define AT(type, name) ((global type*)(name##Buffer + name##At))

// Only the first failure of a run is kept.
#define FAIL(number) atomic_cmpxchg(status, 0u, (uint)statusAt + (number))

// Leaves in `value` the JOIN_VALUES of all LANES work-items that share a result, which are `stride` apart in `shared`.
#define REDUCE_ACROSS_LANES(value, shared, lane, stride, JOIN_VALUES)                                                  \
    shared[get_local_id(0)] = value;                                                                                   \
    for (uint apart = LANES / 2; apart > 0; apart /= 2) {                                                              \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        if (lane < apart) {                                                                                            \
            value = JOIN_VALUES(value, shared[get_local_id(0) + apart * (stride)]);                                    \
            shared[get_local_id(0)] = value;                                                                           \
        }                                                                                                              \
    }                                                                                                                  \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                                      \
    value = shared[get_local_id(0) - lane * (stride)];                                                                 \
    barrier(CLK_LOCAL_MEM_FENCE)

#define SUM_OF(a, b) ((a) + (b))
#define MAX_OR_NAN(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define MIN_OR_NAN(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))

// Integers in the order of the floats, with NaN above all.
long KeyOf(float x) {
    const long magnitude = as_int(x) & INT_MAX;
    return isnan(x) ? LONG_MAX : x < 0 ? -magnitude : magnitude;
}

// Halves are converted in registers, since NVIDIA's vloada_half4 and vstorea_half4 touch memory once for each element.
#define DEFINE_HALF_ACCESS(width)                                                                                      \
    float##width LoadHalf##width(global const half* place) {                                                           \
        const ushort##width bits = *(global const ushort##width*)place;                                                \
        return vload_half##width(0, (private const half*)&bits);                                                       \
    }                                                                                                                  \
    void StoreHalf##width(float##width values, global half* place) {                                                   \
        ushort##width bits;                                                                                            \
        vstore_half##width##_rte(values, 0, (private half*)&bits);                                                     \
        *(global ushort##width*)place = bits;                                                                          \
    }
DEFINE_HALF_ACCESS(2)
DEFINE_HALF_ACCESS(4)
DEFINE_HALF_ACCESS(8)
#define LoadHalf(place) vload_half(0, place)
#define StoreHalf(value, place) vstore_half_rte(value, 0, place)

float RoundToHalf(float x) {
    ushort bits;
    vstore_half_rte(x, 0, (private half*)&bits);
    return vload_half(0, (private const half*)&bits);
}

// x / scale for a scale from 1 to 2, correctly rounded also where the device's division is not. Each round adds what the
// exact remainder is worth. A larger x saturates every quantized type anyway.
float StepsOf(float x, float scale, float inverse) {
#if defined(DIVIDES_EXACTLY) && !defined(HAS_FMA)
    return x / scale;
#else
    float steps = x * inverse;
    steps = fma(fma(-steps, scale, x), inverse, steps);
    steps = fma(fma(-steps, scale, x), inverse, steps);
    return fabs(x) < 0x1p20f ? steps : x;
#endif
}

// native_divide multiplies by the reciprocal, which NVIDIA's takes for 0 where it is no normal number.
float FastDivide(float a, float b) {
    const float scale = fabs(b) > 0x1p126f ? 0.25f : 1.0f;
    return native_divide(a * scale, b * scale);
}

// Within 5e-7 of erfc(x), by formula 7.1.26 of Abramowitz and Stegun.
float FastErfc(float x) {
    const float t = native_recip(FMA(0.3275911f, fabs(x), 1.0f));
    const float series = FMA(FMA(FMA(FMA(1.061405429f, t, -1.453152027f), t, 1.421413741f), t, -0.284496736f), t, 0.254829592f);
    const float tail = series * t * native_exp(-x * x);
    return x < 0 ? 2 - tail : tail;
}

// Halves go to even, and NaN to 0.
#define ROUND_STEPS(steps, lowest, highest) ((int)rint(isnan(steps) ? 0 : fmin(fmax(steps, lowest), highest)))

// Four signed bytes times four, added to a sum.
int Dot4(int a, int b, int sum) {
#if defined(HAS_DP4A)
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif defined(HAS_ARM_DOT_ACC)
    return arm_dot_acc(as_char4(a), as_char4(b), sum);
#elif defined(HAS_ARM_DOT)
    return sum + arm_dot(as_char4(a), as_char4(b));
#elif defined(HAS_KHR_DOT)
    return sum + dot_4x8packed_ss_int(as_uint(a), as_uint(b));
#else
    const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
    return sum + products.x + products.y + products.z + products.w;
#endif
}

// Integers are computed in 64 bits, and wrap or saturate.
long AddLongs(long a, long b, bool wraps) { return wraps ? (long)((ulong)a + (ulong)b) : add_sat(a, b); }

// Not sub_sat, which Oclgrind gets wrong for 0 - LONG_MIN.
long SubLongs(long a, long b, bool wraps) {
    const long low = (long)((ulong)a - (ulong)b);
    if (wraps || ((a ^ b) & (a ^ low)) >= 0) {
        return low;
    }
    return a < 0 ? LONG_MIN : LONG_MAX;
}

long MulLongs(long a, long b, bool wraps) {
    const long low = (long)((ulong)a * (ulong)b);
    if (wraps || mul_hi(a, b) == low >> 63) {
        return low;
    }
    return (a < 0) == (b < 0) ? LONG_MAX : LONG_MIN;
}

long DivLongs(long a, long b, bool wraps) {
    const long quotient = a / (b == 0 || b == -1 ? 1 : b);
    return b == -1 ? SubLongs(0, a, wraps) : quotient;
}

long FloorDivLongs(long a, long b, bool wraps) {
    const long quotient = DivLongs(a, b, wraps);
    return quotient - (MulLongs(quotient, b, true) != a && (a < 0) != (b < 0));
}

// A negative exponent raises 1 / base, which is 0, 1 or -1, so only its parity matters.
long PowLongs(long base, long exponent, bool wraps) {
    if (exponent < 0) {
        base = base == 1 || base == -1 ? base : 0;
        exponent = 2 - (exponent & 1);
    }
    long result = 1;
    for (; exponent != 0; exponent >>= 1) {
        result = (exponent & 1) != 0 ? MulLongs(result, base, wraps) : result;
        base = MulLongs(base, base, wraps);
    }
    return result;
}
