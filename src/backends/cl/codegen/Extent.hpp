#pragma once

#include <tenon/backend/Layer.hpp>

#include <span>
#include <string>
#include <vector>

namespace tenon::opencl {

/// A count of elements, and what holds for it in every plan of a model. Only `value` differs between plans, so that
/// is the one field which a kernel's text, tiles and weights must not depend on if the count is free.
struct Extent {
    Extent(size_t fixed = 1) : value(fixed), factor(fixed), typical(fixed) {}

    /// A number that is free or not, and of which nothing else is known.
    static Extent Of(size_t value, bool isFree);

    bool IsAlways(size_t number) const { return !isFree && value == number; }

    size_t value;
    size_t factor;  ///< it is always a multiple of this
    size_t typical; ///< what work sizes are chosen for
    bool isFree = false;
};

using Extents = std::vector<Extent>;

Extent operator+(const Extent& left, const Extent& right);
Extent operator*(const Extent& left, const Extent& right);
Extent ProductOf(std::span<const Extent> extents);

Extents ExtentsOf(const Operand& tensor);
inline Extent CountOf(const Operand& tensor) { return ProductOf(ExtentsOf(tensor)); }

/// Whether two shapes are one and the same in every plan, but for leading dimensions of size 1.
bool IsSameSpace(const Extents& left, const Extents& right);

bool HasFreeSize(const Layer& layer);

/// For a tuning file's keys: as in "[1,?,384]", and as in "Float32[1,?,384]".
std::string ShapeKey(const Operand& tensor);
std::string TensorKey(const Operand& tensor);

/// A row-major walk over some of a tensor's elements.
struct View {
    Extents sizes;
    Extents strides; ///< in elements; one that goes backwards wraps around
};

/// How a tensor stretches over a larger one, in the fewest dimensions that serve every plan. There is at least one.
View BroadcastView(const Operand& tensor, const Operand& space);

/// For each dimension of a Transpose's or a Permute's input, the dimension of the output that it becomes.
Dims TargetAxes(const Layer& layer);

/// Where such a layer puts the elements of its input.
View TransposedView(const Layer& layer);

/// The axes of a tensor for which `isWanted` has this value, less those that always have the size 1.
View AxesView(const Operand& tensor, const std::vector<bool>& isWanted, bool value);

} // namespace tenon::opencl
