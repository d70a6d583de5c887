#include "formats/armnn/ReadArmnn.hpp"

#include "formats/armnn/LayerKinds.hpp"
#include "ops/Operators.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

// The fields that are read, by number:
//
//     graph        0 layers, 3 versions {1 layout of weights}
//     any layer    0 kind, 1 layer {0 base, 1 descriptor, 2... constants}; a port's base is {0 base, 1 binding id}
//     base         0 index, 1 name, 3 inputs {0 slot, 1 source layer and slot, 2 is overridden, 3 info}, 4 outputs {0
//     slot, 1 info} info         0 sizes, 1 type, 2 scale, 3 offset, 4 scales, 5 their axis, 6 dimensionality, 7 which
//     sizes are given constant     0 info, 1 kind of elements, 2 {0 elements}
namespace tenon::armnnfile {
namespace {

// The constants of each kind of LSTM, in the file's order, as their places in ours.
constexpr size_t kLstmPlaces[] = {1, 2, 3, 5, 6, 7, 12, 13, 14, 0, 4, 8, 11, 15, 16, 9, 10, 17, 18, 19, 20};
constexpr size_t kQLstmPlaces[] = {1, 2, 3, 5, 6, 7, 12, 13, 14, 0, 4, 11, 15, 16, 8, 9, 10, 17, 18, 19, 20};
constexpr size_t kQuantizedLstmPlaces[] = {0, 1, 2, 3, 4, 5, 6, 7, 11, 12, 13, 14};

size_t FieldOfConstant(LayerType type, const LstmConstant& constant) {
    std::span<const size_t> places = kLstmPlaces;
    if (type == LayerType::QLstm) {
        places = kQLstmPlaces;
    } else if (type == LayerType::QuantizedLstm) {
        places = kQuantizedLstmPlaces;
    }
    return static_cast<size_t>(std::ranges::find(places, constant.place) - places.begin());
}

void Check(bool condition, const char* fault) {
    if (!condition) {
        throw armnn::InvalidArgumentException(fault);
    }
}

TensorInfo InfoOf(const Table& stored) {
    using enum DataType;
    constexpr DataType kTypes[] = {Float16,  Float32,  QAsymmU8, Signed32, Boolean, QSymmS16,
                                   QAsymmU8, QSymmS16, QAsymmS8, QSymmS8,  Signed64};
    const size_t type = stored.Scalar<uint8_t>(1);
    Check(type < std::size(kTypes), "a tensor's type is unknown");

    const std::vector<uint32_t> sizes = stored.List<uint32_t>(0);
    armnn::TensorShape shape = ShapeOf({sizes.begin(), sizes.end()});
    const auto dimensionality = static_cast<armnn::Dimensionality>(stored.Scalar<uint32_t>(6, 1));
    if (dimensionality == armnn::Dimensionality::Scalar) {
        shape = ShapeOf({});
    } else if (dimensionality != armnn::Dimensionality::Specified || sizes.empty() ||
               std::ranges::count(stored.List<uint8_t>(7), 0) > 0) {
        shape = armnn::TensorShape(armnn::Dimensionality::NotSpecified);
    }
    if (const std::vector<float> scales = stored.List<float>(4); !scales.empty()) {
        return {shape, kTypes[type], scales, stored.Scalar<uint32_t>(5)};
    }

    // Old files leave out a scale of 0 and new ones a scale of 1. For a quantized type those mean the same, and for a
    // bias 0 is right.
    return {shape, kTypes[type], stored.Scalar<float>(2), stored.Scalar<int32_t>(3)};
}

class Reader {
public:
    explicit Reader(const ModelBytes& bytes) : bytes_(bytes), root_(Table::Root(bytes)) {
        graph_.origin = bytes.Origin();
    }

    Graph Run() && {
        const std::vector<Table> layers = root_.Children(0);
        for (size_t index = 0; index < layers.size(); ++index) {
            Layer layer{.index = index};
            try {
                Read(layers[index], layer);
            } catch (const armnn::InvalidArgumentException& error) {
                bytes_.Fail("layer {} '{}' of the Arm NN model: {}", index, Printable(layer.name), error.what());
            }
            graph_.layers.push_back(std::move(layer));
        }
        return std::move(graph_);
    }

private:
    /// A layer's index and one of its output slots.
    using Source = std::array<uint32_t, 2>;

    TensorId IdOf(Source source) {
        const auto [entry, isNew] = ids_.try_emplace(source, graph_.tensorCount);
        graph_.tensorCount += isNew ? 1 : 0;
        return entry->second;
    }

    /// Adds a layer on the way to one of `reader`'s inputs.
    Operand Precede(const Layer& reader, LayerType type, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                    std::vector<Operand> inputs, Operand output) {
        output.id = graph_.tensorCount++;
        graph_.layers.push_back({type, std::move(descriptor), std::move(inputs), {output}, reader.name, reader.index});
        return {output.id, {}};
    }

    Operand ConstantOf(const Table& stored) const {
        TensorInfo info = InfoOf(stored.Child(0));
        info.SetConstant();
        const size_t kind = std::max<size_t>(stored.Scalar<uint8_t>(1), 1); // Arm NN 20.08 gives QAsymmS8 none
        Check(kind <= 4 && info.GetShape().AreAllDimensionsSpecified(), "a constant is missing, or has no shape");
        const auto [start, size] = stored.Child(2).Extent(0, size_t{1} << (kind - 1));
        Check(size >= ByteCount(info), "a constant has fewer elements than its shape");
        return {0, info, bytes_.Constant(start, info)};
    }

    /// [M,I,H,W] becomes [1,H,W,I*M].
    static Operand InCurrentLayout(const Operand& weights) {
        const Dims old = DimsOf(weights.info);
        Check(old.size() == 4, "the weights must have 4 dimensions");
        const size_t channels = old[0] * old[1];
        const size_t bytes = GetDataTypeSize(weights.info.GetDataType());
        std::vector<std::byte> moved(weights.info.GetNumBytes());
        for (size_t index = 0; index < moved.size() / bytes; ++index) {
            const size_t channel = index % channels;
            const size_t from = (channel % old[0] * old[1] + channel / old[0]) * old[2] * old[3] + index / channels;
            std::memcpy(&moved[index * bytes], static_cast<const std::byte*>(weights.constant.get()) + from * bytes,
                        bytes);
        }
        Operand result{0, weights.info, CopyConstant(moved.data(), moved.size())};
        result.info.SetShape(ShapeOf({1, old[2], old[3], channels}));
        if (result.info.GetQuantizationDim()) {
            result.info.SetQuantizationDim(3U);
        }
        return result;
    }

    /// The inputs that no slot feeds are constants within the layer.
    Operand HeldConstant(const Table& stored, const Layer& layer, size_t slot) const {
        if (IsLstm(layer.type)) {
            const LstmConstant constant = LstmConstants(AsLstmDescriptor(layer.type, *layer.descriptor))[slot - 3];
            const size_t field = FieldOfConstant(layer.type, constant);
            const Table constants =
                stored.Child(layer.type == LayerType::QuantizedLstm ? 1 : 2); // it has no descriptor
            if (constant.member != &armnn::LstmInputParams::m_ProjectionBias || constants.Has(field)) {
                return ConstantOf(constants.Child(field));
            }
            const Array zeros(
                {{ConstantOf(constants.Child(field - 1)).info.GetShape()[0]}, DataType::Float32, 0, 0, true});
            return {0, zeros.Info(), CopyConstant(zeros.Data(), zeros.Bytes())};
        }
        const Operand constant = ConstantOf(stored.Child(layer.type == LayerType::DetectionPostProcess ? 2 : slot + 1));
        const bool isOld =
            layer.type == LayerType::DepthwiseConvolution2d && slot == 1 && root_.Child(3).Scalar<uint32_t>(1) == 0;
        return isOld ? InCurrentLayout(constant) : constant;
    }

    void ReadInputs(const Table& stored, const Table& base, Layer& layer) {
        const std::vector<Table> slots = base.Children(3);
        const size_t count = InputCount(layer);
        Check(count <= slots.size() + std::size(kLstmPlaces), "it has too few input slots");
        layer.inputs.resize(count, {kNoTensor, {}});
        for (const Table& slot : slots) {
            const size_t index = slot.Scalar<uint32_t>(0);
            Check(index < count && slot.Has(1), "an input slot doesn't exist, or is not connected");
            layer.inputs[index].id = IdOf(slot.Scalar<Source>(1));
            if (slot.Scalar<uint8_t>(2) != 0) {
                layer.inputs[index] = Precede(layer, LayerType::Reshape,
                                              Share(armnn::ReshapeDescriptor(InfoOf(slot.Child(3)).GetShape())),
                                              {layer.inputs[index]}, {});
            }
        }
        for (size_t slot = HasWeights(layer.type) ? 1 : ConnectedInputCount(layer); slot < count; ++slot) {
            if (layer.inputs[slot].id == kNoTensor) {
                layer.inputs[slot] = Precede(layer, LayerType::Constant, Share(armnn::NullDescriptor()), {},
                                             HeldConstant(stored, layer, slot));
            }
        }
    }

    void ReadOutputs(const Table& stored, const Table& base, Layer& layer) {
        const std::vector<Table> slots = base.Children(4);
        layer.outputs.resize(slots.size());
        for (uint32_t slot = 0; slot < slots.size(); ++slot) {
            Check(slots[slot].Scalar<uint32_t>(0) == slot, "its output slots are out of order");
            layer.outputs[slot] = {IdOf({base.Scalar<uint32_t>(0), slot}), InfoOf(slots[slot].Child(1))};
        }
        if (layer.type == LayerType::Constant && !slots.empty()) {
            const Operand constant = ConstantOf(stored.Child(1));
            layer.outputs[0] = {layer.outputs[0].id, constant.info, constant.constant};
        }
    }

    /// The file's descriptors lack what only the declared shape shows.
    static void Complete(Layer& layer) {
        if (layer.outputs.size() != 1 || !layer.Output().GetShape().AreAllDimensionsSpecified()) {
            return;
        }
        const Dims dims = DimsOf(layer.Output());
        if (layer.type == LayerType::TransposeConvolution2d) {
            auto descriptor = layer.Parameters<armnn::TransposeConvolution2dDescriptor>();
            descriptor.m_OutputShapeEnabled = true;
            descriptor.m_OutputShape.assign(dims.begin(), dims.end());
            layer.descriptor = Share(std::move(descriptor));
        }
    }

    void Read(const Table& any, Layer& layer) {
        const LayerKind& kind = KindOf(any.Scalar<uint8_t>(0));
        const Table stored = any.Child(1);
        const bool isPort = kind.type == LayerType::Input || kind.type == LayerType::Output;
        const Table base = isPort ? stored.Child(0).Child(0) : stored.Child(0);
        const std::vector<char> name = base.List<char>(1);
        layer.name.assign(name.begin(), name.end());
        layer.type = kind.type;
        ReadOutputs(stored, base, layer);
        const size_t outputElements = layer.outputs.empty() ? 0 : layer.Output().GetNumElements();
        layer.descriptor = isPort ? Share(BindingDescriptor(stored.Child(0).Scalar<int32_t>(1)))
                                  : ReadDescriptor(kind, stored.Child(1), outputElements);
        Check(indices_.insert(base.Scalar<uint32_t>(0)).second, "another layer has its index");
        ReadInputs(stored, base, layer);
        Complete(layer);
    }

    const ModelBytes& bytes_;
    Table root_;
    Graph graph_;
    std::map<Source, TensorId> ids_;
    std::set<uint32_t> indices_;
};

} // namespace
} // namespace tenon::armnnfile

namespace tenon {

bool MayBeArmnnFile(const ModelBytes& bytes) { return armnnfile::Table::HasRoot(bytes, 4); }

Graph ReadArmnn(const ModelBytes& bytes) { return armnnfile::Reader(bytes).Run(); }

} // namespace tenon
