# Compiler and linker settings that every target shares.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1 -D_GLIBCXX_ASSERTIONS")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # With optimisation, g++ 12 raises these inside the standard library's own string and optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  # Types in an anonymous namespace count as being in a header when their file is part of a unity build.
  add_compile_options(-Wno-subobject-linkage)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # By default g++ clears and copies small structs with `rep`, whose start-up cost shows on the path of each message.
    set(small_blocks vector_loop:256:noalign,libcall:-1:noalign)
    add_compile_options(-mmemset-strategy=${small_blocks} -mmemcpy-strategy=${small_blocks})
  endif()
endif()
if(WARREN_WERROR)
  add_compile_options(-Werror)
endif()
if(WARREN_SANITIZE)
  add_compile_options(-fsanitize=${WARREN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WARREN_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
