#pragma once

#include "ops/Lowerings.hpp"

#include <tenon/backend/Recurrent.hpp>

#include <map>

namespace tenon {

using RecurrentInputs = std::map<RecurrentInput, Operand>;

/// Adds a Recurrent layer, and returns its outputs. It sets the descriptor's `inputs`.
Results Recur(Builder& b, RecurrentDescriptor descriptor, const RecurrentInputs& inputs);

/// For a sequence of one step and no mask: that step's layers. Returns the next states. The hidden one may have another
/// size than before, so that the caller can project it.
Results RecurOnce(Builder& b, RecurrentDescriptor descriptor, RecurrentInputs inputs);

/// A fused activation of TFLite, or an LstmDescriptor's m_ActivationFunc.
GateActivation ActivationNumbered(uint32_t number);

/// Matrices one below the other, as the weights of a product of floats. Large ones of int8 stay so.
Operand StackedWeights(Builder& b, const std::vector<Operand>& matrices);

size_t RecurrentInputCount(const Layer& layer);
size_t RecurrentOutputCount(const Layer& layer);
std::vector<Operand> InferRecurrent(const Layer& layer);

/// For a backend without a kernel: the layers of each step in turn.
Results LowerRecurrent(Builder& b, const Layer& layer);

/// Whether it is a Recurrent layer that may have so many steps that any fast backend's kernel beats another's parts.
bool IsLongRecurrence(const Layer& layer);

} // namespace tenon
