/* libiberty has no limit on its steps, so the two ways to make them exponential are sought here. */
#include "symbol/demangle_cost.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <stdint.h>
#include <string.h>

#include "base/scoped.h"

enum {
	MOST_AMBIGUITIES = 16,
	MOST_COMPONENTS = 1 << 20,
	SHORTEST_WITH_TOO_MANY = 64
};

/* In a conversion operator, the arguments after a template parameter may be parsed twice. */
static size_t count_ambiguities(const char *name)
{
	size_t count = 0;

	for (const char *at = strstr(name, "cv"); at && (at = strchr(at + 1, 'T'));)
		count += strncmp(at + 1 + strspn(at + 1, "0123456789"), "_I", 2) == 0;
	return count;
}

struct walk {
	uintptr_t start, size; /* of the components' memory */
	size_t visited;
};

/* A substitution is visited each time that it is used, as in the search for a parameter pack. */
static void visit(struct walk *walk, const struct demangle_component *part)
{
	/* A later libiberty may have more kinds whose fields are not components. */
	if ((uintptr_t)part - walk->start >= walk->size || ++walk->visited > MOST_COMPONENTS)
		return;
	switch (part->type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
	case DEMANGLE_COMPONENT_CTOR:
	case DEMANGLE_COMPONENT_DTOR:
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
		break;
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		visit(walk, part->u.s_unary_num.sub);
		break;
	default:
		visit(walk, part->u.s_binary.left);
		visit(walk, part->u.s_binary.right);
	}
}

bool demangling_is_too_costly(const char *name, int options)
{
	size_t length = strlen(name);
	scoped_memory void *memory = NULL;

	if (length < SHORTEST_WITH_TOO_MANY)
		return false;
	if (count_ambiguities(name) > MOST_AMBIGUITIES)
		return true;
	if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ"))
		return false;
	const struct demangle_component *root =
		cplus_demangle_v3_components(name, options, &memory);
	struct walk walk = { (uintptr_t)memory, 2 * length * sizeof(*root), 0 };

	if (root)
		visit(&walk, root);
	return walk.visited > MOST_COMPONENTS;
}
