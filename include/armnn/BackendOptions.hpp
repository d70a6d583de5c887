#pragma once

#include "BackendId.hpp"
#include "Exceptions.hpp"

#include <cassert>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace armnn {

/// Named values for one backend: `BackendOptions("CpuAcc", {{"NumberOfThreads", 2}})`.
struct BackendOptions {
    /// An option's value. Asking for another type than it has throws InvalidArgumentException.
    class Var {
    public:
        explicit Var(bool value) : m_Type(Type::Bool), m_Number(value ? 1 : 0) {}
        explicit Var(int value) : m_Type(Type::Int), m_Number(value) {}
        explicit Var(unsigned int value) : m_Type(Type::UnsignedInt), m_Number(value) {}
        explicit Var(float value) : m_Type(Type::Float), m_Number(value) {}
        explicit Var(std::string value) : m_Type(Type::String), m_Text(std::move(value)) {}
        explicit Var(const char* value) : Var(std::string(value)) {}

        bool IsBool() const { return m_Type == Type::Bool; }
        bool IsInt() const { return m_Type == Type::Int; }
        bool IsUnsignedInt() const { return m_Type == Type::UnsignedInt; }
        bool IsFloat() const { return m_Type == Type::Float; }
        bool IsString() const { return m_Type == Type::String; }

        bool AsBool() const { return Checked(Type::Bool, "a bool").m_Number > 0; }
        int AsInt() const { return static_cast<int>(Checked(Type::Int, "an int").m_Number); }
        unsigned int AsUnsignedInt() const {
            return static_cast<unsigned int>(Checked(Type::UnsignedInt, "an unsigned int").m_Number);
        }
        float AsFloat() const { return static_cast<float>(Checked(Type::Float, "a float").m_Number); }
        std::string AsString() const { return Checked(Type::String, "a string").m_Text; }

        bool operator==(const Var& other) const {
            return m_Type == other.m_Type && m_Number == other.m_Number && m_Text == other.m_Text;
        }

        std::string ToString() const {
            if (IsString()) {
                return AsString();
            }
            if (IsBool()) {
                return AsBool() ? "true" : "false";
            }
            if (IsFloat()) {
                return std::to_string(AsFloat());
            }
            return IsInt() ? std::to_string(AsInt()) : std::to_string(AsUnsignedInt());
        }

    private:
        enum class Type { Bool, Int, UnsignedInt, Float, String };

        const Var& Checked(Type type, const char* wanted) const {
            if (m_Type != type) {
                throw InvalidArgumentException(std::string("the option's value is not ") + wanted);
            }
            return *this;
        }

        Type m_Type;
        double m_Number = 0; // holds any value of the four numeric types exactly
        std::string m_Text;
    };

    class BackendOption {
    public:
        template <typename T>
        BackendOption(std::string name, T value) : m_Name(std::move(name)), m_Value(std::move(value)) {}

        const std::string& GetName() const { return m_Name; }
        const Var& GetValue() const { return m_Value; }

    private:
        std::string m_Name;
        Var m_Value;
    };

    explicit BackendOptions(BackendId backend) : m_Backend(std::move(backend)) {}
    BackendOptions(BackendId backend, std::initializer_list<BackendOption> options)
        : m_Backend(std::move(backend)), m_Options(options) {}

    void AddOption(BackendOption option) { m_Options.push_back(std::move(option)); }
    const BackendId& GetBackendId() const noexcept { return m_Backend; }
    size_t GetOptionCount() const noexcept { return m_Options.size(); }
    const BackendOption& GetOption(size_t index) const { return m_Options.at(index); }

private:
    BackendId m_Backend;
    std::vector<BackendOption> m_Options;
};

using NetworkOptions = std::vector<BackendOptions>;
using ModelOptions = std::vector<BackendOptions>;
using BackendCapabilities = BackendOptions;

/// Calls `visit(name, value)` for each option that is addressed to the backend.
template <typename Visit>
void ParseOptions(const std::vector<BackendOptions>& options, const BackendId& backend, Visit visit) {
    for (const BackendOptions& group : options) {
        for (size_t index = 0; group.GetBackendId() == backend && index < group.GetOptionCount(); ++index) {
            visit(group.GetOption(index).GetName(), group.GetOption(index).GetValue());
        }
    }
}

// Each of these gives `fallback` for a value of another type.
inline bool ParseBooleanBackendOption(const BackendOptions::Var& value, bool fallback) {
    return value.IsBool() ? value.AsBool() : fallback;
}
inline int ParseIntBackendOption(const BackendOptions::Var& value, int fallback) {
    return value.IsInt() ? value.AsInt() : fallback;
}
inline std::string ParseStringBackendOption(const BackendOptions::Var& value, const std::string& fallback) {
    return value.IsString() ? value.AsString() : fallback;
}

} // namespace armnn
