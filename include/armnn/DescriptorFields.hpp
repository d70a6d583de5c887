#pragma once

#include "EnumNames.hpp"
#include "Tensor.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#if __cplusplus >= 201703L
#include <variant>
#endif

namespace tenon {
struct FreeFields;
}

// A descriptor lists its fields once, in a function template Fields. Equality, printing and saving follow from it.
namespace armnn {

namespace fields {

using Pairs = std::vector<std::pair<unsigned int, unsigned int>>;

/// How the library reads and writes the fields of one C++ type. There is one for each type that Encode takes.
struct Codec;
template <typename T>
TENON_API const Codec& CodecOf();
TENON_API const Codec& EnumCodec();

/// One field of one descriptor.
struct Field {
    const char* name;
    const void* address;
    const Codec* codec;
    const char* const* enumNames;
    size_t enumCount;
};

template <typename T, std::enable_if_t<!std::is_enum<T>::value, int> = 0>
Field Describe(const char* name, const T& member) {
    return {name, &member, &CodecOf<T>(), nullptr, 0};
}

template <typename Enum, std::enable_if_t<std::is_enum<Enum>::value, int> = 0>
Field Describe(const char* name, const Enum& member) {
    static_assert(sizeof(Enum) == sizeof(int), "EnumCodec copies an int");
    return {name, &member, &EnumCodec(), EnumNames<Enum>, EnumCount<Enum>()};
}

using Visitor = std::function<void(const Field&)>;

} // namespace fields

#if __cplusplus >= 201703L
/// A field's value without its C++ type. An enumerator is its name, and a shape or a list of pairs is a flat list.
using FieldValue = std::variant<int64_t, float, std::string, std::vector<int64_t>>;
using FieldList = std::vector<std::pair<std::string, FieldValue>>;

namespace fields {

TENON_API FieldValue Encode(bool field);
TENON_API FieldValue Encode(int field);
TENON_API FieldValue Encode(unsigned int field);
TENON_API FieldValue Encode(float field);
TENON_API FieldValue Encode(const std::string& field);
TENON_API FieldValue Encode(const std::vector<uint8_t>& field);
TENON_API FieldValue Encode(const std::vector<unsigned int>& field);
TENON_API FieldValue Encode(const std::vector<int>& field);
TENON_API FieldValue Encode(const std::vector<int64_t>& field);
TENON_API FieldValue Encode(const Pairs& field);
TENON_API FieldValue Encode(const TensorShape& field);
TENON_API FieldValue Encode(const PermutationVector& field);

TENON_API void Decode(const FieldValue& value, bool& field);
TENON_API void Decode(const FieldValue& value, int& field);
TENON_API void Decode(const FieldValue& value, unsigned int& field);
TENON_API void Decode(const FieldValue& value, float& field);
TENON_API void Decode(const FieldValue& value, std::string& field);
TENON_API void Decode(const FieldValue& value, std::vector<uint8_t>& field);
TENON_API void Decode(const FieldValue& value, std::vector<unsigned int>& field);
TENON_API void Decode(const FieldValue& value, std::vector<int>& field);
TENON_API void Decode(const FieldValue& value, std::vector<int64_t>& field);
TENON_API void Decode(const FieldValue& value, Pairs& field);
TENON_API void Decode(const FieldValue& value, TensorShape& field);
TENON_API void Decode(const FieldValue& value, PermutationVector& field);
TENON_API int DecodeName(const FieldValue& value, const char* const* names, size_t count);

template <typename Enum, typename = std::enable_if_t<std::is_enum_v<Enum>>>
FieldValue Encode(Enum field) {
    return std::string(NameOf(field));
}

template <typename Enum, typename = std::enable_if_t<std::is_enum_v<Enum>>>
void Decode(const FieldValue& value, Enum& field) {
    field = static_cast<Enum>(DecodeName(value, EnumNames<Enum>, std::size(EnumNames<Enum>)));
}

} // namespace fields
#endif

/// Its virtual functions are the same in C++14, which lacks only GetFields and SetField.
struct TENON_API BaseDescriptor {
    BaseDescriptor() = default;
    BaseDescriptor(const BaseDescriptor&) = default;
    BaseDescriptor(BaseDescriptor&&) = default;
    BaseDescriptor& operator=(const BaseDescriptor&) = default;
    BaseDescriptor& operator=(BaseDescriptor&&) = default;
    virtual ~BaseDescriptor() = default;

    virtual bool IsNull() const { return false; }

    /// A copy of its own type. That of a program's own kind of descriptor is null.
    virtual std::shared_ptr<BaseDescriptor> Clone() const { return nullptr; }

    bool HasSameFields(const BaseDescriptor& other) const;

#if __cplusplus >= 201703L
    FieldList GetFields() const;

    /// Returns false if there is no such field. Throws InvalidArgumentException if it can't hold the value. An
    /// enumerator may also be given as its number.
    bool SetField(const std::string& name, const FieldValue& value);
#endif

    /// The core's: the fields that depend on a model's free sizes. It is null for programs and backends.
    std::shared_ptr<const tenon::FreeFields> m_FreeFields;

private:
    virtual void VisitToRead(const fields::Visitor& /*visit*/) const {}
    virtual void VisitToWrite(const fields::Visitor& /*visit*/) {}
};

/// The descriptor of a layer without parameters.
struct TENON_API NullDescriptor : BaseDescriptor {
    bool IsNull() const override { return true; }
    std::shared_ptr<BaseDescriptor> Clone() const override { return std::make_shared<NullDescriptor>(); }
};

/// The base of a descriptor that has `static void Fields(Self& self, Visit field)`.
template <typename Descriptor>
struct TENON_API DescriptorWithFields : BaseDescriptor {
    friend bool operator==(const Descriptor& left, const Descriptor& right) { return left.HasSameFields(right); }

    std::shared_ptr<BaseDescriptor> Clone() const override {
        return std::make_shared<Descriptor>(static_cast<const Descriptor&>(*this));
    }

private:
    template <typename Self>
    static void VisitAll(Self& self, const fields::Visitor& visit) {
        Descriptor::Fields(self, [&](const char* name, const auto& member) { visit(fields::Describe(name, member)); });
    }

    void VisitToRead(const fields::Visitor& visit) const override {
        VisitAll(static_cast<const Descriptor&>(*this), visit);
    }
    void VisitToWrite(const fields::Visitor& visit) override { VisitAll(static_cast<Descriptor&>(*this), visit); }
};

} // namespace armnn
