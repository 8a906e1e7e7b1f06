# Each unit/test_TOPIC.c is a cmocka program of its own. test_unit.py runs them.
require_library(CMOCKA cmocka cmocka.h)

add_subdirectory(unit/programs)
# Not built here, but the linter needs its flags.
add_subdirectory(guests EXCLUDE_FROM_ALL)

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(test-support STATIC ${support_sources})
target_link_libraries(test-support PUBLIC tacho-profile ${CMOCKA})
target_compile_definitions(test-support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB test_sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${test_sources})
	get_filename_component(name ${source} NAME_WE)
	add_executable(${name} ${source})
	target_link_libraries(${name} PRIVATE test-support)
endforeach()
target_compile_definitions(test_demangle PRIVATE HAS_LLVM=$<BOOL:${LLVM_DEMANGLE}>)
add_dependencies(test_stepping traced-programs)
target_link_options(test_sampler PRIVATE
	LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray)

add_executable(borrower programs/borrower.c)
target_link_libraries(borrower PRIVATE tacho-core)
add_executable(lister programs/lister.c)
target_link_libraries(lister PRIVATE tacho-profile)
add_executable(function_lister programs/function_lister.c)
target_link_libraries(function_lister PRIVATE tacho-profile)
