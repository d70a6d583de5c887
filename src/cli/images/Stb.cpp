// stb's code, for reading BMP, for resizing and for writing images.
#include "Picture.hpp"

#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_FAILURE_USERMSG
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION

// In a debug build, it would abort for some ordinary sizes: it expects a filter's weights to add up to about 1 before
// it makes them do so.
#define STBIR_ASSERT(condition) static_cast<void>(0)

// A resize allocates once. Its context is a CountedBytes, which then owns the block.
#define STBIR_MALLOC(size, context) \
    (*static_cast<tenon::cli::CountedBytes*>(context) = tenon::cli::CountedBytes(size)).Data()
#define STBIR_FREE(block, context) static_cast<void>(block)

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>
