#include "system/FileMapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

namespace tenon {

std::shared_ptr<const void> FileMapping::Open(const std::string& path) {
    std::error_code ignored;
    const int file = std::filesystem::is_regular_file(path, ignored) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        return nullptr;
    }
    const auto size = static_cast<size_t>(lseek(file, 0, SEEK_END));
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return start == MAP_FAILED ? nullptr : std::shared_ptr<void>(start, FileMapping{size});
}

void FileMapping::Release(const void* start, size_t bytes) {
    const size_t pastPage = reinterpret_cast<uintptr_t>(start) % static_cast<size_t>(getpagesize());
    madvise(const_cast<char*>(static_cast<const char*>(start) - pastPage), bytes + pastPage, MADV_DONTNEED);
}

void FileMapping::operator()(void* start) const { munmap(start, size); }

} // namespace tenon
