# One doctest program per folder of tests/unit, and one for tests/simulation.

find_package(doctest REQUIRED)
enable_testing()

add_library(tests_main OBJECT tests/support/main.cpp)
target_link_libraries(tests_main PUBLIC doctest::doctest base)
warren_folder(tests/support USES base doctest::doctest)
add_custom_target(test_programs)

function(warren_tests folder)
  cmake_path(GET folder FILENAME subject)
  warren_folder_sources(${folder} sources)
  add_executable(test_${subject} ${sources})
  target_link_libraries(test_${subject} PRIVATE tests_main tests_support ${ARGN})
  add_dependencies(test_programs test_${subject})
  add_test(NAME ${subject} COMMAND test_${subject} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# tests/unit/cluster_storage tests the library cluster_storage.
file(GLOB subjects CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${PROJECT_SOURCE_DIR}/tests/unit tests/unit/*)
foreach(subject ${subjects})
  warren_tests(tests/unit/${subject} ${subject})
endforeach()

if(EXISTS ${PROJECT_SOURCE_DIR}/tests/simulation)
  warren_folder(tests/simulation/harness USES tests/support server/node)
  warren_tests(tests/simulation tests_simulation_harness)
endif()
