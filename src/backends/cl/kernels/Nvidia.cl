// NVIDIA's instructions that OpenCL C has no name for, as inline PTX. Every program has these after the prelude.
//
// A matrix instruction is run by a warp of 32 work-items together. It adds to a *fragment* of 16 rows by 8 columns, of
// which a work-item has the rows lane / 4 and lane / 4 + 8, and the columns lane % 4 * 2 and the next. It goes 32 bytes
// along the depth, which are two *pieces*. Of each piece, a work-item has the word lane % 4: for its two rows in `left`
// (upper, lower, upper, lower), and for the column lane / 4 in `right`.

#if COMPUTE_CAPABILITY >= 50
#define HAS_SHUFFLE

// The value of the warp's work-item whose number differs in these bits. All 32 must call it.
static float FromOtherLane(float value, uint bits) {
    float other;
    asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(value), "r"(bits));
    return other;
}
#endif

#if COMPUTE_CAPABILITY >= 70
// Whoever loads a count sees all that its work-groups had written before they were counted.
static void ReleaseAndCount(global uint* count) {
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(count) : "memory");
}

static uint LoadAndAcquire(global const uint* count) {
    uint value;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(count) : "memory");
    return value;
}
#endif

#if COMPUTE_CAPABILITY >= 80
static uint RoundToTf32(float value) {
    uint bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
}

static uint PackHalves(float low, float high) {
    uint bits;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}

static uint4 RoundFourToTf32(float4 x) {
    return (uint4)(RoundToTf32(x.x), RoundToTf32(x.y), RoundToTf32(x.z), RoundToTf32(x.w));
}

static uint2 PackFourHalves(float4 x) { return (uint2)(PackHalves(x.x, x.y), PackHalves(x.z, x.w)); }
static uint4 PackEightHalves(float8 x) { return (uint4)(PackFourHalves(x.lo), PackFourHalves(x.hi)); }

// Two at a time, where the prelude's functions convert one by one.
#define StoreHalf4(values, place) (*(global uint2*)(place) = PackFourHalves(values))
#define StoreHalf8(values, place) (*(global uint4*)(place) = PackEightHalves(values))

// Instructions take a place in local memory as such a number of bytes. It needs less arithmetic than a pointer does.
static uint LocalAddress(local const void* place) {
    uint address;
    asm("cvt.u32.u64 %0, %1;" : "=r"(address) : "l"(place));
    return address;
}

// Loads 4 matrices of 8 lines by one piece. Each work-item names one such piece, and gets one word of each matrix.
static uint4 LoadMatrices(uint piece) {
    uint words[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(piece)
                 : "memory");
    return vload4(0, words);
}

#define DEFINE_MULTIPLY(name, Sum, form, inOut, FACTOR)                                                                \
    static void name(Sum* sums, uint4 left, uint2 right) {                                                             \
        asm volatile("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"       \
                     : inOut(sums[0]), inOut(sums[1]), inOut(sums[2]), inOut(sums[3])                                  \
                     : FACTOR(left.x), FACTOR(left.y), FACTOR(left.z), FACTOR(left.w), FACTOR(right.x),                \
                       FACTOR(right.y));                                                                               \
    }
#define AS_IT_IS(word) "r"(word)
DEFINE_MULTIPLY(MultiplyBytes, int, "m16n8k32.row.col.s32.s8.s8.s32", "+r", AS_IT_IS)
DEFINE_MULTIPLY(MultiplyHalves, float, "m16n8k16.row.col.f32.f16.f16.f32", "+f", AS_IT_IS)
DEFINE_MULTIPLY(MultiplyTf32, float, "m16n8k8.row.col.f32.tf32.tf32.f32", "+f", AS_IT_IS)
#endif

#if COMPUTE_CAPABILITY == 90
// The factors are floats.
#define AS_DOUBLE(word) "d"((double)as_float(word))
DEFINE_MULTIPLY(MultiplyInDoubles, double, "m16n8k8.row.col.f64.f64.f64.f64", "+d", AS_DOUBLE)

// No build option selects the target that has the instructions below.
#define ENABLE_WARPGROUPS() asm volatile(".target sm_90a")

static void MeetInWarp(void) { asm volatile("bar.warp.sync -1;" ::: "memory"); }

static void StoreLocalWord(uint target, uint word) {
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(target), "r"(word) : "memory");
}

// A work-item's copies to local memory, of 4, 8 or 16 bytes. Zeros take the place of what is not there. It can wait for
// all but its latest few batches of them.
#define START_COPY(cache, target, source, bytes, isThere)                                                              \
    asm volatile("cp.async." cache ".shared.global [%0], [%1], %2, %3;"                                                \
                 :: "r"(target), "l"(source), "n"(bytes), "r"((isThere) ? (uint)(bytes) : 0u) : "memory")
#define END_COPY_BATCH() asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPY_BATCHES(butLatest) asm volatile("cp.async.wait_group %0;" ::"n"(butLatest) : "memory")

// A signal in local memory passes to its next round once so many have arrived, and their bulk copies have landed.
static void MakeSignal(local ulong* signal, uint arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"l"(signal), "r"(arrivals) : "memory");
}

// Shows new signals to the engine that makes bulk copies.
static void PublishSignals(void) { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

static void Arrive(local ulong* signal) { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"l"(signal) : "memory"); }

static void ArriveAndExpect(local ulong* signal, uint bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"l"(signal), "r"(bytes) : "memory");
}

static void StartBulkCopy(local uint4* target, global const uint4* source, uint bytes, local ulong* signal) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 :: "l"(target), "l"(source), "r"(bytes), "l"(signal) : "memory");
}

static void AwaitEndOfRound(local ulong* signal, uint round) {
    uint isOver;
    do {
        asm volatile("{ .reg .pred over; mbarrier.try_wait.parity.shared.b64 over, [%1], %2; selp.u32 %0, 1, 0, over; }"
                     : "=r"(isOver) : "l"(signal), "r"(round % 2) : "memory");
    } while (isOver == 0);
}

// A warpgroup is 4 warps, which multiply 64 rows by many columns at once while they go on with other work.
#define BEGIN_PRODUCTS() asm volatile("wgmma.fence.sync.aligned;" ::: "memory")
#define END_PRODUCTS() asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory")
#define AWAIT_PRODUCTS() asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory")

// Keeps the compiler from reading a sum any earlier.
#define HOLD_SUM(inOut, sum) asm volatile("" : inOut(sum) :: "memory")

// Says that columns are lines of 128 bytes, in which piece p of line l is in place p ^ l % 8. Adding to the result
// moves it on by as many pieces.
static ulong DescribeColumns(local const uint4* first) {
    return 1UL << 62 | (1024UL / 16) << 32 | 1UL << 16 | LocalAddress(first) / 16;
}

// By the count of columns: the instruction's sums, its other operands, and the variables for the sums.
#define SUMS_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define SUMS_32 SUMS_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define SUMS_48 SUMS_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define SUMS_64 SUMS_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define SUMS_96 SUMS_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define SUMS_128 SUMS_96 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define FACTORS_16 "{%8, %9, %10, %11}, %12"
#define FACTORS_32 "{%16, %17, %18, %19}, %20"
#define FACTORS_48 "{%24, %25, %26, %27}, %28"
#define FACTORS_64 "{%32, %33, %34, %35}, %36"
#define FACTORS_96 "{%48, %49, %50, %51}, %52"
#define FACTORS_128 "{%64, %65, %66, %67}, %68"
#define BIND_16(as, s) as((s)[0]), as((s)[1]), as((s)[2]), as((s)[3]), as((s)[4]), as((s)[5]), as((s)[6]), as((s)[7])
#define BIND_32(as, s) BIND_16(as, s), BIND_16(as, s + 8)
#define BIND_48(as, s) BIND_32(as, s), BIND_16(as, s + 16)
#define BIND_64(as, s) BIND_32(as, s), BIND_32(as, s + 16)
#define BIND_96(as, s) BIND_64(as, s), BIND_32(as, s + 32)
#define BIND_128(as, s) BIND_64(as, s), BIND_64(as, s + 32)

// Each warp has its own rows in `left`, and a row of fragments in `sums`. `right` describes the columns.
#define START_PRODUCT(columns, form, flags, inOut, sums, left, right)                                                  \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns form " {" SUMS_##columns "}, " FACTORS_##columns flags   \
                 : BIND_##columns(inOut, sums)                                                                         \
                 : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "l"(right))
#define START_BYTES(n, sums, left, right) START_PRODUCT(n, "k32.s32.s8.s8", ", 1;", "+r", sums, left, right)
#define START_HALVES(n, sums, left, right) START_PRODUCT(n, "k16.f32.f16.f16", ", 1, 1, 1, 0;", "+f", sums, left, right)
#define START_TF32(n, sums, left, right) START_PRODUCT(n, "k8.f32.tf32.tf32", ", 1, 1, 1;", "+f", sums, left, right)
#endif
