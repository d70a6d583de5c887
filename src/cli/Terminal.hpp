#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text that fits a terminal. All of it must have been through Printable.
namespace tenon::cli {

constexpr size_t kColumns = 100;

/// The text itself if it fits, and else its start and its end around "..".
std::string Elided(std::string_view text, size_t columns);

/// Prints `heading` and then the text, broken at spaces. Later lines start under the text's first.
void PrintWrapped(std::string_view heading, std::string_view text);

/// A workload's name without its backend's prefix and its data types, as in "Conv2d+Addition>DepthwiseConv2d".
std::string ShortWorkloadName(const std::string& workload);

/// As in "1 layer" and "2 layers".
std::string Counted(size_t count, std::string_view noun, std::string_view plural = {});

/// Columns as wide as their widest cell. If they don't fit, the widest ones' cells are elided.
class TextTable {
public:
    /// A title that starts with '>' is that of a column whose cells are set to the right.
    explicit TextTable(std::vector<std::string> titles);

    void AddRow(std::vector<std::string> cells) { rows_.push_back({std::move(cells), {}}); }

    /// A line of its own, under the last row.
    void AddNote(std::string note) { rows_.back().notes.push_back(std::move(note)); }

    void Print() const;

private:
    struct Row {
        std::vector<std::string> cells;
        std::vector<std::string> notes;
    };

    std::vector<size_t> Widths() const;

    std::vector<bool> isRightAligned_;
    std::vector<Row> rows_;
};

} // namespace tenon::cli
