#pragma once

#include "Picture.hpp"

#include <stdexcept>
#include <string>
#include <string_view>

// Each decoder counts a picture against the limit on memory before it decodes it, and throws DamagedImage or
// MemoryLimitException. The C libraries' error callbacks must not return, so they throw through those libraries.
namespace tenon::cli {

class DamagedImage : public std::runtime_error {
public:
    explicit DamagedImage(const std::string& fault)
        : runtime_error("the image is damaged, truncated or of a kind that can't be read: " + fault) {}
};

Picture DecodePng(std::string_view file);
Picture DecodeJpeg(std::string_view file);
Picture DecodeBmp(std::string_view file);

} // namespace tenon::cli
