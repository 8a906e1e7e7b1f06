/* The PMUs that sysfs describes. */
#include "system/pmu.h"

#include <ctype.h>

#include "base/text.h"
#include "system/listing.h"
#include "system/sysfile.h"

#define DEVICES "/sys/bus/event_source/devices"

static const char *read_file(const struct pmu *pmu, const char *file, struct buffer *storage)
{
	return sysfile_text(storage, pmu->root, DEVICES "/%s/%s", pmu->name, file);
}

/* False if it is no PMU. One that is described badly must not hide the others. */
static bool describe(struct pmu *pmu)
{
	scoped_buffer storage = { 0 };
	const char *text = read_file(pmu, "type", &storage);

	if (!text || !isdigit((unsigned char)*text))
		return false;
	pmu->type = (uint32_t)strtoul(text, NULL, 10);
	text = read_file(pmu, "cpus", &storage);
	pmu->is_core = text || same_string(pmu->name, "cpu") || same_string(pmu->name, "cpum_cf");
	if (!pmu->is_core) {
		text = read_file(pmu, "cpumask", &storage);
		pmu->is_confined = text;
	}
	struct tacho_error *error = text ? cpus_parse(text, &pmu->cpus) : NULL;
	bool is_sound = !error;

	tacho_error_free(error);
	return is_sound;
}

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

struct tacho_error *pmus_read(struct pmus *pmus, const char *root)
{
	int cores = 0;

	if (pmus->is_read)
		return NULL;
	pmus->is_read = true;
	if (!listing_read(&pmus->names, "%s" DEVICES, root) && errno != ENOENT && errno != EACCES)
		return error_advise(error_os(errno, "cannot read %s" DEVICES, root),
				    "check `ulimit -n`, and that sysfs is mounted on /sys");
	array_sort(&pmus->names, by_version);
	array_each(name, &pmus->names) {
		struct pmu pmu = { .root = root, .name = *name };

		if (!describe(&pmu))
			continue;
		pmu.core_type = pmu.is_core ? cores++ : -1;
		if (!array_add(pmus, pmu))
			return error_no_memory();
	}
	pmus->is_hybrid = cores > 1;
	array_each(pmu, pmus)
		pmu->is_confined |= pmu->is_core && pmus->is_hybrid;
	return name_list_error(&pmus->names);
}

void pmus_deinit(struct pmus *pmus)
{
	name_list_deinit(&pmus->names);
	free(pmus->items);
	*pmus = (struct pmus){ 0 };
}

const struct pmu *pmus_named(const struct pmus *pmus, const char *name)
{
	array_each(pmu, pmus)
		if (same_string(pmu->name, name))
			return pmu;
	return NULL;
}

const struct pmu *pmus_of_type(const struct pmus *pmus, uint32_t type)
{
	array_each(pmu, pmus)
		if (pmu->type == type)
			return pmu;
	return NULL;
}

void pmu_list_terms(const struct pmu *pmu, struct name_list *out)
{
	listing_read(out, "%s" DEVICES "/%s/format", pmu->root, pmu->name);
}

static bool describes_an_alias(const char *file)
{
	static const char *const suffixes[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	const char *dot = strrchr(file, '.');

	for (size_t i = 0; dot && i < COUNT_OF(suffixes); i++)
		if (same_string(dot, suffixes[i]))
			return true;
	return false;
}

void pmu_list_aliases(const struct pmu *pmu, struct name_list *out)
{
	scoped_names files = { 0 };

	listing_read(&files, "%s" DEVICES "/%s/events", pmu->root, pmu->name);
	out->failed |= files.failed;
	array_each(file, &files)
		if (!describes_an_alias(*file))
			name_list_add(out, "%s", *file);
}

/* Reads a text such as "config1:0-7,32-35", whose bits are written as a list of CPUs is. */
static bool parse_format(const char *text, struct pmu_format *out)
{
	struct cpus bits;

	if (!starts_with(text, "config"))
		return false;
	text += strlen("config");
	out->word = isdigit((unsigned char)*text) ? (unsigned)(*text++ - '0') : 0;
	if (*text != ':')
		return false;
	struct tacho_error *error = cpus_parse(text + 1, &bits);
	bool is_sound = !error && bits.words[0] && cpus_next(&bits, 63) < 0;

	tacho_error_free(error);
	out->mask = bits.words[0];
	return is_sound;
}

struct tacho_error *pmu_read_format(const struct pmu *pmu, const char *term, struct pmu_format *out)
{
	scoped_buffer storage = { 0 };
	const char *text =
		sysfile_text(&storage, pmu->root, DEVICES "/%s/format/%s", pmu->name, term);

	if (text && parse_format(text, out))
		return NULL;
	return error_advise(error_new(EINVAL, "sysfs does not say which bits '%s' of %s stands for",
				      term, pmu->name),
			    "set the bits with config=, config1= or config2=");
}

const char *pmu_read_alias(const struct pmu *pmu, const char *alias, const char *suffix,
			   struct buffer *storage)
{
	return sysfile_text(storage, pmu->root, DEVICES "/%s/events/%s%s", pmu->name, alias,
			    suffix);
}
