#pragma once

#include "Graph.hpp"
#include "TfLiteFile.hpp"

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace tenon::tflite {

/// Builds a graph from a file's operators, one at a time. Each layer is validated as it is added, so the shapes of the
/// current operator's inputs are known.
class Importer {
public:
    /// Adds the inputs.
    explicit Importer(const TfLiteFile& file);

    /// Makes an operator the current one.
    void Begin(size_t index);

    /// Adds the outputs.
    Graph Finish() &&;

    size_t InputCount() const { return inputs_.size(); }
    bool HasInput(size_t slot) const { return slot < inputs_.size() && inputs_[slot] != -1; }
    Operand Input(size_t slot);

    /// All that are not left out.
    std::vector<Operand> Inputs();

    /// The elements of an input that must be a constant of an integer type.
    std::vector<int64_t> Integers(size_t slot, const char* what);

    /// The current operator's options, or the defaults if it has none.
    template <typename Table>
    typename Table::NativeTableType Options() const {
        typename Table::NativeTableType options;
        if (operator_->options_type() == OptionsTraits<Table>::enum_value && operator_->options() != nullptr) {
            static_cast<const Table*>(operator_->options())->UnPackTo(&options);
        }
        return options;
    }

    /// The type and the declared shape of the current operator's output.
    TensorInfo DeclaredOutput() const { return file_.InfoOf(OnlyOutput()); }

    /// Adds the layer that makes the current operator's output, and then its fused activation.
    template <typename Descriptor>
    void Emit(LayerType type, Descriptor descriptor, std::vector<Operand> inputs,
              Activation activation = Activation::None) {
        EmitShared(type, Share(std::move(descriptor)), std::move(inputs), activation);
    }

    /// Adds a layer on the way to that, with an output of the given type.
    Operand AddLayer(LayerType type, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                     std::vector<Operand> inputs, TensorInfo output);

    /// Adds the current operator as a layer that the core doesn't know.
    void EmitStandIn();

    template <typename... Arguments>
    [[noreturn]] void Fail(fmt::format_string<Arguments...> fault, Arguments&&... arguments) const {
        file_.Bytes().Fail("layer {} '{}' ({}): {}", index_, Printable(name_), Printable(file_.NameOf(*operator_)),
                           fmt::format(fault, std::forward<Arguments>(arguments)...));
    }

private:
    void EmitShared(LayerType type, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                    std::vector<Operand> inputs, Activation activation);
    const Layer& Append(Layer layer);
    Operand Read(int tensor);
    void Define(int tensor, Operand operand);
    int OnlyOutput() const;

    const TfLiteFile& file_;
    Graph graph_;
    std::unordered_map<int, Operand> defined_; // by the file's tensor index

    const Operator* operator_ = nullptr;
    size_t index_ = 0;
    std::string name_;
    std::vector<int> inputs_;
    std::vector<int> outputs_;
};

} // namespace tenon::tflite
