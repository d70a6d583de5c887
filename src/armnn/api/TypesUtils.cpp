#include <armnn/TypesUtils.hpp>
#include <armnn/Utils.hpp>
#include <armnn/Version.hpp>
#include <tenon/Elements.hpp>

namespace armnn {

template <typename QuantizedType>
QuantizedType Quantize(float value, float scale, int32_t offset) {
    if (scale == 0 || std::isnan(value)) {
        throw InvalidArgumentException("Quantize needs a number, and a scale that is not 0");
    }
    using Limits = std::numeric_limits<QuantizedType>;
    return static_cast<QuantizedType>(
        tenon::Truncate(double{std::round(value / scale)} + offset, {Limits::min(), Limits::max()}));
}

template TENON_API int8_t Quantize<int8_t>(float, float, int32_t);
template TENON_API uint8_t Quantize<uint8_t>(float, float, int32_t);
template TENON_API int16_t Quantize<int16_t>(float, float, int32_t);
template TENON_API int32_t Quantize<int32_t>(float, float, int32_t);

bool NeonDetected() {
#ifdef __ARM_NEON
    return true;
#else
    return false;
#endif
}

std::string GetVersion() { return ARMNN_VERSION; }

} // namespace armnn
