/* The rules of the addresses seen so far. */
#include "unwind/rule_cache.h"

static struct rule answer(const struct arch *arch, const struct code *code, uint64_t file_offset,
			  enum rule_question question)
{
	if (question == ASK_CALL_SITE)
		return (struct rule){ .kind = call_site_before(arch, code, file_offset) };
	return rule_make(arch, code, file_offset);
}

struct rule rule_cache_get(struct rule_cache *cache, const struct arch *arch,
			   const struct code *code, uint64_t file_offset,
			   enum rule_question question)
{
	uint64_t key = rule_key(code, file_offset,
				arch->word_size == 4 ? question + ASK_AS_32_BIT : question);
	struct cached_rule *set = rule_cache_set(cache, key);
	size_t way = 0;

	if (file_offset >= BIT(RULE_KEY_OFFSET_BITS))
		return answer(arch, code, file_offset, question);
	while (way < RULE_CACHE_WAYS - 1 && set[way].key != key)
		way++;
	struct rule rule =
		set[way].key == key ? set[way].rule : answer(arch, code, file_offset, question);

	for (; way; way--)
		set[way] = set[way - 1];
	set[0] = (struct cached_rule){ key, rule };
	return rule;
}
