#pragma once

#include "graph/SizeTable.hpp"

#include <tenon/backend/Layer.hpp>

// How layers carry free sizes.
//
// A TensorInfo and a descriptor hold only numbers. Where a dimension is free, the info leaves it unspecified and
// Operand::formulas has its Size. Where a descriptor's field is, as a Reshape's target may be, the descriptor's
// FreeFields have it. Binding a layer puts numbers in all those places, which is how backends see it.
namespace tenon {

struct FreeShape {
    Sizes sizes;
    Sizes elements = {}; ///< of a small tensor of a fixed shape that is computed from free sizes
};

struct FreeField {
    std::string name;
    Sizes values;
    bool isList = true; ///< or else one number
};

struct FreeFields {
    std::vector<FreeField> list;
};

inline size_t RankOf(const TensorInfo& info) {
    const armnn::TensorShape& shape = info.GetShape();
    return shape.GetDimensionality() == armnn::Dimensionality::Specified ? shape.GetNumDimensions() : 0;
}

inline size_t RankOf(const Operand& tensor) { return RankOf(tensor.info); }

/// Whether each of its sizes is a number or a formula.
inline bool HasCompleteShape(const Operand& tensor) {
    return tensor.formulas || tensor.info.GetShape().AreAllDimensionsSpecified();
}

Sizes SizesOf(const Operand& tensor);
Size CountOf(const Operand& tensor);

/// For what can't be done with free sizes. It goes by Size::Number.
Dims DimsOf(const Operand& tensor);

/// Throws InvalidArgumentException past rank 6, or if a number is not a size of 32 bits.
void SetSizes(Operand& tensor, const Sizes& sizes);

/// As in "Float32[batch,3]".
std::string ToString(const Operand& tensor);

/// Sets a descriptor's field by its name. Throws InvalidArgumentException if the field can't hold a number.
void SetField(armnn::BaseDescriptor& descriptor, const char* name, const Sizes& values);
void SetField(armnn::BaseDescriptor& descriptor, const char* name, Size value);

/// Whether inference and lowering read a field of this name through FieldOf.
bool MayBeFree(std::string_view field);

/// Null unless the field has a free size.
const Sizes* FindFreeField(const armnn::BaseDescriptor& descriptor, std::string_view name);

/// A field that may be free. `stored` is the descriptor's own member.
template <typename Stored>
auto FieldOf(const armnn::BaseDescriptor& descriptor, const char* name, const Stored& stored) {
    const Sizes* free = FindFreeField(descriptor, name);
    if constexpr (std::is_integral_v<Stored>) {
        return free != nullptr ? free->at(0) : Size(stored);
    } else if constexpr (requires { Size(stored.at(0)); }) {
        return free != nullptr ? *free : Sizes(stored.begin(), stored.end());
    } else {
        if (free != nullptr) {
            return *free;
        }
        const auto numbers = std::get<std::vector<int64_t>>(armnn::fields::Encode(stored));
        return Sizes(numbers.begin(), numbers.end());
    }
}

/// Whether a shape or a field is free, and the layer is not bound.
bool HasFreeSizes(const Layer& layer);

/// Adds those of a layer's free sizes that the list lacks.
void CollectFreeSizes(const Layer& layer, Sizes& list);

armnn::TensorShape BoundShape(const Operand& tensor, const SizeValues& values);
Layer Bound(Layer layer, const SizeValues& values);

/// The layer bound to its table's example, which is assumed from then on. Throws NeedsExample.
Layer Assumed(Layer layer);

/// Replaces each of a layer's free sizes, as by its copy in another table.
void ReplaceSizes(Layer& layer, const std::function<Size(Size)>& replacement);

/// Two layers of one graph have the same if they have the same type, descriptor and infos.
std::string DefinitionOf(const Layer& layer);

} // namespace tenon

template <>
struct fmt::formatter<tenon::Operand> : tenon::FormatAsString {};
