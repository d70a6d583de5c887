#include "Terminal.hpp"

#include "inputs/Lines.hpp"

#include <tenon/Report.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace tenon::cli {
namespace {

constexpr size_t kGap = 2; // between a table's columns

/// A character's columns count at its first byte. Those of three bytes and more include all the wide ones.
size_t ColumnsOfByte(char byte) {
    const auto bits = static_cast<unsigned char>(byte);
    if (bits >= 0xE0) {
        return 2;
    }
    return bits < 0x80 || bits >= 0xC0 ? 1 : 0;
}

size_t ColumnsOf(std::string_view text) {
    return std::transform_reduce(text.begin(), text.end(), size_t{0}, std::plus(), ColumnsOfByte);
}

/// The longest start of the text that fits.
std::string_view StartOf(std::string_view text, size_t columns) {
    size_t end = 0;
    for (size_t used = 0; end < text.size() && used + ColumnsOfByte(text[end]) <= columns; ++end) {
        used += ColumnsOfByte(text[end]);
    }
    return text.substr(0, end);
}

std::string_view EndOf(std::string_view text, size_t columns) {
    for (size_t used = ColumnsOf(text); !text.empty() && (used > columns || ColumnsOfByte(text[0]) == 0);) {
        used -= ColumnsOfByte(text[0]);
        text.remove_prefix(1);
    }
    return text;
}

void ReplaceAll(std::string& text, std::string_view part, std::string_view replacement) {
    std::string result;
    std::string_view rest = text;
    for (size_t at = 0; (at = rest.find(part)) != std::string_view::npos; rest.remove_prefix(at + part.size())) {
        result.append(rest.substr(0, at)).append(replacement);
    }
    text = result.append(rest);
}

} // namespace

std::string Elided(std::string_view text, size_t columns) {
    if (ColumnsOf(text) <= columns) {
        return std::string(text);
    }
    // Names of layers differ mostly at their ends.
    const size_t room = std::max<size_t>(columns, 2) - 2;
    return fmt::format("{}..{}", StartOf(text, room / 3), EndOf(text, room - room / 3));
}

void PrintWrapped(std::string_view heading, std::string_view text) {
    const size_t indent = ColumnsOf(heading);
    const size_t room = kColumns - std::min(indent, kColumns / 2);
    do {
        std::string_view line = StartOf(text, room);
        if (const size_t space = text.rfind(' ', line.size()); line.size() < text.size() && space < text.size()) {
            line = space > 0 ? text.substr(0, space) : line;
        }
        fmt::print("{:{}}{}\n", heading, indent, line);
        heading = "";
        text = Trim(text.substr(line.size()));
    } while (!text.empty());
}

std::string ShortWorkloadName(const std::string& workload) {
    std::string name = fmt::format(">{}", Printable(workload));
    for (const char* prefix : {">Neon", ">Ref"}) {
        ReplaceAll(name, prefix, ">");
    }
    if (name.starts_with(">Cl") && name.size() > 3 && name[3] >= 'A' && name[3] <= 'Z') {
        name.erase(1, 2);
    }
    for (const char* type : {"QAsymmS8", "QAsymmU8", "QSymmS8", "QSymmS16", "Float16", "Float32"}) {
        ReplaceAll(name, type, "");
    }
    ReplaceAll(name, "Convolution", "Conv");
    return name.substr(1);
}

std::string Counted(size_t count, std::string_view noun, std::string_view plural) {
    if (count == 1) {
        return fmt::format("1 {}", noun);
    }
    return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

TextTable::TextTable(std::vector<std::string> titles) {
    for (std::string& title : titles) {
        isRightAligned_.push_back(title.starts_with('>'));
        title.erase(0, isRightAligned_.back() ? 1 : 0);
    }
    AddRow(std::move(titles));
}

std::vector<size_t> TextTable::Widths() const {
    std::vector<size_t> widths(isRightAligned_.size());
    for (const Row& row : rows_) {
        for (size_t column = 0; column < row.cells.size(); ++column) {
            widths[column] = std::clamp(ColumnsOf(row.cells[column]), widths[column], kColumns);
        }
    }
    while (std::reduce(widths.begin(), widths.end()) + kGap * (widths.size() - 1) > kColumns) {
        --*std::ranges::max_element(widths);
    }
    return widths;
}

void TextTable::Print() const {
    constexpr size_t kNoteIndent = 7;
    const std::vector<size_t> widths = Widths();
    for (const Row& row : rows_) {
        std::string line;
        for (size_t column = 0; column < row.cells.size(); ++column) {
            const std::string cell = Elided(row.cells[column], widths[column]);
            const std::string padding(widths[column] - std::min(ColumnsOf(cell), widths[column]), ' ');
            line += isRightAligned_[column] ? padding + cell : cell + padding;
            line.append(kGap, ' ');
        }
        fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
        for (const std::string& note : row.notes) {
            PrintWrapped(std::string(kNoteIndent, ' '), note);
        }
    }
}

} // namespace tenon::cli
