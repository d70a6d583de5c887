#include "TfLiteWriter.hpp"

#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include <map>
#include <utility>

namespace test {

TfLiteWriter::TfLiteWriter() {
    model.version = 3;
    model.subgraphs.push_back(std::make_unique<tflite::SubgraphT>());
    model.buffers.push_back(std::make_unique<tflite::BufferT>());
}

int TfLiteWriter::Tensor(const std::string& name, const TensorInfo& info) {
    using Type = tflite::TensorType;
    static const std::map<DataType, Type> types = {
        {DataType::Float32, Type::Float32}, {DataType::Float16, Type::Float16}, {DataType::Signed32, Type::Int32},
        {DataType::Signed64, Type::Int64},  {DataType::Int16, Type::Int16},     {DataType::Int8, Type::Int8},
        {DataType::UInt8, Type::UInt8},     {DataType::Boolean, Type::Bool}};
    tflite::TensorT& tensor = *Graph().tensors.emplace_back(std::make_unique<tflite::TensorT>());
    const tenon::Dims dims = tenon::DimsOf(info);
    tensor.name = name;
    tensor.shape.assign(dims.begin(), dims.end());
    tensor.type = types.at(tenon::PlainType(info.GetDataType()));
    if (info.IsQuantized()) {
        tensor.quantization = std::make_unique<tflite::QuantizationT>();
        tensor.quantization->scale = info.GetQuantizationScales();
        tensor.quantization->zero_point = {info.GetQuantizationOffset()};
    }
    return static_cast<int>(Graph().tensors.size()) - 1;
}

int TfLiteWriter::Constant(const Array& values) {
    const int index = Tensor("constant", values.Info());
    Graph().tensors.back()->buffer = static_cast<uint32_t>(model.buffers.size());
    const auto* bytes = static_cast<const uint8_t*>(values.Data());
    model.buffers.emplace_back(std::make_unique<tflite::BufferT>())->data.assign(bytes, bytes + values.Bytes());
    return index;
}

tflite::OperatorT& TfLiteWriter::Operator(int code, std::vector<int> inputs, std::vector<int> outputs) {
    tflite::OperatorT& added = *Graph().operators.emplace_back(std::make_unique<tflite::OperatorT>());
    added.opcode_index = static_cast<uint32_t>(model.operator_codes.size());
    added.inputs = std::move(inputs);
    added.outputs = std::move(outputs);
    model.operator_codes.emplace_back(std::make_unique<tflite::OperatorCodeT>())->code = code;
    return added;
}

int TfLiteWriter::AddSubgraph(const std::function<void()>& build) {
    const size_t outer = std::exchange(subgraph_, model.subgraphs.size());
    model.subgraphs.push_back(std::make_unique<tflite::SubgraphT>());
    build();
    return static_cast<int>(std::exchange(subgraph_, outer));
}

std::vector<uint8_t> TfLiteWriter::Finish(std::vector<int> inputs, std::vector<int> outputs) {
    Graph().inputs = std::move(inputs);
    Graph().outputs = std::move(outputs);
    flatbuffers::FlatBufferBuilder builder;
    tflite::FinishModelBuffer(builder, tflite::Model::Pack(builder, &model));
    return AsSeed(".tflite", {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()});
}

INetworkPtr Parse(const std::vector<uint8_t>& bytes) {
    return armnnTfLiteParser::ITfLiteParser::Create()->CreateNetworkFromBinary(bytes);
}

} // namespace test
