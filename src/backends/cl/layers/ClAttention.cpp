#include "KernelFiles.hpp"
#include "cl/codegen/ExpressionText.hpp"
#include "cl/layers/ClJobs.hpp"

#include <fmt/core.h>

namespace tenon::opencl {
namespace {

void ReadFactor(KernelWriter& writer, const char* name, const char* flag, const Operand& tensor, size_t width) {
    writer.Read(name, tensor, width);
    writer.DefineFlag(flag, tensor.info.GetDataType() == DataType::Float16);
}

/// Defines KEY_PLACE(index) for an index into [group][depth][key], and FOUR_OF_KEY(place, d) for the 4 elements that
/// start `d` further along the depth.
void ReadKeys(KernelWriter& writer, const Layer& product, const std::optional<Layer>& transpose) {
    if (!transpose) {
        ReadFactor(writer, "keys", "KEYS_ARE_HALVES", product.inputs[1], 1);
        writer.Define("KEY_PLACE(index)", "(index)");
        writer.Define("ONE_OF_KEY(place, d)", "LOAD_keys(place + (d) * KEYS)");
        writer.Define("FOUR_OF_KEY(p, d)",
                      "(float4)(ONE_OF_KEY(p, d), ONE_OF_KEY(p, d + 1), ONE_OF_KEY(p, d + 2), ONE_OF_KEY(p, d + 3))");
        return;
    }
    const Extents source = ExtentsOf(transpose->inputs[0]);
    const Dims targets = TargetAxes(*transpose);
    View view{.sizes = ExtentsOf(transpose->outputs[0]), .strides = source};
    for (size_t axis = 0; axis < source.size(); ++axis) {
        view.strides[targets[axis]] = ProductOf(std::span(source).subspan(axis + 1));
    }
    ReadFactor(writer, "keys", "KEYS_ARE_HALVES", transpose->inputs[0], 4);
    writer.Define("KEY_PLACE(index)", writer.Offset(view, "(index)"));
    writer.Define("FOUR_OF_KEY(place, d)", "LOAD_keys(place + d)");
}

/// The statements that take `score` through a group's elementwise layers, of which `input` is the first one's.
std::string AdjustingText(KernelWriter& writer, const FusedGroup& group, const Operand& input) {
    ExpressionText text(writer, group.outputs[0], 1);
    text.Bind(input.id, "score");
    for (const Layer& layer : group.expression) {
        text.Compute(layer);
    }
    text.Lane().lines.push_back(fmt::format("score = {};", text.ValueOf(group.outputs[0])));
    return fmt::format("  {{\n{}  }}\n", text.Text());
}

/// Small groups spread few warps over the device, and larger ones let many share their keys in the cache.
WorkSizes AttentionWorkSizes(const Gpu& gpu, const Extent& groups, const Extent& queries) {
    constexpr size_t kQueriesOfAWarp = 16;
    const bool areMany = groups.typical * DivideUp(queries.typical, kQueriesOfAWarp) > 4 * gpu.computeUnits;
    const auto list = [areMany] {
        std::vector<WorkSize> choices;
        for (const size_t warps : areMany ? Dims{4, 2, 1} : Dims{1, 2, 4}) {
            choices.push_back({{"GROUP_SIZE", warps * kWarp}});
        }
        return choices;
    };
    const size_t items = groups.value * DivideUp(queries.value, kQueriesOfAWarp) * kWarp;
    return {.list = list, .countGroups = PlainWorkSizes(items).countGroups};
}

} // namespace

void WriteAttention(const Target& target, const Part& part, Job& job) {
    const Layer& first = part.groups[kScores].anchor.value();
    const Layer& second = part.groups[kWeighted].anchor.value();
    const Extents queries = ExtentsOf(first.inputs[0]);
    const Extents values = ExtentsOf(second.inputs[1]);

    KernelWriter writer(target, job);
    writer.Define("GROUPS", queries[0]);
    writer.Define("QUERIES", queries[1]);
    writer.Define("DEPTH", queries[2]);
    writer.Define("KEYS", values[1]);
    writer.Define("CHANNELS", ExtentsOf(second.outputs[0])[2]);
    writer.Define("STEEPNESS",
                  Literal(part.groups[kSoftmax].anchor.value().Parameters<armnn::SoftmaxDescriptor>().m_Beta));
    ReadFactor(writer, "queries", "QUERIES_ARE_HALVES", first.inputs[0], 4);
    ReadKeys(writer, first, part.groups[kKeys].anchor);
    ReadFactor(writer, "values", "VALUES_ARE_HALVES", second.inputs[1], 4);

    std::string adjusting = AdjustingText(writer, part.groups[kScores], first.outputs[0]);
    if (const FusedGroup& masking = part.groups[kMasking]; !masking.expression.empty()) {
        adjusting += AdjustingText(writer, masking, masking.inputs[0]);
    }
    writer.AddFunction(fmt::format(
        "float JOIN(NAME, _adjust)(PARAMETERS, uint index, float score) {{\n{}  return score;\n}}\n", adjusting));
    writer.WriteFinish(part.groups[kWeighted], 4);
    std::move(writer).Add(kAttentionCl,
                          fmt::format("Attention {} to {}", TensorKey(first.inputs[0]), ShapeKey(second.inputs[1])),
                          AttentionWorkSizes(*target.gpu, queries[0], queries[1]));
}

} // namespace tenon::opencl
