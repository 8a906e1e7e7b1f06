/* What an MMAP record says about the file that was mapped. */
#include "process/identity.h"

#include <sys/sysmacros.h>

#include "base/map.h"
#include "base/text.h"

const char *identity_listed_path(const struct identity *identity)
{
	return identity->inode == VDSO_32_INODE && same_string(identity->path, VDSO_PATH)
		       ? VDSO_32_PATH
		       : identity->path;
}

struct identity identity_of(const struct tacho_mmap *mmap)
{
	return (struct identity){
		.path = mmap->path,
		.build_id = build_id_from(mmap->build_id.data, mmap->build_id.size),
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->start <= UINT32_MAX && same_string(mmap->path, VDSO_PATH)
				 ? VDSO_32_INODE
				 : mmap->inode,
		.inode_generation = mmap->inode_generation,
	};
}

struct identity identity_of_status(const struct stat *status)
{
	return (struct identity){ .major = major(status->st_dev),
				  .minor = minor(status->st_dev),
				  .inode = status->st_ino };
}

bool identity_equal(const struct identity *a, const struct identity *b)
{
	return build_id_equal(&a->build_id, &b->build_id) && a->major == b->major &&
	       a->minor == b->minor && a->inode == b->inode &&
	       a->inode_generation == b->inode_generation && same_string(a->path, b->path);
}

uint64_t identity_hash(const struct identity *identity)
{
	return hash_text(hash_bytes(identity->inode, identity->build_id.bytes,
				    sizeof(identity->build_id.bytes)),
			 identity->path);
}

static bool starts_with_any(const char *path, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return false;
}

bool identity_is_anonymous(const struct identity *identity)
{
	static const char *const prefixes[] = { "//anon",    "[heap]",	       "[stack", "[anon",
						"/dev/zero", "/anon_hugepage", "/SYSV" };

	return starts_with_any(identity->path, prefixes, COUNT_OF(prefixes));
}

bool path_is_packaged(const char *path)
{
	static const char *const prefixes[] = { "/usr/lib", "/usr/bin/", "/lib/", "/lib32/",
						"/lib64/" };

	return starts_with_any(path, prefixes, COUNT_OF(prefixes));
}
