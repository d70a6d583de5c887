#pragma once

#include "TfLiteSchema_generated.h"
#include "formats/import/FlatBuffers.hpp"

#include <tenon/Elements.hpp>

#include <memory>
#include <string>
#include <vector>

namespace tenon::tflite {

/// One subgraph of a verified model, with every index checked as it is followed. Faults throw ParseException.
class TfLiteFile {
public:
    /// The first subgraph.
    explicit TfLiteFile(ModelBytes bytes);

    TfLiteFile WithSubgraph(int64_t index) const;
    size_t SubgraphIndex() const { return subgraphIndex_; }

    /// "serving_default" comes first, or else one of the first subgraph.
    std::vector<const Signature*> Signatures() const;
    TfLiteFile WithSignature(const Signature& signature) const;

    const ModelBytes& Bytes() const { return bytes_; }
    const Model& Root() const { return *model_; }
    const Subgraph& Main() const { return *subgraph_; }

    size_t OperatorCount() const { return subgraph_->operators() == nullptr ? 0 : subgraph_->operators()->size(); }
    const Operator& OperatorAt(size_t index) const { return At(subgraph_->operators(), index, "operator"); }
    bool IsCustom(const Operator& op) const;

    /// With " (COMPLEX)" for an operator of real numbers that is used on complex ones.
    std::string NameOf(const Operator& op) const;
    std::vector<uint8_t> CustomOptionsOf(const Operator& op) const;

    std::string TensorName(int tensor) const;
    std::string TensorLabel(int tensor) const;

    /// The type and quantization, without a shape.
    TensorInfo TypeOf(int tensor) const;

    /// The same with the declared shape.
    TensorInfo InfoOf(int tensor) const;

    /// The scale of a tensor of wide integers, which its type has no place for; 0 if it has none.
    float ScaleOf(int tensor) const;
    /// The same with its type and its offset.
    ElementType QuantizationOf(int tensor) const;

    /// Null unless it is a constant that is quantized in blocks. The type of one is that of its plain integers.
    const Blockwise* BlocksOf(int tensor) const;

    /// Its info has a last axis of 2 that the file doesn't give it.
    bool IsComplex(int tensor) const;
    bool IsVariable(int tensor) const { return TensorAt(tensor).is_variable(); }

    std::vector<Port> Inputs() const;
    /// Without their infos.
    std::vector<Port> Outputs() const;

    /// A buffer's bytes, in the FlatBuffer or after it.
    std::string_view BufferAt(size_t index) const;

    /// Null if the file has no elements for it. A sparse one is made dense, and integers of under 8 bits become bytes.
    std::shared_ptr<const void> ConstantOf(int tensor) const;

private:
    template <typename Table>
    const Table& At(const flatbuffers::Vector<flatbuffers::Offset<Table>>* tables, size_t index,
                    const char* what) const {
        if (tables == nullptr || index >= tables->size()) {
            bytes_.Fail("the model is damaged: it has no {} {}", what, static_cast<ptrdiff_t>(index));
        }
        return *tables->Get(static_cast<flatbuffers::uoffset_t>(index));
    }

    const Tensor& TensorAt(int tensor) const { return At(subgraph_->tensors(), static_cast<size_t>(tensor), "tensor"); }
    std::vector<Port> PortsOf(const flatbuffers::Vector<int>* tensors, bool areInputs) const;
    int CodeOf(const Operator& op) const;
    DataType StoredType(int tensor) const;
    void RequireWithinFile(size_t offset, size_t size) const;

    ModelBytes bytes_;
    const Model* model_ = nullptr;
    const Subgraph* subgraph_ = nullptr;
    size_t subgraphIndex_ = 0;
    const Signature* signature_ = nullptr;
};

} // namespace tenon::tflite
