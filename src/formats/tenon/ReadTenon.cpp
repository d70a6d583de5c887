#include "TenonSchema_generated.h"
#include "formats/import/FlatBuffers.hpp"
#include "formats/tenon/TenonFormat.hpp"
#include "ops/Operators.hpp"

#include <algorithm>

namespace tenon {
namespace {

constexpr size_t kPrefixBytes = sizeof(flatbuffers::uoffset_t);

armnn::FieldValue ValueOf(const saved::Field& field) {
    if (const auto* integer = field.value_as_Integer()) {
        return integer->value();
    }
    if (const auto* real = field.value_as_Real()) {
        return real->value();
    }
    if (const auto* text = field.value_as_Text()) {
        return text->value()->str();
    }
    if (const auto* list = field.value_as_List()) {
        return Elements(list->value());
    }
    throw armnn::InvalidArgumentException("a field's value is of an unknown kind");
}

TensorInfo InfoOf(const saved::Tensor& tensor) {
    DataType type{};
    armnn::fields::Decode(tensor.type()->str(), type);
    TensorInfo info(ShapeOf(Dims(tensor.shape()->begin(), tensor.shape()->end())), type, 0, tensor.offset(),
                    tensor.data_offset() >= 0);
    info.SetQuantizationScales(Elements(tensor.scales()));
    if (tensor.quantized_dimension() >= 0) {
        info.SetQuantizationDim(static_cast<unsigned int>(tensor.quantized_dimension()));
    }
    return info;
}

/// Throws InvalidArgumentException.
Layer ReadLayer(const saved::Layer& stored, const ModelBytes& bytes, size_t dataStart, Graph& graph) {
    const Operator* definition = FindOperator(stored.type()->string_view());
    if (definition == nullptr) {
        throw armnn::InvalidArgumentException("this version of Tenon has no such layer");
    }
    const auto descriptor = definition->newDescriptor();
    for (const saved::Field* field : *stored.fields()) {
        if (!descriptor->SetField(field->name()->str(), ValueOf(*field))) {
            throw armnn::InvalidArgumentException(fmt::format("this version of Tenon doesn't know its field '{}'",
                                                              Printable(field->name()->string_view())));
        }
    }

    Layer layer{
        definition->type, descriptor, {}, {}, stored.name()->str(), stored.index(), stored.backend_hint()->str()};
    for (const uint32_t input : *stored.inputs()) {
        layer.inputs.push_back({input, {}});
    }
    for (const saved::Tensor* tensor : *stored.outputs()) {
        Operand& output = layer.outputs.emplace_back(graph.NewTensor(InfoOf(*tensor)));
        if (output.info.IsConstant() != (layer.type == LayerType::Constant)) {
            throw armnn::InvalidArgumentException("only a Constant layer has data, and each must");
        }
        if (output.info.IsConstant()) {
            const size_t offset = dataStart + static_cast<size_t>(tensor->data_offset());
            if (!bytes.Contains(offset, ByteCount(output.info))) {
                throw armnn::InvalidArgumentException("its data is past the end: the file is truncated");
            }
            output.constant = bytes.Constant(offset, output.info);
        }
    }
    return layer;
}

} // namespace

bool IsTenonFile(const ModelBytes& bytes) { return bytes.Has(2 * kPrefixBytes, saved::ModelIdentifier()); }

Graph ReadTenon(const ModelBytes& bytes) {
    const size_t size = kPrefixBytes + flatbuffers::GetPrefixedSize(bytes.Data());
    if (!bytes.Contains(0, size) || !VerifyFlatBuffer(bytes, size, saved::VerifySizePrefixedModelBuffer)) {
        bytes.Fail("the Tenon model is truncated or damaged");
    }
    const saved::Model& model = *saved::GetSizePrefixedModel(bytes.Data());
    if (model.format_version() > kTenonFormatVersion) {
        bytes.Fail("the file has format version {}, and this Tenon reads up to {}: use a newer one",
                   model.format_version(), kTenonFormatVersion);
    }
    if (model.format_version() == 0 || model.layers() == nullptr) {
        bytes.Fail("the Tenon model is damaged: it has no version, or no layers");
    }

    Graph graph;
    graph.origin = bytes.Origin();
    for (const saved::Layer* layer : *model.layers()) {
        try {
            graph.layers.push_back(ReadLayer(*layer, bytes, AlignData(size), graph));
        } catch (const armnn::InvalidArgumentException& error) {
            bytes.Fail("layer {} '{}' ({}): {}", layer->index(), Printable(layer->name()->string_view()),
                       Printable(layer->type()->string_view()), error.what());
        }
    }
    return graph;
}

} // namespace tenon
