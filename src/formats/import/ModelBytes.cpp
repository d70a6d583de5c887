#include "formats/import/ModelBytes.hpp"

#include <tenon/Files.hpp>

namespace tenon {

ModelBytes::ModelBytes(std::string origin, AlignedVector<char> bytes)
    : origin_(std::move(origin)), size_(bytes.size()) {
    const auto kept = std::make_shared<const AlignedVector<char>>(std::move(bytes));
    bytes_ = {kept, kept->data()};
    constants_->Memory().Own(bytes_, size_, ConstantMemory::Counted::Yes);
}

ModelBytes ModelBytes::Open(const std::string& path, std::shared_ptr<ConstantPool> constants) {
    std::shared_ptr<FileMapping> mapping = FileMapping::Open(path);
    if (!mapping) {
        return {path, ReadFile(path)};
    }
    ModelBytes bytes(path, {});
    if (constants) {
        bytes.constants_ = std::move(constants);
    }
    bytes.constants_->Memory().OwnFile(mapping);
    bytes.size_ = mapping->Range().Size();
    bytes.bytes_ = std::static_pointer_cast<const char>(mapping->Part(0, bytes.size_));
    bytes.mapping_ = std::move(mapping);
    return bytes;
}

std::shared_ptr<const void> ModelBytes::Constant(size_t offset, const TensorInfo& info) const {
    if (offset % armnn::GetDataTypeSize(info.GetDataType()) != 0) {
        return CopyConstant(Data() + offset, info.GetNumBytes());
    }
    return mapping_ ? mapping_->Part(offset, info.GetNumBytes()) : std::shared_ptr<const void>(bytes_, Data() + offset);
}

std::string ModelBytes::Copy() const {
    if (borrowed_) {
        throw armnn::InvalidArgumentException("a model that borrows its buffers can't be saved");
    }
    return {bytes_.get(), size_};
}

void ModelBytes::Borrow(std::vector<std::string_view> buffers) {
    borrowed_ = std::make_shared<const std::vector<std::string_view>>(std::move(buffers));
}

std::shared_ptr<const void> ModelBytes::BorrowedConstant(const uint8_t* start, const TensorInfo& info) const {
    if (info.GetNumBytes() == 0 ||
        reinterpret_cast<uintptr_t>(start) % armnn::GetDataTypeSize(info.GetDataType()) != 0) {
        return CopyConstant(start, info.GetNumBytes());
    }
    return {borrowed_, start}; // with an owner, since a large constant is known by that
}

} // namespace tenon
