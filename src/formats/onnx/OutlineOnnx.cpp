#include "formats/onnx/OutlineOnnx.hpp"

#include "formats/onnx/OnnxMetadata.hpp"

#include <algorithm>

namespace tenon {
namespace {

std::string NameOfElementType(int type) {
    try {
        return NameOf(onnx::TypeOf(type));
    } catch (const armnn::LayerValidationException&) {
        return ::onnx::TensorProto::DataType_IsValid(type) ? ::onnx::TensorProto::DataType_Name(type) : "unknown";
    }
}

PortOutline OutlineOfValue(const ::onnx::ValueInfoProto& value) {
    PortOutline port{.name = value.name()};
    if (!value.type().has_tensor_type()) {
        port.type = value.type().has_sequence_type() ? "sequence" : "not a tensor";
        return port;
    }
    const ::onnx::TypeProto::Tensor& tensor = value.type().tensor_type();
    port.type = NameOfElementType(tensor.elem_type());
    if (tensor.has_shape()) {
        std::vector<std::string>& sizes = port.sizes.emplace();
        for (const auto& size : tensor.shape().dim()) {
            const bool isFixed = size.has_dim_value() && size.dim_value() >= 0;
            const std::string name = size.dim_param().empty() ? "?" : size.dim_param();
            sizes.push_back(isFixed ? std::to_string(size.dim_value()) : name);
        }
    }
    return port;
}

} // namespace

ModelOutline OutlineOnnx(const ModelBytes& bytes) {
    // An OnnxFile would refuse an opset or a type of input that Tenon lacks.
    google::protobuf::Arena arena;
    ::onnx::ModelProto& model = *::onnx::ModelProto::default_instance().New(&arena);
    if (bytes.Size() > INT32_MAX || !model.ParseFromArray(bytes.Data(), static_cast<int>(bytes.Size())) ||
        model.graph().output().empty()) {
        bytes.Fail("the ONNX model is damaged or cut short");
    }
    ModelOutline outline{.inputs = {}, .outputs = {}, .metadata = onnx::ReadMetadata(model)};
    for (const ::onnx::ValueInfoProto* input : onnx::CallersInputs(model.graph())) {
        outline.inputs.push_back(OutlineOfValue(*input));
    }
    std::ranges::transform(model.graph().output(), std::back_inserter(outline.outputs), OutlineOfValue);
    return outline;
}

} // namespace tenon
