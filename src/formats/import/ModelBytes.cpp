#include "ModelBytes.hpp"

#include <tenon/Files.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

namespace tenon {

ModelBytes::ModelBytes(std::string origin, AlignedVector<char> bytes)
    : origin_(std::move(origin)), size_(bytes.size()) {

    const auto kept = std::make_shared<const AlignedVector<char>>(std::move(bytes));
    bytes_ = {kept, kept->data()};
}

ModelBytes ModelBytes::Open(const std::string& path) {
    std::error_code ignored;
    const int file = std::filesystem::is_regular_file(path, ignored) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        return {path, ReadFile(path)};
    }
    const auto size = static_cast<size_t>(lseek(file, 0, SEEK_END));
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (start == MAP_FAILED) {
        return {path, ReadFile(path)};
    }

    const std::shared_ptr<void> mapping(start, [size](void* address) { munmap(address, size); });
    ModelBytes bytes(path, {});
    bytes.bytes_ = {mapping, static_cast<const char*>(start)};
    bytes.size_ = size;
    return bytes;
}

} // namespace tenon
