#include "neon/LineKernels.hpp"
#include "neon/kernels/FloatLines.hpp"

// One row times a matrix that is not constant. Each of its elements is needed once, so packing it would not pay.
namespace tenon::neon::TENON_ISA {
namespace {

/// Adds so many of the matrix's rows, from `top` on, to the output.
template <size_t Rows>
HWY_INLINE void AddMatrixRows(const RowProductTask& task, size_t top) {
    Vec<float> factors[Rows];
    Unroll<Rows>([&](auto row) { factors[row] = hn::Set(kFloatTag, task.row[top + row]); });
    const float* rows = task.matrix + top * task.matrixStride;
    ForEachVector<float, true>(0, task.columns, [&](size_t first, size_t count) {
        Vec<float> sum = hn::Zero(kFloatTag);
        Unroll<Rows>([&](auto row) {
            sum = hn::MulAdd(factors[row], LoadFloats(rows + row * task.matrixStride + first, count), sum);
        });
        StoreFloats(top == 0 ? sum : hn::Add(sum, LoadFloats(task.output + first, count)), task.output + first, count);
    });
}

[[gnu::flatten]] void MultiplyOneRow(const RowProductTask& given) {
    const RowProductTask task = given; // a copy, which the stores can't alias
    constexpr size_t kRowsAtOnce = 4;
    size_t top = 0;
    for (; top + kRowsAtOnce <= task.depth; top += kRowsAtOnce) {
        AddMatrixRows<kRowsAtOnce>(task, top);
    }
    for (; top < task.depth; ++top) {
        AddMatrixRows<1>(task, top);
    }
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallRowProduct(Kernels& kernels) {
    kernels.rowProduct = TENON_ISA::MultiplyOneRow;
}

template void InstallRowProduct<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
