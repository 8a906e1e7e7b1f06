# The targets of tests/fuzz. `replay` gives them files, and `fuzzer` needs a build by clang with
# fuzzer-no-link among its sanitizers.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
list(FILTER fuzz_sources EXCLUDE REGEX "/(fuzzer|replay)\\.c$")
add_library(fuzz-targets OBJECT ${fuzz_sources} src/broker/account.c src/broker/connection.c
	src/broker/peer.c src/broker/policy.c src/broker/symbols.c)
target_link_libraries(fuzz-targets PUBLIC tacho-profile)
# For scratch.c and fuzz_broker.c.
foreach(name access dlopen open opendir realpath stat connect event_open peer_find_thread peer_verify)
	target_link_options(fuzz-targets INTERFACE LINKER:--wrap=${name})
endforeach()

add_executable(replay tests/fuzz/replay.c)
target_link_libraries(replay PRIVATE fuzz-targets)
set_target_properties(replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)

if(TACHO_SANITIZE MATCHES fuzzer-no-link)
	target_compile_definitions(tacho-core PUBLIC FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
	add_executable(fuzzer tests/fuzz/fuzzer.c)
	target_link_libraries(fuzzer PRIVATE fuzz-targets)
	target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
