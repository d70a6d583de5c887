#pragma once

#include "neon/products/Panels.hpp"
#include "neon/products/Stage.hpp"

// What the two stages of the matrix product have in common: GemmStage.cpp and ClippedStage.cpp.
namespace tenon::neon {

/// All of a stage that doesn't depend on a free size.
struct GemmWeights {
    const ProductKernels& kernels;
    size_t mergedPixels;
    int32_t zero; ///< each value of padding, as the kernel reads it
    PanelsWithHeaders panels;
};

std::shared_ptr<const GemmWeights> PackForGemm(const StageRequest& request);

/// On one thread, with all taps.
double NanosecondsOfGemm(const Product& product, const GemmWeights& weights);

/// Whether the inputs must go through ProductKernels::prepare.
bool ConvertsInputs(const ProductKernels& kernels, const ElementType& input);

/// Null for a layer that it doesn't suit.
std::shared_ptr<Stage> MakeClippedStage(const Product& product, const std::shared_ptr<const GemmWeights>& weights);

/// The stage that suits these sizes.
std::shared_ptr<Stage> StageOfPanels(const Product& product, const std::shared_ptr<const GemmWeights>& weights);

} // namespace tenon::neon
