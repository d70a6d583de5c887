#include "neon/kernels/Map.hpp"
#include "neon/kernels/PiecewiseGelu.hpp"
#include "neon/kernels/VectorMath.hpp"

#include <tenon/backend/Elementwise.hpp>

// The elementwise table on floats, and on quantized bytes by way of floats.
namespace tenon::neon::TENON_ISA {
namespace {

using Op = ElementwiseOp;

/// Turns a vector of quantized bytes into four of floats, block by block, which is the order that PackBlocks undoes.
class Dequantizer {
public:
    Dequantizer(Quantization quantization, bool isSigned)
        : flip_(hn::Set(kTag<uint8_t>, isSigned ? 0x80 : 0)),
          origin_(hn::Set(kTag<float>, 0x1p23F + static_cast<float>(quantization.offset + (isSigned ? 0x80 : 0)))),
          scale_(hn::Set(kTag<float>, quantization.scale)) {}

    HWY_INLINE Vec<uint8_t> Load(const std::byte* address) const {
        return hn::Xor(TENON_ISA::Load(kTag<uint8_t>, address), flip_);
    }

    /// A byte in the low bits of the float 2^23 is added to it, so no conversion is needed.
    HWY_INLINE Vec<float> Part(Vec<uint8_t> bytes, size_t part) const {
        alignas(16) static constexpr uint8_t kSpread[4][16] = {
            {0, 128, 128, 128, 1, 128, 128, 128, 2, 128, 128, 128, 3, 128, 128, 128},
            {4, 128, 128, 128, 5, 128, 128, 128, 6, 128, 128, 128, 7, 128, 128, 128},
            {8, 128, 128, 128, 9, 128, 128, 128, 10, 128, 128, 128, 11, 128, 128, 128},
            {12, 128, 128, 128, 13, 128, 128, 128, 14, 128, 128, 128, 15, 128, 128, 128}};
        const auto spread = hn::LoadDup128(kTag<uint8_t>, kSpread[part]);
        const auto base = hn::BitCast(kTag<uint8_t>, hn::Set(kTag<float>, 0x1p23F));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
        const Vec<uint8_t> raised{_mm512_mask_shuffle_epi8(base.raw, 0x1111111111111111, bytes.raw, spread.raw)};
#else
        const Vec<uint8_t> raised = hn::Or(hn::TableLookupBytesOr0(bytes, spread), base);
#endif
        return hn::Mul(hn::Sub(hn::BitCast(kTag<float>, raised), origin_), scale_);
    }

private:
    Vec<uint8_t> flip_;
    Vec<float> origin_;
    Vec<float> scale_;
};

template <typename Signature, typename Expression>
[[gnu::flatten]] bool MapQuantized(const MapParameters& parameters, const std::byte* const* operands, std::byte* output,
                                   size_t count) {
    RealMath<float> math(parameters);
    const Sink sink(parameters, output);
    const Dequantizer left(parameters.inputs[0], parameters.isSigned);
    const Dequantizer right(parameters.inputs[1], parameters.isSigned);
    const std::byte* const inputs[] = {operands[0], operands[1]};

    // Results are saturated as signed bytes. Unsigned ones are shifted down for that, and back by their top bit.
    const auto inverse = hn::Set(kTag<float>, 1 / parameters.output.scale);
    const auto ceiling = hn::Set(kTag<float>, INT16_MAX);
    const auto offset =
        hn::Set(kTag<int16_t>, static_cast<int16_t>(parameters.output.offset - (parameters.isSigned ? 0 : 0x80)));
    const auto flip = hn::Set(kTag<int8_t>, parameters.isSigned ? 0 : INT8_MIN);

    for (size_t index = 0; index < count; index += kVectorBytes) {
        const Vec<uint8_t> a = left.Load(inputs[0] + index);
        const Vec<uint8_t> b = right.Load(inputs[1] + index);
        const auto evaluate = [&](size_t part) { return Expression()(math, left.Part(a, part), right.Part(b, part)); };
        if constexpr (Signature::kIsPredicate) {
            sink.Put(PackMasks(evaluate), index);
        } else {
            Vec<int32_t> parts[4];
            Unroll<4>([&](auto part) {
                Vec<float> steps = hn::Mul(evaluate(part), inverse);
                if constexpr (Signature::kOp == Op::Division) {
                    steps = hn::IfThenZeroElse(hn::IsNaN(steps), steps); // 0 / 0
                }
                parts[part] = RoundToInt(hn::Min(steps, ceiling));
            });
            sink.Put(hn::Xor(PackBlocks(parts, offset), flip), index);
        }
    }
    return true;
}

MapKernel FindRealMap(Op op, Lane lane) {
#if defined(TENON_HAS_PIECEWISE_GELU)
    if (op == Op::Gelu && lane == Lane::F32) {
        return PiecewiseGelu::Run;
    }
#endif
    MapKernel kernel = nullptr;
    VisitElementwiseRow(op, [&]<typename Signature, typename Expression>(Signature, Expression) {
        if constexpr (TakesReals(Signature::kOperands) && Signature::kOp != Op::FloorDiv) {
            if (lane == Lane::F32) {
                kernel = Map<Signature, Expression, RealMath<float>>;
            }
        }
        if constexpr (TakesReals(Signature::kOperands) && !IsTranscendental(Signature::kOp)) {
            if (lane == Lane::F64) {
                kernel = Map<Signature, Expression, RealMath<double>>;
            }
        }
    });
    return kernel;
}

template <Op First, Op Second, bool IsReversed>
struct Pair {
    template <Op Wanted>
    static HWY_INLINE Vec<float> Apply(Vec<float> a, Vec<float> b) {
        if constexpr (Wanted == Op::Multiplication) {
            return hn::Mul(a, b);
        }
        return Wanted == Op::Addition ? hn::Add(a, b) : hn::Sub(a, b);
    }

    HWY_INLINE Vec<float> operator()(RealMath<float>& /*math*/, Vec<float> a, Vec<float> b, Vec<float> c) const {
        return IsReversed ? Apply<Second>(c, Apply<First>(a, b)) : Apply<Second>(Apply<First>(a, b), c);
    }
};

MapKernel FindPair(Op first, Op second, bool isReversed) {
    constexpr size_t kCount = std::size(kPairedOps);
    MapKernel kernel = nullptr;
    Unroll<kCount * kCount>([&](auto index) {
        constexpr Op kFirst = kPairedOps[index / kCount];
        constexpr Op kSecond = kPairedOps[index % kCount];
        using Three = Signature<kSecond, 3, Operands::Reals>;
        if (first == kFirst && second == kSecond) {
            kernel = isReversed ? Map<Three, Pair<kFirst, kSecond, kSecond == Op::Subtraction>, RealMath<float>>
                                : Map<Three, Pair<kFirst, kSecond, false>, RealMath<float>>;
        }
    });
    return kernel;
}

struct Gate {
    HWY_INLINE Vec<float> operator()(RealMath<float>& math, Vec<float> a, Vec<float> b) const {
        Vec<float> gate = a;
        VisitElementwiseRow(Op::Sigmoid, [&]<typename Signature>(Signature, auto sigmoid) {
            if constexpr (Signature::kOp == Op::Sigmoid) {
                gate = sigmoid(math, a);
            }
        });
        return hn::Mul(gate, b);
    }
};

struct PlainTanh {
    HWY_INLINE Vec<float> operator()(RealMath<float>& /*math*/, Vec<float> x) const { return RealMath<float>::Tanh(x); }
};

void ScaleAndShift(const std::byte* input, float factor, float term, std::byte* output, size_t count) {
    constexpr auto kD = kTag<float>;
    const auto resultOf = [&](Vec<float> x) { return hn::Add(hn::Mul(x, hn::Set(kD, factor)), hn::Set(kD, term)); };
    const auto writeFew = [&](size_t index, size_t lanes) {
        StoreFirst(resultOf(LoadFirst(kD, input + index * sizeof(float), lanes)), output + index * sizeof(float),
                   lanes);
    };
    // After the first few, no store crosses a cache line.
    size_t index = AtMost(-reinterpret_cast<uintptr_t>(output) % kVectorBytes / sizeof(float), count);
    if (index > 0) {
        writeFew(0, index);
    }
    for (; index + kLanes<float> <= count; index += kLanes<float>) {
        Store(resultOf(Load(kD, input + index * sizeof(float))), output + index * sizeof(float));
    }
    if (index < count) {
        writeFew(index, count - index);
    }
}

bool SelectWords(const MapParameters& parameters, const std::byte* const* operands, std::byte* output, size_t count) {
    constexpr auto kD = kTag<int32_t>;
    const Sink sink(parameters, output);
    const std::byte* const inputs[] = {operands[0], operands[1], operands[2]}; // a copy, which the stores can't alias
    for (size_t index = 0; index < count; index += kLanes<int32_t>) {
        const size_t offset = index * sizeof(int32_t);
        const auto isFalse = hn::Eq(LoadWidened<int32_t, uint8_t>(inputs[0] + index), hn::Zero(kD));
        sink.Put(hn::IfThenElse(isFalse, Load(kD, inputs[2] + offset), Load(kD, inputs[1] + offset)), offset);
    }
    return true;
}

MapKernel FindQuantizedMap(Op op) {
    MapKernel kernel = nullptr;
    VisitElementwiseRow(op, [&]<typename Signature, typename Expression>(Signature, Expression) {
        // FloorDiv is computed in doubles, and the others that are left out are looked up.
        if constexpr (Signature::kArity == 2 && TakesReals(Signature::kOperands) && Signature::kOp != Op::FloorDiv &&
                      Signature::kOp != Op::Power && Signature::kOp != Op::Mod && Signature::kOp != Op::FloorMod) {
            kernel = MapQuantized<Signature, Expression>;
        }
    });
    return kernel;
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallRealMaps(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.findRealMap = FindRealMap;
    kernels.findPair = FindPair;
    kernels.gate = Map<Signature<ElementwiseOp::Sigmoid, 2, Operands::Reals>, Gate, RealMath<float>>;
    kernels.plainTanh = Map<OfReal<ElementwiseOp::TanH>, PlainTanh, RealMath<float>>;
    kernels.scaleAndShift = ScaleAndShift;
    kernels.selectWords = SelectWords;
    kernels.findQuantizedMap = FindQuantizedMap;
}

template void InstallRealMaps<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
