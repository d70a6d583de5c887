// Classifies an image: a light digit on a dark ground with the model that is built in, or anything with one of yours.
//
//     classify IMAGE [MODEL [LABELS]]

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STBI_ONLY_BMP
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG

#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <tenon/Elements.hpp>
#include <tenon/Model.hpp>

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>

namespace {

tenon::Model LoadDigitsModel() {
    const std::vector<uint8_t> bytes = {
#include "DigitsModel.inc"
    };
    return tenon::Model(*armnnTfLiteParser::ITfLiteParser::Create()->CreateNetworkFromBinary(bytes));
}

/// Pixels span all the values of an 8-bit input, and 0 to 1 for a float one.
tenon::Array ReadImage(const std::string& path, const tenon::TensorInfo& info) {
    const tenon::Dims dims = tenon::DimsOf(info);
    if (dims.size() != 4 || dims[0] != 1 || dims[3] > 4) {
        throw std::runtime_error("the model's input is not an image of the shape [1,H,W,C]");
    }
    const auto size = [&](size_t axis) { return static_cast<int>(dims[axis]); };
    int width = 0;
    int height = 0;
    const std::unique_ptr<stbi_uc, void (*)(void*)> image(stbi_load(path.c_str(), &width, &height, nullptr, size(3)),
                                                          stbi_image_free);
    if (!image) {
        throw std::runtime_error(path + ": " + stbi_failure_reason());
    }
    std::vector<uint8_t> pixels(info.GetNumElements());
    stbir_resize_uint8(image.get(), width, height, 0, pixels.data(), size(2), size(1), 0, size(3));

    const tenon::ElementType type(info);
    tenon::Array input(info);
    for (size_t index = 0; index < pixels.size(); ++index) {
        if (type.Size() == 1) {
            type.StoreInteger(input.Data(), index, tenon::RangeOf(type.type).lowest + pixels[index]);
        } else {
            type.StoreReal(input.Data(), index, pixels[index] / 255.0);
        }
    }
    return input;
}

std::string ReadLabel(const std::string& path, size_t index) {
    std::ifstream file(path);
    std::string label;
    for (size_t line = 0; line <= index; ++line) {
        if (!std::getline(file, label)) {
            throw std::runtime_error(path + " has no line " + std::to_string(index + 1));
        }
    }
    return label.substr(0, label.find('\r'));
}

void Classify(const std::vector<std::string>& arguments) {
    const tenon::Model model = arguments.size() > 1 ? tenon::Model(arguments[1]) : LoadDigitsModel();
    for (const tenon::LayerReport& layer : model.Report().layers) {
        std::printf("%-24s %s  %s\n", layer.operation.c_str(), layer.backend.c_str(), layer.workload.c_str());
    }

    const std::vector<tenon::Array> inputs = {ReadImage(arguments[0], model.Inputs().at(0).info)};
    std::vector<tenon::Array> outputs = model.Run(inputs);
    const auto start = std::chrono::steady_clock::now();
    model.Run(inputs, outputs);
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;

    const std::vector<float> scores = outputs[0].ToReals();
    const auto best = static_cast<size_t>(std::max_element(scores.begin(), scores.end()) - scores.begin());
    const std::string label = arguments.size() > 2 ? ReadLabel(arguments[2], best) : std::to_string(best);
    std::printf("\n%s is: %s (score %.2f, in %.1f microseconds)\n", arguments[0].c_str(), label.c_str(),
                scores.at(best), time.count());
}

} // namespace

int main(int argc, char** argv) {
    if (argc < 2 || argc > 4) {
        static_cast<void>(std::fputs("usage: classify IMAGE [MODEL [LABELS]]\n", stderr));
        return 2;
    }
    try {
        Classify({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
        return 1;
    }
}
