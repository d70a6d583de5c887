#include "formats/tenon/TenonFormat.hpp"
#include "graph/Program.hpp"
#include "model/ModelFile.hpp"
#include "model/NamingFile.hpp"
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
/// sizes that the file stores. Throws NeedsExample if even that graph depends on a value.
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

    const PartialChoice last = keeping(false, false);
    for (const PartialChoice& fixed : {keeping(true, true), keeping(false, true)}) {
        try {
            if (fixed != last) {
                return ReadPartlyFree(source, sizes, fixed);
            }
        } catch (const NeedsExample&) {
            continue;
        } catch (const armnn::ParseException&) {
            continue;
        }
    }
    return ReadPartlyFree(source, sizes, last);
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

/// One signature, ready to be written. Throws NeedsExample.
SavedSignature Converted(ModelSource model, const InputShapes& shapes, bool rewrites) {
    const InputSizes sizes(model);
    const PartialChoice given = sizes.With(PartialChoice(sizes.Count()), shapes);
    Graph graph = NamingFile(model.origin, [&] { return ReadToSave(model, sizes, given); });
    if (rewrites) {
        ForEachPlainGraph(graph, [](Graph& plain) { Rewrite(plain, Rewrites::All); });
    }

    const std::vector<Port> declared = std::exchange(model.inputs, InputsAsSaved(graph, sizes, given));
    for (size_t input = 0; shapes.empty() && input < declared.size(); ++input) {
        if (declared[input].freeAxes != model.inputs[input].freeAxes) {
            Log(armnn::LogSeverity::Warning,
                fmt::format("the input '{}' is {}, but the model's layers depend on those sizes. It is saved as {}; "
                            "--shape picks others",
                            Printable(declared[input].name), ToString(declared[input]), ToString(model.inputs[input])));
        }
    }
    return {std::move(graph), std::move(model)};
}

std::string ConvertedBytes(const ModelBytes& bytes, const ModelSource& first, const InputShapes& shapes) {
    try {
        std::vector<SavedSignature> signatures;
        signatures.push_back(Converted(first, shapes, !IsTenonFile(bytes)));
        for (size_t index = 1; index < first.signatures.size(); ++index) {
            signatures.push_back(Converted(OpenModel(bytes, first.signatures[index]), {}, !IsTenonFile(bytes)));
        }
        return WriteTenon(signatures);
    } catch (const NeedsExample& need) {
        Log(armnn::LogSeverity::Warning,
            fmt::format("{} depends on {}, so the model is saved as it is, with all its free sizes, and is read again "
                        "for each such value",
                        need.place, need.size));
        return WriteTenonAround(first.content());
    }
}

} // namespace

void ConvertModel(const std::string& source, const std::string& target, const InputShapes& shapes) {
    const ModelBytes bytes = ModelBytes::Open(source);
    const ModelSource model = OpenModel(bytes);
    RefuseToReplace(model.Files(), {target});
    WriteFiles({{target, ConvertedBytes(bytes, model, shapes)}});
}

} // namespace tenon
