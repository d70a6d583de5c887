#pragma once

#include <functional>
#include <memory>
#include <ostream>
#include <set>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

namespace armnn {

/// The built-in backends.
enum class Compute { Undefined = 0, CpuRef = 1, CpuAcc = 2, GpuAcc = 3 };

constexpr const char* GetComputeDeviceAsCString(Compute compute) {
    switch (compute) {
    case Compute::CpuRef:
        return "CpuRef";
    case Compute::CpuAcc:
        return "CpuAcc";
    case Compute::GpuAcc:
        return "GpuAcc";
    default:
        return "Unknown";
    }
}

inline std::ostream& operator<<(std::ostream& stream, Compute compute) {
    return stream << GetComputeDeviceAsCString(compute);
}

/// For a std::vector or a std::set. A space follows each name.
template <template <typename...> class Container, typename... Rest>
std::ostream& operator<<(std::ostream& stream, const Container<Compute, Rest...>& devices) {
    for (const Compute device : devices) {
        stream << device << ' ';
    }
    return stream;
}

/// The name of a backend, built in or not.
class BackendId {
public:
    BackendId() : BackendId(Compute::Undefined) {}
    BackendId(std::string id) : m_Id(std::move(id)) {}
    BackendId(const char* id) : m_Id(id) {}
    BackendId(Compute compute) : m_Id(GetComputeDeviceAsCString(compute)) {}

    operator std::string() const { return m_Id; }
    const std::string& Get() const { return m_Id; }

    bool IsCpuRef() const { return *this == Compute::CpuRef; }
    bool IsCpuAcc() const { return *this == Compute::CpuAcc; }
    bool IsGpuAcc() const { return *this == Compute::GpuAcc; }
    bool IsUndefined() const { return *this == Compute::Undefined; }
    bool IsEmpty() const { return m_Id.empty(); }

    friend bool operator==(const BackendId& left, const BackendId& right) { return left.m_Id == right.m_Id; }
    friend bool operator!=(const BackendId& left, const BackendId& right) { return left.m_Id != right.m_Id; }
    friend bool operator<(const BackendId& left, const BackendId& right) { return left.m_Id < right.m_Id; }

private:
    std::string m_Id;
};

} // namespace armnn

template <>
struct std::hash<armnn::BackendId> {
    size_t operator()(const armnn::BackendId& id) const noexcept { return std::hash<std::string>()(id.Get()); }
};

namespace armnn {

using BackendIdVector = std::vector<BackendId>;
using BackendIdSet = std::unordered_set<BackendId>;

inline std::ostream& operator<<(std::ostream& stream, const BackendId& id) { return stream << id.Get(); }

template <template <typename...> class Container, typename... Rest>
std::ostream& operator<<(std::ostream& stream, const Container<BackendId, Rest...>& ids) {
    stream << '[';
    for (const BackendId& id : ids) {
        stream << id << ' ';
    }
    return stream << ']';
}

} // namespace armnn
