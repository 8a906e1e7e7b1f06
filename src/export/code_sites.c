/* A profile's places, grouped by binary and with what is inlined. */
#include "export/code_sites.h"

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"

void code_sites_deinit(struct code_sites *sites)
{
	tree_deinit(&sites->tree);
	free(sites->by_node);
	free(sites->binaries.items);
	free(sites->binary_by_place);
}

/* Merged inputs may come from different kernels, which their places do not tell apart. */
static struct build_id kernel_build_id(const struct sample_source *source, const char *name)
{
	array_each(binary, &sample_source_description(source)->binaries)
		if (source->options.path_count == 1 && binary->in_kernel &&
		    same_string(file_base_name(binary->path), name))
			return binary->build_id;
	return (struct build_id){ 0 };
}

static struct site_binary binary_of_place(const struct profile *profile, const struct place *place)
{
	const char *name = place->function->file;

	if (!place->file)
		return (struct site_binary){ .path = name,
					     .build_id = kernel_build_id(profile->source, name) };
	return (struct site_binary){ .path = known_file_path(place->file),
				     .file = place->file,
				     .build_id = *known_file_build_id(place->file) };
}

static bool find_binaries(struct code_sites *sites, const struct profile *profile)
{
	scoped(string_pool_deinit) struct string_pool names = { 0 };
	scoped(map_deinit) struct map numbers = { 0 };

	array_each(site, &sites->tree.nodes) {
		const struct place *place = profile_place(profile, site);

		sites->binary_by_place[site->label] = NO_BINARY;
		if (!*place->function->file)
			continue;
		uintptr_t key = place->file ? (uintptr_t)place->file
					    : (uintptr_t)intern(&names, place->function->file);
		uint64_t number = map_get(&numbers, key).number;

		if (!number &&
		    (!key || !array_add(&sites->binaries, binary_of_place(profile, place)) ||
		     !map_put_number(&numbers, key, sites->binaries.count)))
			return false;
		uint32_t index = (uint32_t)(number ?: sites->binaries.count) - 1;

		sites->binary_by_place[site->label] = index;
		sites->binaries.items[index].has_lines |= place->line != 0;
		sites->binaries.items[index].has_inlined |= place->is_inlined;
	}
	return true;
}

struct tacho_error *code_sites_init(struct code_sites *sites, const struct exported *exported)
{
	const struct profile *profile = &exported->profile;
	const struct tree *stacks = &exported->section->tree;

	sites->by_node = calloc(stacks->nodes.count + 1, sizeof(uint32_t));
	sites->binary_by_place = calloc(profile->places.count + 1, sizeof(uint32_t));
	if (!sites->by_node || !sites->binary_by_place)
		return error_no_memory();
	for (size_t i = 0; i < stacks->nodes.count; i++) {
		const struct tree_node *node = &stacks->nodes.items[i];

		sites->by_node[i] = NO_NODE;
		if (node->parent == NO_NODE)
			continue;
		if (profile_place(profile, node)->is_inlined)
			sites->by_node[i] = sites->by_node[node->parent];
		if (!tree_descend(&sites->tree, &sites->by_node[i], node->label))
			return error_no_memory();
	}
	return find_binaries(sites, profile) ? NULL : error_no_memory();
}
