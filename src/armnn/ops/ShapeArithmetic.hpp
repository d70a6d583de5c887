#pragma once

#include "graph/FreeSizes.hpp"

// Exporters compute shapes with ordinary operators on small tensors. Where those start from free sizes, their elements
// are followed as formulas, so that the layers which take them as shapes know theirs.
namespace tenon {

/// One element as a size has it. A float is given by its bits.
int64_t ElementAsSize(DataType type, const void* elements, size_t index);

/// The elements of a tensor that is constant or is computed from sizes. A float is given by its bits.
std::optional<Sizes> ElementsOf(const Operand& tensor);

/// That an element is not 0.
Condition IsTrue(Size value);

/// Whether a layer reads elements that are computed from free sizes, and nothing but those and small constants.
bool IsShapeArithmetic(const Layer& layer);

/// The elements of such a layer's only output. Nothing for an operator that is not followed.
std::optional<Sizes> ComputeElements(const Layer& layer);

} // namespace tenon
