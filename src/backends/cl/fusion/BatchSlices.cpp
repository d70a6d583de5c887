#include "cl/fusion/BatchSlices.hpp"

#include "cl/device/Transfers.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/backend/Elementwise.hpp>

#include <algorithm>

namespace tenon::opencl {
namespace {

constexpr size_t kMostSlices = 8;

/// So many kernels take the device about as long as their input's upload.
constexpr size_t kMostSlicedParts = 8;

/// A slice of a part whose result is smaller than the input by more than this would leave the device half idle.
constexpr size_t kMostShrinking = 4;

/// A slice of each tensor starts on a cache line, as the whole does.
constexpr size_t kSliceAlignment = 128;

/// In the parts that run in slices, each tensor is either a constant or is cut.
bool IsCut(const Operand& tensor) { return !tensor.constant; }

bool CanBeCut(const Operand& tensor, size_t slices) {
    const Dims dims = DimsOf(tensor.info);
    return dims.size() > 1 && dims[0] % slices == 0 && tensor.info.GetNumBytes() / slices % kSliceAlignment == 0;
}

bool CanBeCut(Part part, size_t slices) {
    bool allCan = true;
    ForEachOperand(part,
                   [&](const Operand& tensor) { allCan = allCan && (!IsCut(tensor) || CanBeCut(tensor, slices)); });
    return allCan;
}

/// Whether a slice of a layer's result needs only that slice of its inputs, and all of its constants.
bool KeepsSlicesApart(const Layer& layer) {
    const Dims result = DimsOf(layer.Output());
    if (AsElementwise(layer)) {
        return std::ranges::all_of(layer.inputs, [&](const Operand& input) {
            const Dims dims = DimsOf(input.info);
            return IsCut(input) == (!dims.empty() && dims.size() == result.size() && dims[0] != 1);
        });
    }
    if (!IsCut(layer.inputs[0]) || std::ranges::count_if(layer.inputs, IsCut) > 1) {
        return false;
    }
    switch (layer.type) {
    case LayerType::Convolution2d:
    case LayerType::DepthwiseConvolution2d:
    case LayerType::FullyConnected:
    case LayerType::Pooling2d:
    case LayerType::LayerNorm:
        return true;
    case LayerType::Transpose:
    case LayerType::Permute:
        return TargetAxes(layer)[0] == 0;
    case LayerType::Pad:
        return DimsOf(layer.Input())[0] == result[0];
    default:
        return false;
    }
}

bool KeepsSlicesApart(const Part& part) {
    const auto allKeep = [](const std::vector<Layer>& layers) {
        return std::ranges::all_of(layers, [](const Layer& layer) { return KeepsSlicesApart(layer); });
    };
    const auto groupKeeps = [&](const FusedGroup& group) {
        return (!group.anchor || KeepsSlicesApart(*group.anchor)) && allKeep(group.expression);
    };
    return std::ranges::all_of(part.groups, groupKeeps) &&
           std::ranges::all_of(part.transposes, [&](const auto& store) { return allKeep(store.second); });
}

/// The most slices that are large enough, or else 1. The first part must read a tensor that is no constant.
size_t CountSlices(std::span<const Part> parts) {
    const size_t bytes = std::ranges::find_if(parts[0].step.inputs, IsCut)->info.GetNumBytes();
    for (size_t slices = std::min(bytes / kSmallestSliceBytes, kMostSlices); slices > 1; --slices) {
        if (std::ranges::all_of(parts, [&](const Part& part) { return CanBeCut(part, slices); })) {
            return slices;
        }
    }
    return 1;
}

void SetFirstAxis(Operand& tensor, size_t size) {
    Dims dims = DimsOf(tensor.info);
    dims[0] = size;
    tensor.info.SetShape(ShapeOf(dims));
}

/// Takes the tensors in `scratch` from a job's outputs. For each former output, returns where its arguments point now.
std::vector<Argument> MoveToScratch(Job& job, const std::set<TensorId>& scratch) {
    std::vector<Argument> homes;
    for (const Operand& output : std::exchange(job.outputs, {})) {
        const size_t bytes = output.info.GetNumBytes();
        if (scratch.contains(output.id)) {
            homes.push_back({.kind = Argument::Kind::Scratch, .index = job.scratchBytes});
            job.scratchBytes += RoundUp(bytes, kSliceAlignment);
        } else {
            homes.push_back({.kind = Argument::Kind::Output, .index = job.outputs.size(), .sliceBytes = bytes});
            job.outputs.push_back(output);
        }
    }
    return homes;
}

/// Turns a job for one slice into one for all.
void RepeatForSlices(Job& job, size_t slices, const std::set<TensorId>& scratch) {
    const std::vector<Argument> homes = MoveToScratch(job, scratch);
    for (KernelText& kernel : job.kernels) {
        for (Argument& argument : kernel.arguments) {
            if (argument.kind == Argument::Kind::Input && IsCut(job.inputs[argument.index])) {
                argument.sliceBytes = job.inputs[argument.index].info.GetNumBytes();
            } else if (argument.kind == Argument::Kind::Output) {
                const Argument& home = homes[argument.index];
                argument.kind = home.kind;
                argument.index = home.index;
                argument.sliceBytes = home.sliceBytes;
            }
        }
    }
    job.slices = slices;
    for (std::vector<Operand>* tensors : {&job.inputs, &job.outputs}) {
        for (Operand& tensor : *tensors) {
            if (IsCut(tensor)) {
                SetFirstAxis(tensor, DimsOf(tensor.info)[0] * slices);
            }
        }
    }
}

} // namespace

size_t CountSlicedParts(const Gpu& gpu, const SubgraphView& subgraph, std::span<const Part> parts,
                        const ViewSources& views) {
    const auto input = std::ranges::find_if(parts[0].step.inputs, IsCut);
    if (gpu.sharesHostMemory || input == parts[0].step.inputs.end() ||
        std::ranges::count(subgraph.inputs, SourceOf(views, input->id), &Operand::id) == 0) {
        return 0;
    }
    const size_t slices = CountSlices(parts.first(1));
    std::set<TensorId> sliced = {SourceOf(views, input->id)};
    const auto canJoin = [&](const Part& part) {
        const auto isAtHand = [&](const Operand& tensor) {
            return !IsCut(tensor) || sliced.contains(SourceOf(views, tensor.id));
        };
        return std::ranges::all_of(part.step.inputs, isAtHand) && KeepsSlicesApart(part) && CanBeCut(part, slices);
    };
    const auto isLarge = [&](const Part& part) {
        return part.step.outputs[0].info.GetNumElements() >= input->info.GetNumElements() / kMostShrinking;
    };

    size_t count = 0;
    for (const Part& part : parts.first(std::min(parts.size(), kMostSlicedParts))) {
        if (slices == 1 || !canJoin(part) || (count > 0 && !isLarge(part))) {
            break;
        }
        for (const Operand& output : part.step.outputs) {
            sliced.insert(output.id);
        }
        ++count;
    }
    return count;
}

Job WriteInSlices(const Target& target, std::vector<Part> parts, const ViewSources& views,
                  const std::set<TensorId>& scratch) {
    const size_t slices = CountSlices(parts);
    std::vector<Job> jobs;
    for (Part& part : parts) {
        ForEachOperand(part, [&](Operand& tensor) {
            if (IsCut(tensor)) {
                SetFirstAxis(tensor, DimsOf(tensor.info)[0] / slices);
            }
        });
        jobs.push_back(WriteJob(target, part));
    }
    Job job = Concatenate(jobs, views);
    RepeatForSlices(job, slices, scratch);
    return job;
}

} // namespace tenon::opencl
