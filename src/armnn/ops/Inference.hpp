#pragma once

#include <tenon/backend/Layer.hpp>
#include <tenon/backend/Window.hpp>

#include <fmt/core.h>

#include <utility>
#include <vector>

// The operators' `infer` functions, and what they are written with.
namespace tenon {

template <typename... Arguments>
void Require(bool condition, fmt::format_string<Arguments...> reason, Arguments&&... arguments) {
    if (!condition) {
        throw armnn::LayerValidationException(fmt::format(reason, std::forward<Arguments>(arguments)...));
    }
}

/// Refuses a number that was cast to an enumeration and is none of its enumerators.
template <typename Enum>
void RequireKnown(Enum value, const char* what) {
    Require(static_cast<size_t>(value) < std::size(armnn::EnumNames<Enum>), "{} {} is unknown", what,
            static_cast<int>(value));
}

/// The info of a layer's only output: these dims, with its declared type or else with that of `fallback`.
TensorInfo OutputInfo(const Layer& layer, const Dims& dims, const TensorInfo& fallback);

/// The same, for an output that must have the type of input 0. Its scale and offset may differ.
TensorInfo OutputOfInputType(const Layer& layer, const Dims& dims);

/// Whether two types store the same values in the same way, as QAsymmS8 and QSymmS8 do.
bool IsSameKind(DataType left, DataType right);

void RequireFloatOrQuantized(const TensorInfo& info);

/// An image's dims as [N,H,W,C], whatever its layout.
Dims ImageDims(const TensorInfo& info, armnn::DataLayout layout, const char* what);

/// [N,H,W,C] in the order of a layout.
Dims InLayout(const Dims& nhwc, armnn::DataLayout layout);

/// An axis of a tensor, which may count from the end.
size_t AxisOf(int64_t axis, const TensorInfo& info);

/// Checks a window and gives it its output size.
Window Slide(Window window, armnn::OutputShapeRounding rounding = armnn::OutputShapeRounding::Floor);

std::vector<TensorInfo> InferElementwise(const Layer& layer);
std::vector<TensorInfo> InferConvolution(const Layer& layer);
std::vector<TensorInfo> InferPooling(const Layer& layer);
std::vector<TensorInfo> InferMatMul(const Layer& layer);
std::vector<TensorInfo> InferReduction(const Layer& layer);
std::vector<TensorInfo> InferArgMinMax(const Layer& layer);
std::vector<TensorInfo> InferSoftmax(const Layer& layer);
std::vector<TensorInfo> InferConcat(const Layer& layer);
std::vector<TensorInfo> InferPad(const Layer& layer);
std::vector<TensorInfo> InferReshape(const Layer& layer);
std::vector<TensorInfo> InferTranspose(const Layer& layer);
std::vector<TensorInfo> InferStridedSlice(const Layer& layer);
std::vector<TensorInfo> InferTile(const Layer& layer);
std::vector<TensorInfo> InferGather(const Layer& layer);
std::vector<TensorInfo> InferScatter(const Layer& layer);
std::vector<TensorInfo> InferDetection(const Layer& layer);

// Whether a layer has the form that backends are offered.
bool IsPlainMatMul(const Layer& layer);
bool IsBasicReduction(const Layer& layer);

} // namespace tenon
