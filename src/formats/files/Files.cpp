#include <tenon/Files.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <memory>

namespace tenon {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string SystemReason() { return std::generic_category().message(errno); }

/// A file that is written but not yet in its place.
class PendingFile {
public:
    explicit PendingFile(std::string path) : path_(std::move(path)) {}
    PendingFile(const PendingFile&) = delete;
    PendingFile& operator=(const PendingFile&) = delete;
    ~PendingFile() {
        if (!temporary_.empty()) {
            unlink(temporary_.c_str());
        }
    }

    void Write(std::string_view bytes) {
        static std::atomic<unsigned int> counter = 0;
        std::error_code ignored;
        const fs::file_status status = fs::status(path_, ignored);

        // A device or a pipe can't be replaced, only written to. A link stays, and its target is replaced.
        const bool isReplaced = !fs::exists(status) || fs::is_regular_file(status);
        target_ = fs::is_regular_file(status) ? fs::canonical(path_, ignored).string() : path_;
        const std::string name = isReplaced ? fmt::format("{}.{}-{}.part", target_, getpid(), counter++) : target_;
        const File file(std::fopen(name.c_str(), isReplaced ? "wbx" : "wb"));
        Check(file != nullptr);
        if (isReplaced) {
            temporary_ = name;
        }
        if (fs::is_regular_file(status)) {
            fs::permissions(temporary_, status.permissions(), ignored);
        }
        Check(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() && std::fflush(file.get()) == 0);
        Check(!isReplaced || fsync(fileno(file.get())) == 0);
    }

    void Commit() {
        Check(temporary_.empty() || std::rename(temporary_.c_str(), target_.c_str()) == 0);
        temporary_.clear();
    }

private:
    void Check(bool succeeded) const {
        if (!succeeded) {
            throw armnn::RuntimeException(fmt::format("{}: can't be written: {}", path_, SystemReason()));
        }
    }

    std::string path_;
    std::string target_;
    std::string temporary_;
};

} // namespace

AlignedVector<char> ReadFile(const std::string& path) {
    const auto failure = [&] {
        return armnn::FileNotFoundException(fmt::format("{}: can't be read: {}", path, SystemReason()));
    };
    const File file(std::fopen(path.c_str(), "rb"));
    if (!file) {
        throw failure();
    }

    // A pipe has no size, so the buffer grows until a read comes up short.
    std::error_code noSize;
    const uintmax_t size = fs::file_size(path, noSize);
    AlignedVector<char> bytes(noSize ? BUFSIZ : size + 1);
    size_t filled = std::fread(bytes.data(), 1, bytes.size(), file.get());
    while (filled == bytes.size() && filled <= kMaxTensorBytes) {
        bytes.resize(2 * filled);
        filled += std::fread(&bytes[filled], 1, filled, file.get());
    }
    if (filled == bytes.size()) {
        errno = EFBIG;
    }
    if (filled == bytes.size() || std::ferror(file.get()) != 0) {
        throw failure();
    }
    bytes.resize(filled);
    return bytes;
}

void WriteFiles(const std::vector<FileContent>& files) {
    std::deque<PendingFile> pending;
    for (const FileContent& file : files) {
        pending.emplace_back(file.path).Write(file.bytes);
    }
    for (PendingFile& file : pending) {
        file.Commit();
    }
}

} // namespace tenon
