# Bundles the console from static/ and compiles it into the web library.

find_program(NODE NAMES node nodejs REQUIRED)
find_program(NPM npm REQUIRED)

set(console_source ${PROJECT_SOURCE_DIR}/static)
set(console_build ${PROJECT_BINARY_DIR}/console)
file(MAKE_DIRECTORY ${console_build})
file(GLOB_RECURSE console_files CONFIGURE_DEPENDS ${console_source}/src/* ${console_source}/public/*)

# Only what bundling needs is installed, and into the build directory, so that a build leaves the source as it was.
add_custom_command(
  OUTPUT ${console_build}/packages.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${console_source}/package.json ${console_source}/package-lock.json ${console_build}
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${console_source}/package-lock.json
  WORKING_DIRECTORY ${console_build}
  COMMENT "Installing the console's packages")

add_custom_command(
  OUTPUT ${console_build}/console_assets.cpp
  COMMAND ${NODE} ${console_source}/bundle.js ${console_build}
  DEPENDS ${console_build}/packages.stamp ${console_source}/bundle.js ${console_source}/tsconfig.json ${console_files}
  COMMENT "Bundling the console")

add_custom_target(console DEPENDS ${console_build}/console_assets.cpp)
add_dependencies(web console)
target_sources(web PRIVATE ${console_build}/console_assets.cpp)
