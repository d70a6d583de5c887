#pragma once

#include "formats/onnx/OnnxFile.hpp"
#include "ops/FlowBuilder.hpp"
#include "ops/Idioms.hpp"

#include <set>

namespace tenon::onnx {

using Numbers = std::vector<int64_t>;

/// What a name stands for. An optional value that is present is its element.
struct Value {
    enum class Kind { Tensor, Sequence, Absent };

    static Value Of(const Operand& tensor) { return {Kind::Tensor, {tensor}}; }

    /// Throws if it is none.
    const Operand& Tensor() const;

    Kind kind = Kind::Tensor;
    OperandList tensors = {};
    bool isHalf = false;                ///< the file has its floats as Float16
    const NarrowType* narrow = nullptr; ///< the type that the file has them in, if that is one
    const NodeProto* maker = nullptr;   ///< null for an input or an initializer
};
using Values = std::vector<Value>;

/// Turns a model's nodes into layers, and is an operator's view of its node. Whatever input or attribute the operator
/// doesn't ask for is refused. Inside the graph, what the file has as Float16 is Float32.
class Importer final : public FlowBuilder {
public:
    /// Quantized weights stay so, for a quantized layer to find.
    Importer(const OnnxFile& file, Graph& graph)
        : FlowBuilder(graph, {.mostElements = Folding::OfShapes().mostElements, .keepsDequantize = true}),
          file_(file) {}

    /// Fills the graph, for inputs of these shapes. Throws ParseException or NeedsExample.
    void Import(const std::vector<Sizes>& shapes);
    /// Adds the nodes of the main graph, of a branch or of a loop's body, and returns its outputs.
    Values Inline(const GraphProto& graph, const Values& arguments);

    int64_t Opset() const { return file_.Opset(); }

    Operand Input(size_t slot = 0);
    std::optional<Operand> Optional(size_t slot);
    std::vector<Operand> Inputs();

    /// An input that is a shape, an axis or the like, by Builder::Known.
    Operand Known(size_t slot) { return Known(Input(slot)); }
    using FlowBuilder::Known;

    /// An input of any kind.
    Value ValueAt(size_t slot);
    Values ValuesFrom(size_t first);
    /// Any value that this node could read. Throws if there is none of that name.
    Value Find(const std::string& name);
    OperandList Sequence(size_t slot);

    size_t OutputCount() const { return static_cast<size_t>(node_.proto->output_size()); }
    /// Sets the outputs from `first` on, as far as the node has them. An operator returns output 0.
    void SetOutputs(size_t first, const std::vector<Operand>& values);
    /// Sets all outputs, which may be of any kind. What it gives is only for an operator to return.
    Operand Yield(const Values& values);

    /// Null if the node lacks it.
    const AttributeProto* Attribute(const std::string& name, AttributeProto::AttributeType type);
    /// Without a default, it is required.
    int64_t Int(const std::string& name, std::optional<int64_t> otherwise = {});
    bool Flag(const std::string& name, bool otherwise = false);
    float Real(const std::string& name, float otherwise);
    /// The first is the default.
    std::string Choice(const std::string& name, const std::vector<std::string_view>& choices);
    std::optional<Numbers> List(const std::string& name);
    /// What is an attribute in early opsets, and an input in later ones.
    std::optional<Numbers> List(const std::string& name, size_t slot);
    /// The same for a list whose numbers may be free.
    std::optional<Sizes> SizeList(const std::string& name, size_t slot);
    /// Refuses any value but the default.
    void Expect(const std::string& name, int64_t value);
    /// For what has no bearing on the result.
    void Ignore(const std::string& name) { node_.asked.insert(name); }

    Operand Tensor(const TensorProto& tensor);
    /// A scalar of x's type.
    Operand Like(const Operand& x, double value) { return Filled({}, x.info, value); }
    /// A Signed64 scalar.
    Operand Long(Size value) { return SizeTensor({}, {value}, DataType::Signed64); }
    /// As ONNX's Cast: integers wrap, and a Float16 is rounded and then a Float32 again.
    Operand Convert(const Operand& x, DataType type);

    /// The type that the file gives an input, which may be Float16.
    DataType StatedType(size_t slot);
    /// Null unless the file gives the input such a type.
    const NarrowType* NarrowTypeOf(size_t slot) { return ValueAt(slot).narrow; }
    /// Says what type the file gives the node's outputs. Without it, those that are floats have the first float
    /// input's.
    void StateOutputType(DataType type, const NarrowType* narrow = nullptr) {
        node_.outputType = type;
        node_.narrow = narrow;
    }

private:
    void ImportNode(const NodeProto& proto, size_t index);
    void RefuseUnasked() const;
    void NoteNarrowType();
    void NoteHalves();
    Values DeclaredOutputs();

    struct Node {
        const NodeProto* proto = nullptr;
        std::set<std::string> asked = {};
        std::set<size_t> read = {};
        std::set<size_t> written = {};
        std::optional<DataType> outputType = {};
        const NarrowType* narrow = nullptr;
        bool hasYielded = false;
    };

    /// The names of one graph. Its initializers become values when they are first read.
    struct Names {
        std::unordered_map<std::string, Value> values;
        std::unordered_map<std::string, const TensorProto*> initializers;
    };

    const OnnxFile& file_;
    std::vector<Names*> scopes_;                              // the main graph's first
    std::unordered_map<const TensorProto*, Operand> decoded_; // so that all branches share a constant
    Node node_;
};

/// Axes that may count from the end. None may be named twice.
Dims AxesAmong(const Numbers& axes, size_t rank);
/// The axes from `first` up to `end`.
Dims AxesFrom(size_t first, size_t end);
Dims DimsFrom(const Numbers& values, const char* what);

} // namespace tenon::onnx
