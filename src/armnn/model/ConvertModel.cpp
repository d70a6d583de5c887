#include "formats/tenon/TenonFormat.hpp"
#include "model/ModelFile.hpp"
#include "rewrite/Optimize.hpp"
#include "rewrite/Passes.hpp"
#include "system/Log.hpp"

#include <tenon/Files.hpp>

#include <algorithm>

namespace tenon {
namespace {

/// The graph in which the sizes that `fixed` lacks are free. Throws NeedsExample if it depends on their values.
Graph ReadPartlyFree(const ModelSource& source, const InputSizes& sizes, const PartialChoice& fixed) {
    Graph empty{.origin = source.origin,
                .sizes = std::make_shared<SizeTable>(sizes.Names(), std::nullopt),
                .constants = source.constants};
    Sizes values;
    for (size_t size = 0; size < sizes.Count(); ++size) {
        values.push_back(fixed[size] ? Size(*fixed[size]) : empty.sizes->Named(size));
    }
    Graph graph = source.read(std::move(empty), sizes.Shapes(values));
    CheckPorts(graph);
    return graph;
}

/// As much stays free as can: first with a batch that the file doesn't declare free, then without, and at last with the
/// sizes that the file stores.
Graph ReadToSave(const ModelSource& source, const InputSizes& sizes, const PartialChoice& given) {
    const PartialChoice stored = sizes.Stored();
    const auto keeping = [&](bool keepsBatch, bool keepsDeclared) {
        PartialChoice fixed = given;
        for (size_t size = 0; size < sizes.Count(); ++size) {
            const bool staysFree = sizes.IsDeclared(size) ? keepsDeclared : keepsBatch && sizes.IsBatch(size);
            fixed[size] = given[size] || staysFree ? given[size] : stored[size];
        }
        return fixed;
    };

    std::string reason;
    for (const PartialChoice& fixed : {keeping(true, true), keeping(false, true), keeping(false, false)}) {
        try {
            return ReadPartlyFree(source, sizes, fixed);
        } catch (const NeedsExample& need) {
            reason = fmt::format("{} depends on the value of {}", need.place, need.size);
        } catch (const armnn::ParseException&) {
            if (fixed == keeping(false, false)) {
                throw;
            }
        }
    }
    throw armnn::InvalidArgumentException(
        WithOrigin(source.origin, fmt::format("{}, so that can't stay free: set it with --shape NAME=SIZE", reason)));
}

/// The source's inputs with only those axes free that the graph has so.
std::vector<Port> InputsAsSaved(const Graph& graph, const InputSizes& sizes, const PartialChoice& given) {
    const PartialChoice stored = sizes.Stored();
    SizeChoice defaults;
    for (size_t size = 0; size < sizes.Count(); ++size) {
        defaults.push_back(given[size].value_or(stored[size].value_or(1)));
    }
    std::vector<Port> inputs = sizes.Ports(defaults);
    const std::vector<const Layer*> layers = PortLayers(graph, LayerType::Input);
    for (size_t input = 0; input < inputs.size(); ++input) {
        const Operand& tensor = layers[input]->outputs[0];
        std::erase_if(inputs[input].freeAxes, [&](size_t axis) { return !tensor.IsFree(axis); });
        inputs[input].takesAnyBatch &= tensor.IsFree(0);
    }
    return inputs;
}

} // namespace

void ConvertModel(const std::string& source, const std::string& target, const InputShapes& shapes) {
    const ModelBytes bytes = ModelBytes::Open(source);
    ModelSource model = OpenModel(bytes);
    RefuseToReplace(model.Files(), {target});
    const InputSizes sizes(model);
    const PartialChoice given = sizes.With(PartialChoice(sizes.Count()), shapes);
    Graph graph = NamingShortage(source, [&] { return ReadToSave(model, sizes, given); });
    if (!IsTenonFile(bytes)) {
        Rewrite(graph, Rewrites::All);
    }

    const std::vector<Port> declared = std::exchange(model.inputs, InputsAsSaved(graph, sizes, given));
    WriteFiles({{target, WriteTenon(std::move(graph), model)}});
    for (size_t input = 0; shapes.empty() && input < declared.size(); ++input) {
        if (declared[input].freeAxes != model.inputs[input].freeAxes) {
            Log(armnn::LogSeverity::Warning,
                fmt::format("the input '{}' is {}, but the model's layers depend on those sizes. It is saved as {}; "
                            "--shape picks others",
                            Printable(declared[input].name), ToString(declared[input]), ToString(model.inputs[input])));
        }
    }
}

} // namespace tenon
