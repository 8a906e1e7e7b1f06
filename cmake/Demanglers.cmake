# Gathers libiberty's and LLVM's demanglers into the object ${demanglers}. Their allocations go to
# src/symbol/demangle_bounds.c, and LLVM's never reaches the C++ runtime, which is not linked.
require_library(IBERTY iberty libiberty/demangle.h libiberty_pic.a)
set(entries cplus_demangle_v3_callback rust_demangle_callback dlang_demangle ada_demangle)
set(archives ${IBERTY})

# From version 18 on it knows the manglings of C++20, and can leave out the parameters.
foreach(version RANGE 18 30)
	list(PREPEND llvm_folders /usr/lib/llvm-${version}/lib)
endforeach()
find_library(LLVM_DEMANGLE libLLVMDemangle.a PATHS ${llvm_folders} NO_DEFAULT_PATH
	DOC "libLLVMDemangle.a of LLVM 18 or later, built for libstdc++")
if(LLVM_DEMANGLE)
	set(llvm_cxx _ZN4llvm15itaniumDemangleESt17basic_string_viewIcSt11char_traitsIcEEb)
	set(llvm_rust _ZN4llvm12rustDemangleESt17basic_string_viewIcSt11char_traitsIcEE)
	list(APPEND entries ${llvm_cxx} ${llvm_rust})
	list(APPEND archives ${LLVM_DEMANGLE})
	set_source_files_properties(src/symbol/demangle_libraries.c PROPERTIES
		COMPILE_DEFINITIONS "LLVM_CXX=\"${llvm_cxx}\";LLVM_RUST=\"${llvm_rust}\"")
else()
	message(WARNING "LLVM 18 or later is missing, so some names of C++20 will stay mangled.")
endif()

set(demanglers ${PROJECT_BINARY_DIR}/CMakeFiles/demanglers.o)
list(TRANSFORM entries PREPEND --require-defined= OUTPUT_VARIABLE wanted)
list(TRANSFORM entries PREPEND --keep-global-symbol= OUTPUT_VARIABLE kept)
set(allocators malloc calloc realloc free)
list(TRANSFORM allocators REPLACE "(.+)" "--redefine-sym=\\1=bounded_\\1")
# libiberty's own xmalloc would bring code that prints and exits.
set(wrapped xmalloc xrealloc)
list(TRANSFORM wrapped REPLACE "x(.+)" "--redefine-sym=__wrap_x\\1=bounded_\\1" OUTPUT_VARIABLE renamed)
list(TRANSFORM wrapped PREPEND --wrap=)
# Beside clang, CMAKE_LINKER may be lld, which lacks these options.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-prog-name=ld.bfd OUTPUT_VARIABLE gnu_linker
	OUTPUT_STRIP_TRAILING_WHITESPACE)
add_custom_command(OUTPUT ${demanglers}
	COMMAND ${gnu_linker} -r --gc-sections --force-group-allocation ${wanted} ${wrapped}
		-o ${demanglers} ${archives}
	COMMAND ${CMAKE_OBJCOPY} ${kept} ${allocators} ${demanglers}
	COMMAND ${CMAKE_OBJCOPY} ${renamed} ${demanglers}
	COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_Z* --weaken-symbol=__cxa_*
		--weaken-symbol=__gxx_* --weaken-symbol=_Unwind_* ${demanglers}
	DEPENDS ${archives} ${CMAKE_CURRENT_LIST_FILE}
	COMMENT "Gathering the demanglers" VERBATIM)
