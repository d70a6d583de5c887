#pragma once

#include "ops/Lowerings.hpp"

#include <tenon/backend/Selection.hpp>
#include <tenon/backend/Suppression.hpp>

// The layers that pick by value, and how readers use them. The functions for readers take any type, and their results
// have the sizes that the data gives them.
namespace tenon {

std::vector<Operand> InferTopK(const Layer& layer);
std::vector<Operand> InferNonZero(const Layer& layer);
std::vector<Operand> InferUnique(const Layer& layer);
std::vector<Operand> InferSuppression(const Layer& layer);
Results LowerDetection(Builder& b, const Layer& layer);

/// The values, and their Signed32 places along the axis.
std::array<Operand, 2> PickBest(Builder& b, const Operand& x, size_t axis, Size count, bool wantsLargest);

/// The Signed32 places, in the flattened input, of the elements that are not 0.
Operand PlacesOfNonZero(Builder& b, const Operand& x);

/// The same as Signed64 [count, rank].
Operand CoordinatesOfNonZero(Builder& b, const Operand& x);

/// Of the slices of a tensor along an axis. All but the values are Signed32.
struct Distinct {
    Operand values;
    Operand firstPlaces;
    Operand inverse; ///< which of the values each slice is
    Operand counts;
};
Distinct FindDistinct(Builder& b, const Operand& x, size_t axis, bool isSorted);

/// The outputs of a NonMaxSuppression layer, as they are. `inputs` may be of any real type.
std::vector<Operand> Suppress(Builder& b, NonMaxSuppressionDescriptor descriptor, std::vector<Operand> inputs,
                              Size most);

/// The first `count` rows of a padded result, where `count` is a scalar that may be known only as the model runs.
Operand FirstRows(Builder& b, const Operand& padded, const Operand& count);

} // namespace tenon
