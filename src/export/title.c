/* What a viewer calls a profile. */
#include "export/title.h"

#include "base/file.h"
#include "base/text.h"

/* What comes after "--" in the recorder's command line is the workload. */
void add_title(struct buffer *out, const struct sample_source *source)
{
	const struct description *description = sample_source_description(source);
	const char *const *words = description->command_line.items;
	size_t count = description->command_line.count, first = 0;

	while (first < count && !same_string(words[first], "--"))
		first++;
	first = first + 1 < count ? first + 1 : 0;
	if (!count)
		buffer_text(out, source->first->path);
	for (size_t i = first; i < count; i++)
		buffer_printf(out, "%s%s", i > first ? " " : "",
			      i ? words[i] : file_base_name(words[i]));
}
