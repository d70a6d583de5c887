#pragma once

#include "formats/import/ModelBytes.hpp"

#include <cstring>
#include <vector>

namespace tenon::armnnfile {

/// A FlatBuffers table whose fields are asked for by number. Every read is checked against the file, and a fault throws
/// ParseException. A table that is absent has no fields.
class Table {
public:
    static Table Root(const ModelBytes& bytes) { return {bytes, Read<uint32_t>(bytes, 0)}; }

    /// Whether the bytes start as a table does. It doesn't throw.
    static bool HasRoot(const ModelBytes& bytes, size_t mostFields);

    bool Has(size_t field) const { return Place(field) != 0; }

    template <typename T>
    T Scalar(size_t field, T otherwise = {}) const {
        return Has(field) ? Read<T>(*bytes_, Place(field)) : otherwise;
    }

    Table Child(size_t field) const { return {*bytes_, Has(field) ? Follow(Place(field)) : 0}; }
    std::vector<Table> Children(size_t field) const;

    /// Where a vector's elements start in the file, and their bytes.
    std::pair<size_t, size_t> Extent(size_t field, size_t elementBytes) const;

    template <typename T>
    std::vector<T> List(size_t field) const {
        const auto [start, bytes] = Extent(field, sizeof(T));
        std::vector<T> elements(bytes / sizeof(T));
        std::copy_n(bytes_->Data() + start, bytes, reinterpret_cast<uint8_t*>(elements.data()));
        return elements;
    }

private:
    Table(const ModelBytes& bytes, size_t start) : bytes_(&bytes), start_(start) {}

    static void RequireWithin(const ModelBytes& bytes, size_t offset, size_t size);

    template <typename T>
    static T Read(const ModelBytes& bytes, size_t offset) {
        RequireWithin(bytes, offset, sizeof(T));
        T value;
        std::memcpy(&value, bytes.Data() + offset, sizeof(T));
        return value;
    }

    /// 0 for a field that is absent.
    size_t Place(size_t field) const;
    size_t Follow(size_t place) const { return place + Read<uint32_t>(*bytes_, place); }

    const ModelBytes* bytes_;
    size_t start_;
};

} // namespace tenon::armnnfile
