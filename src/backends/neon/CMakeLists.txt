tenon_add_part(neon *.cpp elementwise/*.cpp layers/*.cpp products/*.cpp threads/*.cpp)
tenon_define_options(tenon_neon TENON_WITH_AVX512)

# Compiles files of kernels/ for one instruction set. The linker keeps the first copy of an inline function that
# several objects have, so the sets are added from the oldest to the newest.
function(tenon_add_kernels isa)
    cmake_parse_arguments(PARSE_ARGV 1 kernels "" "" "FLAGS")
    list(TRANSFORM kernels_UNPARSED_ARGUMENTS REPLACE "(.+)" "kernels/\\1.cpp")
    tenon_add_part(${isa} ${kernels_UNPARSED_ARGUMENTS} USES highway)
    target_compile_options(tenon_${isa} PRIVATE ${kernels_FLAGS})

    # Highway ties its x86 targets to AES unless told not to, and its assertions would need its library.
    target_compile_definitions(tenon_${isa} PRIVATE
        TENON_ISA=${isa} HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES HWY_IS_DEBUG_BUILD=0)
endfunction()

set(all Fourier Selection Resampling RowPooling RunningSums RowProduct
    Conversions Copies FloatProducts IntegerMaps Lookups QuantizedProducts RealMaps Reductions Softmax Winograd
    Attention LayerNormAndRotary ByteProducts WideningProducts Sampling Convolutions)
set(byteDot DynamicMatrices ByteProducts DotDepthwise FixedPoint QuantizedProducts)
if(CMAKE_SIZEOF_VOID_P EQUAL 4 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|aarch64)") # the latter under a 64-bit kernel
    tenon_add_kernels(Neon ${all} FLAGS -march=armv7-a -mfpu=neon)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    # Highway 1.0.3 marks all its NEON code as needing AES. We use none of it, and compilers emit none unasked.
    tenon_add_kernels(Neon ${all} FLAGS -march=armv8-a+crypto)
    tenon_add_kernels(NeonDot ${byteDot} HalfMatrices FLAGS -march=armv8.2-a+crypto+dotprod+fp16)
    tenon_add_kernels(NeonI8mm QuantizedProducts BrainMatrices FLAGS -march=armv8.2-a+crypto+dotprod+i8mm+bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mf16c)
    tenon_add_kernels(Sse4 ${all} FixedPoint FLAGS -msse4.2 -mno-avx)
    tenon_add_kernels(Avx2 ${all} FixedPoint FLAGS ${avx2} -mno-avxvnni -mno-avx512f)
    tenon_add_kernels(AvxVnni ${byteDot} FLAGS ${avx2} -mavxvnni -mno-avx512f)
    if(TENON_WITH_AVX512)
        set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mno-avxvnni)
        tenon_add_kernels(Avx512 ${all} FixedPoint FLAGS ${avx512} -mno-avx512vnni -mno-avx512vbmi)
        tenon_add_kernels(Avx512Vnni ${byteDot} Amx BrainMatrices FLAGS ${avx512} -mavx512vnni -mno-avx512vbmi)
        tenon_add_kernels(Avx512Vbmi Lookups FLAGS ${avx512} -mavx512vbmi -mno-avx512vnni)
    endif()
endif()
