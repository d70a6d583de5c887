#pragma once

#include <functional>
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
    constexpr const char* names[] = {"Unknown", "CpuRef", "CpuAcc", "GpuAcc"};
    const auto index = static_cast<size_t>(compute);
    return names[index < std::size(names) ? index : 0];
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
