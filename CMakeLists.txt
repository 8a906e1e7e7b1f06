cmake_minimum_required(VERSION 3.18)
project(tacho VERSION 0.1.0 LANGUAGES C)

option(TACHO_WERROR "Fail on a compiler warning" OFF)
option(TACHO_TESTS "Build the tests and benchmarks" OFF)
set(TACHO_SANITIZE "" CACHE STRING "What to pass to -fsanitize")
set(TACHO_SANITIZE_LEVEL 1 CACHE STRING "How far to optimise a sanitized build")
set(TACHO_PLAIN_BUILD "" CACHE PATH
	"A finished build without sanitizers, which saves a sanitized one compiling the agent's parts")

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set_property(GLOBAL PROPERTY TARGET_MESSAGES OFF)

include(GNUInstallDirs)
file(RELATIVE_PATH libraries_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
add_compile_definitions(_GNU_SOURCE TACHO_VERSION="${PROJECT_VERSION}"
	TACHO_LIBRARIES_FROM_PROGRAM="${libraries_from_program}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
	$<$<BOOL:${TACHO_WERROR}>:-Werror>)
if(TACHO_SANITIZE)
	add_compile_options(-fsanitize=${TACHO_SANITIZE} -fno-sanitize-recover=all
		-O${TACHO_SANITIZE_LEVEL} -g1)
	add_link_options(-fsanitize=${TACHO_SANITIZE})
endif()
include_directories(include src)

find_package(Threads REQUIRED)

# Sets VARIABLE to the library, or stops with the name of what is missing. Further arguments are
# names to prefer.
function(require_library variable library header)
	find_library(${variable} NAMES ${ARGN} ${library})
	find_path(${variable}_HEADERS ${header})
	if(NOT ${variable} OR NOT ${variable}_HEADERS)
		message(FATAL_ERROR "lib${library} or <${header}> is missing. `make setup` installs "
			"it on Debian and Ubuntu, and tools/packages.txt lists what is needed.")
	endif()
	include_directories(SYSTEM ${${variable}_HEADERS})
endfunction()
require_library(ZSTD zstd zstd.h)
require_library(ZLIB z zlib.h)
require_library(DW dw elfutils/libdw.h)
require_library(ELF elf libelf.h)
require_library(LZMA lzma lzma.h)
require_library(TRACEEVENT traceevent traceevent/event-parse.h)
require_library(NCURSES ncursesw curses.h)
require_library(TERMINFO tinfo term.h tinfow)
set(profile_libraries ${DW} ${ELF} ${LZMA} ${TRACEEVENT} ${ZSTD} ${ZLIB})
include(cmake/Demanglers.cmake)

function(sources_in variable)
	list(TRANSFORM ARGN REPLACE "(.+)" "src/\\1/*.c" OUTPUT_VARIABLE patterns)
	file(GLOB found CONFIGURE_DEPENDS ${patterns})
	set(${variable} ${found} PARENT_SCOPE)
endfunction()

# These two have every internal function, for the program and the tests.
sources_in(core_sources base system elf event ring count)
add_library(tacho-core STATIC ${core_sources})
target_link_libraries(tacho-core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

sources_in(profile_sources unwind process recording symbol recorder naming input profile stat compare doctor export)
add_library(tacho-profile STATIC ${profile_sources} ${demanglers})
target_link_libraries(tacho-profile PUBLIC tacho-core ${profile_libraries} m)
set_target_properties(tacho-core tacho-profile PROPERTIES ARCHIVE_OUTPUT_DIRECTORY internal)

file(GLOB page_sources CONFIGURE_DEPENDS src/web/*.html src/web/*.css src/web/*.js)
add_custom_command(OUTPUT web_page.c
	COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${PROJECT_SOURCE_DIR}/src/web -DOUTPUT=web_page.c
		-P ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake
	DEPENDS ${page_sources} cmake/EmbedPage.cmake COMMENT "Embedding the page")

sources_in(cli_sources broker flame live tui cli)
add_library(tacho-cli OBJECT ${cli_sources} web_page.c)
add_executable(tacho $<TARGET_OBJECTS:tacho-cli>)
target_link_libraries(tacho PRIVATE tacho-profile ${NCURSES} ${TERMINFO})

include(CMakePackageConfigHelpers)
include(cmake/PublicLibrary.cmake)
public_library(tacho DESCRIPTION "Count and sample with Linux perf events"
	FROM $<TARGET_FILE:tacho-core> LINKS pthread ${CMAKE_DL_LIBS} STATIC_FLAGS "-pthread -ldl")
public_library(tacho-profile DESCRIPTION "Read perf.data recordings as named stacks"
	FROM $<TARGET_FILE:tacho-profile> $<TARGET_FILE:tacho-core>
	LINKS ${profile_libraries} REQUIRES tacho STATIC_FLAGS "-ldw -lelf -llzma -lbz2 -lzstd -lz")
add_dependencies(tacho-object tacho-core)
add_dependencies(tacho-profile-object tacho-profile)
include(cmake/Agent.cmake)
include(cmake/Install.cmake)
include(cmake/Package.cmake)

add_subdirectory(workloads)
if(TACHO_TESTS OR TACHO_SANITIZE MATCHES fuzzer-no-link)
	include(cmake/Fuzz.cmake)
endif()
if(TACHO_TESTS)
	add_subdirectory(tests)
	add_subdirectory(bench)
	add_subdirectory(examples)
elseif(GUEST_ROOT)
	add_subdirectory(tests/guests)
endif()
