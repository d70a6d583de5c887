#pragma once

#include "delegate/Host.hpp"

#include <tenon/Dims.hpp>

#include <cstdlib>
#include <exception>
#include <memory>
#include <string>
#include <vector>

// Values and errors on their way to and from the host.
namespace tenon::delegate {

/// A shape as the host has it.
using Shape = std::vector<int>;

template <typename T>
std::vector<T> ListOf(const host::Vector<T>* vector) {
    const std::span<const T> elements = host::ElementsOf(vector);
    return {elements.begin(), elements.end()};
}

using OwnedVector = std::unique_ptr<host::Vector<int>, void (*)(void*)>;

/// In memory that the host can free.
OwnedVector MakeVector(std::span<const int> elements);

// In Tenon a complex tensor is of reals, with one more axis of 2.
Dims DimsFor(const host::Tensor& tensor, const Shape& shape);
Shape ShapeFor(const host::Tensor& tensor, const TensorInfo& info);

/// Empty for null.
inline std::string TextOf(const char* text) { return text == nullptr ? "" : text; }

/// Throws armnn::RuntimeException unless the host has succeeded in doing `what`.
void Check(host::Status status, const char* what);

/// Calls `work`. The host is told of an exception, which can't pass through it.
template <typename Work>
host::Status Reporting(host::Context* context, Work work) {
    try {
        work();
        return host::Status::Ok;
    } catch (const std::exception& error) {
        context->reportError(context, "Tenon's delegate: %s\n", error.what());
        return host::Status::Error;
    }
}

} // namespace tenon::delegate
