#include "neon/products/Roofline.hpp"

#include "neon/products/Panels.hpp"

#include <chrono>
#include <map>

namespace tenon::neon {
namespace {

double ProductsPerSecond(const ProductKernels& kernels) {
    static std::mutex mutex;
    static std::map<const ProductKernels*, double> peaks;
    const std::scoped_lock lock(mutex);
    const auto [peak, isNew] = peaks.try_emplace(&kernels);
    for (int attempt = 0; isNew && attempt < 20; ++attempt) {
        const auto start = std::chrono::steady_clock::now();
        const auto products = static_cast<double>(kernels.spin(200));
        peak->second = std::max(
            peak->second, products / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return peak->second;
}

} // namespace

std::function<double()> RooflineOf(const Engine& engine, const Layer& layer) {
    const auto lastSize = [](const TensorInfo& info) { return info.GetShape()[info.GetNumDimensions() - 1]; };
    const size_t terms = layer.type == LayerType::BatchMatMul
                             ? lastSize(layer.Input())
                             : layer.Input(1).GetNumElements() / lastSize(layer.Output());
    return RooflineOf(KernelsFor(*engine.kernels, layer), static_cast<double>(terms) * layer.Output().GetNumElements());
}

std::function<double()> RooflineOf(const ProductKernels& kernels, double products) {
    return [&kernels, products] { return products / ProductsPerSecond(kernels); };
}

} // namespace tenon::neon
