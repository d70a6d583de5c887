// For LD_PRELOAD. Writing a file within FAULT_FOLDER ends as FAULT says: on a "full" disk, or with a "kill".

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>

extern "C" [[gnu::visibility("default")]] int fsync(int fd) {
    const std::string path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd));
    const char* folder = std::getenv("FAULT_FOLDER");
    const char* fault = std::getenv("FAULT");
    if (folder == nullptr || fault == nullptr || !path.starts_with(folder)) {
        return static_cast<int>(syscall(SYS_fsync, fd));
    }
    if (ftruncate(fd, 100) == 0 && std::string_view(fault) == "kill") {
        static_cast<void>(std::raise(SIGKILL));
    }
    errno = ENOSPC;
    return -1;
}
