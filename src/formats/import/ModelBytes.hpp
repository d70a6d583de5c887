#pragma once

#include "graph/Graph.hpp"

#include <tenon/Array.hpp>

#include <fmt/core.h>

#include <memory>
#include <string>
#include <utility>

namespace tenon {

/// A model file in memory. Constants point into it, and keep it alive.
class ModelBytes {
public:
    /// `origin` is the file's path, or empty.
    ModelBytes(std::string origin, AlignedVector<char> bytes);

    /// Maps the file or, if it is a pipe, reads it. `constants` is that of the model whose file it is, or null for a
    /// new model. Throws FileNotFoundException.
    static ModelBytes Open(const std::string& path, std::shared_ptr<ConstantPool> constants = nullptr);

    /// Its ConstantMemory owns the bytes, and detaches them from the file when the model is loaded.
    const std::shared_ptr<ConstantPool>& Constants() const { return constants_; }

    const std::string& Origin() const { return origin_; }
    const uint8_t* Data() const { return reinterpret_cast<const uint8_t*>(bytes_.get()); }
    size_t Size() const { return size_; }

    /// Throws InvalidArgumentException if it has borrowed buffers.
    std::string Copy() const;

    /// Takes buffers that stand for those of the file. They stay the caller's, and must outlast all constants.
    void Borrow(std::vector<std::string_view> buffers);
    /// Null unless it has some.
    const std::vector<std::string_view>* Borrowed() const { return borrowed_.get(); }

    bool Has(size_t offset, std::string_view text) const {
        return Contains(offset, text.size()) && std::string_view(bytes_.get() + offset, text.size()) == text;
    }
    bool Contains(size_t offset, size_t size) const { return offset <= Size() && size <= Size() - offset; }

    /// A tensor's elements, which the caller has found to be within the file. They are copied only if misaligned.
    std::shared_ptr<const void> Constant(size_t offset, const TensorInfo& info) const;
    /// The same for those in a borrowed buffer.
    std::shared_ptr<const void> BorrowedConstant(const uint8_t* start, const TensorInfo& info) const;

    /// Says that some bytes won't be read for a while.
    void Release(size_t offset, size_t size) const { FileMapping::Release({bytes_, Data() + offset}, size); }

    template <typename... Arguments>
    [[noreturn]] void Fail(fmt::format_string<Arguments...> fault, Arguments&&... arguments) const {
        throw armnn::ParseException(WithOrigin(origin_, fmt::format(fault, std::forward<Arguments>(arguments)...)));
    }

private:
    std::string origin_;
    std::shared_ptr<const char> bytes_;
    size_t size_;
    std::shared_ptr<FileMapping> mapping_; // or null
    std::shared_ptr<const std::vector<std::string_view>> borrowed_;
    std::shared_ptr<ConstantPool> constants_ = std::make_shared<ConstantPool>();
};

/// The bytes that a tensor takes, saturating.
inline size_t ByteCount(const TensorInfo& info) {
    return ElementCount({ElementCount(DimsOf(info)), armnn::GetDataTypeSize(info.GetDataType())});
}

} // namespace tenon
