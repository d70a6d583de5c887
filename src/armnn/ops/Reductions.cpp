#include "ops/Inference.hpp"

#include <tenon/backend/Pooling.hpp>

#include <cmath>

// Layers that work along axes: Mean, Reduce, ArgMinMax and Softmax.
namespace tenon {

Reducing::Reducing(const Layer& layer) {
    const bool isMean = layer.type == LayerType::Mean;
    const std::vector<unsigned int>& axes =
        isMean ? layer.Parameters<armnn::MeanDescriptor>().m_Axis : layer.Parameters<armnn::ReduceDescriptor>().m_vAxis;
    keepsDims = isMean ? layer.Parameters<armnn::MeanDescriptor>().m_KeepDims
                       : layer.Parameters<armnn::ReduceDescriptor>().m_KeepDims;
    if (!isMean) {
        operation = layer.Parameters<armnn::ReduceDescriptor>().m_ReduceOperation;
    }
    const Sizes sizes = SizesOf(layer.inputs[0]);
    isReduced.assign(sizes.size(), axes.empty());
    for (const unsigned int axis : axes) {
        isReduced[AxisOf(axis, layer.inputs[0])] = true;
    }
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        terms = isReduced[axis] ? terms * sizes[axis] : terms;
    }
}

Reduction::Reduction(const Layer& layer) {
    Reducing reducing(layer);
    operation = reducing.operation;
    isReduced = std::move(reducing.isReduced);
    terms = static_cast<size_t>(reducing.terms.Number());
}

bool IsBasicReduction(const Layer& layer) {
    const Reducing reduction(layer);
    return reduction.operation <= armnn::ReduceOperation::Mean && !IsIntegerType(layer.Input().GetDataType()) &&
           !IsZeroNow(reduction.terms);
}

std::vector<Operand> InferReduction(const Layer& layer) {
    Require(layer.Input().GetDataType() != DataType::Boolean, "the input is Boolean, but must be of numbers");
    const Reducing reduction(layer);
    RequireKnown(reduction.operation, "the operation");
    const Sizes input = SizesOf(layer.inputs[0]);
    Sizes sizes;
    for (size_t axis = 0; axis < input.size(); ++axis) {
        if (!reduction.isReduced[axis] || reduction.keepsDims) {
            sizes.push_back(reduction.isReduced[axis] ? 1 : input[axis]);
        }
    }
    return {OutputOfInputType(layer, sizes)};
}

size_t AxisOf(const Layer& layer) {
    return AxisOf(layer.type == LayerType::ArgMinMax ? layer.Parameters<armnn::ArgMinMaxDescriptor>().m_Axis
                                                     : layer.Parameters<armnn::SoftmaxDescriptor>().m_Axis,
                  layer.inputs[0]);
}

std::vector<Operand> InferArgMinMax(const Layer& layer) {
    const auto& descriptor = layer.Parameters<armnn::ArgMinMaxDescriptor>();
    RequireKnown(descriptor.m_Function, "the function");
    Sizes sizes = SizesOf(layer.inputs[0]);
    const size_t axis = AxisOf(layer);
    Require((sizes[axis] > 0) & (sizes[axis] <= INT32_MAX), "the input {} must have 1 to 2^31 - 1 values along axis {}",
            sizes, axis);
    sizes.erase(sizes.begin() + static_cast<ptrdiff_t>(axis));
    const Operand output = OutputOf(layer, sizes, {{1}, descriptor.m_Output_Type});
    const DataType type = output.info.GetDataType();
    Require(type == DataType::Signed32 || type == DataType::Signed64,
            "the output is {}, but must be Signed32 or Signed64", NameOf(type));
    return {output};
}

std::vector<Operand> InferSoftmax(const Layer& layer) {
    RequireFloatOrQuantized(layer.Input());
    Require(std::isfinite(layer.Parameters<armnn::SoftmaxDescriptor>().m_Beta), "beta is not finite");
    AxisOf(layer);
    return {OutputOfInputType(layer, SizesOf(layer.inputs[0]))};
}

} // namespace tenon
