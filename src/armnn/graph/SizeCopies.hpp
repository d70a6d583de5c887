#pragma once

#include "graph/SizeTable.hpp"

namespace tenon {

/// A new table with only some of another's formulas, and those that they are made of. It has no example.
class SizeCopies {
public:
    SizeCopies(const SizeTable& from, const Sizes& wanted);

    /// What a wanted size is in the new table.
    Size operator()(Size size) const { return size.IsFree() ? copies_.at(size.GetFormula()->index) : size; }

    const std::shared_ptr<SizeTable>& Table() const { return table_; }

    /// For each of its names, the place of that name in the other table.
    const std::vector<uint32_t>& Origins() const { return origins_; }

    /// Makes a requirement of the other table, whose truth is among the wanted sizes, one of the new table.
    void Require(const SizeTable::Requirement& requirement) const;

private:
    std::shared_ptr<SizeTable> table_ = std::make_shared<SizeTable>(std::vector<std::string>(), std::nullopt);
    std::unordered_map<uint32_t, Size> copies_; // by the index in the other table
    std::vector<uint32_t> origins_;
};

/// Each of a table's formulas, by its index, with these numbers or sizes of another table in place of the names.
Sizes WithNamesReplaced(const SizeTable& table, const Sizes& names);

} // namespace tenon
