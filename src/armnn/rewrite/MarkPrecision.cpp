#include "rewrite/Passes.hpp"

#include <tenon/backend/Elementwise.hpp>
#include <tenon/backend/Movement.hpp>
#include <tenon/backend/Transformer.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

// Decides where a backend may trade accuracy for speed. It knows no patterns, so a norm is safe however it is spelled.
// A walk forwards finds what kind of numbers each float tensor holds, and a walk backwards what its readers need of it.
// Neither looks at a size. An operation that is not listed here is taken to be delicate.
namespace tenon {
namespace {

/// What a float tensor holds.
enum class Holds {
    Activations, ///< numbers of ordinary size
    Mixture,     ///< activations joined with the kinds below, as in the last steps of a norm: terms may yet cancel
    AnyRange,    ///< sums, squares, reciprocals and the like, which may leave Float16's range
    Integers,    ///< indices, masks and the terms of exact sums
};

/// What the readers of a float tensor need of it. The strictest one counts.
enum class Needs {
    Factors,  ///< only products read it, which may round their factors anyway
    Little,   ///< rounding errors pass on without growing
    Float32,  ///< it feeds a reduction, or a function that magnifies errors
    EveryBit, ///< it decides an integer, a comparison or an angle
};

/// How a layer treats the floats that it reads.
enum class Role {
    Product,    ///< convolutions, matrix products and attention
    Moves,      ///< its results are among its inputs
    Gentle,     ///< errors and magnitudes stay about as they are
    Squashes,   ///< the same, and its results are small whatever its inputs
    Squares,    ///< powers: errors stay small in proportion, but magnitudes grow
    Divides,    ///< gentle to its first input, and delicate to its second
    Normalizes, ///< delicate, with small results
    Delicate,   ///< reductions, roots, exponentials, and all that is unknown
    Rounds,     ///< a step function
    Periodic,
};

/// How far back from a tensor products must be exact, because its readers magnify its errors many times.
enum class ExactFrom {
    Nowhere,
    LastProduct, ///< it feeds a depthwise filter with large weights, as a batch norm leaves them on a faint channel
    Start,       ///< it feeds a logarithm, which shows the errors of sums that nearly cancel, as in a spectrogram
};

struct TensorFacts {
    Holds holds = Holds::Activations;
    Needs needs = Needs::Factors;
    ExactFrom exactFrom = ExactFrom::Nowhere;
    bool errorsGrow = false;      ///< a layer with large weights writes it, or something that is computed from it
    bool isFromQuantized = false; ///< all that it is computed from was quantized
    bool isToQuantized = false;   ///< a quantized tensor is computed from it
    bool isOutput = false;
};

/// The magnitudes of constants that leave an activation well within Float16's range, which is 2^-14 to 2^16.
constexpr float kSmallestOrdinary = 0x1p-10F;
constexpr float kLargestOrdinary = 0x1p8F;

/// A weight beyond this takes 3 of the 11 bits that TF32 and Float16 keep of what it multiplies.
constexpr float kLargestHarmlessTap = 8;

/// The same for the 8 bits of bfloat16. Trained networks with such weights are close to that limit in each layer before
/// them, and not only in the last.
constexpr float kLargestWeightForBrainFloats = 4;

bool IsNarrowFloat(const Operand& operand) {
    const DataType type = operand.info.GetDataType();
    return type == DataType::Float32 || type == DataType::Float16;
}

Role RoleOf(const Elementwise& operation, const Layer& layer) {
    using enum ElementwiseOp;
    switch (operation.op) {
    case Multiplication:
        return layer.inputs[0].id == layer.inputs[1].id ? Role::Squares : Role::Gentle;
    case Addition:
    case Subtraction:
    case Maximum:
    case Minimum:
    case Prelu:
    case Select:
    case Convert:
    case Abs:
    case Neg:
    case ReLu:
    case BoundedReLu:
    case Linear:
    case SoftReLu:
    case LeakyReLu:
    case Elu:
    case HardSwish:
    case Gelu:
    case GeluTanh:
        return Role::Gentle;
    case Sigmoid:
    case TanH:
    case Erf:
        return Role::Squashes;
    case Square:
    case SquaredDifference:
        return Role::Squares;
    case Division:
        return layer.inputs[1].constant ? Role::Gentle : Role::Divides;
    case Log:
        return Role::Normalizes;
    case Floor:
    case Ceil:
    case Round:
    case FloorDiv:
    case Mod:
    case FloorMod:
        return Role::Rounds;
    case Sin:
    case Cos:
        return Role::Periodic;
    default:
        return Role::Delicate;
    }
}

Role RoleOf(const Layer& layer) {
    if (!std::ranges::all_of(layer.outputs, IsNarrowFloat)) {
        return Role::Rounds;
    }
    if (const std::optional<Elementwise> operation = AsElementwise(layer)) {
        return RoleOf(*operation, layer);
    }
    switch (layer.type) {
    case LayerType::Convolution2d:
    case LayerType::DepthwiseConvolution2d:
    case LayerType::FullyConnected:
    case LayerType::BatchMatMul:
    case LayerType::Attention:
    case LayerType::BlockDense:
        return Role::Product;
    case LayerType::Gather:
    case LayerType::GatherNd:
    case LayerType::CacheUpdate:
        return Role::Moves;
    case LayerType::Pooling2d:
    case LayerType::Dequantize:
    case LayerType::Rotary:
        return Role::Gentle;
    case LayerType::Softmax:
    case LayerType::LayerNorm:
        return Role::Normalizes;
    default:
        return std::ranges::count(kMovementLayers, layer.type) > 0 ? Role::Moves : Role::Delicate;
    }
}

/// How many of a product's inputs it multiplies. The rest, such as a bias or a mask, are added in fp32.
size_t FactorCount(const Layer& layer) {
    return layer.type == LayerType::Attention ? layer.Parameters<AttentionDescriptor>().MaskSlot() : 2;
}

bool IsOrdinary(float largest) { return largest == 0 || (largest >= kSmallestOrdinary && largest <= kLargestOrdinary); }

/// Whether a test holds for each element of a float constant.
template <typename Test>
bool AllElements(const Operand& constant, Test test) {
    const ElementType type(constant.info);
    const size_t count = constant.HasFreeSize() ? 0 : constant.info.GetNumElements(); // such a constant is empty
    for (size_t index = 0; index < count; ++index) {
        if (!test(type.LoadReal<float>(constant.constant.get(), index))) {
            return false;
        }
    }
    return true;
}

/// Of a float constant. It is NaN if an element is.
float LargestMagnitudeOf(const Operand& constant) {
    // The bits of magnitudes are in their order, and the first loop is one that compilers vectorize.
    int32_t largestBits = 0;
    if (constant.info.GetDataType() == DataType::Float32 && !constant.HasFreeSize()) {
        for (const float value :
             std::span(static_cast<const float*>(constant.constant.get()), constant.info.GetNumElements())) {
            largestBits = std::max(largestBits, std::bit_cast<int32_t>(value) & INT32_MAX);
        }
    } else {
        AllElements(constant, [&](float value) {
            largestBits = std::max(largestBits, std::bit_cast<int32_t>(value) & INT32_MAX);
            return true;
        });
    }
    return std::bit_cast<float>(largestBits);
}

bool HasOrdinaryMagnitude(const Operand& constant) { return IsOrdinary(LargestMagnitudeOf(constant)); }

/// Whether a product's weights or a norm's scale are too large for errors of bfloat16. A batch norm leaves such on a
/// faint channel, and a transformer has them on the few channels that dwarf its others.
bool HasLargeWeights(const Layer& layer) {
    if (RoleOf(layer) != Role::Product && layer.type != LayerType::LayerNorm) {
        return false;
    }
    const Operand& weights = layer.inputs[1];
    return weights.constant && IsNarrowFloat(weights) && LargestMagnitudeOf(weights) > kLargestWeightForBrainFloats;
}

/// Of the numbers that a layer brings with it, in constant inputs and in its descriptor.
bool HasOrdinaryConstants(const Layer& layer) {
    if (const std::optional<Elementwise> operation = AsElementwise(layer)) {
        if (operation->op == ElementwiseOp::Linear &&
            !(IsOrdinary(std::abs(operation->alpha)) && IsOrdinary(std::abs(operation->beta)))) {
            return false;
        }
    }
    if (layer.type == LayerType::Pad && !IsOrdinary(std::abs(layer.Parameters<armnn::PadDescriptor>().m_PadValue))) {
        return false;
    }

    const size_t count = RoleOf(layer) == Role::Product ? FactorCount(layer) : layer.inputs.size();
    return std::all_of(
        layer.inputs.begin(), layer.inputs.begin() + static_cast<ptrdiff_t>(count),
        [](const Operand& input) { return !input.constant || !IsNarrowFloat(input) || HasOrdinaryMagnitude(input); });
}

bool HasOrdinaryScale(const Layer& norm) { return !norm.inputs[1].constant || HasOrdinaryMagnitude(norm.inputs[1]); }

bool HasIntegerConstants(const Layer& layer) {
    return std::ranges::all_of(layer.inputs, [](const Operand& input) {
        if (!input.constant || !IsNarrowFloat(input)) {
            return !input.info.IsQuantized() || !input.constant;
        }
        return AllElements(input, [](float value) { return value == std::trunc(value); });
    });
}

/// What a layer asks of its inputs, if `passed` is asked of its outputs.
ExactFrom ExactFromOfInputs(const Layer& layer, ExactFrom passed) {
    const std::optional<Elementwise> operation = AsElementwise(layer);
    if (operation && operation->op == ElementwiseOp::Log) {
        return ExactFrom::Start;
    }

    // After these, a value is small because of its input's size, and not because terms have cancelled.
    const Role role = RoleOf(layer);
    if (role == Role::Squashes || role == Role::Normalizes || (operation && operation->op == ElementwiseOp::Exp)) {
        return ExactFrom::Nowhere;
    }
    if (role != Role::Product || passed == ExactFrom::Start) {
        return passed;
    }
    const Operand& weights = layer.inputs[1];
    const bool magnifies = layer.type == LayerType::DepthwiseConvolution2d && weights.constant &&
                           IsNarrowFloat(weights) && LargestMagnitudeOf(weights) > kLargestHarmlessTap;
    return magnifies ? ExactFrom::LastProduct : ExactFrom::Nowhere;
}

class PrecisionMarker {
public:
    PrecisionMarker(Graph& graph, Precision allowed) : graph_(graph), allowed_(allowed), facts_(graph.tensorCount) {}

    void Run() {
        std::ranges::for_each(graph_.layers, [&](const Layer& layer) { FindWhatOutputsHold(layer); });
        std::for_each(graph_.layers.rbegin(), graph_.layers.rend(), [&](const Layer& layer) {
            FindWhatInputsNeed(layer);
            FindWhereErrorsGrow(layer);
        });

        std::vector<bool> mayBeHalf(graph_.tensorCount);
        for (Layer& layer : graph_.layers) {
            for (Operand& input : layer.inputs) {
                input.mayBeHalf = mayBeHalf[input.id];
            }
            if (IsPort(layer) || IsTable(layer)) {
                continue;
            }
            for (Operand& output : layer.outputs) {
                output.mayBeHalf = mayBeHalf[output.id] = MayBeHalf(output);
            }
            layer.precision = std::min(allowed_, PrecisionOf(layer));
            layer.errorsGrow = facts_[layer.outputs[0].id].errorsGrow;
        }
    }

private:
    /// How many of a layer's float inputs that are not constant hold this. An attention's mask doesn't count.
    size_t CountInputs(const Layer& layer, Holds holds) const {
        const size_t count = layer.type == LayerType::Attention ? FactorCount(layer) : layer.inputs.size();
        return static_cast<size_t>(
            std::ranges::count_if(std::span(layer.inputs).first(count), [&](const Operand& input) {
                return !input.constant && IsNarrowFloat(input) && facts_[input.id].holds == holds;
            }));
    }

    Holds WhatOutputsHold(const Layer& layer) const {
        const Role role = RoleOf(layer);
        if (layer.type == LayerType::ResizeTable || layer.type == LayerType::ResampleTable) {
            return role == Role::Rounds ? Holds::Integers : Holds::Activations; // indices, or shares of 1
        }
        if (role == Role::Rounds || (layer.type == LayerType::Cast && !IsNarrowFloat(layer.inputs[0]))) {
            return Holds::Integers;
        }
        if (layer.type == LayerType::LayerNorm && !HasOrdinaryScale(layer)) {
            return Holds::AnyRange;
        }
        if (role == Role::Squashes || role == Role::Normalizes || role == Role::Periodic ||
            (layer.type == LayerType::Dequantize && layer.Input().IsQuantized())) {
            return Holds::Activations;
        }

        const bool readsActivations = CountInputs(layer, Holds::Activations) + CountInputs(layer, Holds::Mixture) > 0;
        const bool readsAnyRange = CountInputs(layer, Holds::AnyRange) > 0;
        const bool readsIntegers = CountInputs(layer, Holds::Integers) > 0;
        if (!readsActivations && !readsAnyRange && HasIntegerConstants(layer)) {
            return Holds::Integers;
        }
        if (role == Role::Delicate || role == Role::Squares || !HasOrdinaryConstants(layer) ||
            (role == Role::Divides && layer.inputs[0].constant)) {
            return Holds::AnyRange;
        }
        if (role == Role::Product) {
            return Holds::Activations;
        }
        if (readsAnyRange || readsIntegers) {
            return readsActivations && role != Role::Moves ? Holds::Mixture : Holds::AnyRange;
        }
        return role == Role::Divides || CountInputs(layer, Holds::Mixture) > 0 ? Holds::Mixture : Holds::Activations;
    }

    void FindWhatOutputsHold(const Layer& layer) {
        if (IsPort(layer)) {
            return;
        }
        const Holds holds = WhatOutputsHold(layer);
        const bool isFromQuantized = std::ranges::all_of(layer.inputs, [&](const Operand& input) {
            return input.constant || input.info.IsQuantized() || facts_[input.id].isFromQuantized;
        });
        for (const Operand& output : layer.outputs) {
            facts_[output.id] = {.holds = holds, .isFromQuantized = isFromQuantized};
        }
    }

    /// `passed` is what the layer's own readers need.
    static Needs NeedsOf(Role role, size_t slot, Needs passed) {
        switch (role) {
        case Role::Product:
            return Needs::Factors;
        case Role::Moves:
            return passed;
        case Role::Gentle:
        case Role::Squashes:
        case Role::Squares:
            return std::max(passed, Needs::Little);
        case Role::Divides:
            return std::max(passed, slot == 0 ? Needs::Little : Needs::Float32);
        case Role::Normalizes:
        case Role::Delicate:
            return std::max(passed, Needs::Float32);
        default:
            return Needs::EveryBit;
        }
    }

    void FindWhatInputsNeed(const Layer& layer) {
        if (layer.type == LayerType::Output) {
            facts_[layer.inputs[0].id].isOutput = true;
            return;
        }
        Needs passed = Needs::Factors;
        ExactFrom exactFrom = ExactFrom::Nowhere;
        bool isToQuantized = false;
        for (const Operand& output : layer.outputs) {
            const TensorFacts& facts = facts_[output.id];
            exactFrom = std::max(exactFrom, facts.exactFrom);
            passed = std::max({passed, facts.needs, facts.isOutput ? Needs::Little : Needs::Factors});
            isToQuantized = isToQuantized || facts.isToQuantized || output.info.IsQuantized();
        }
        const Role role = RoleOf(layer);
        const ExactFrom ofInputs = ExactFromOfInputs(layer, exactFrom);
        for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
            TensorFacts& facts = facts_[layer.inputs[slot].id];
            facts.exactFrom = std::max(facts.exactFrom, ofInputs);
            if (std::max(exactFrom, ofInputs) != ExactFrom::Nowhere) {
                facts.needs = std::max(facts.needs, Needs::Float32);
            }
            facts.needs = std::max(facts.needs, NeedsOf(role, slot, passed));
            if (role == Role::Product && facts.holds == Holds::AnyRange && passed >= Needs::Float32) {
                facts.needs = std::max(facts.needs, Needs::Float32); // a sum of squares, spelled as a product
            }
            if (layer.type == LayerType::Attention && slot >= FactorCount(layer)) {
                facts.needs = std::max(facts.needs, Needs::Float32);
            }
            facts.isToQuantized = facts.isToQuantized || isToQuantized;
        }
    }

    void FindWhereErrorsGrow(const Layer& layer) {
        const auto grows = [&](const Operand& output) { return facts_[output.id].errorsGrow; };
        if (std::ranges::any_of(layer.outputs, grows) || (!IsPort(layer) && HasLargeWeights(layer))) {
            for (const std::vector<Operand>* tensors : {&layer.inputs, &layer.outputs}) {
                for (const Operand& tensor : *tensors) {
                    facts_[tensor.id].errorsGrow = true;
                }
            }
        }
    }

    /// Such floats are the inside of a quantized layer that was lowered, whose bytes must not change.
    bool IsBetweenQuantized(const Operand& tensor) const {
        return facts_[tensor.id].isFromQuantized && facts_[tensor.id].isToQuantized;
    }

    bool MayBeHalf(const Operand& tensor) const {
        const TensorFacts& facts = facts_[tensor.id];
        if (allowed_ != Precision::Half || tensor.info.GetDataType() != DataType::Float32 || facts.isOutput ||
            IsBetweenQuantized(tensor)) {
            return false;
        }
        return (facts.holds == Holds::Activations && facts.needs <= Needs::Little) ||
               (facts.holds == Holds::Mixture && facts.needs == Needs::Factors);
    }

    Precision PrecisionOf(const Layer& layer) const {
        const Role role = RoleOf(layer);
        const Operand& output = layer.outputs.at(0);
        const TensorFacts& facts = facts_[output.id];
        if (role == Role::Periodic || facts.holds == Holds::Integers || IsBetweenQuantized(output)) {
            return Precision::Exact;
        }
        if (role != Role::Product) {
            if (facts.needs == Needs::EveryBit) {
                return Precision::Exact;
            }
            return output.mayBeHalf ? Precision::Half : Precision::Fast;
        }
        if (CountInputs(layer, Holds::Integers) > 0 || facts.exactFrom != ExactFrom::Nowhere) {
            return Precision::Exact;
        }

        // A product's results hold any range if its weights do.
        const bool factorsFit = CountInputs(layer, Holds::AnyRange) == 0 && facts.holds == Holds::Activations;
        return factorsFit ? Precision::Half : Precision::Fast;
    }

    Graph& graph_;
    Precision allowed_;
    std::vector<TensorFacts> facts_; // by tensor
};

} // namespace

void MarkPrecision(Graph& graph, Precision allowed) {
    if (allowed != Precision::Exact) {
        const std::shared_ptr<const void> reading = graph.constants->Memory().ReadAll();
        PrecisionMarker(graph, allowed).Run();
    }
}

} // namespace tenon
