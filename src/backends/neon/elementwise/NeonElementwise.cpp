#include "neon/Machine.hpp"
#include "neon/NeonWorkloads.hpp"
#include "neon/elementwise/PlaneScaling.hpp"
#include "neon/elementwise/ProgramBuilder.hpp"
#include "neon/threads/FirstFailure.hpp"

#include <algorithm>

namespace tenon::neon {
namespace {

size_t BytesOf(const std::vector<Operand>& operands) {
    size_t bytes = 0;
    for (const Operand& operand : operands) {
        bytes += operand.info.GetNumBytes();
    }
    return bytes;
}

/// A program names a layer that divides an integer by zero, and takes a constant byte into its tables.
bool NeedsOnlyDefinition(const Layer& layer) {
    const bool mayDivideIntegers = IsIntegerType(layer.Input().GetDataType()) &&
                                   (layer.type == LayerType::Division || layer.type == LayerType::ElementwiseBinary);
    return !mayDivideIntegers && std::ranges::none_of(layer.inputs, [](const Operand& input) {
        return input.constant && input.info.GetNumBytes() == 1;
    });
}

} // namespace

Objection CheckElementwise(const Layer& layer) {
    const std::optional<Elementwise> operation = AsElementwise(layer);
    if (!operation) {
        return "takes no scale for each channel here";
    }
    if (operation->domain == Domain::Float64 && IsTranscendental(operation->op)) {
        return "has no transcendental functions for Float64";
    }
    return std::nullopt;
}

Workload MakeElementwise(const Engine& engine, const FusedGroup& group) {
    // An ordinary store first reads the line that it overwrites, which is wasted if that won't stay in the cache.
    const bool streams = BytesOf(group.inputs) + BytesOf(group.outputs) > machine::L3Bytes();
    if (std::optional<Workload> scaling = streams ? std::nullopt : TryToScalePlanes(engine, group)) {
        return std::move(*scaling);
    }
    Program program = BuildProgram(*engine.kernels, group.expression, group.inputs, group.outputs, streams);

    // Ranges are of the flat output, so that any shape fills all threads and whole vectors.
    const size_t count = group.outputs[0].info.GetNumElements();
    const Split split(count, engine.scheduler->Engage(program.Nanoseconds() * static_cast<double>(count)), kBlock);
    auto run = [engine, split, program = std::move(program)](const TensorPack& pack) {
        FirstFailure failure;
        engine.scheduler->Run(split.threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            failure.Note(program.Run(pack.inputs.data(), pack.outputs.data(), split.Begin(task), split.End(task)));
        });
        failure.ThrowIfAny();
    };
    return {.name = WorkloadName("Neon", group),
            .run = std::move(run),
            .servesEqualLayers = std::ranges::all_of(group.expression, NeedsOnlyDefinition)};
}

} // namespace tenon::neon
