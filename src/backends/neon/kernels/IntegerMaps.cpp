#include "neon/kernels/IntegerMath.hpp"
#include "neon/kernels/Map.hpp"

// The elementwise table on integers and Booleans.
namespace tenon::neon::TENON_ISA {
namespace {

using Op = ElementwiseOp;

template <typename Signature>
constexpr bool kCanOverflow =
    Signature::kOperands == Operands::Numbers && Signature::kOp != Op::Maximum && Signature::kOp != Op::Minimum &&
    Signature::kOp != Op::ReLu && Signature::kOp != Op::BoundedReLu;

template <typename T, typename Signature, typename Expression>
MapKernel KernelFor(bool wraps) {
    constexpr bool kIsSum = Signature::kOp == Op::Addition || Signature::kOp == Op::Subtraction;
    constexpr bool kIsLogic = Signature::kOperands == Operands::Booleans;
    constexpr bool kIsOfThisLane = Signature::kOperands != Operands::Reals && (!kIsLogic || std::is_same_v<T, uint8_t>);
    if constexpr (Signature::kOperands == Operands::Integers && std::is_same_v<T, int8_t>) {
        return KernelFor<uint8_t, Signature, Expression>(wraps);
    } else if constexpr (kIsOfThisLane && !kCanOverflow<Signature>) {
        return Map<Signature, Expression, IntegerMath<T, true>>;
    } else if constexpr (kIsOfThisLane && (kIsSum || sizeof(T) >= 4)) {
        return wraps ? Map<Signature, Expression, IntegerMath<T, true>>
                     : Map<Signature, Expression, IntegerMath<T, false>>;
    } else {
        return nullptr; // the caller widens the lanes
    }
}

MapKernel FindIntegerMap(Op op, Lane lane, bool wraps) {
    MapKernel kernel = nullptr;
    VisitElementwiseRow(op, [&]<typename Signature, typename Expression>(Signature, Expression) {
        switch (lane) {
        case Lane::U8:
            kernel = KernelFor<uint8_t, Signature, Expression>(wraps);
            break;
        case Lane::S8:
            kernel = KernelFor<int8_t, Signature, Expression>(wraps);
            break;
        case Lane::S16:
            kernel = KernelFor<int16_t, Signature, Expression>(wraps);
            break;
        case Lane::S32:
            kernel = KernelFor<int32_t, Signature, Expression>(wraps);
            break;
        case Lane::S64:
            kernel = KernelFor<int64_t, Signature, Expression>(wraps);
            break;
        default:
            break;
        }
    });
    return kernel;
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallIntegerMaps(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.findIntegerMap = FindIntegerMap;
}

template void InstallIntegerMaps<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
