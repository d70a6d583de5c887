#pragma once

#include "ops/Builder.hpp"

#include <tenon/backend/Random.hpp>

// Random tensors, which are all made of the Random layer's uniform values. With a seed, every run gives the same ones.
namespace tenon {

std::vector<Operand> InferRandom(const Layer& layer);

/// Whether a layer gives other values in each run, and so must not be folded.
bool IsFreshlyRandom(const Layer& layer);

/// Float32 between 0 and 1.
Operand RandomUniform(Builder& b, const Sizes& sizes, std::optional<int64_t> seed);

/// Float32 with the mean 0 and the deviation 1.
Operand RandomNormal(Builder& b, const Sizes& sizes, std::optional<int64_t> seed);

/// For each row of unnormalized log-probabilities, so many classes as Signed32.
Operand RandomClasses(Builder& b, const Operand& logits, Size samples, std::optional<int64_t> seed);

} // namespace tenon
