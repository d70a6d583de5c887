#pragma once

#include <DelegateOptions.hpp>
#include <tenon/Model.hpp>

namespace tenon::delegate {

/// Whether the options ask for each layer's outputs, or for a profile.
bool AreRunsWatched(const armnnDelegate::DelegateOptions& options);

/// Runs a model and shows those, as Arm NN does: on standard output, or to the debug callback.
void RunWatched(const Model& model, Span<const PortBuffer> inputs, std::vector<Array>& outputs,
                const armnnDelegate::DelegateOptions& options);

} // namespace tenon::delegate
