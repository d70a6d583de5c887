#include "neon/products/Epilogue.hpp"

#include "neon/elementwise/ProgramBuilder.hpp"

#include <algorithm>

namespace tenon::neon {

OutputStage StageOf(const ElementType& type, const Clamp& clamp) {
    if (!type.IsQuantized()) {
        return {clamp.lowest, clamp.highest};
    }
    const auto steps = [&](float bound) { return static_cast<float>(type.Quantize(bound) - type.offset); };
    return {steps(clamp.lowest), steps(clamp.highest), type.offset, type.type != DataType::QAsymmU8};
}

Epilogue::Epilogue(const Kernels& kernels, const FusedGroup& group, const Epilogue* earlier)
    : anchorInputs_(group.anchor.value().inputs.size()) {
    if (group.expression.empty()) {
        return;
    }
    const Operand& result = group.anchor.value().outputs[0];
    const std::span<const Operand> sides = std::span(group.inputs).subspan(anchorInputs_);
    for (size_t side = 0; side < sides.size(); ++side) {
        if (sides[side].info.GetNumElements() == result.info.GetNumElements()) {
            residual_ = anchorInputs_ + side;
            residualBytes_ = ElementType(sides[side].info).Size();
        }
    }
    const bool isKept = group.outputs[0].id == result.id;
    firstOutput_ = isKept ? 1 : 0;
    if (earlier != nullptr && ServesAllSizes(sides, result)) {
        program_ = earlier->program_;
    } else {
        std::vector<Operand> inputs = {result};
        inputs.insert(inputs.end(), sides.begin(), sides.end());
        program_ = std::make_shared<const Program>(
            BuildProgram(kernels, group.expression, inputs, std::span(group.outputs).subspan(firstOutput_)));
    }
    if (isKept) {
        return;
    }

    // A result that nobody else reads is overwritten where it is, if an output has room for it.
    target_ = program_->LastOutput();
    if (group.outputs[target_].info.GetNumBytes() != result.info.GetNumBytes()) {
        scratchBytes_ = RoundUp(result.info.GetNumBytes(), kWidestVector);
    }
}

const std::string* Epilogue::Run(const TensorPack& pack, size_t begin, size_t end) const {
    if (!program_) {
        return nullptr;
    }
    const void* inputs[Program::kMostInputs];
    inputs[0] = Target(pack);
    std::copy(pack.inputs.begin() + anchorInputs_, pack.inputs.end(), inputs + 1);
    return program_->Run(inputs, pack.outputs.data() + firstOutput_, begin, end);
}

} // namespace tenon::neon
