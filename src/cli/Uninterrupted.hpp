#pragma once

namespace tenon::cli {

/// While one lives, Ctrl-C, a hang-up or a plain kill waits for its end. It waits for 5 seconds at most, since
/// the reader of a pipe may never make room.
class Uninterrupted {
public:
    Uninterrupted();
    Uninterrupted(const Uninterrupted&) = delete;
    Uninterrupted& operator=(const Uninterrupted&) = delete;
    ~Uninterrupted();
};

} // namespace tenon::cli
