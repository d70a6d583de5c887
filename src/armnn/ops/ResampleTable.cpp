#include "ops/Inference.hpp"
#include "ops/Tables.hpp"

#include <tenon/Elements.hpp>

#include <cmath>

// Which inputs each output of ONNX's Resize is made from, and by what weights.
namespace tenon {
namespace {

using Table = ResampleTableDescriptor;

float ScaleOf(const Table& table) {
    if (table.scale != 0) {
        return table.scale;
    }
    return table.from == table.to ? 1 : static_cast<float>(table.to) / static_cast<float>(table.from);
}

/// How many inputs one step of the filter spans.
double FilterWidth(const Table& table) { return table.antialiases ? std::max(1.0 / ScaleOf(table), 1.0) : 1; }

/// Where an output lies among the inputs. It is computed in fp32, step by step as ONNX Runtime does, since that decides
/// which pixel is nearest: 5 / 0.2F is 25 in fp32, and just below that in fp64.
float SourcePlace(const Table& table, size_t output) {
    const auto place = static_cast<float>(output);
    const auto from = static_cast<float>(table.from);
    const auto to = static_cast<float>(table.to);
    const float scale = ScaleOf(table);
    if (table.isIdentity || (table.from == table.to && (scale == 1 || table.antialiases))) {
        return place;
    }
    if (table.coordinates == "asymmetric") {
        return place / scale;
    }
    if (table.to == 1 && (table.coordinates == "align_corners" || table.coordinates == "pytorch_half_pixel")) {
        return 0;
    }
    if (table.coordinates == "align_corners") {
        return place * (from - 1) / (to - 1);
    }
    if (table.coordinates == "half_pixel_symmetric") {
        const float slack = from / 2 * (1 - to / (scale * from));
        return static_cast<float>(slack + (place + 0.5) / scale - 0.5);
    }
    return (place + 0.5F) / scale - (table.coordinates == "tf_half_pixel_for_nn" ? 0 : 0.5F);
}

/// A place rounded by one of the values of the attribute 'nearest_mode'. Without one, as before opset 11, it is rounded
/// up when shrinking and else down.
float NearestPlace(const Table& table, float place) {
    constexpr float kTieWidth = 1e-6F; // ONNX Runtime takes what is this near to a half as one
    const bool isTie = std::abs(place - std::floor(place) - 0.5F) <= kTieWidth;
    if (!isTie && table.rounding.starts_with("round")) {
        return std::round(place);
    }
    const bool goesUp = table.rounding.empty() ? ScaleOf(table) < 1 : table.rounding.ends_with("ceil");
    return goesUp ? std::ceil(place) : std::floor(place);
}

double FilterAt(const Table& table, double distance) {
    const double cubic = table.cubic;
    if (table.mode == "linear") {
        return std::max(1 - distance, 0.0);
    }
    if (distance < 1) {
        return ((cubic + 2) * distance - (cubic + 3)) * distance * distance + 1;
    }
    return distance < 2 ? cubic * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

double WeightOf(const Table& table, double source) {
    const auto unscaled = [&](int tap) {
        const double place = std::floor(source) + tap;
        const bool isOutside = place < 0 || place >= static_cast<double>(table.from);
        return table.excludesOutside && isOutside ? 0 : FilterAt(table, std::abs(place - source) / FilterWidth(table));
    };
    const int reach = ReachOf(table);
    double total = 0;
    for (int tap = 1 - reach; tap <= reach; ++tap) {
        total += unscaled(tap);
    }
    return unscaled(table.tap) / total;
}

} // namespace

int ReachOf(const Table& descriptor) {
    Require(FilterWidth(descriptor) <= 64, "antialiasing is supported for shrinking by 64 at most");
    return static_cast<int>(std::ceil(FilterWidth(descriptor) * (descriptor.mode == "linear" ? 1 : 2)));
}

std::vector<Operand> InferResampleTable(const Layer& layer) {
    const auto& table = layer.Parameters<Table>();
    const Size from = FieldOf(table, "From", table.from);
    const Size to = FieldOf(table, "To", table.to);
    Require((from > 0) | IsEqual(to, 0), "a size of {} can't be resized to {}", from, to);
    Require(to < 1 << 24, "a size of {} can't be resized to {}", from, to);
    return {OutputOf(layer, {to}, {{1}, DataType::Signed32})};
}

Array GenerateResampleTable(const Layer& layer) {
    const auto& table = layer.Parameters<Table>();
    const ElementType type(layer.Output());
    Array values(layer.Output());
    for (size_t output = 0; output < table.to; ++output) {
        const float source = SourcePlace(table, output);
        if (IsFloatType(type.type)) {
            type.StoreReal(values.Data(), output, WeightOf(table, source));
            continue;
        }
        const double place =
            table.mode == "nearest" ? NearestPlace(table, source) : std::floor(double{source}) + table.tap;
        type.StoreInteger(values.Data(), output, Truncate(place, {0, int64_t{table.from} - 1}));
    }
    return values;
}

} // namespace tenon
