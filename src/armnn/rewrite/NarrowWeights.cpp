#include "graph/ConstantPool.hpp"
#include "ops/BlockWeights.hpp"
#include "ops/IntegerProducts.hpp"
#include "rewrite/Passes.hpp"
#include "rewrite/Rewriter.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <map>
#include <span>

namespace tenon {
namespace {

bool IsFloat32(const Operand& x) { return x.info.GetDataType() == DataType::Float32; }

/// Whether it is a constant of floats with one number, or one for each place along the last axis of `x`.
bool IsForChannelsOf(const Operand& values, const Operand& x) {
    const Size channels = SizesOf(x).back();
    return values.constant && IsFloat32(values) &&
           (CountOf(values) == 1 || (CountOf(values) == channels && SizesOf(values).back() == channels));
}

Operand ForEachChannel(Rewriter& r, const Operand& values, const Operand& x) {
    return r.BroadcastTo(r.Reshape(values, {CountOf(values)}), {SizesOf(x).back()});
}

/// `reals * factors`, where those are the sums of a dynamically quantized input, and its scale times the weights'.
std::optional<Operand> JoinQuantization(Rewriter& r, const Operand& reals, const Operand& factors) {
    const Layer* cast = r.Producer(reals, LayerType::Cast);
    const Layer* scaling = r.Producer(factors, LayerType::Multiplication);
    const Layer* dense = cast == nullptr ? nullptr : r.Producer(cast->inputs[0], LayerType::IntegerDense);
    const Layer* quantize = dense == nullptr ? nullptr : r.Producer(dense->inputs[0], LayerType::DynamicQuantize);
    const auto isOutput = [&](const Operand& x, size_t slot) {
        return !x.constant && x.id == quantize->outputs[slot].id;
    };
    if (quantize == nullptr || scaling == nullptr || !IsFloat32(reals) || !r.IsReadOnce(reals) ||
        !r.IsReadOnce(cast->inputs[0]) || !isOutput(dense->inputs[0], 0) || !isOutput(dense->inputs[3], 2)) {
        return std::nullopt;
    }
    for (size_t slot = 0; slot < 2; ++slot) {
        const Operand& weightScales = scaling->inputs[1 - slot];
        if (isOutput(scaling->inputs[slot], 1) && IsForChannelsOf(weightScales, reals)) {
            IntegerDenseDescriptor descriptor;
            descriptor.quantizesInput = true;
            return r.Add(
                LayerType::IntegerDense, descriptor,
                {quantize->inputs[0], dense->inputs[1], dense->inputs[2], ForEachChannel(r, weightScales, reals)});
        }
    }
    return std::nullopt;
}

template <typename Descriptor>
std::optional<Operand> WithNewBias(Rewriter& r, const Layer& product, const Operand& term) {
    Descriptor descriptor = product.Parameters<Descriptor>();
    const Operand& result = product.outputs[0];
    if (std::exchange(descriptor.hasBias, true) || !IsFloat32(result) || !IsForChannelsOf(term, result)) {
        return std::nullopt;
    }
    std::vector<Operand> inputs = product.inputs;
    inputs.push_back(ForEachChannel(r, term, result));
    return r.Add(product.type, descriptor, inputs);
}

/// `x + term`.
std::optional<Operand> JoinBias(Rewriter& r, const Operand& x, const Operand& term) {
    const Layer& product = r.Producer(x);
    if (product.type == LayerType::IntegerDense && r.IsReadOnce(x)) {
        return WithNewBias<IntegerDenseDescriptor>(r, product, term);
    }
    return product.type == LayerType::BlockDense && r.IsReadOnce(x)
               ? WithNewBias<BlockDenseDescriptor>(r, product, term)
               : std::nullopt;
}

/// Whether a BlockGather is AllRows.
bool PicksAllRows(const Layer& gather) {
    const Operand& indices = gather.inputs[0];
    bool areInOrder = indices.constant && SizesOf(indices) == Sizes{BlockMatrix(gather).channels};
    for (size_t row = 0; areInOrder && row < indices.info.GetNumElements(); ++row) {
        areInOrder = std::cmp_equal(ElementType(indices.info).LoadInteger(indices.constant.get(), row), row);
    }
    return areInOrder;
}

/// A constant matrix of a quantized type, with one block for each channel.
std::optional<Blocks> BlocksOfQuantized(Rewriter& r, const Operand& bytes, unsigned int channelAxis) {
    const TensorInfo& info = bytes.info;
    const DataType stored = PlainType(info.GetDataType());
    if (!bytes.constant || !IsQuantized8BitType(info.GetDataType()) || info.GetNumElements() < kFewestNarrowWeights ||
        (info.HasMultipleQuantizationScales() && info.GetQuantizationDim().value() != channelAxis)) {
        return std::nullopt;
    }
    const size_t depthAxis = 1 - channelAxis;
    Dims perChannel = DimsOf(bytes);
    const size_t depth = std::exchange(perChannel[depthAxis], 1);
    std::vector<float> scales = info.GetQuantizationScales();
    scales.resize(perChannel[channelAxis], float{scales[0]});
    return ToBlocks(r, {.values = r.Constant({info.GetShape(), stored}, bytes.constant),
                        .scales = r.Floats(perChannel, scales),
                        .zeroPoints = r.Filled(perChannel, {{1}, stored}, info.GetQuantizationOffset()),
                        .axis = depthAxis,
                        .blockSize = depth});
}

/// What a matrix of floats is widened from, if that can be blocks whose channels are along this axis of it.
std::optional<Blocks> BlocksBehind(Rewriter& r, const Operand& matrix, unsigned int channelAxis) {
    if (RankOf(matrix) != 2 || !IsFloat32(matrix)) {
        return std::nullopt;
    }
    const Layer& source = r.Producer(matrix);
    if (MovesAxes(source) && SourceAxesOf(source) == Dims{1, 0}) {
        return BlocksBehind(r, source.inputs[0], 1 - channelAxis);
    }
    if (source.type == LayerType::BlockGather && channelAxis == 0 && PicksAllRows(source)) {
        return BlocksOf(source);
    }
    return source.type == LayerType::Dequantize && !NeedsFloats(source)
               ? BlocksOfQuantized(r, source.inputs[0], channelAxis)
               : std::nullopt;
}

std::optional<Operand> DenseOfBlocks(Rewriter& r, const Layer& dense) {
    const Operand& x = dense.inputs[0];
    const Operand& weights = dense.inputs[1];
    if (!IsFloat32(x)) {
        return std::nullopt;
    }
    // The layer can have bytes for weights as it is, but those may be twice as wide as they need be.
    const std::optional<Blocks> matrix = weights.info.IsQuantized() && FitNibbles(r, weights)
                                             ? BlocksOfQuantized(r, weights, OutputAxisOfWeights(dense))
                                             : BlocksBehind(r, weights, OutputAxisOfWeights(dense));
    if (!matrix) {
        return std::nullopt;
    }
    Sizes rows = SizesOf(dense.outputs[0]);
    rows.back() = matrix->depth;
    return MultiplyByBlocks(r, r.Reshape(x, rows), *matrix,
                            dense.inputs.size() > 2 ? std::optional(r.ToFloat(dense.inputs[2])) : std::nullopt);
}

/// No layer has bfloat16 tensors. So the upper halves of the floats are picked, and then pick from a list of all that
/// there are, where one that is below 0 as an Int16 counts from the end.
std::optional<Operand> GatherOfBrainFloats(Rewriter& r, const Layer& gather) {
    constexpr size_t kCodes = 1 << 16;
    const Operand& table = gather.inputs[0];
    if (!table.constant || !IsFloat32(table) || !(CountOf(table) >= 8 * kCodes).IsSure()) {
        return std::nullopt;
    }
    const std::span bits(static_cast<const uint32_t*>(table.constant.get()), table.info.GetNumElements());
    if (!std::ranges::all_of(bits, [](uint32_t value) { return value % kCodes == 0; })) {
        return std::nullopt;
    }
    const TensorInfo halves(table.info.GetShape(), DataType::Int16);
    const auto upper = r.Constants().Computed("upper halves", {table}, [&] {
        Array array(halves);
        std::ranges::transform(bits, static_cast<uint16_t*>(array.Data()),
                               [](uint32_t value) { return static_cast<uint16_t>(value / kCodes); });
        return array;
    });
    const TensorInfo list({kCodes}, DataType::Float32);
    const auto all = r.Constants().Computed("all of bfloat16", {}, [&] {
        Array array(list);
        for (uint32_t code = 0; code < kCodes; ++code) {
            static_cast<uint32_t*>(array.Data())[code] = code << 16;
        }
        return array;
    });
    const Operand codes = r.AddShared(gather.type, gather.descriptor, {r.Constant(halves, upper), gather.inputs[1]});
    return r.Gather(r.Constant(list, all), 0, r.Cast(codes, {{1}, DataType::Signed32}));
}

std::optional<Operand> GatherOfBlocks(Rewriter& r, const Layer& gather) {
    const auto& descriptor = gather.Parameters<armnn::GatherDescriptor>();
    const bool picksRows = AxisOf(descriptor.m_Axis, gather.inputs[0]) == 0;
    const std::optional<Blocks> matrix = picksRows ? BlocksBehind(r, gather.inputs[0], 0) : std::nullopt;
    return matrix ? std::optional(GatherFromBlocks(r, *matrix, gather.inputs[1], descriptor.m_NegativeFromEnd))
                  : std::nullopt;
}

std::optional<Operand> NarrowOne(Rewriter& r, const Layer& layer) {
    const auto inEitherOrder = [&](auto join) {
        const std::optional<Operand> joined = join(r, layer.inputs[0], layer.inputs[1]);
        return joined ? joined : join(r, layer.inputs[1], layer.inputs[0]);
    };
    switch (layer.type) {
    case LayerType::Multiplication:
        return inEitherOrder(JoinQuantization);
    case LayerType::Addition:
        return inEitherOrder(JoinBias);
    case LayerType::FullyConnected:
        return DenseOfBlocks(r, layer);
    case LayerType::Gather:
        return layer.inputs[0].constant ? GatherOfBrainFloats(r, layer) : GatherOfBlocks(r, layer);
    default:
        return std::nullopt;
    }
}

/// Without such a layer, NarrowOne has nothing to do.
bool MayBeNarrowed(const Layer& layer) {
    using enum LayerType;
    if (layer.type == FullyConnected) {
        return layer.Input(1).IsQuantized() && IsFloat32(layer.inputs[0]);
    }
    if (layer.type == Gather) {
        return layer.inputs[0].constant && IsFloat32(layer.inputs[0]);
    }
    return std::ranges::count(std::array{DynamicQuantize, BlockDense, BlockGather, Dequantize}, layer.type) > 0;
}

/// DynamicQuantize doesn't mind the order of its elements. It has three outputs, so its readers are given new ones.
class QuantizeBeforeTranspose {
public:
    std::optional<Operand> operator()(Rewriter& r, const Layer& layer) {
        std::vector<Operand> inputs = layer.inputs;
        bool hasChanged = false;
        for (Operand& input : inputs) {
            const Layer* quantize = r.Producer(input, LayerType::DynamicQuantize);
            const Layer* transpose =
                quantize == nullptr ? nullptr : r.Producer(quantize->inputs[0], LayerType::Transpose);
            if (transpose == nullptr) {
                continue;
            }
            if (!moved_.contains(input.id)) {
                Results results = QuantizeDynamically(r, transpose->inputs[0]);
                results[0] = r.Transpose(results[0], SourceAxesOf(*transpose));
                for (size_t slot = 0; slot < results.size(); ++slot) {
                    moved_[quantize->outputs[slot].id] = results[slot];
                }
            }
            input = moved_.at(input.id);
            hasChanged = true;
        }
        return hasChanged ? std::optional(r.Again(layer, inputs)) : std::nullopt;
    }

private:
    std::map<TensorId, Operand> moved_;
};

} // namespace

void KeepWeightsNarrow(Graph& graph) {
    if (std::ranges::count(graph.layers, LayerType::DynamicQuantize, &Layer::type) > 0) {
        const TensorId before = graph.tensorCount;
        Rewriter::Run(graph, QuantizeBeforeTranspose());
        if (graph.tensorCount > before) {
            SinkTransposes(graph);
        }
    }
    if (std::ranges::any_of(graph.layers, MayBeNarrowed)) {
        Rewriter::Run(graph, NarrowOne);
    }
}

} // namespace tenon
