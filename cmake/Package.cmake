# For `make package`: a .deb, and a static program that holds its agent.
set(stripped_agent ${PROJECT_BINARY_DIR}/CMakeFiles/stripped-agent.so)
add_custom_command(OUTPUT ${stripped_agent}
	COMMAND ${CMAKE_OBJCOPY} --strip-debug $<TARGET_FILE:tacho-agent-shared> ${stripped_agent}
	DEPENDS tacho-agent-shared)
set_source_files_properties(src/standalone/agent.c PROPERTIES
	COMPILE_DEFINITIONS AGENT_FILE="${stripped_agent}" OBJECT_DEPENDS ${stripped_agent})

sources_in(standalone_sources standalone)
add_executable(tacho-standalone EXCLUDE_FROM_ALL ${standalone_sources} $<TARGET_OBJECTS:tacho-cli>)
# As files, since the targets would bring the shared libraries.
target_link_libraries(tacho-standalone PRIVATE $<TARGET_FILE:tacho-profile> $<TARGET_FILE:tacho-core>
	dw elf traceevent lzma bz2 zstd z ncursesw tinfo m Threads::Threads)
# The unwinder needs the index of a program's CFI, also to profile this one.
target_link_options(tacho-standalone PRIVATE -static
	LINKER:--wrap=dlopen,--wrap=getpwnam,--eh-frame-hdr,--gc-sections,--strip-debug)
add_dependencies(tacho-standalone tacho-profile)
set_target_properties(tacho-standalone PROPERTIES OUTPUT_NAME tacho-static)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tacho authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler that gives whole stacks without root or frame pointers")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "It records standard perf.data, and reports, compares and draws it.
The package also has the libraries for counting and sampling, and their headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcapstone5 | libcapstone4 | libcapstone6, libdebuginfod1 | libdebuginfod1t64, libpfm4")
# So that the pkg-config files name /usr, and not the directory in which the package is put together.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
