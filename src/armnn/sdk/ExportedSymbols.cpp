#include "sdk/ExportedSymbols.hpp"

#include <armnn/Exceptions.hpp>

#include <link.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

namespace tenon {
namespace {

class ElfFile {
public:
    explicit ElfFile(const std::string& path) : stream_(path, std::ios::binary) {
        std::error_code error;
        size_ = std::filesystem::file_size(path, error);
        if (error || !stream_) {
            throw armnn::InvalidArgumentException("it can't be read");
        }
    }

    template <typename T>
    std::vector<T> Read(size_t offset, size_t count) {
        Check(offset <= size_ && count <= (size_ - offset) / sizeof(T));
        std::vector<T> values(count);
        stream_.seekg(static_cast<std::streamoff>(offset));
        stream_.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(count * sizeof(T)));
        Check(stream_.good());
        return values;
    }

    static void Check(bool isSound) {
        if (!isSound) {
            throw armnn::InvalidArgumentException("it is not a shared library for this machine, or is cut short");
        }
    }

private:
    std::ifstream stream_;
    size_t size_ = 0;
};

} // namespace

std::set<std::string> ExportedSymbols(const std::string& file) {
    constexpr int kWordSize = sizeof(void*) == 8 ? ELFCLASS64 : ELFCLASS32;
    ElfFile elf(file);
    const ElfW(Ehdr) header = elf.Read<ElfW(Ehdr)>(0, 1)[0];
    ElfFile::Check(std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == kWordSize &&
                   header.e_type == ET_DYN);

    std::set<std::string> symbols;
    const auto sections = elf.Read<ElfW(Shdr)>(header.e_shoff, header.e_shnum);
    for (const ElfW(Shdr) & section : sections) {
        if (section.sh_type != SHT_DYNSYM) {
            continue;
        }
        ElfFile::Check(section.sh_link < sections.size());
        std::vector<char> names =
            elf.Read<char>(sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
        names.push_back('\0');
        for (const ElfW(Sym) & symbol : elf.Read<ElfW(Sym)>(section.sh_offset, section.sh_size / sizeof(ElfW(Sym)))) {
            if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.size()) {
                symbols.emplace(&names[symbol.st_name]);
            }
        }
    }
    return symbols;
}

} // namespace tenon
