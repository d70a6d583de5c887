#include "cl/codegen/ExpressionText.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tenon::opencl {
namespace {

/// An 8-bit operation's result for each byte, or each pair with input 0 as the high one.
Array TableOf(const Elementwise& operation) {
    const size_t count = operation.inputs.size() == 1 ? 1 << 8 : 1 << 16;
    std::vector<uint8_t> high(count);
    std::vector<uint8_t> low(count);
    for (size_t index = 0; index < count; ++index) {
        high[index] = static_cast<uint8_t>(index >> 8);
        low[index] = static_cast<uint8_t>(index);
    }
    Array table({ShapeOf({count}), PlainType(operation.output.type)});
    EvaluateElementwise(operation, {operation.inputs.size() == 1 ? low.data() : high.data(), low.data()}, table.Data(),
                        count);
    return table;
}

Packing TablePacking(const Elementwise& operation) {
    std::string layout =
        fmt::format("table of {} {:a} {:a}", static_cast<int>(operation.op), operation.alpha, operation.beta);
    std::vector<ElementType> types = operation.inputs;
    types.push_back(operation.output);
    for (const ElementType& type : types) {
        layout += fmt::format(" {} {:a} {}", NameOf(type.type), type.scale, type.offset);
    }
    return {.sources = {}, .layout = layout, .pack = [operation] { return TableOf(operation); }};
}

} // namespace

std::string ExpressionText::Spread(const std::string& name, const std::string& type, const std::string& vector) {
    before_.push_back(fmt::format("{} {}[{}];", type, name, width_));
    before_.push_back(SpreadText(width_, vector, name) + ";");
    return name + "[lane]";
}

const std::string& ExpressionText::ValueOf(const Operand& tensor) {
    if (const auto known = values_.find(tensor.id); known != values_.end()) {
        return known->second;
    }
    const DataType type = tensor.info.GetDataType();
    const View broadcast = BroadcastView(tensor, space_);
    const bool isSameForAllLanes = broadcast.strides.back().IsAlways(0);
    const std::string name = writer_.InputParameter(tensor);
    const std::string loaded =
        LoadText(type, isSameForAllLanes ? 1 : width_, fmt::format("AT(const {}, {})", StoredType(type), name),
                 writer_.Offset(broadcast));
    if (!isSameForAllLanes) {
        return values_[tensor.id] = Spread(name + "Values", RegisterType(type), loaded);
    }
    before_.push_back(fmt::format("const {} {}Value = {};", RegisterType(type), name, loaded));
    return values_[tensor.id] = name + "Value";
}

void ExpressionText::Compute(const Layer& layer) {
    const Elementwise operation = AsElementwise(layer).value();
    std::vector<std::string> inputs;
    inputs.reserve(layer.inputs.size());
    for (const Operand& input : layer.inputs) {
        inputs.push_back(ValueOf(input));
    }
    std::string& result = values_[layer.outputs[0].id];
    lane_.lines.push_back("// " + OperationName(layer));

    // Where the device's function could be a bit off, bytes are looked up in a table of CpuRef's results.
    const Target& target = writer_.ItsTarget();
    if (IsQuantized8BitType(operation.output.type) && IsApproximate(operation.op, target.gpu->dividesExactly) &&
        operation.domain == Domain::Float32) {
        const std::string name = fmt::format("table{}", writer_.PackedCount());
        writer_.ReadPacked(name, operation.output.type, 1, TablePacking(operation));
        const std::string high = inputs.size() == 1 ? "" : fmt::format("({} & 255) << 8 | ", inputs[0]);
        result = lane_.Let("int", fmt::format("LOAD_{}({}({} & 255))", name, high, inputs.back()));
        return;
    }
    const std::string onFailure =
        CanDivideByZero(operation) ? writer_.Failure(layer, "an integer is divided by zero") : "";
    result = lane_.Compute(operation, target.Allows(layer, Precision::Fast), inputs, onFailure);
}

void ExpressionText::Store(const Operand& result, bool mayReplaceInput) {
    const std::span<const Layer> transposes = writer_.TransposesOf(result);
    const Operand& stored = transposes.empty() ? result : transposes.back().outputs[0];
    const DataType type = stored.info.GetDataType();
    const std::string name = writer_.OutputParameter(stored, !mayReplaceInput);
    const std::string pointer = fmt::format("AT({}, {})", StoredType(type), name);

    const std::string value =
        type == DataType::Float16 ? lane_.Unrounded(values_.at(result.id)) : values_.at(result.id);

    std::vector<View> moves;
    std::ranges::transform(transposes, std::back_inserter(moves), TransposedView);
    const bool staysTogether = std::ranges::all_of(moves, [&](const View& move) {
        return move.strides.back().IsAlways(1) && move.sizes.back().factor % width_ == 0;
    });

    // Each lane finds its own place if a transpose tears the vector apart.
    std::vector<std::string>& statements = staysTogether ? after_ : lane_.lines;
    std::string place = staysTogether ? "index" : "(index + lane)";
    for (size_t step = 0; step < moves.size(); ++step) {
        const std::string moved = fmt::format("{}Place{}", name, step);
        statements.push_back(fmt::format("const uint {} = {};", moved, writer_.Offset(moves[step], place)));
        place = moved;
    }
    if (!staysTogether) {
        statements.push_back(StoreText(type, 1, pointer, place, value) + ";");
        return;
    }
    before_.push_back(fmt::format("{} {}Values[{}];", RegisterType(type), name, width_));
    lane_.lines.push_back(fmt::format("{}Values[lane] = {};", name, value));
    after_.push_back(StoreText(type, width_, pointer, place, GatherText(width_, name + "Values")) + ";");
}

std::string ExpressionText::Text() const {
    return fmt::format("    {}\n    UNROLLED for (uint lane = 0; lane < {}; ++lane) {{\n        {}\n    }}\n    {}\n",
                       fmt::join(before_, "\n    "), width_, fmt::join(lane_.lines, "\n        "),
                       fmt::join(after_, "\n    "));
}

} // namespace tenon::opencl
