#pragma once

#include <set>
#include <string>

namespace tenon {

/// The names that a shared library defines for the dynamic linker, read without loading it. Throws
/// InvalidArgumentException if the file is not a whole ELF shared library of this word size.
std::set<std::string> ExportedSymbols(const std::string& file);

} // namespace tenon
