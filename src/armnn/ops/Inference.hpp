#pragma once

#include "graph/FreeSizes.hpp"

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

/// A condition that depends on free sizes is noted in their table, and checked for each choice of them.
template <typename... Arguments>
void Require(Condition condition, fmt::format_string<Arguments...> reason, Arguments&&... arguments) {
    const Size truth = condition.Truth();
    if (condition.IsSure() || (truth.IsFree() && truth.GetFormula()->table->IsRequired(truth))) {
        return;
    }
    const std::string text = fmt::format(reason, std::forward<Arguments>(arguments)...);
    if (!truth.IsFree()) {
        throw armnn::LayerValidationException(text);
    }
    SizeTable& table = *truth.GetFormula()->table;
    if (!table.Require(truth, text)) {
        throw armnn::LayerValidationException(table.WithValues(text, table.Example()));
    }
}

/// Refuses a number that was cast to an enumeration and is none of its enumerators.
template <typename Enum>
void RequireKnown(Enum value, const char* what) {
    Require(static_cast<size_t>(value) < std::size(armnn::EnumNames<Enum>), "{} {} is unknown", what,
            static_cast<int>(value));
}

/// A layer's only output: these sizes, with its declared type or else with that of `fallback`.
Operand OutputOf(const Layer& layer, const Sizes& sizes, const TensorInfo& fallback);

/// The same, for an output that must have the type of input 0. Its scale and offset may differ.
Operand OutputOfInputType(const Layer& layer, const Sizes& sizes);

/// The same, for an output that may hold real numbers in any type if input 0 holds them.
Operand OutputOfSameNumbers(const Layer& layer, const Sizes& sizes);

/// Whether two types store the same values in the same way, as QAsymmS8 and QSymmS8 do.
bool IsSameKind(DataType left, DataType right);

/// Whether it is of a float or a quantized type.
bool HoldsReals(const TensorInfo& info);
void RequireFloatOrQuantized(const TensorInfo& info);

/// The shape that two shapes broadcast to by NumPy's rule.
Sizes BroadcastSizes(const Sizes& left, const Sizes& right);

/// An image's sizes as [N,H,W,C], whatever its layout.
Sizes ImageSizes(const Operand& image, armnn::DataLayout layout, const char* what);

/// [N,H,W,C] in the order of a layout.
Sizes InLayout(const Sizes& nhwc, armnn::DataLayout layout);

/// An axis of a tensor, which may count from the end.
size_t AxisOf(int64_t axis, const Operand& tensor);

/// A slice's begin or end, which may count from the end of `size`, brought within bounds.
Size PlaceWithin(Size given, Size size, Size lowest, Size highest);

/// A Window whose sizes may be free.
struct Sliding {
    Size input = 1;
    Size taps = 1;
    size_t stride = 1;
    size_t dilation = 1;
    Size padBefore = 0;
    Size padAfter = 0;
    Size output = 1;

    Size Extent() const { return CountOf(Sizes{taps - 1, dilation}) + 1; }
    Window Numbers() const;
};

/// Checks a window and gives it its output size.
Sliding Slide(Sliding window, armnn::OutputShapeRounding rounding = armnn::OutputShapeRounding::Floor);

/// The same for a pooling, whose last window is dropped if it would start past the image.
Sliding SlidePool(Sliding window, armnn::OutputShapeRounding rounding);

/// The padding with which a window has an output for each `stride` inputs.
Size SamePadding(const Sliding& window);

/// The padding of an image along one axis.
struct Margin {
    Size before = 0;
    Size after = 0;

    bool operator==(const Margin& other) const = default;
};
using Margins = std::vector<Margin>;

/// A descriptor's list of pairs, which may have free sizes. `stored` is its own member.
Margins MarginsOf(const armnn::BaseDescriptor& descriptor, const char* name, const armnn::fields::Pairs& stored);
void SetMargins(armnn::BaseDescriptor& descriptor, const char* name, const Margins& margins);

/// The padding above and below, and then that to the left and the right.
template <typename Descriptor>
std::array<Margin, 2> ImageMargins(const Descriptor& d) {
    return {Margin{FieldOf(d, "PadTop", d.m_PadTop), FieldOf(d, "PadBottom", d.m_PadBottom)},
            Margin{FieldOf(d, "PadLeft", d.m_PadLeft), FieldOf(d, "PadRight", d.m_PadRight)}};
}
void SetImageMargins(armnn::BaseDescriptor& descriptor, Margin y, Margin x);

/// Copies the fields that two kinds of descriptor have in common.
void CopyFields(const armnn::BaseDescriptor& source, armnn::BaseDescriptor& target);

std::vector<Operand> InferElementwise(const Layer& layer);
std::vector<Operand> InferConvolution(const Layer& layer);
std::vector<Operand> InferPooling(const Layer& layer);
std::vector<Operand> InferMatMul(const Layer& layer);
std::vector<Operand> InferReduction(const Layer& layer);
std::vector<Operand> InferArgMinMax(const Layer& layer);
std::vector<Operand> InferSoftmax(const Layer& layer);
std::vector<Operand> InferConcat(const Layer& layer);
std::vector<Operand> InferPad(const Layer& layer);
std::vector<Operand> InferReshape(const Layer& layer);
std::vector<Operand> InferTranspose(const Layer& layer);
std::vector<Operand> InferStridedSlice(const Layer& layer);
std::vector<Operand> InferTile(const Layer& layer);
std::vector<Operand> InferGather(const Layer& layer);
std::vector<Operand> InferScatter(const Layer& layer);
std::vector<Operand> InferDetection(const Layer& layer);
std::vector<Operand> InferResize(const Layer& layer);

/// A Mean or a Reduce layer, with sizes that may be free.
struct Reducing {
    explicit Reducing(const Layer& layer);

    armnn::ReduceOperation operation = armnn::ReduceOperation::Mean;
    bool keepsDims = false;
    std::vector<bool> isReduced; ///< for each dimension of the input
    Size terms = 1;              ///< in each result
};

// Whether a layer has the form that backends are offered.
bool HasPixels(const Layer& convolution);
bool IsPlainMatMul(const Layer& layer);
bool IsBasicReduction(const Layer& layer);

} // namespace tenon
