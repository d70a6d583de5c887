#pragma once

#include "cl/layers/ProductWeights.hpp"
#include "cl/tuning/Tiling.hpp"

#include <span>

// What all layers that run as kernels/Product.cl have in common.
namespace tenon::opencl {

DataType SumTypeOf(const Layer& layer);

/// What the staging templates would multiply for a layer. Nothing for 16-bit integers, and for floats by bytes.
std::optional<Factors> FactorsOf(const Target& target, const Layer& layer);

/// The output without its last axis.
Extent PixelsOf(const Layer& layer);

/// For a tuning file's keys, since results for one precision don't hold for another.
const char* KeySuffix(const Target& target, const Layer& layer);
std::string KeyOf(const Target& target, const Layer& layer);

/// Defines the macros of Product.cl and its templates, but for those of windows and weights, and RESULT.
void DefineProduct(KernelWriter& writer, const Layer& layer, const ProductShape& shape);

/// For a product in which each pixel reads just the input's pixel of the same number.
void DefineNoWindows(KernelWriter& writer);

/// In the layout of whichever template the work size picks. `word` is as in ProductWeights::ForDirectProduct.
void ReadProductWeights(KernelWriter& writer, const std::vector<ProductWeights>& siblings, const ProductShape& shape,
                        DataType word);

/// Several groups have their channels side by side in the product.
void FinishProduct(KernelWriter writer, std::span<const FusedGroup> groups, const ProductShape& shape, std::string key);

} // namespace tenon::opencl
