#include "neon/NeonWorkloads.hpp"

#include <tenon/CpuOperators.hpp>

#include <fmt/core.h>

namespace tenon::cpu {
namespace {

void CheckBuffers(const void* input, const TensorInfo& inputInfo, const void* output, const TensorInfo& outputInfo) {
    if (input == nullptr || output == nullptr) {
        throw armnn::InvalidArgumentException("an operator's buffer is null");
    }
    const auto from = reinterpret_cast<uintptr_t>(input);
    const auto to = reinterpret_cast<uintptr_t>(output);
    const bool isApart = from + inputInfo.GetNumBytes() <= to || to + outputInfo.GetNumBytes() <= from;
    const bool isInPlace = from == to && inputInfo.GetNumBytes() == outputInfo.GetNumBytes() &&
                           inputInfo.GetNumElements() == outputInfo.GetNumElements();
    if (!isApart && !isInPlace) {
        throw armnn::InvalidArgumentException(fmt::format(
            "the output {} overlaps the input {}: in place, they must have one address, one shape and one element size",
            ToString(outputInfo), ToString(inputInfo)));
    }
}

} // namespace

struct BinaryOperator::Configuration {
    std::vector<Operand> inputs;
    TensorInfo output;
    std::optional<Workload> workload; ///< none if the output is empty
};

TensorInfo BinaryOperator::Prepare(const BinaryRequest& request) {
    const FusedGroup group = request.Group();
    Configuration configuration{group.inputs, group.outputs[0].info, std::nullopt};
    if (configuration.output.GetNumElements() > 0) {
        configuration.workload = neon::MakeElementwise(neon::Engine::Choose(threads_), group);
    }
    configuration_ = std::make_shared<const Configuration>(std::move(configuration));
    return configuration_->output;
}

void BinaryOperator::Run(const TensorPack& pack) const {
    if (!configuration_) {
        throw armnn::InvalidArgumentException("the operator must be configured before it runs");
    }
    if (pack.inputs.size() != 2 || pack.outputs.size() != 1) {
        throw armnn::InvalidArgumentException(fmt::format(
            "the pack has {} inputs and {} outputs, but must have 2 and 1", pack.inputs.size(), pack.outputs.size()));
    }
    if (const std::optional<Workload>& workload = configuration_->workload) {
        for (size_t slot = 0; slot < 2; ++slot) {
            CheckBuffers(pack.inputs[slot], configuration_->inputs[slot].info, pack.outputs[0], configuration_->output);
        }
        workload->run(pack);
    }
}

void BinaryOperator::Run(const void* left, const void* right, void* output) const {
    const void* const inputs[] = {left, right};
    Run({inputs, {&output, 1}});
}

} // namespace tenon::cpu
