#include "formats/import/ModelBytes.hpp"

#include "system/FileMapping.hpp"

#include <tenon/Files.hpp>

namespace tenon {

ModelBytes::ModelBytes(std::string origin, AlignedVector<char> bytes)
    : origin_(std::move(origin)), size_(bytes.size()) {

    const auto kept = std::make_shared<const AlignedVector<char>>(std::move(bytes));
    bytes_ = {kept, kept->data()};
}

ModelBytes ModelBytes::Open(const std::string& path) {
    const std::shared_ptr<const void> mapping = FileMapping::Open(path);
    if (!mapping) {
        return {path, ReadFile(path)};
    }
    ModelBytes bytes(path, {});
    bytes.bytes_ = std::static_pointer_cast<const char>(mapping);
    bytes.size_ = std::get_deleter<FileMapping>(mapping)->size;
    return bytes;
}

} // namespace tenon
