#pragma once

#include <tenon/Limits.hpp>
#include <tenon/backend/Backend.hpp>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

// Changes to the process that a test takes back when it ends.
namespace test {

class Scoped {
public:
    Scoped() = default;
    Scoped(const Scoped&) = delete;
    Scoped& operator=(const Scoped&) = delete;
};

class TemporaryFolder : Scoped {
public:
    TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "tenon-test-XXXXXX") {
        if (mkdtemp(path_.data()) == nullptr) {
            throw std::runtime_error("no temporary folder can be made");
        }
    }
    ~TemporaryFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    const std::string& Path() const { return path_; }
    std::string operator/(const std::string& name) const { return path_ + "/" + name; }

private:
    std::string path_;
};

class Variable : Scoped {
public:
    Variable(const char* name, const std::string& value) : name_(name) {
        if (const char* before = getenv(name)) {
            before_ = before;
        }
        setenv(name, value.c_str(), 1);
    }
    ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

private:
    const char* name_;
    std::optional<std::string> before_;
};

class Lowered : Scoped {
public:
    Lowered(size_t tenon::Limits::* limit, size_t value) {
        tenon::Limits limits = before_;
        limits.*limit = value;
        tenon::SetLimits(limits);
    }
    ~Lowered() { tenon::SetLimits(before_); }

private:
    tenon::Limits before_ = tenon::GetLimits();
};

class Registered : Scoped {
public:
    Registered(std::string id, const tenon::Backend& backend) : id_(std::move(id)) {
        tenon::RegisterBackend(id_, [backend](tenon::BackendSettings& /*settings*/) { return backend; });
    }
    ~Registered() { tenon::DeregisterBackend(id_); }

private:
    std::string id_;
};

} // namespace test
