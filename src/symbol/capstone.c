/* Whichever of capstone 4, 5 and 6 is installed. */
#include "symbol/capstone.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/scoped.h"

/* What all versions agree on. */
enum {
	ARCHITECTURE_ARM64 = 1,
	MODE_LITTLE_ENDIAN = 0,
	MODE_64_BITS = 1 << 3,
	OPTION_SYNTAX = 1,
	MNEMONIC_SIZE = 32 /* the operands follow it */
};

static const struct version {
	const char *soname;
	int major, architecture_x86;
	size_t syntax_att;
	size_t mnemonic_offset; /* in an instruction, on a 64-bit machine */
} versions[] = {
	{ "libcapstone.so.6", 6, 4, 1 << 3, 50 },
	{ "libcapstone.so.5", 5, 3, 2, 42 },
	{ "libcapstone.so.4", 4, 3, 2, 34 },
};

struct capstone {
	void *library;
	const struct version *layout;
	size_t handle;
	char *instruction;
	unsigned (*version)(int *major, int *minor);
	int (*open)(int architecture, int mode, size_t *handle);
	int (*close)(size_t *handle);
	int (*option)(size_t handle, int option, size_t value);
	void *(*malloc)(size_t handle);
	void (*free)(void *instructions, size_t count);
	bool (*disasm_iter)(size_t handle, const uint8_t **bytes, size_t *size, uint64_t *address,
			    void *instruction);
};

#define BIND(self, name) \
	((self)->name = (__typeof__((self)->name))dlsym((self)->library, "cs_" #name))

/* The library is asked, since one version may have been linked to the name of another. */
static const struct version *identify(struct capstone *self)
{
	int major = 0, minor;

	if (!BIND(self, version) || !BIND(self, open) || !BIND(self, close) ||
	    !BIND(self, option) || !BIND(self, malloc) || !BIND(self, free) ||
	    !BIND(self, disasm_iter))
		return NULL;
	self->version(&major, &minor);
	for (size_t i = 0; i < COUNT_OF(versions); i++)
		if (versions[i].major == major)
			return &versions[i];
	return NULL;
}

static bool load(struct capstone *self)
{
	for (size_t i = 0; i < COUNT_OF(versions) && !self->layout; i++) {
		self->library = dlopen(versions[i].soname, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
		self->layout = self->library ? identify(self) : NULL;
		if (self->library && !self->layout)
			dlclose(take(self->library));
	}
	return self->layout;
}

static struct tacho_error *start(struct capstone *self, bool is_x86, bool wants_intel)
{
	if (!load(self))
		return error_advise(error_new(ELIBACC, "libcapstone cannot be loaded"),
				    "install capstone 4, 5 or 6 (libcapstone4 or libcapstone5 on "
				    "Debian and Ubuntu)");
	if (self->open(is_x86 ? self->layout->architecture_x86 : ARCHITECTURE_ARM64,
		       is_x86 ? MODE_64_BITS : MODE_LITTLE_ENDIAN, &self->handle))
		return error_advise(error_new(ENOTSUP, "libcapstone lacks this architecture"),
				    "install a full build of capstone");
	if (is_x86 && !wants_intel)
		self->option(self->handle, OPTION_SYNTAX, self->layout->syntax_att);
	self->instruction = self->malloc(self->handle);
	return self->instruction ? NULL : error_no_memory();
}

struct tacho_error *capstone_open(bool is_x86, bool wants_intel, struct capstone **out)
{
	*out = calloc(1, sizeof(**out));
	struct tacho_error *error = *out ? start(*out, is_x86, wants_intel) : error_no_memory();

	if (error)
		capstone_close(take(*out));
	return error;
}

void capstone_close(struct capstone *capstone)
{
	if (!capstone)
		return;
	if (capstone->instruction)
		capstone->free(capstone->instruction, 1);
	if (capstone->handle)
		capstone->close(&capstone->handle);
	if (capstone->library)
		dlclose(capstone->library);
	free(capstone);
}

bool capstone_decode(struct capstone *capstone, const uint8_t *bytes, size_t size, uint64_t address,
		     struct capstone_instruction *out)
{
	const char *mnemonic = capstone->instruction + capstone->layout->mnemonic_offset;
	size_t left = size;

	if (!capstone->disasm_iter(capstone->handle, &bytes, &left, &address,
				   capstone->instruction))
		return false;
	*out = (struct capstone_instruction){ size - left, mnemonic, mnemonic + MNEMONIC_SIZE };
	return true;
}
