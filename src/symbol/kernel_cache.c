/* The cache of the kernel's functions: a header, the symbols and their text, as in memory. */
#include "symbol/kernel_cache.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/scoped.h"
#include "symbol/cache_directory.h"
#include "system/sysfile.h"

#define FILE_NAME "kernel"
#define LARGEST_FILE (32 * MIB)

struct header {
	/* The file is used only if all of this is the same. */
	struct origin_of_symbols {
		char version[32], boot_id[40];
		uint64_t text_start;
	} origin;
	uint64_t stext, symbols_size, text_size;
};

static bool describe_origin(const struct kernel_symbols *symbols, struct origin_of_symbols *out)
{
	scoped_buffer storage = { 0 };

	*out = (struct origin_of_symbols){ "tacho " TACHO_VERSION, "", symbols->text_start };
	if (!symbols->text_start || symbols->path || symbols->is_from_cache)
		return false;
	const char *id = sysfile_text(&storage, symbols->root, "/proc/sys/kernel/random/boot_id");

	return id && snprintf(out->boot_id, sizeof(out->boot_id), "%s", id) > 0;
}

static bool read_part(int fd, uint64_t offset, uint64_t size, struct buffer *out)
{
	void *room = size && size < LARGEST_FILE ? buffer_reserve(out, size) : NULL;

	out->size = size;
	return room && file_read_at(fd, room, size, offset);
}

static bool is_sound(const struct kernel_symbol *symbols, size_t count, const struct buffer *text)
{
	for (size_t i = 0; i < count; i++)
		if (symbols[i].name >= text->size || symbols[i].module ||
		    (i && symbols[i].address < symbols[i - 1].address))
			return false;
	return count && !text->bytes[text->size - 1];
}

/* -1 unless the file is of these symbols. */
static int open_file(const struct kernel_symbols *symbols, struct header *header)
{
	struct origin_of_symbols origin;

	if (symbols->end_of_code || !describe_origin(symbols, &origin))
		return -1;
	scoped_fd directory = cache_directory_open(false);
	scoped_fd fd = cache_open_file(directory, FILE_NAME);

	return fd >= 0 && file_read_at(fd, header, sizeof(*header), 0) &&
			       !memcmp(&header->origin, &origin, sizeof(origin))
		       ? fd_take(&fd)
		       : -1;
}

void kernel_cache_look(struct kernel_symbols *symbols)
{
	struct header header;
	scoped_fd fd = open_file(symbols, &header);

	symbols->awaits_cache = fd >= 0;
}

void kernel_cache_load(struct kernel_symbols *symbols)
{
	struct header header;
	scoped_fd fd = open_file(symbols, &header);
	scoped_buffer list = { 0 };
	scoped_buffer text = { 0 };

	symbols->awaits_cache = false;
	if (fd < 0 || !read_part(fd, sizeof(header), header.symbols_size, &list) ||
	    !read_part(fd, sizeof(header) + list.size, header.text_size, &text))
		return;
	size_t count = list.size / sizeof(struct kernel_symbol);

	if (!is_sound((const void *)list.bytes, count, &text))
		return;
	free(symbols->sorted.items);
	symbols->sorted.items = (void *)take(list.bytes);
	symbols->sorted.count = symbols->sorted.capacity = count;
	buffer_deinit(&symbols->text);
	symbols->text = text;
	text.bytes = NULL;
	symbols->stext = header.stext;
	symbols->end_of_code = symbols->sorted.items[count - 1].address;
	symbols->is_from_cache = true;
}

static void write_file(int directory, const struct header *header,
		       const struct kernel_symbols *symbols)
{
	scoped_draft draft = { 0 };

	if (!draft_open(&draft, directory, 0600) ||
	    !file_write_at(draft.fd, header, sizeof(*header), 0) ||
	    !file_write_at(draft.fd, symbols->sorted.items, header->symbols_size,
			   sizeof(*header)) ||
	    !file_write_at(draft.fd, symbols->text.bytes, header->text_size,
			   sizeof(*header) + header->symbols_size))
		return;
	unlinkat(directory, FILE_NAME, 0);
	draft_name(&draft, directory, FILE_NAME);
}

void kernel_cache_store(struct kernel_symbols *symbols)
{
	struct header header;

	if (symbols->awaits_cache || cache_size_limit() < LARGEST_FILE ||
	    !describe_origin(symbols, &header.origin))
		return;
	scoped_fd directory = cache_directory_open(true);

	if (directory < 0 || !cache_has_room(directory, LARGEST_FILE))
		return;
	while (kernel_symbols_read_ahead(symbols))
		;
	const struct kernel_symbol *all = symbols->sorted.items;
	size_t count = count_up_to(all, symbols->sorted.count, address, symbols->end_of_code);

	header.stext = symbols->stext;
	header.symbols_size = count * sizeof(*all);
	header.text_size = symbols->text.size;
	if (!symbols->text.failed && is_sound(all, count, &symbols->text) &&
	    sizeof(header) + header.symbols_size + header.text_size <= LARGEST_FILE)
		write_file(directory, &header, symbols);
}
