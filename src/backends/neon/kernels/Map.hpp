#pragma once

#include "neon/kernels/Narrow.hpp"

namespace tenon::neon::TENON_ISA {

/// Four masks of 32-bit lanes as bytes of 0 and 1, block by block.
template <typename GetMask>
HWY_INLINE Vec<int8_t> PackMasks(GetMask mask) {
    Vec<int32_t> parts[4];
    Unroll<4>([&](auto part) {
        parts[part] = hn::IfThenElseZero(hn::RebindMask(kTag<int32_t>, mask(part)), hn::Set(kTag<int32_t>, 1));
    });
    return PackBlocks(PackBlocks(parts[0], parts[1]), PackBlocks(parts[2], parts[3]));
}

/// Whether a row takes so few instructions that those of its loop count. Unrolling the others only makes them larger.
template <ElementwiseOp Op, typename T>
constexpr bool kIsShortRow = !IsTranscendental(Op) && Op != ElementwiseOp::Division && Op != ElementwiseOp::FloorDiv &&
                             Op != ElementwiseOp::Mod && Op != ElementwiseOp::FloorMod && sizeof(T) < 8;

/// The MapKernel of one row of the elementwise table, in one kind of math.
template <typename Signature, typename Expression, typename Math>
[[gnu::flatten]] bool Map(const MapParameters& parameters, const std::byte* const* operands, std::byte* output,
                          size_t count) {
    using T = typename Math::Lane;
    Math math(parameters);
    const Sink sink(parameters, output);
    const std::byte* const inputs[] = {operands[0], operands[1], operands[2]}; // a copy, which the stores can't alias
    const auto evaluate = [&](size_t index) {
        return ApplyRow<Signature::kArity>(
            Expression(), math, [&](size_t slot) { return Load(kTag<T>, inputs[slot] + index * sizeof(T)); });
    };

    if constexpr (std::is_same_v<T, float> && Signature::kOp <= ElementwiseOp::Multiplication) {
        // These wait for memory alone. Loads ahead of the stores keep more lines in flight.
        for (size_t index = 0; index < count; index += 4 * kLanes<T>) {
            Vec<T> results[4];
            Unroll<4>([&](auto part) { results[part] = evaluate(index + part * kLanes<T>); });
            Unroll<4>([&](auto part) { sink.Put(results[part], (index + part * kLanes<T>)*sizeof(T)); });
        }
    } else if constexpr (!Signature::kIsPredicate && kIsShortRow<Signature::kOp, T>) {
#pragma GCC unroll 4
        for (size_t index = 0; index < count; index += kLanes<T>) {
            sink.Put(evaluate(index), index * sizeof(T));
        }
    } else if constexpr (!Signature::kIsPredicate) {
        for (size_t index = 0; index < count; index += kLanes<T>) {
            sink.Put(evaluate(index), index * sizeof(T));
        }
    } else if constexpr (sizeof(T) == 4) {
        for (size_t index = 0; index < count; index += kVectorBytes) {
            sink.Put(InOrder(PackMasks([&](size_t part) { return evaluate(index + part * kLanes<T>); })), index);
        }
    } else {
        using Unsigned = hwy::MakeUnsigned<T>;
        for (size_t index = 0; index < count; index += kLanes<T>) {
            const auto truths =
                hn::IfThenElseZero(hn::RebindMask(kTag<Unsigned>, evaluate(index)), hn::Set(kTag<Unsigned>, 1));
            if constexpr (sizeof(T) == 1) {
                sink.Put(truths, index);
            } else {
                Store(hn::TruncateTo(kTagLike<uint8_t, T>, truths), output + index);
            }
        }
    }
    return math.Succeeded();
}

} // namespace tenon::neon::TENON_ISA
