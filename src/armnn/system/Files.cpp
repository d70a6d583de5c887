#include <tenon/Files.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <random>

namespace tenon {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string SystemReason() { return std::generic_category().message(errno); }

/// A device and an inode.
using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> RegularFileAt(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return std::nullopt;
    }
    return FileIdentity(status.st_dev, status.st_ino);
}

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
        std::error_code ignored;
        const fs::file_status status = fs::status(path_, ignored);

        // A device or a pipe can't be replaced, only written to. A link stays, and its target is replaced.
        const bool isReplaced = !fs::exists(status) || fs::is_regular_file(status);
        target_ = fs::is_regular_file(status) ? fs::canonical(path_, ignored).string() : path_;
        const File file(isReplaced ? Create() : std::fopen(path_.c_str(), "wbe"));
        Check(file != nullptr);
        if (fs::is_regular_file(status)) {
            fchmod(fileno(file.get()), static_cast<mode_t>(status.permissions()));
        }
        Check(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() && std::fflush(file.get()) == 0);
        Check(!isReplaced || fsync(fileno(file.get())) == 0);
        if (isReplaced && temporary_.empty()) {
            std::string name = NewName();
            const std::string self = fmt::format("{}/{}", kOpenFiles, fileno(file.get()));
            Check(linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0);
            temporary_ = std::move(name);
        }
    }

    void Commit() {
        Check(temporary_.empty() || std::rename(temporary_.c_str(), target_.c_str()) == 0);
        temporary_.clear();
    }

private:
    static constexpr const char* kOpenFiles = "/proc/self/fd";

    std::string NewName() const { return fmt::format("{}.{:08x}.part", target_, std::random_device()()); }

    /// Where the file system allows it, the file has no name until it is whole, so that a kill leaves nothing.
    std::FILE* Create() {
        const std::string folder = (fs::path(target_).parent_path() / ".").string();
        const int nameless =
            access(kOpenFiles, X_OK) == 0 ? open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
        if (nameless >= 0) {
            return fdopen(nameless, "wb");
        }
        std::string name = NewName();
        std::FILE* file = std::fopen(name.c_str(), "wbxe");
        if (file != nullptr) {
            temporary_ = std::move(name);
        }
        return file;
    }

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
    if (!noSize && size >= PTRDIFF_MAX) {
        errno = EFBIG;
        throw failure();
    }
    AlignedVector<char> bytes(noSize ? BUFSIZ : static_cast<size_t>(size) + 1);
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

void RefuseToReplace(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
    std::map<FileIdentity, const std::string*> replaced;
    for (const std::string& output : outputs) {
        if (const std::optional<FileIdentity> file = RegularFileAt(output)) {
            replaced.emplace(*file, &output);
        }
    }
    if (replaced.empty()) {
        return;
    }
    for (const std::string& input : inputs) {
        const std::optional<FileIdentity> file = RegularFileAt(input);
        if (file && replaced.contains(*file)) {
            throw armnn::InvalidArgumentException(
                fmt::format("{}: this output would replace '{}', which is read; write it somewhere else",
                            *replaced.at(*file), input));
        }
    }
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
