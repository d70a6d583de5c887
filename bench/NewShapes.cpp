// What a shape that was never seen adds to a run of an ONNX model: the time from the call to the start of its first
// step, less that time when the shape is seen again. Each NAME+FIRST grows by 1 from run to run, and each NAME=SIZE
// stays.
//
//     new_shapes MODEL.onnx NAME+FIRST... [NAME=SIZE...]

#include <tenon/Model.hpp>

#include <fmt/core.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <span>

namespace {

constexpr size_t kShapes = 60;

int CountNodes(const char* path) {
    std::ifstream file(path, std::ios::binary);
    onnx::ModelProto model;
    model.ParseFromIstream(&file);
    return model.graph().node_size();
}

tenon::InputShapes SizesInRound(std::span<char*> arguments, size_t round) {
    tenon::InputShapes sizes;
    for (const std::string argument : arguments) {
        const size_t sign = argument.find_last_of("+=");
        sizes[argument.substr(0, sign)] = {std::stoul(argument.substr(sign + 1)) + (argument[sign] == '+' ? round : 0)};
    }
    return sizes;
}

double MicrosecondsToFirstStep(const tenon::Model& model, const std::vector<tenon::Array>& inputs,
                               std::vector<tenon::Array>& outputs) {
    auto firstStep = std::chrono::steady_clock::time_point::max();
    const tenon::Observer observer{[&](const tenon::Event& event) { firstStep = std::min(firstStep, event.start); },
                                   {}};
    const auto call = std::chrono::steady_clock::now();
    model.Run(inputs, outputs, &observer);
    return std::chrono::duration<double, std::micro>(firstStep - call).count();
}

} // namespace

int main(int argc, char** argv) {
    if (argc < 3) {
        fmt::print(stderr, "usage: new_shapes MODEL.onnx NAME+FIRST... [NAME=SIZE...]\n");
        return 2;
    }
    const std::span<char*> sizes(argv + 2, argv + argc);
    const tenon::ModelOptions options{.threads = 1, .shapes = SizesInRound(sizes, 0)};
    const tenon::Model model(argv[1], options);
    const tenon::Model twin(argv[1], options); // tells the shapes, so that the model meets them first in a run

    std::vector<double> added;
    for (size_t round = 1; round <= kShapes; ++round) {
        const tenon::Model resized = twin.WithShapes(SizesInRound(sizes, round));
        std::vector<tenon::Array> inputs;
        std::vector<tenon::Array> outputs;
        std::ranges::for_each(resized.Inputs(), [&](const tenon::Port& port) { inputs.emplace_back(port.info); });
        std::ranges::for_each(resized.Outputs(), [&](const tenon::Port& port) { outputs.emplace_back(port.info); });
        resized.Run(inputs, outputs); // which leaves the caches as a run before would
        const double first = MicrosecondsToFirstStep(model, inputs, outputs);
        added.push_back(first - MicrosecondsToFirstStep(model, inputs, outputs));
    }
    std::ranges::sort(added);
    const int nodes = CountNodes(argv[1]);
    fmt::print("{} nodes; a new shape adds {:.0f} us (median of {}; at most {:.0f}), which is {:.2f} us a node\n",
               nodes, added[kShapes / 2], kShapes, added.back(), added[kShapes / 2] / nodes);
}
