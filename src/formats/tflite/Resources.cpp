#include "formats/tflite/Resources.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

namespace tenon::tflite {

Operand Resources::Read(const std::string& name) const {
    const auto found = contents_.find(name);
    Require(found != contents_.end(), "the variable '{}' is read before anything is assigned to it", Printable(name));
    return found->second;
}

void Resources::Assign(Builder& b, const std::string& name, const Operand& value) {
    Operand& content = contents_.try_emplace(name, value).first->second;
    content = Reinterpreted(b, value, content.info);
}

OperandList Resources::Contents() const {
    OperandList contents;
    for (const auto& [name, content] : contents_) {
        contents.push_back(content);
    }
    return contents;
}

void Resources::TakeContents(OperandList& list) {
    const size_t first = list.size() - Count();
    for (size_t index = first; auto& [name, content] : contents_) {
        content = list[index++];
    }
    list.resize(first);
}

Operand Reinterpreted(Builder& b, const Operand& x, const TensorInfo& type) {
    Require(PlainType(x.info.GetDataType()) == PlainType(type.GetDataType()), "a variable is both {} and {}",
            NameOf(x.info.GetDataType()), NameOf(type.GetDataType()));
    return b.Cast(x, type);
}

} // namespace tenon::tflite
