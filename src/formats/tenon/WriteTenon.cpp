#include "TenonSchema_generated.h"
#include "formats/tenon/TenonFormat.hpp"

#include <algorithm>

namespace tenon {
namespace {

class Writer {
public:
    explicit Writer(const Graph& graph) : graph_(graph), numbers_(graph.tensorCount) {}

    std::string Run() {
        std::vector<flatbuffers::Offset<saved::Layer>> layers;
        layers.reserve(graph_.layers.size());
        for (const Layer& layer : graph_.layers) {
            layers.push_back(Write(layer));
        }
        saved::FinishSizePrefixedModelBuffer(builder_,
                                             saved::CreateModelDirect(builder_, kTenonFormatVersion, &layers));

        std::string file(reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize());
        file.resize(AlignData(file.size()));
        return file + data_;
    }

private:
    flatbuffers::Offset<saved::Field> Write(const std::string& name, const armnn::FieldValue& value) {
        const auto field = [&](saved::Value kind, auto table) {
            return saved::CreateField(builder_, builder_.CreateSharedString(name), kind, table.Union());
        };
        if (const auto* integer = std::get_if<int64_t>(&value)) {
            return field(saved::Value::Integer, saved::CreateInteger(builder_, *integer));
        }
        if (const auto* text = std::get_if<std::string>(&value)) {
            return field(saved::Value::Text, saved::CreateText(builder_, builder_.CreateString(*text)));
        }
        if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) {
            return field(saved::Value::List, saved::CreateListDirect(builder_, list));
        }

        // FlatBuffers would leave out -0, as equal to the default.
        builder_.ForceDefaults(true);
        const auto real = saved::CreateReal(builder_, std::get<float>(value));
        builder_.ForceDefaults(false);
        return field(saved::Value::Real, real);
    }

    flatbuffers::Offset<saved::Tensor> Write(const Operand& tensor) {
        numbers_[tensor.id] = tensorCount_++;
        int64_t dataOffset = -1;
        if (tensor.constant) {
            data_.resize(AlignData(data_.size()));
            dataOffset = static_cast<int64_t>(data_.size());
            data_.append(static_cast<const char*>(tensor.constant.get()), tensor.info.GetNumBytes());
        }
        const Dims dims = DimsOf(tensor.info);
        const std::vector<uint32_t> shape(dims.begin(), dims.end());
        const std::vector<float> scales = tensor.info.GetQuantizationScales();
        const auto axis = tensor.info.GetQuantizationDim();
        return saved::CreateTensorDirect(builder_, NameOf(tensor.info.GetDataType()), &shape, &scales,
                                         tensor.info.GetQuantizationOffset(),
                                         axis ? static_cast<int32_t>(axis.value()) : -1, dataOffset);
    }

    flatbuffers::Offset<saved::Layer> Write(const Layer& layer) {
        std::vector<flatbuffers::Offset<saved::Field>> fields;
        for (const auto& [name, value] : layer.descriptor->GetFields()) {
            fields.push_back(Write(name, value));
        }
        std::vector<uint32_t> inputs(layer.inputs.size());
        std::ranges::transform(layer.inputs, inputs.begin(), [&](const Operand& input) { return numbers_[input.id]; });
        std::vector<flatbuffers::Offset<saved::Tensor>> outputs;
        outputs.reserve(layer.outputs.size());
        for (const Operand& output : layer.outputs) {
            outputs.push_back(Write(output));
        }

        const auto type = builder_.CreateSharedString(NameOf(layer.type));
        const auto name = builder_.CreateString(layer.name);
        const auto hint = builder_.CreateSharedString(layer.preferredBackend);
        const auto fieldList = builder_.CreateVector(fields);
        const auto inputList = builder_.CreateVector(inputs);
        return saved::CreateLayer(builder_, type, name, layer.index, fieldList, inputList,
                                  builder_.CreateVector(outputs), hint);
    }

    const Graph& graph_;
    flatbuffers::FlatBufferBuilder builder_;
    std::string data_;
    std::vector<uint32_t> numbers_; // by tensor id
    uint32_t tensorCount_ = 0;
};

} // namespace

std::string WriteTenon(const Graph& graph) { return Writer(graph).Run(); }

} // namespace tenon
