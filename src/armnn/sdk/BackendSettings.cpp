#include <tenon/backend/Backend.hpp>

#include <fmt/core.h>

namespace tenon {
namespace {

using Var = armnn::BackendOptions::Var;

void RequireType(bool matches, const std::string& name, const Var& value, const char* wanted) {
    if (!matches) {
        throw armnn::InvalidArgumentException(
            fmt::format("the option {} is '{}', but must be {}", name, Printable(value.ToString()), wanted));
    }
}

} // namespace

BackendSettings::BackendSettings(const std::string& id, const std::vector<armnn::BackendOptions>& options) {
    for (const armnn::BackendOptions& group : options) {
        for (size_t index = 0; group.GetBackendId() == id && index < group.GetOptionCount(); ++index) {
            const auto& option = group.GetOption(index);
            values_.insert_or_assign(option.GetName(), option.GetValue());
            unread_.insert(option.GetName());
        }
    }
    // Arm NN's programs give these, which change no result. The core plans all memory, and GpuAcc has its own files.
    for (const char* needless : {"MemoryOptimizerStrategy", "MLGOTuningFilePath", "CachedFileDescriptor"}) {
        unread_.erase(needless);
    }
}

const Var* BackendSettings::Take(const std::string& name) {
    unread_.erase(name);
    const auto value = values_.find(name);
    return value == values_.end() ? nullptr : &value->second;
}

bool BackendSettings::GetBool(const std::string& name, bool fallback) {
    const Var* value = Take(name);
    if (value == nullptr) {
        return fallback;
    }
    RequireType(value->IsBool(), name, *value, "true or false");
    return value->AsBool();
}

int64_t BackendSettings::GetInteger(const std::string& name, int64_t fallback) {
    const Var* value = Take(name);
    if (value == nullptr) {
        return fallback;
    }
    RequireType(value->IsInt() || value->IsUnsignedInt(), name, *value, "an integer");
    return value->IsInt() ? int64_t{value->AsInt()} : int64_t{value->AsUnsignedInt()};
}

float BackendSettings::GetFloat(const std::string& name, float fallback) {
    const Var* value = Take(name);
    if (value == nullptr) {
        return fallback;
    }
    RequireType(!value->IsBool() && !value->IsString(), name, *value, "a number");
    return value->IsFloat() ? value->AsFloat() : static_cast<float>(GetInteger(name, 0));
}

std::string BackendSettings::GetString(const std::string& name, const std::string& fallback) {
    const Var* value = Take(name);
    if (value == nullptr) {
        return fallback;
    }
    RequireType(value->IsString(), name, *value, "text");
    return value->AsString();
}

} // namespace tenon
