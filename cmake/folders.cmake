# A folder is one library and one translation unit, so that its headers are parsed once: that is what lets two cores
# build the project. A file named *_impl.cpp compiles a third-party library's own source and stays apart.

function(warren_folder_sources folder result)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(apart ${sources})
  list(FILTER apart INCLUDE REGEX "_impl\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "_impl\\.cpp$")

  # Relative includes keep the unit identical in every checkout, so that ccache can share it.
  string(REPLACE "/" "_" name ${folder})
  list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
  string(JOIN "" text ${sources})
  file(CONFIGURE OUTPUT units/${name}.cpp CONTENT "${text}" @ONLY)
  set(${result} ${PROJECT_BINARY_DIR}/units/${name}.cpp ${apart} PARENT_SCOPE)
endfunction()

# warren_folder(PATH [OBJECT] USES folder-or-target...) makes the library named PATH, with _ for /.
function(warren_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg OBJECT "" USES)
  string(REPLACE "/" "_" name ${folder})
  string(REPLACE "/" "_" uses "${arg_USES}")
  warren_folder_sources(${folder} sources)
  if(arg_OBJECT)
    add_library(${name} OBJECT ${sources})
  else()
    add_library(${name} STATIC ${sources})
  endif()
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${uses})
endfunction()
