#pragma once

#include "EnumNames.hpp"
#include "Tensor.hpp"

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// A descriptor lists its fields once, in a function template Fields. Equality, printing and saving follow from it.
namespace armnn {

/// A field's value without its C++ type. An enumerator is its name, and a shape or a list of pairs is a flat list.
using FieldValue = std::variant<int64_t, float, std::string, std::vector<int64_t>>;
using FieldList = std::vector<std::pair<std::string, FieldValue>>;

struct TENON_API BaseDescriptor {
    BaseDescriptor() = default;
    BaseDescriptor(const BaseDescriptor&) = default;
    BaseDescriptor(BaseDescriptor&&) = default;
    BaseDescriptor& operator=(const BaseDescriptor&) = default;
    BaseDescriptor& operator=(BaseDescriptor&&) = default;
    virtual ~BaseDescriptor() = default;

    virtual bool IsNull() const { return false; }
    virtual FieldList GetFields() const { return {}; }

    /// Returns false if there is no such field. Throws InvalidArgumentException if it can't hold the value. An
    /// enumerator may also be given as its number.
    virtual bool SetField(const std::string& /*name*/, const FieldValue& /*value*/) { return false; }
};

/// The descriptor of a layer without parameters.
struct TENON_API NullDescriptor : BaseDescriptor {
    bool IsNull() const override { return true; }
};

namespace fields {

using Pairs = std::vector<std::pair<unsigned int, unsigned int>>;

TENON_API FieldValue Encode(bool field);
TENON_API FieldValue Encode(int field);
TENON_API FieldValue Encode(unsigned int field);
TENON_API FieldValue Encode(float field);
TENON_API FieldValue Encode(const std::string& field);
TENON_API FieldValue Encode(const std::vector<uint8_t>& field);
TENON_API FieldValue Encode(const std::vector<unsigned int>& field);
TENON_API FieldValue Encode(const std::vector<int>& field);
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

/// The base of a descriptor that has `static void Fields(Self& self, Visit field)`.
template <typename Descriptor>
struct TENON_API DescriptorWithFields : BaseDescriptor {
    FieldList GetFields() const override {
        FieldList list;
        Descriptor::Fields(static_cast<const Descriptor&>(*this), [&](const char* name, const auto& field) {
            list.emplace_back(name, fields::Encode(field));
        });
        return list;
    }

    bool SetField(const std::string& wanted, const FieldValue& value) override {
        bool found = false;
        Descriptor::Fields(static_cast<Descriptor&>(*this), [&](const char* name, auto& field) {
            if (wanted == name) {
                fields::Decode(value, field);
                found = true;
            }
        });
        return found;
    }

    friend bool operator==(const Descriptor& left, const Descriptor& right) {
        return left.GetFields() == right.GetFields();
    }
};

} // namespace armnn
