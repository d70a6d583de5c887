#include "formats/armnn/Table.hpp"

// A table starts with its distance from its list of fields. That list has its own size, the table's size, and where
// each field is in the table, in 16 bits each.
namespace tenon::armnnfile {

void Table::RequireWithin(const ModelBytes& bytes, size_t offset, size_t size) {
    if (!bytes.Contains(offset, size)) {
        bytes.Fail("the Arm NN model is truncated or damaged: it refers to bytes past its {}", bytes.Size());
    }
}

bool Table::HasRoot(const ModelBytes& bytes, size_t mostFields) {
    if (!bytes.Contains(0, 4) || !bytes.Contains(Read<uint32_t>(bytes, 0), 4)) {
        return false;
    }
    const size_t root = Read<uint32_t>(bytes, 0);
    const size_t list = root - static_cast<size_t>(Read<int32_t>(bytes, root));
    if (root == 0 || root % 4 != 0 || !bytes.Contains(list, 6)) {
        return false;
    }
    const size_t size = Read<uint16_t>(bytes, list);
    return size >= 6 && size % 2 == 0 && size <= 4 + 2 * mostFields &&
           Read<uint16_t>(bytes, list + 2) <= 4 + 8 * mostFields && Read<uint16_t>(bytes, list + 4) != 0;
}

size_t Table::Place(size_t field) const {
    if (start_ == 0) {
        return 0;
    }
    const size_t list = start_ - static_cast<size_t>(Read<int32_t>(*bytes_, start_));
    const size_t entry = 4 + 2 * field;
    const size_t offset = entry < Read<uint16_t>(*bytes_, list) ? Read<uint16_t>(*bytes_, list + entry) : 0;
    return offset == 0 ? 0 : start_ + offset;
}

std::pair<size_t, size_t> Table::Extent(size_t field, size_t elementBytes) const {
    if (!Has(field)) {
        return {};
    }
    const size_t start = Follow(Place(field));
    const size_t bytes = ElementCount({Read<uint32_t>(*bytes_, start), elementBytes});
    RequireWithin(*bytes_, start + 4, bytes);
    return {start + 4, bytes};
}

std::vector<Table> Table::Children(size_t field) const {
    const auto [start, bytes] = Extent(field, 4);
    std::vector<Table> children;
    for (size_t place = start; place < start + bytes; place += 4) {
        children.push_back({*bytes_, Follow(place)});
    }
    return children;
}

} // namespace tenon::armnnfile
