#include "Labels.hpp"

#include "inputs/Text.hpp"

#include <tenon/Files.hpp>

namespace tenon::cli {

std::vector<std::string> ReadLabels(const std::string& path) {
    const AlignedVector<char> bytes = ReadFile(path);
    std::vector<std::string> labels;
    std::vector<std::string> unnumbered;
    for (const std::string_view line : LinesOf(path, {bytes.data(), bytes.size()})) {
        const std::string number = std::to_string(labels.size());
        const size_t name = line.find_first_not_of(" \t:,;", number.size());
        if (line.starts_with(number) && name > number.size() && name != std::string_view::npos) {
            unnumbered.emplace_back(line.substr(name));
        }
        labels.emplace_back(line);
    }
    return unnumbered.size() == labels.size() ? unnumbered : labels;
}

} // namespace tenon::cli
