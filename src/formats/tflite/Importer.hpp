#pragma once

#include "formats/tflite/TfLiteFile.hpp"
#include "ops/Arguments.hpp"
#include "ops/Builder.hpp"

#include <unordered_map>

namespace tenon::tflite {

/// Builds a graph from a file's operators, one at a time.
class Importer final : public Builder {
public:
    Importer(const TfLiteFile& file, Graph& graph) : Builder(graph, Folding::OfShapes()), file_(file) {}

    void AddInputs(const std::vector<Sizes>& shapes);

    /// Makes an operator the current one.
    void Begin(size_t index);

    void AddOutputs();

    bool HasInput(size_t slot) const { return slot < inputs_.size() && inputs_[slot] != -1; }
    Operand Input(size_t slot);

    /// All that are not left out.
    std::vector<Operand> Inputs();

    /// The elements of an input that must be known at load time.
    std::vector<int64_t> Values(size_t slot, const char* what) { return IntegersOf(Input(slot), what); }

    /// The same for numbers that may be free.
    Sizes FreeValues(size_t slot, const char* what) { return SizesIn(Input(slot), what); }

    /// The same for a shape.
    Sizes Shape(size_t slot, const char* what) { return NoneNegative(FreeValues(slot, what), "a size"); }

    /// The weights of an operator that computes in floats. Early converters stored their signed bytes under the type
    /// UINT8, and TFLite reads all such weights as signed.
    Operand HybridWeights(size_t slot);

    /// The one scale of an input, also if it is of wide integers, or 0.
    float InputScale(size_t slot) const { return HasInput(slot) ? file_.ScaleOf(inputs_[slot]) : 0; }

    /// The scale of one of the operator's inner results, or 0 if the file doesn't give it.
    float IntermediateScale(size_t index) const;

    /// An input that is a variable, for a batch of this size.
    Operand Variable(size_t slot, Size batch);

    /// Gives an input that is a variable its value for later operators, and for the next run.
    void Update(size_t slot, const Operand& value);

    /// The current operator's options, or the defaults if it has none.
    template <typename Table>
    typename Table::NativeTableType Options() const {
        typename Table::NativeTableType options;
        if (operator_->options_type() == OptionsTraits<Table>::enum_value && operator_->options() != nullptr) {
            static_cast<const Table*>(operator_->options())->UnPackTo(&options);
        }
        return options;
    }
    std::vector<uint8_t> CustomOptions() const { return file_.CustomOptionsOf(*operator_); }

    size_t OutputCount() const { return outputs_.size(); }
    TensorInfo OutputType() const { return file_.TypeOf(FirstOutput()); }
    /// It may be stale.
    Dims DeclaredShape() const { return DimsOf(file_.InfoOf(FirstOutput())); }

    /// Makes these the current operator's outputs, converted to the types that the file gives those.
    void Yield(const std::vector<Operand>& results);
    /// The same for its only output, after a fused activation.
    void Yield(Operand result, Activation activation = Activation::None);

    /// Yields what one layer gives.
    template <typename Descriptor>
    void Emit(LayerType type, Descriptor descriptor, std::vector<Operand> inputs,
              Activation activation = Activation::None) {
        Yield(Add(type, std::move(descriptor), std::move(inputs), OutputType()), activation);
    }

    /// Adds the current operator as a layer that the core doesn't know.
    void EmitStandIn();

    /// How messages name the current operator.
    std::string OperatorLabel() const;

private:
    Operand Read(int tensor);
    void Define(int tensor, Operand operand);
    int FirstOutput() const;

    const TfLiteFile& file_;
    std::unordered_map<int, Operand> defined_; // by the file's tensor index
    std::vector<int> variables_;

    const Operator* operator_ = nullptr;
    std::vector<int> inputs_;
    std::vector<int> outputs_;
};

} // namespace tenon::tflite
