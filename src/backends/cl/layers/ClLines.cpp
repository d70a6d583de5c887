#include "KernelFiles.hpp"
#include "cl/codegen/ExpressionText.hpp"
#include "cl/layers/ClJobs.hpp"

#include <tenon/backend/Pooling.hpp>
#include <tenon/backend/Transformer.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

// The passes of kernels/Lines.cl.
namespace tenon::opencl {
namespace {

/// Writes the function that works on one line. A tensor has a value for each element, or else one for the line.
class PassWriter {
public:
    PassWriter(KernelWriter& writer, const std::vector<Operand>& outputs, Operand elements, size_t width)
        : writer_(writer), outputs_(outputs), elements_(std::move(elements)), width_(width) {}

    void Add(const FusedGroup& group) {
        if (group.anchor && group.anchor->type == LayerType::Softmax) {
            AddSoftmax(*group.anchor);
        } else if (group.anchor && group.anchor->type == LayerType::LayerNorm) {
            AddLayerNorm(*group.anchor);
        } else if (group.anchor) {
            AddReduction(group);
            return;
        }
        if (IsSameSpace(ExtentsOf(group.outputs[0]), ExtentsOf(elements_))) {
            for (const Layer& layer : group.expression) {
                recipes_.push_back(
                    {layer.outputs[0], layer.inputs, [&layer](ExpressionText& text) { text.Compute(layer); }});
            }
        } else {
            AddForLine(group, ExpressionText(writer_, group.outputs[0], 1));
        }
    }

    std::string Finish() {
        std::vector<Operand> stored;
        std::ranges::copy_if(outputs_, std::back_inserter(stored),
                             [&](const Operand& output) { return !lineValues_.contains(output.id); });
        if (!stored.empty()) {
            ExpressionText text = Recompute(stored);
            for (const Operand& output : stored) {
                text.Store(output, false);
            }
            text_ += fmt::format("if (isThere) {{\n{}}}\n", Pass(text, ""));
        }
        return fmt::format(
            "float JOIN(NAME, _sum)(float value, local float* shared);\n"
            "float JOIN(NAME, _max)(float value, local float* shared);\n"
            "void JOIN(NAME, _passes)(PARAMETERS, uint line, bool isThere, uint item, local float* shared) {{\n{}}}\n",
            text_);
    }

private:
    /// How a tensor with a value for each element is computed.
    struct Recipe {
        Operand result;
        std::vector<Operand> inputs;
        std::function<void(ExpressionText&)> compute;
    };

    void BindLineValues(ExpressionText& text) const {
        for (const auto& [tensor, name] : lineValues_) {
            text.Bind(tensor, name);
        }
    }

    /// An expression that has computed these tensors, and no others than they need.
    ExpressionText Recompute(const std::vector<Operand>& wanted) {
        std::set<TensorId> needed;
        const auto need = [&](const Operand& tensor) { needed.insert(tensor.id); };
        std::ranges::for_each(wanted, need);
        std::for_each(recipes_.rbegin(), recipes_.rend(), [&](const Recipe& recipe) {
            if (needed.contains(recipe.result.id)) {
                std::ranges::for_each(recipe.inputs, need);
            }
        });
        ExpressionText text(writer_, elements_, width_);
        BindLineValues(text);
        for (const Recipe& recipe : recipes_) {
            if (needed.contains(recipe.result.id)) {
                recipe.compute(text);
            }
        }
        return text;
    }

    static std::string Pass(const ExpressionText& text, const std::string& afterTurn) {
        return fmt::format(
            "UNROLL_TURNS for (uint turn = 0; turn < (LENGTH / WIDTH + LANES - 1) / LANES; ++turn) {{\n"
            "  const uint index = line * LENGTH + (turn * LANES + item) * WIDTH;\n"
            "  if (LENGTH / WIDTH % LANES == 0 || turn * LANES + item < LENGTH / WIDTH) {{\n{}  }}\n{}}}\n",
            text.Text(), afterTurn);
    }

    /// Adds a pass that joins `term` of each element of `tensor`, and returns the name of the result.
    std::string Accumulate(const Operand& tensor, bool isMax,
                           const std::function<std::string(const std::string&)>& term) {
        const std::string name = fmt::format("joined{}", names_++);
        ExpressionText text = Recompute({tensor});
        const std::string value = text.Lane().Let("float", term(text.ValueOf(tensor)));
        text.Lane().lines.push_back(fmt::format("{0} = {1}({0}, {2});", name, isMax ? "MAX_OR_NAN" : "SUM_OF", value));
        if (isMax) {
            text_ +=
                fmt::format("float {0} = -INFINITY;\n{1}{0} = JOIN(NAME, _max)({0}, shared);\n", name, Pass(text, ""));
            return name;
        }

        // In runs, and then the runs, so that rounding errors grow slowly.
        const std::string endRun = fmt::format("  if (turn % 64 == 63) {{ {0}Runs += {0}; {0} = 0; }}\n", name);
        text_ += fmt::format("float {0} = 0, {0}Runs = 0;\n{1}{0} = JOIN(NAME, _sum)({0}Runs + {0}, shared);\n", name,
                             Pass(text, endRun));
        return name;
    }

    void AddSoftmax(const Layer& layer) {
        const float beta = layer.Parameters<armnn::SoftmaxDescriptor>().m_Beta;
        const auto logit = [beta](const std::string& value) { return beta < 0 ? "-" + value : value; };

        // Taking the largest from each changes nothing, but keeps exp from overflowing.
        const std::string largest = Accumulate(layer.inputs[0], true, logit);
        const char* exp = writer_.ItsTarget().Allows(layer, Precision::Fast) ? "native_exp" : "exp";
        const auto power = [=](const std::string& value) {
            return fmt::format("{}(({} - {}) * {})", exp, logit(value), largest, Literal(std::abs(beta)));
        };
        const std::string factor = Accumulate(layer.inputs[0], false, power);
        text_ += fmt::format("{0} = 1 / {0};\n", factor);
        recipes_.push_back({layer.outputs[0], layer.inputs, [&layer, power, factor](ExpressionText& text) {
                                const std::string share =
                                    text.Lane().Let("float", power(text.ValueOf(layer.inputs[0])) + " * " + factor);
                                text.Bind(layer.outputs[0].id, Rounded(text, layer, share));
                            }});
    }

    void AddLayerNorm(const Layer& layer) {
        const auto& descriptor = layer.Parameters<LayerNormDescriptor>();
        std::string mean = "0";
        if (!descriptor.isRms) {
            mean = Accumulate(layer.inputs[0], false, std::identity());
            text_ += fmt::format("{} /= (float)LENGTH;\n", mean);
        }
        const auto centred = [mean](const std::string& value) { return fmt::format("({} - {})", value, mean); };
        const std::string factor = Accumulate(
            layer.inputs[0], false, [&](const std::string& value) { return fmt::format("{0} * {0}", centred(value)); });
        text_ += fmt::format("{0} = rsqrt({0} / (float)LENGTH + {1});\n", factor, Literal(descriptor.epsilon));
        recipes_.push_back({layer.outputs[0], layer.inputs, [&layer, centred, factor](ExpressionText& text) {
                                std::string value = centred(text.ValueOf(layer.inputs[0])) + " * " + factor;
                                value += " * " + text.ValueOf(layer.inputs[1]);
                                if (layer.inputs.size() > 2) {
                                    value += " + " + text.ValueOf(layer.inputs[2]);
                                }
                                text.Bind(layer.outputs[0].id, Rounded(text, layer, text.Lane().Let("float", value)));
                            }});
    }

    static std::string Rounded(ExpressionText& text, const Layer& layer, const std::string& value) {
        return text.Lane().Round(ElementType(layer.Output()), value, -INFINITY, INFINITY);
    }

    void AddReduction(const FusedGroup& group) {
        const Layer& layer = group.anchor.value();
        const Reduction reduction(layer);
        const std::string total =
            Accumulate(layer.inputs[0], reduction.operation == armnn::ReduceOperation::Max, std::identity());
        const std::string multiplier = writer_.Real(
            AverageMultiplier(ElementType(layer.Input()), ElementType(layer.Output()), reduction.Divisor()),
            ExtentsOf(elements_).back().isFree);
        ExpressionText text(writer_, group.outputs[0], 1);
        text.Bind(layer.outputs[0].id, Rounded(text, layer, text.Lane().Let("float", total + " * " + multiplier)));
        AddForLine(group, std::move(text));
    }

    /// Every work-item of a line computes the group's values, and the first stores those that are outputs.
    void AddForLine(const FusedGroup& group, ExpressionText text) {
        BindLineValues(text);
        for (const Layer& layer : group.expression) {
            text.Compute(layer);
        }
        ExpressionText stores(writer_, group.outputs[0], 1);
        for (const Operand& result : group.outputs) {
            const std::string& name = lineValues_[result.id] = fmt::format("ofLine{}", names_++);
            text_ += fmt::format("{} {};\n", RegisterType(result.info.GetDataType()), name);
            text.Lane().lines.push_back(fmt::format("{} = {};", name, text.ValueOf(result)));
            if (std::ranges::count(outputs_, result.id, &Operand::id) > 0) {
                stores.Bind(result.id, name);
                stores.Store(result, false);
            }
        }
        text_ += fmt::format("{{\n    const uint index = line;\n{}  if (isThere && item == 0) {{\n{}  }}\n}}\n",
                             text.Text(), stores.Text());
    }

    KernelWriter& writer_;
    const std::vector<Operand>& outputs_;
    Operand elements_;
    size_t width_;
    std::vector<Recipe> recipes_;
    std::map<TensorId, std::string> lineValues_;
    size_t names_ = 0;
    std::string text_;
};

/// The results that leave the kernel, as they are before any transpose.
std::vector<Operand> StoredResults(std::span<const FusedGroup> groups, const Job& job) {
    std::vector<Operand> stored;
    for (const FusedGroup& group : groups) {
        std::ranges::copy_if(group.outputs, std::back_inserter(stored), [&](const Operand& result) {
            return job.transposes.contains(result.id) || std::ranges::count(job.outputs, result.id, &Operand::id) > 0;
        });
    }
    return stored;
}

/// A warp for each line needs no barrier. More work-items share a line only if there are few lines.
WorkSizes LineWorkSizes(const Gpu& gpu, const Extent& lines, size_t vectors) {
    constexpr size_t kMostTurns = 8;
    size_t best = 1;
    if (gpu.isGpu) {
        const size_t forFewLines = lines.typical < gpu.computeUnits * 4 ? DivideUp(vectors, kMostTurns) : 1;
        best = std::min(std::bit_ceil(std::max(std::min(DivideUp(vectors, 2), kWarp), forFewLines)), kLargestGroup);
    }
    WorkSizes sizes = LaneWorkSizes(lines, best, kLargestGroup);
    if (best <= 2 * kWarp) {
        const size_t lanes = std::min(best, kWarp);
        sizes.asGuest = {.macros = {{"LANES", lanes}}, .items = lines.value * lanes};
    }
    return sizes;
}

} // namespace

void WriteLines(const Target& target, std::span<const FusedGroup> groups, Job& job) {
    const Operand& elements =
        std::ranges::find_if(groups, [](const FusedGroup& group) { return group.anchor.has_value(); })->inputs[0];
    Extents sizes = ExtentsOf(elements);
    const Extent length = sizes.back();
    sizes.pop_back();
    const size_t width = std::gcd<size_t>(length.factor, 4);

    KernelWriter writer(target, job);
    writer.Define("COUNT", ProductOf(sizes));
    writer.Define("LENGTH", length);
    writer.Define("WIDTH", width);
    writer.Define("UNROLL_TURNS", target.gpu->isGpu && !length.isFree ? "_Pragma(\"unroll 8\")" : "");
    const std::vector<Operand> stored = StoredResults(groups, job);
    PassWriter passes(writer, stored, elements, width);
    for (const FusedGroup& group : groups) {
        passes.Add(group);
    }
    writer.AddFunction(passes.Finish());
    std::move(writer).Add(kLinesCl, fmt::format("{} {}", job.name, TensorKey(elements)),
                          LineWorkSizes(*target.gpu, ProductOf(sizes), length.typical / width));
}

void WriteLayerNorm(const Target& target, const FusedGroup& group, Job& job) { WriteLines(target, {&group, 1}, job); }

} // namespace tenon::opencl
