#pragma once

#include "formats/tflite/Resources.hpp"
#include "formats/tflite/TfLiteFile.hpp"
#include "ops/Arguments.hpp"

#include <set>
#include <unordered_map>

namespace tenon::tflite {

/// What a subgraph takes and gives: a tensor, or the handle of a variable.
struct Value {
    /// Throws for a handle.
    const Operand& Tensor() const;

    Operand tensor = {};
    std::optional<std::string> handle = std::nullopt;
};
using Values = std::vector<Value>;

/// Builds a graph from a file's operators, one at a time.
class Importer final : public FlowBuilder {
public:
    Importer(const TfLiteFile& file, Graph& graph) : FlowBuilder(graph, Folding::OfShapes()), now_{file} {}

    /// Fills the graph, for inputs of these shapes. Throws ParseException or NeedsExample.
    void Import(const std::vector<Sizes>& shapes);

    /// Adds the operators of another subgraph, and returns its outputs.
    std::vector<Value> Inline(int64_t subgraph, const std::vector<Value>& arguments);

    /// Adds a subgraph that runs once. The variables that it assigns become the model's state.
    void Initialize(int64_t subgraph);
    Resources& Variables() { return resources_; }

    const TfLiteFile& File() const { return now_.file; }

    bool HasInput(size_t slot) const { return slot < now_.inputs.size() && now_.inputs[slot] != -1; }
    Operand Input(size_t slot);

    /// All that are not left out.
    std::vector<Operand> Inputs();

    /// The same with handles.
    std::vector<Value> Arguments();

    /// An input that is a shape, an axis or the like, by Builder::Known.
    Operand Known(size_t slot) { return Known(Input(slot)); }
    using FlowBuilder::Known;

    /// The elements of such an input, on which the graph then depends.
    std::vector<int64_t> Values(size_t slot, const char* what) { return IntegersOf(Known(slot), what); }

    /// The same for numbers that may be free.
    Sizes FreeValues(size_t slot, const char* what) { return SizesIn(Known(slot), what); }

    /// The same for a shape.
    Sizes Shape(size_t slot, const char* what) { return NoneNegative(FreeValues(slot, what), "a size"); }

    /// The weights of an operator that computes in floats. Early converters stored their signed bytes under the type
    /// UINT8, and TFLite reads all such weights as signed.
    Operand HybridWeights(size_t slot);

    /// The one scale of an input, also if it is of wide integers, or 0.
    float InputScale(size_t slot) const { return HasInput(slot) ? File().ScaleOf(now_.inputs[slot]) : 0; }

    /// A complex tensor is of floats, with one more axis for the real and the imaginary part.
    bool IsComplexInput(size_t slot) const { return HasInput(slot) && File().IsComplex(now_.inputs[slot]); }
    bool IsComplexOutput() const { return File().IsComplex(FirstOutput()); }

    /// Also for wide integers, whose type has no place for a scale and an offset.
    ElementType QuantizationOfInput(size_t slot) const { return File().QuantizationOf(now_.inputs.at(slot)); }
    ElementType QuantizationOfOutput() const { return File().QuantizationOf(FirstOutput()); }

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
        if (now_.op->options_type() == OptionsTraits<Table>::enum_value && now_.op->options() != nullptr) {
            static_cast<const Table*>(now_.op->options())->UnPackTo(&options);
        }
        return options;
    }
    std::vector<uint8_t> CustomOptions() const { return File().CustomOptionsOf(*now_.op); }

    /// The subgraph that does what the current operator, a composite, stands for.
    int Decomposition() const;

    size_t OutputCount() const { return now_.outputs.size(); }
    TensorInfo OutputType() const { return File().TypeOf(FirstOutput()); }
    /// It may be stale.
    Dims DeclaredShape() const { return DimsOf(File().InfoOf(FirstOutput())); }

    /// Makes these the current operator's outputs, converted to the types that the file gives those.
    void Yield(const std::vector<Operand>& results);
    void YieldValues(const std::vector<Value>& results);
    /// The same for its only output, after a fused activation.
    void Yield(Operand result, Activation activation = Activation::None);

    /// Yields what one layer gives.
    template <typename Descriptor>
    void Emit(LayerType type, Descriptor descriptor, std::vector<Operand> inputs,
              Activation activation = Activation::None) {
        Yield(Add(type, std::move(descriptor), std::move(inputs), OutputType()), activation);
    }

private:
    /// One use of a subgraph, and the place that has been reached in it.
    struct Cursor {
        TfLiteFile file;
        std::unordered_map<int, Value> defined = {}; ///< by the file's tensor index
        size_t depth = 0;

        size_t place = 0;
        const Operator* op = nullptr;
        std::vector<int> inputs = {};
        std::vector<int> outputs = {};
    };

    /// A tensor that lasts from each run to the next.
    struct StateTensor {
        std::string name;
        Operand input;
        std::function<Operand()> last; ///< what a run leaves
    };

    void ImportOperators();
    void ImportOperator(size_t index);
    void EmitStandIn();
    void AddOutputs(bool isWhole);
    Operand AddState(const std::string& name, const TensorInfo& type, const Sizes& sizes,
                     std::function<Operand()> last);
    std::string OperatorLabel() const;

    Value Read(int tensor);
    void Define(int tensor, Value value);
    int FirstOutput() const;

    Cursor now_;
    Resources resources_;
    std::set<int64_t> initializers_; // the subgraphs that have run once
    std::vector<StateTensor> state_;
};

} // namespace tenon::tflite
