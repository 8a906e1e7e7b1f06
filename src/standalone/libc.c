/*
 * What stands in for the parts of the C library that load shared libraries. In a static program
 * those work only beside the very glibc that it was linked with, and may crash elsewhere.
 */
#include <pwd.h>
#include <stdio.h>

#include "base/text.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__wrap_dlopen(const char *path, int flags);
struct passwd *__wrap_getpwnam(const char *name);

void *__wrap_dlopen(const char *path, int flags)
{
	(void)path;
	(void)flags;
	return NULL;
}

struct passwd *__wrap_getpwnam(const char *name)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct passwd *account;

	if (!file)
		return NULL;
	do
		account = fgetpwent(file);
	while (account && !same_string(account->pw_name, name));
	fclose(file);
	return account;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
