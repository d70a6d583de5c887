#pragma once

#include "ops/Folding.hpp"
#include "ops/Inference.hpp"

#include <tenon/Array.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace tenon {

/// Adds layers to a graph in few words, for readers, rewrites and lowerings. Each is validated as it comes, which
/// throws LayerValidationException, so the shape of what it gives is known. A result may be a constant, as `Folding`
/// allows, and a small one that is computed from free sizes has its elements as formulas.
class Builder {
public:
    Builder(Graph& graph, const Folding& folding) : graph_(graph), folding_(folding) {}
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;
    virtual ~Builder() = default;

    /// Says which layer, or which of a file's operators, the next layers stand for.
    void StandFor(const Layer& whole);
    void SetPlace(size_t index, std::string name);
    size_t Index() const { return place_.index; }
    const std::string& Name() const { return place_.name; }

    /// Starts the reasons of what has been required of free sizes since the last call with a label.
    void NameRequirements(const std::function<std::string()>& label) { graph_.sizes->NameLayer(label); }

    /// The input has the port's type and these sizes.
    Operand AddInput(const Port& port, const Sizes& sizes, size_t index, bool isState = false);
    void AddOutput(const Operand& tensor, const Port& port, size_t index, bool isState = false);

    /// The output has the type of `type` if that is set, and its shape is inferred.
    template <typename Descriptor>
    Operand Add(LayerType layerType, Descriptor descriptor, std::vector<Operand> inputs, const TensorInfo& type = {}) {
        return AddShared(layerType, Share(std::move(descriptor)), std::move(inputs), type);
    }
    Operand AddShared(LayerType layerType, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                      std::vector<Operand> inputs, TensorInfo type = {});

    /// For a layer with any number of outputs, whose infos are declared or unset.
    virtual std::vector<Operand> Append(Layer layer);

    Operand Constant(TensorInfo info, std::shared_ptr<const void> elements);
    Operand Constant(Array values);
    Operand Floats(const Dims& dims, const std::vector<float>& values) {
        return Constant(Array::FromReals({ShapeOf(dims), DataType::Float32}, values));
    }
    Operand Scalar(float value) { return Floats({}, {value}); }
    Operand Integers(const Dims& dims, const std::vector<int64_t>& values, DataType type = DataType::Signed32);
    Operand Filled(const Sizes& sizes, const TensorInfo& type, double value);

    /// A small tensor of integers that may be free.
    Operand SizeTensor(const Dims& dims, const Sizes& values, DataType type = DataType::Signed32);

    /// A small tensor with its elements as sizes, for SizesIn. A reader makes those that only a run knows new free
    /// sizes. Elsewhere such a tensor stays as it is.
    virtual Operand Known(const Operand& x) { return x; }

    /// A small tensor as a constant, by Known and Size::Number.
    Operand AsNumbers(const Operand& x);

    /// 0, 1, 2 and so on.
    Operand Counting(Size count, DataType type = DataType::Signed32);

    /// Weights in another order, with their output channels first. `source` gives each new element's old place, or
    /// nothing for 0. If there are more channels than before, their scales repeat. `order` must name all that `source`
    /// depends on besides the shapes, since the result is made once for a model.
    Operand Rearranged(const Operand& weights, const Dims& dims, const std::string& order,
                       const std::function<std::optional<size_t>(size_t)>& source);

    // Each of these returns its input if that would not change.
    Operand Reshape(const Operand& x, const Sizes& sizes);
    Operand Transpose(const Operand& x, const Dims& axes);
    Operand Slice(const Operand& x, const Sizes& begin, const Sizes& sizes);
    Operand SliceAxis(const Operand& x, size_t axis, Size begin, Size count, size_t step = 1);
    Operand Concat(const std::vector<Operand>& parts, size_t axis);
    Operand Pad(const Operand& x, const Margins& margins);
    Operand PadAxis(const Operand& x, size_t axis, Size before, Size after);
    Operand BroadcastTo(const Operand& x, const Sizes& sizes);
    Operand Gather(const Operand& x, size_t axis, const std::vector<int64_t>& indices);
    Operand Gather(const Operand& x, size_t axis, const Operand& indices);
    Operand Cast(const Operand& x, const TensorInfo& type);

    /// The same real numbers in another type.
    Operand As(const Operand& x, const TensorInfo& type);
    /// In the type that they are computed in, which is Float32 for all but Float64.
    Operand ToFloat(const Operand& x);
    /// A Float32 as a Float64 if `other` is one, so that a formula's constants suit both. Any other stays as it is.
    Operand Widened(const Operand& x, const Operand& other);

    /// Between a layout and the one with the same dimensions and the channels last.
    Operand ToChannelsLast(const Operand& x, armnn::DataLayout layout);
    Operand ToLayout(const Operand& x, armnn::DataLayout layout);

    /// Integers wrap, and a Float32 beside a Float64 is widened.
    Operand Binary(armnn::BinaryOperation operation, const Operand& a, const Operand& b);
    Operand Plus(const Operand& a, const Operand& b) { return Binary(armnn::BinaryOperation::Add, a, b); }
    Operand Minus(const Operand& a, const Operand& b) { return Binary(armnn::BinaryOperation::Sub, a, b); }
    Operand Times(const Operand& a, const Operand& b) { return Binary(armnn::BinaryOperation::Mul, a, b); }
    Operand Over(const Operand& a, const Operand& b) { return Binary(armnn::BinaryOperation::Div, a, b); }
    Operand Unary(armnn::UnaryOperation operation, const Operand& x);
    Operand Activate(const armnn::ActivationDescriptor& function, const Operand& x) {
        return Add(LayerType::Activation, function, {x});
    }

    /// The axes stay, with the size 1.
    Operand Reduce(armnn::ReduceOperation operation, const Operand& x, const Dims& axes);

    /// x times the transpose of weights that are [outputs, inputs].
    Operand Dense(const Operand& x, const Operand& weights, const std::optional<Operand>& bias = {},
                  const TensorInfo& type = {});

    ConstantPool& Constants() const { return *graph_.constants; }

protected:
    /// Counts towards the limit on layers, which so bounds all the work that a file can ask for.
    void CountLayer();

    /// Gives a layer its place and its outputs their ids.
    void Place(Layer& layer);

    /// The same, and validates it.
    void Prepare(Layer& layer);

    /// If it returns true, the layer's outputs have been replaced by constants or formulas, and it is not needed.
    bool TryToFoldNow(Layer& layer);

    virtual void Keep(Layer layer) { graph_.layers.push_back(std::move(layer)); }

private:
    Operand AddPort(Layer layer, const Port& port, bool isState);
    std::optional<Operand> FollowElements(const Layer& layer);

    Graph& graph_;
    Folding folding_;
    Layer place_;
    size_t added_ = 0;
};

armnn::ReshapeDescriptor ReshapeTo(const Sizes& sizes);

/// The descriptor that joins tensors of one rank, in order, along an axis.
armnn::OriginsDescriptor ConcatAlong(const std::vector<Operand>& parts, size_t axis);

/// To be called before a table is filled whose length comes from a shape. Throws if it would be past the limits.
void CheckIndexCount(size_t count);

} // namespace tenon
