#include "Supervisor.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <system_error>

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// The child sends messages: a kind, a count of texts, and each text after its length.
namespace tenon::cli {
namespace {

enum class MessageKind : size_t { Doing, Returned, Threw };

struct Message {
    MessageKind kind{};
    std::vector<std::string> texts = {};
};

void CheckCall(bool succeeded) {
    if (!succeeded) {
        throw std::system_error(errno, std::generic_category(), "no process can be started for the backend");
    }
}

void Send(std::FILE* stream, const Message& message) {
    // If the parent is gone, so is this process in a moment.
    const auto sendNumber = [&](size_t number) { static_cast<void>(std::fwrite(&number, sizeof(number), 1, stream)); };
    sendNumber(static_cast<size_t>(message.kind));
    sendNumber(message.texts.size());
    for (const std::string& text : message.texts) {
        sendNumber(text.size());
        static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream));
    }
    static_cast<void>(std::fflush(stream));
}

/// Nothing at the stream's end, or once its time limit has passed.
std::optional<Message> Receive(std::FILE* stream) {
    bool isWhole = true;
    const auto receiveNumber = [&] {
        size_t number = 0;
        isWhole = isWhole && std::fread(&number, sizeof(number), 1, stream) == 1;
        return isWhole ? number : 0;
    };
    Message message{static_cast<MessageKind>(receiveNumber())};
    message.texts.resize(receiveNumber());
    for (std::string& text : message.texts) {
        text.resize(receiveNumber());
        isWhole = isWhole && std::fread(text.data(), 1, text.size(), stream) == text.size();
    }
    return isWhole ? std::optional(std::move(message)) : std::nullopt;
}

[[noreturn]] void RunChild(const std::function<int(const ReportActivity&)>& work, std::FILE* stream) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int status = 1;
    Message last{MessageKind::Returned};
    try {
        status = work([&](const Activity& activity) { Send(stream, {MessageKind::Doing, activity}); });
    } catch (const std::exception& error) {
        last = {MessageKind::Threw, {error.what()}};
    }
    Send(stream, last);
    std::exit(std::fflush(stdout) == 0 ? status : 1);
}

} // namespace

Ending Supervise(const std::function<int(const ReportActivity&)>& work, std::chrono::seconds limit) {
    int ends[2] = {};
    CheckCall(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    const timeval timeout{.tv_sec = static_cast<time_t>(limit.count()), .tv_usec = 0};
    CheckCall(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0);
    static_cast<void>(std::fflush(nullptr));
    const pid_t child = fork();
    CheckCall(child >= 0);
    close(ends[child == 0 ? 0 : 1]);
    const auto closeStream = [](std::FILE* open) { static_cast<void>(std::fclose(open)); };
    const std::unique_ptr<std::FILE, decltype(closeStream)> stream(child == 0 ? fdopen(ends[1], "w")
                                                                              : fdopen(ends[0], "r"));
    CheckCall(stream != nullptr);
    if (child == 0) {
        RunChild(work, stream.get());
    }

    Ending ending;
    std::optional<Message> message;
    while ((message = Receive(stream.get())) && message->kind == MessageKind::Doing) {
        ending.lastActivity = std::move(message->texts);
    }
    const bool hangs = std::ferror(stream.get()) != 0 && errno == EAGAIN;
    if (hangs) {
        kill(child, SIGKILL);
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (hangs) {
        ending.fault = fmt::format("gave no answer in {} s", limit.count());
    } else if (WIFSIGNALED(status)) {
        ending.fault = fmt::format("crashed ({})", strsignal(WTERMSIG(status)));
    } else if (!message) {
        ending.fault = fmt::format("ended the process with status {}", WEXITSTATUS(status));
    } else if (message->kind == MessageKind::Threw) {
        throw std::runtime_error(message->texts.at(0));
    }
    ending.status = WEXITSTATUS(status);
    return ending;
}

} // namespace tenon::cli
