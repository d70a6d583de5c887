#include "neon/products/ProductConstants.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

namespace tenon::neon {

PackedBytes::PackedBytes(size_t size) : bytes_(static_cast<std::byte*>(AllocateCounted(size)), Delete{size}) {
    // One call for all its pages is quicker than a fault for each. Linux before 5.14 declines, and the faults follow.
    const auto page = static_cast<size_t>(getpagesize());
    void* start = Data();
    if (std::align(page, 2 * page, start, size) != nullptr) {
        madvise(start, size, MADV_POPULATE_WRITE);
    }
}

std::string ProductConstants::DescribeWindow() const {
    const Convolution shape(layer_);
    return fmt::format(" of {} groups, strides {} {} {} {}, dilations {} {}", shape.groups, shape.outputStride,
                       shape.inputStride, shape.y.stride, shape.x.stride, shape.y.dilation, shape.x.dilation);
}

std::string ProductConstants::DescribeScales() const {
    const ElementType input(layer_.Input());
    return fmt::format(", from {} {:a} {} to {:a}", NameOf(input.type), input.scale, input.offset,
                       ElementType(layer_.Output()).scale);
}

} // namespace tenon::neon
