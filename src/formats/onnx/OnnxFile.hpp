#pragma once

#include "formats/import/ModelBytes.hpp"
#include "formats/onnx/TensorTypes.hpp"

#include <onnx/onnx_pb.h>

#include <map>
#include <unordered_map>

namespace tenon::onnx {

using ::onnx::AttributeProto;
using ::onnx::GraphProto;
using ::onnx::NodeProto;
using ::onnx::TensorProto;

/// A parsed model. Its constructor throws ParseException, and the rest any armnn::Exception.
class OnnxFile {
public:
    OnnxFile(const ModelBytes& bytes, bool isText);

    /// Only for messages: it has no bytes.
    const ModelBytes& Place() const { return place_; }
    const ::onnx::ModelProto& Root() const { return model_; }
    const GraphProto& MainGraph() const { return model_.graph(); }
    /// 0 if the model doesn't import the domain.
    int64_t Opset(const std::string& domain = "") const;

    /// Without those that have an initializer.
    const std::vector<Port>& Inputs() const { return inputs_; }
    /// Null unless the file gives it such a type.
    const NarrowType* NarrowTypeOfInput(size_t index) const { return narrowInputs_[index]; }

    /// A constant without an id.
    Operand Decode(const TensorProto& tensor) const;

    /// The model as one file, with the external data of its initializers inside.
    std::string Serialized() const;

private:
    Port PortOf(const ::onnx::ValueInfoProto& input) const;
    /// The elements as the file packs them. Those of a narrow type are bytes, or pairs of bytes.
    Operand Stored(const TensorProto& tensor) const;
    /// Null if the elements are in a typed field.
    std::shared_ptr<const void> RawBytes(const TensorProto& tensor, const TensorInfo& info, size_t size) const;
    void OpenDataOf(const TensorProto& tensor) const;
    const ModelBytes& ExternalFile(const std::string& location) const;

    ModelBytes place_;
    std::shared_ptr<ConstantPool> constants_;
    /// Without an arena, protobuf loses the message that it is making if an allocation fails.
    google::protobuf::Arena arena_;
    ::onnx::ModelProto& model_ = *::onnx::ModelProto::default_instance().New(&arena_);
    std::vector<Port> inputs_;
    std::vector<const NarrowType*> narrowInputs_;
    /// Taken from the initializers, so that a constant in use keeps only itself alive.
    std::unordered_map<const TensorProto*, std::shared_ptr<const std::string>> raw_;
    mutable std::map<std::string, ModelBytes> external_;
};

/// With its domain, unless that is ONNX's own.
std::string FullName(const NodeProto& node);

} // namespace tenon::onnx
