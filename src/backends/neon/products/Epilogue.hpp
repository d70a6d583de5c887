#pragma once

#include "neon/elementwise/Program.hpp"

#include <tenon/Elements.hpp>
#include <tenon/TensorPack.hpp>
#include <tenon/backend/Fusion.hpp>

#include <memory>

namespace tenon::neon {

/// How a kernel stores sums as `type`, within `clamp`.
OutputStage StageOf(const ElementType& type, const Clamp& clamp = {});

/// The elementwise layers after an anchor. They run on each part of its result as soon as that is written.
class Epilogue {
public:
    /// `earlier` is that of the same layers with other free sizes, or null.
    Epilogue(const Kernels& kernels, const FusedGroup& group, const Epilogue* earlier = nullptr);

    /// What it needs at the start of the workload's scratch; a multiple of 64.
    size_t ScratchBytes() const { return scratchBytes_; }

    /// Where the anchor is to write.
    std::byte* Target(const TensorPack& pack) const {
        return static_cast<std::byte*>(scratchBytes_ > 0 ? pack.scratch : pack.outputs[target_]);
    }

    /// For elements of the anchor's result. Returns what Program::Run does.
    const std::string* Run(const TensorPack& pack, size_t begin, size_t end) const;

    /// What those elements need of an input that is as large as the result, such as a residual.
    Span<const std::byte> Residual(const TensorPack& pack, size_t begin, size_t end) const {
        return {Displaced(pack.Input<std::byte>(residual_), begin * residualBytes_), (end - begin) * residualBytes_};
    }

    bool HasResidual() const { return residualBytes_ > 0; }

    /// For each element.
    double Nanoseconds() const { return program_ ? program_->Nanoseconds() : 0; }

    bool IsEmpty() const { return !program_; }

private:
    std::shared_ptr<const Program> program_;
    size_t anchorInputs_;
    size_t firstOutput_ = 0; // of the pack's, the first that the program writes
    size_t target_ = 0;
    size_t scratchBytes_ = 0;
    size_t residual_ = 0;      // among the pack's inputs
    size_t residualBytes_ = 0; // of an element
};

} // namespace tenon::neon
