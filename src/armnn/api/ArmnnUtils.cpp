#include "ops/Inference.hpp"

#include <armnn/backends/ITensorHandle.hpp>
#include <armnnUtils/FloatingPointConverter.hpp>
#include <armnnUtils/Permute.hpp>
#include <armnnUtils/TensorUtils.hpp>
#include <armnnUtils/Transpose.hpp>
#include <tenon/Elements.hpp>
#include <tenon/backend/Movement.hpp>

#include <algorithm>
#include <cstring>

namespace armnnUtils {
namespace {

armnn::PermutationVector Inverse(const armnn::PermutationVector& mappings) {
    std::vector<unsigned int> inverse(mappings.GetSize());
    for (unsigned int axis = 0; axis < mappings.GetSize(); ++axis) {
        inverse[mappings[axis]] = axis;
    }
    return {inverse.data(), mappings.GetSize()};
}

} // namespace

armnn::TensorShape TransposeTensorShape(const armnn::TensorShape& shape, const armnn::PermutationVector& mappings) {
    if (shape.GetNumDimensions() != mappings.GetSize()) {
        throw armnn::InvalidArgumentException(fmt::format("the permutation has {} dimensions, and the shape {}",
                                                          mappings.GetSize(), shape.GetNumDimensions()));
    }
    tenon::Dims dims;
    for (const unsigned int axis : mappings) {
        dims.push_back(shape[axis]);
    }
    return tenon::ShapeOf(dims);
}

armnn::TensorInfo TransposeTensorShape(const armnn::TensorInfo& info, const armnn::PermutationVector& mappings) {
    armnn::TensorInfo result = info;
    result.SetShape(TransposeTensorShape(info.GetShape(), mappings));
    if (const auto axis = info.GetQuantizationDim()) {
        result.SetQuantizationDim(Inverse(mappings)[axis.value()]);
    }
    return result;
}

void Transpose(const armnn::TensorShape& sourceShape, const armnn::PermutationVector& mappings, const void* source,
               void* target, size_t elementSize) {
    tenon::StridedCopy copy;
    copy.sizes = tenon::DimsOf(TransposeTensorShape(sourceShape, mappings));
    copy.targetStrides = tenon::StridesOf(copy.sizes);
    for (const unsigned int axis : mappings) {
        copy.sourceStrides.push_back(GetNumElementsAfter(sourceShape, axis));
    }
    for (size_t index = 0; index < sourceShape.GetNumElements(); ++index) {
        std::memcpy(static_cast<std::byte*>(target) + index * elementSize,
                    static_cast<const std::byte*>(source) + copy.Locate(index).source * elementSize, elementSize);
    }
}

armnn::TensorShape Permuted(const armnn::TensorShape& shape, const armnn::PermutationVector& mappings) {
    return TransposeTensorShape(shape, Inverse(mappings));
}

armnn::TensorInfo Permuted(const armnn::TensorInfo& info, const armnn::PermutationVector& mappings) {
    return TransposeTensorShape(info, Inverse(mappings));
}

void Permute(const armnn::TensorShape& targetShape, const armnn::PermutationVector& mappings, const void* source,
             void* target, size_t elementSize) {
    Transpose(TransposeTensorShape(targetShape, mappings), Inverse(mappings), source, target, elementSize);
}

void FloatingPointConverter::ConvertFloat32To16(const float* floats, size_t count, void* halves) {
    for (size_t index = 0; index < count; ++index) {
        tenon::ElementType(armnn::DataType::Float16).StoreReal(halves, index, floats[index]);
    }
}

void FloatingPointConverter::ConvertFloat16To32(const void* halves, size_t count, float* floats) {
    for (size_t index = 0; index < count; ++index) {
        floats[index] = tenon::ElementType(armnn::DataType::Float16).LoadReal<float>(halves, index);
    }
}

armnn::TensorShape GetTensorShape(unsigned int batch, unsigned int channels, unsigned int height, unsigned int width,
                                  armnn::DataLayout layout) {
    if (layout != armnn::DataLayout::NHWC && layout != armnn::DataLayout::NCHW) {
        throw armnn::InvalidArgumentException(
            fmt::format("the layout is {}, but must be NHWC or NCHW", NameOf(layout)));
    }
    return tenon::ShapeOf(tenon::InLayout({batch, height, width, channels}, layout).Numbers());
}

armnn::TensorInfo GetTensorInfo(unsigned int batch, unsigned int channels, unsigned int height, unsigned int width,
                                armnn::DataLayout layout, armnn::DataType type) {
    return {GetTensorShape(batch, channels, height, width, layout), type};
}

armnn::TensorInfo GetTensorInfo(unsigned int batch, unsigned int channels, unsigned int depth, unsigned int height,
                                unsigned int width, armnn::DataLayout layout, armnn::DataType type) {
    if (layout == armnn::DataLayout::NDHWC) {
        return {{batch, depth, height, width, channels}, type};
    }
    if (layout == armnn::DataLayout::NCDHW) {
        return {{batch, channels, depth, height, width}, type};
    }
    throw armnn::InvalidArgumentException(fmt::format("the layout is {}, but must be NDHWC or NCDHW", NameOf(layout)));
}

std::unique_ptr<float[]> ToFloatArray(const void* elements, size_t bytes, const armnn::TensorInfo& info) {
    if (bytes != info.GetNumBytes()) {
        throw armnn::InvalidArgumentException(
            fmt::format("there are {} bytes, but {} takes {}", bytes, tenon::ToString(info), info.GetNumBytes()));
    }
    // Integers, such as a bias, are scaled too.
    tenon::ElementType type(info);
    type.offset = info.GetQuantizationOffset();
    const std::vector<float> scales = info.GetQuantizationScales();
    const size_t run = scales.size() > 1 ? GetPerAxisParams(info).first : 1;
    const bool isUnscaled = scales == std::vector{0.0F};
    auto reals = std::make_unique<float[]>(info.GetNumElements());
    for (size_t index = 0; index < info.GetNumElements(); ++index) {
        type.scale = isUnscaled ? 1 : scales[index / run % scales.size()];
        reals[index] = type.LoadReal<float>(elements, index);
    }
    return reals;
}

std::pair<float, float> FindMinMax(armnn::ITensorHandle* tensor) {
    const armnn::TensorInfo& info = tensor->GetTensorInfo();
    if (info.GetNumElements() == 0) {
        throw armnn::InvalidArgumentException("the tensor is empty");
    }
    const auto reals = ToFloatArray(tensor->Map(), info.GetNumBytes(), info);
    const auto [lowest, highest] = std::minmax_element(reals.get(), reals.get() + info.GetNumElements());
    return {*lowest, *highest};
}

armnn::TensorShape ReduceDims(const armnn::TensorShape& shape, unsigned int rank) {
    tenon::Dims dims = tenon::DimsOf(shape);
    while (dims.size() > rank && dims[0] == 1) {
        dims.erase(dims.begin());
    }
    return tenon::ShapeOf(dims);
}

armnn::TensorInfo ReduceDims(const armnn::TensorInfo& info, unsigned int rank) {
    armnn::TensorInfo reduced = info;
    reduced.SetShape(ReduceDims(info.GetShape(), rank));
    return reduced;
}

armnn::TensorShape ExpandDimsToRank(const armnn::TensorShape& shape, unsigned int rank) {
    armnn::TensorShape expanded = shape;
    while (expanded.GetNumDimensions() < rank) {
        expanded = ExpandDims(expanded, 0);
    }
    return expanded;
}

std::vector<unsigned int> SqueezeDims(const armnn::TensorShape& shape) {
    const tenon::Dims dims = tenon::DimsOf(shape);
    std::vector<unsigned int> sizes(dims.begin(), dims.end());
    std::erase(sizes, 1U);
    return sizes;
}

unsigned int GetUnsignedAxis(unsigned int rank, int axis) {
    if (axis < -int64_t{rank} || axis >= int64_t{rank}) {
        throw armnn::InvalidArgumentException(fmt::format("there is no axis {} among {} dimensions", axis, rank));
    }
    return static_cast<unsigned int>(axis) + (axis < 0 ? rank : 0);
}

armnn::TensorShape ExpandDims(const armnn::TensorShape& shape, int axis) {
    tenon::Dims dims = tenon::DimsOf(shape);
    dims.insert(dims.begin() + GetUnsignedAxis(static_cast<unsigned int>(dims.size()) + 1, axis), 1);
    return tenon::ShapeOf(dims);
}

unsigned int GetNumElementsBetween(const armnn::TensorShape& shape, unsigned int first, unsigned int end) {
    unsigned int count = 1;
    for (unsigned int axis = first; axis < end; ++axis) {
        count *= shape[axis];
    }
    return count;
}

unsigned int GetNumElementsAfter(const armnn::TensorShape& shape, unsigned int axis) {
    return GetNumElementsBetween(shape, axis + 1, shape.GetNumDimensions());
}

std::pair<unsigned int, std::vector<float>> GetPerAxisParams(const armnn::TensorInfo& info) {
    if (!info.HasPerAxisQuantization() || !info.GetQuantizationDim()) {
        throw armnn::InvalidArgumentException("the tensor has no scales along an axis");
    }
    return {GetNumElementsAfter(info.GetShape(), info.GetQuantizationDim().value()), info.GetQuantizationScales()};
}

} // namespace armnnUtils
