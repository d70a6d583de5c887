#pragma once

#include "graph/Graph.hpp"

#include <tenon/Array.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace tenon {

/// Adds layers in few words, for lowerings and for importers. Each is validated, which throws LayerValidationException.
class Builder {
public:
    Builder() = default;
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;
    virtual ~Builder() = default;

    /// The output has the type of `type` if that is set, and its shape is inferred.
    template <typename Descriptor>
    Operand Add(LayerType layerType, Descriptor descriptor, std::vector<Operand> inputs, const TensorInfo& type = {}) {
        return AddShared(layerType, Share(std::move(descriptor)), std::move(inputs), type);
    }
    Operand AddShared(LayerType layerType, std::shared_ptr<const armnn::BaseDescriptor> descriptor,
                      std::vector<Operand> inputs, TensorInfo type = {});

    Operand Constant(TensorInfo info, std::shared_ptr<const void> elements);
    Operand Constant(Array values);
    Operand Floats(const Dims& dims, const std::vector<float>& values) {
        return Constant(Array::FromReals({ShapeOf(dims), DataType::Float32}, values));
    }
    Operand Scalar(float value) { return Floats({}, {value}); }
    Operand Integers(const Dims& dims, const std::vector<int64_t>& values, DataType type = DataType::Signed32);
    Operand Filled(const Dims& dims, const TensorInfo& type, double value);

    /// Weights in another order, with their output channels first. `source` gives each new element's old place,
    /// or nothing for 0. If there are more channels than before, their scales repeat.
    Operand Rearranged(const Operand& weights, const Dims& dims,
                       const std::function<std::optional<size_t>(size_t)>& source);

    // Each of these returns its input if that would not change.
    Operand Reshape(const Operand& x, const Dims& dims);
    Operand Transpose(const Operand& x, const Dims& axes);
    Operand Slice(const Operand& x, const Dims& begin, const Dims& sizes);
    Operand SliceAxis(const Operand& x, size_t axis, size_t begin, size_t count, size_t step = 1);
    Operand Concat(const std::vector<Operand>& parts, size_t axis);
    Operand Pad(const Operand& x, const armnn::fields::Pairs& amounts);
    Operand BroadcastTo(const Operand& x, const Dims& dims);
    Operand Gather(const Operand& x, size_t axis, const std::vector<int64_t>& indices);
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

protected:
    /// Gives the layer's outputs their ids, validates it and keeps it. Returns the outputs, which may be constants by
    /// then.
    virtual std::vector<Operand> Append(Layer layer) = 0;

private:
    size_t added_ = 0;
};

/// To be called before a table is filled whose length comes from a shape. Throws if it would be past the limits.
void CheckIndexCount(size_t count);

/// A constant's elements. Throws LayerValidationException, with `what` it is for, unless it is one of integers.
std::vector<int64_t> IntegersOf(const Operand& operand, const char* what);

inline Dims DimsOf(const Operand& operand) { return DimsOf(operand.info); }

} // namespace tenon
