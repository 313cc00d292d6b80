cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(SlicerILD)

set(SlicerILD_REPOSITORY "SlicerILD/SlicerILD" CACHE STRING "The GitHub repository that serves the docs and pictures")
set(raw_files "https://raw.githubusercontent.com/${SlicerILD_REPOSITORY}/main")

set(EXTENSION_HOMEPAGE "https://github.com/${SlicerILD_REPOSITORY}")
set(EXTENSION_CONTRIBUTORS "The SlicerILD developers")
set(EXTENSION_DESCRIPTION "Detects interstitial lung disease on chest radiographs, and estimates its progression on serial CT. Research software, not a medical device.")
set(EXTENSION_ICONURL "${raw_files}/SlicerILD.png")
set(EXTENSION_SCREENSHOTURLS "${raw_files}/docs/images/radiograph-map.png ${raw_files}/docs/images/progression-result.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Builds the module in the current folder from <name>.py, <name>Lib/ and Resources/.
macro(slicerild_add_module name)
  file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}Lib/*.py)
  file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} Resources/*)
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${name}.py ${scripts} RESOURCES ${resources} WITH_GENERIC_TESTS)
  if(BUILD_TESTING)
    slicer_add_python_unittest(SCRIPT ${name}.py)
  endif()
endmacro()

# The two packages go beside the modules. pyproject.toml tells ildslicer what to install on first use.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ildcad/*.py ildslicer/*.py)
file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ildcad/* ildslicer/*)
list(FILTER resources EXCLUDE REGEX "\\.py$|__pycache__")
slicerMacroBuildScriptedModule(NAME SlicerILDPackages SCRIPTS ${scripts} RESOURCES ${resources} pyproject.toml)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ILD*/CMakeLists.txt)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
