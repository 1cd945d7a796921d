# Fails if a file of one library includes a header of a library that it does not use. The build runs it from the root
# of the source tree, with FOLDER, its FILES, the folders that are VISIBLE from it, and all declared FOLDERS.
cmake_minimum_required(VERSION 3.25)

# The nearest declared folder above the path, or nothing.
function(find_owner path result)
  while(path AND NOT path IN_LIST FOLDERS)
    cmake_path(GET path PARENT_PATH parent)
    string(REGEX REPLACE "^/+$" "" path "${parent}")
  endwhile()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

set(complaints "")
foreach(file ${FILES})
  file(STRINGS ${file} lines REGEX "^[ \t]*#[ \t]*include")
  foreach(line IN LISTS lines)
    if(NOT line MATCHES "([\"<])([^\">]+)[\">]")
      continue()
    endif()
    set(opening "${CMAKE_MATCH_1}")
    set(header "${CMAKE_MATCH_2}")
    find_owner(${header} owner)
    if(header MATCHES "\\.\\./" OR (opening STREQUAL "\"" AND NOT owner))
      string(APPEND complaints "  ${file} includes ${header}: write its path from the root of the project\n")
    elseif(owner AND NOT owner IN_LIST VISIBLE)
      string(APPEND complaints "  ${file} includes ${header}, but ${FOLDER} does not use ${owner}\n")
    endif()
  endforeach()
endforeach()

if(complaints)
  message(FATAL_ERROR "Folders depend one way, as CMakeLists.txt declares:\n${complaints}")
endif()
