#include "cl/device/ClMemory.hpp"
#include "cl/device/ContextState.hpp"
#include "cl/device/Launcher.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/gpu/Operators.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon::gpu {

using namespace opencl;

struct Kernel::Built {
    /// One of the kernel's inputs: a constant, or else one of the caller's buffers.
    struct Source {
        cl::Buffer constant;
        size_t port = 0;
    };

    void CheckBuffers(const std::vector<cl_mem>& inputBuffers, const std::vector<cl_mem>& outputBuffers) const {
        const Gpu& gpu = *context.State().gpu;
        for (size_t port = 0; port < inputs.size(); ++port) {
            CallersBuffer(gpu, inputBuffers[port], inputs[port].info.GetNumBytes());
        }
        for (size_t port = 0; port < outputs.size(); ++port) {
            const TensorInfo& info = outputs[port].info;
            CallersBuffer(gpu, outputBuffers[port], info.GetNumBytes());
            bool isClear = std::ranges::count(outputBuffers, outputBuffers[port]) == 1;
            for (size_t other = 0; other < inputs.size(); ++other) {
                const bool isAlike = inputs[other].info.GetNumBytes() == info.GetNumBytes() &&
                                     inputs[other].info.GetNumElements() == info.GetNumElements();
                isClear = isClear && (inputBuffers[other] != outputBuffers[port] || (isAlike && !hasRoot));
            }
            if (!isClear) {
                throw armnn::InvalidArgumentException(
                    fmt::format("the buffer of output {} is also that of a tensor that it can't replace", port));
            }
        }
    }

    Context context;
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    bool hasRoot;
    std::string source = {};
    std::vector<Source> sources = {};
    std::shared_ptr<const Launcher> launcher = nullptr; ///< null if the outputs are empty
};

Kernel::Kernel(const Context& context, const FusedGroup& group, const std::vector<Tensor>& inputs) {
    const auto built = std::make_shared<Built>(Built{context, inputs, group.outputs, group.anchor.has_value()});
    built_ = built;
    if (group.outputs[0].info.GetNumElements() == 0) {
        return;
    }
    const std::shared_ptr<const Gpu>& gpu = context.State().gpu;
    const Job job = WriteJob({gpu}, group);
    KernelRequest request = RequestFor(*gpu, job);
    WithErrorNames([&] {
        ProgramCache cache;
        built->launcher =
            std::make_shared<const Launcher>(*gpu, WeightStore(), job, opencl::Build(*gpu, cache, {&request, 1}));
        for (const Operand& input : job.inputs) {
            Built::Source& source = built->sources.emplace_back();
            if (input.constant) {
                source.constant = cl::Buffer(gpu->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                             input.info.GetNumBytes(), const_cast<void*>(input.constant.get()));
            } else {
                source.port = static_cast<size_t>(std::ranges::find(inputs, input.id, &Tensor::id) - inputs.begin());
            }
        }
    });
    built->source = SourceOf({&request, 1});
}

const std::string& Kernel::Source() const { return built_->source; }

void Kernel::Run(const std::vector<cl_mem>& inputs, const std::vector<cl_mem>& outputs) const {
    const Built& built = *built_;
    if (inputs.size() != built.inputs.size() || outputs.size() != built.outputs.size()) {
        throw armnn::InvalidArgumentException(
            fmt::format("the kernel has {} inputs and {} outputs, but {} and {} were given", built.inputs.size(),
                        built.outputs.size(), inputs.size(), outputs.size()));
    }
    if (!built.launcher) {
        return;
    }
    std::vector<const void*> sources(built.sources.size());
    std::ranges::transform(built.sources, sources.begin(), [&](const Built::Source& source) {
        return source.constant() != nullptr ? source.constant() : inputs[source.port];
    });
    const std::vector<void*> targets(outputs.begin(), outputs.end());

    ContextState& state = built.context.State();
    WithErrorNames([&] {
        built.CheckBuffers(inputs, outputs);
        const std::scoped_lock lock(state.mutex);
        built.launcher->Enqueue(state.stream, {sources, targets, AsBuffer});
        if (built.launcher->CanFail()) {
            state.stream.Wait();
        }
    });
}

TensorInfo BinaryOperator::Prepare(const Context& context, const BinaryRequest& request) {
    FusedGroup group = request.Group();
    Sketch sketch(context);
    std::vector<Tensor> operands = {sketch.Input(group.inputs[0].info), sketch.Input(group.inputs[1].info)};
    for (Layer& layer : group.expression) {
        layer.inputs = operands;
        operands = {sketch.Create(layer)};
    }
    sketch.Output(operands[0]);
    kernel_ = sketch.Build();
    return operands[0].info;
}

void BinaryOperator::Run(cl_mem left, cl_mem right, cl_mem output) const {
    if (!kernel_) {
        throw armnn::InvalidArgumentException("the operator must be configured before it runs");
    }
    kernel_->Run({left, right}, {output});
}

} // namespace tenon::gpu
