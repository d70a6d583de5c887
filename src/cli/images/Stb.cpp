// stb's code, for reading BMP and for resizing.
#include "Picture.hpp"

#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_FAILURE_USERMSG
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION

// A resize allocates once. Its context is a CountedBytes, which then owns the block.
#define STBIR_MALLOC(size, context) \
    (*static_cast<tenon::cli::CountedBytes*>(context) = tenon::cli::CountedBytes(size)).Data()
#define STBIR_FREE(block, context) static_cast<void>(block)

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
