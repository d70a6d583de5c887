#include "delegate/HostCalls.hpp"

#include <algorithm>

namespace tenon::delegate {

OwnedVector MakeVector(std::span<const int> elements) {
    auto* memory = static_cast<int*>(std::malloc(sizeof(int) + elements.size_bytes()));
    if (memory == nullptr) {
        throw std::bad_alloc();
    }
    memory[0] = static_cast<int>(elements.size());
    std::ranges::copy(elements, memory + 1);
    return {reinterpret_cast<host::Vector<int>*>(memory), std::free};
}

Dims DimsFor(const host::Tensor& tensor, const Shape& shape) {
    Dims dims(shape.begin(), shape.end());
    if (tensor.IsComplex()) {
        dims.push_back(2);
    }
    return dims;
}

Shape ShapeFor(const host::Tensor& tensor, const TensorInfo& info) {
    const Dims dims = DimsOf(info);
    Shape shape(dims.begin(), dims.end());
    if (tensor.IsComplex() && !shape.empty()) {
        shape.pop_back();
    }
    return shape;
}

void Check(host::Status status, const char* what) {
    if (status != host::Status::Ok) {
        throw armnn::RuntimeException(std::string("the interpreter failed to ") + what);
    }
}

} // namespace tenon::delegate
