#pragma once

#include "BackendId.hpp"
#include "Exceptions.hpp"

#include <initializer_list>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace armnn {

/// Named values for one backend: `BackendOptions("CpuAcc", {{"NumberOfThreads", 2}})`.
struct BackendOptions {
    /// An option's value. Asking for another type than it has throws InvalidArgumentException.
    class Var {
    public:
        explicit Var(bool value) : m_Value(value) {}
        explicit Var(int value) : m_Value(value) {}
        explicit Var(unsigned int value) : m_Value(value) {}
        explicit Var(float value) : m_Value(value) {}
        explicit Var(std::string value) : m_Value(std::move(value)) {}
        explicit Var(const char* value) : m_Value(std::string(value)) {}

        bool IsBool() const { return std::holds_alternative<bool>(m_Value); }
        bool IsInt() const { return std::holds_alternative<int>(m_Value); }
        bool IsUnsignedInt() const { return std::holds_alternative<unsigned int>(m_Value); }
        bool IsFloat() const { return std::holds_alternative<float>(m_Value); }
        bool IsString() const { return std::holds_alternative<std::string>(m_Value); }

        bool AsBool() const { return As<bool>("a bool"); }
        int AsInt() const { return As<int>("an int"); }
        unsigned int AsUnsignedInt() const { return As<unsigned int>("an unsigned int"); }
        float AsFloat() const { return As<float>("a float"); }
        std::string AsString() const { return As<std::string>("a string"); }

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
        template <typename T>
        const T& As(const char* wanted) const {
            if (const T* value = std::get_if<T>(&m_Value)) {
                return *value;
            }
            throw InvalidArgumentException(std::string("the option's value is not ") + wanted);
        }

        std::variant<bool, int, unsigned int, float, std::string> m_Value;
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

} // namespace armnn
