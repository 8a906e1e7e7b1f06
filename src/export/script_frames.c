/* Names, frames and stacks as `script` prints them. */
#include "export/script_frames.h"

#include "base/cache_size.h"
#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "export/digits.h"

#define FRAME_FIELDS (SHOW_SYM | SHOW_SYMOFF | SHOW_DSO | SHOW_SRCLINE)
#define MOST_TEXT_KEPT (16 * MIB)

enum {
	FRAME_BITS = CACHE_SIZE_BITS(14),
	STACK_BITS = CACHE_SIZE_BITS(12),
	/* A bit that no field of a frame has. */
	IN_STACK = SHOW_IP,
};

struct kept_name {
	size_t size;
	char text[];
};

struct span {
	uint32_t start, size;
};

struct kept_frame {
	const struct function *function;
	const char *path, *source;
	uint64_t address, function_offset;
	uint32_t line, style;
	bool is_inlined;
	struct span text;
};

struct kept_stack {
	uint64_t id;
	uint32_t style;
	struct span text;
};

static void forget_texts(struct frame_texts *texts)
{
	free(take(texts->frames));
	free(take(texts->stacks));
	texts->texts.size = 0;
}

void frame_texts_deinit(struct frame_texts *texts)
{
	forget_texts(texts);
	map_deinit_owning(&texts->names);
	buffer_deinit(&texts->texts);
}

static const struct kept_name *keep_name(struct frame_texts *texts, const char *name)
{
	scoped_buffer text = { 0 };

	(texts->options->as_json ? text_add_json : text_add_printable)(&text, name);
	struct kept_name *kept = text.failed ? NULL : malloc(sizeof(*kept) + text.size);

	if (!kept || !map_put(&texts->names, (uintptr_t)name, kept)) {
		free(kept);
		return NULL;
	}
	kept->size = text.size;
	memcpy(kept->text, text.bytes, text.size);
	return kept;
}

void add_name(struct frame_texts *texts, struct buffer *out, const char *name, size_t width)
{
	const struct kept_name *kept =
		map_get(&texts->names, (uintptr_t)name).pointer ?: keep_name(texts, name);

	if (!kept) {
		out->failed = true;
		return;
	}
	if (kept->size < width)
		buffer_fill(out, ' ', width - kept->size);
	buffer_add(out, kept->text, kept->size);
}

void add_function(struct frame_texts *texts, struct buffer *out, const struct frame *frame,
		  uint32_t fields)
{
	enum naming naming = frame->function->naming;

	add_name(texts, out, naming == NAMED_BY_FILE ? UNKNOWN_NAME : frame->function->name, 0);
	if (naming == NAMED_BY_SYMBOL && fields & SHOW_SYMOFF) {
		buffer_text(out, "+0x");
		add_hex(out, frame->function_offset, 0);
	}
}

void add_binary(struct frame_texts *texts, struct buffer *out, const struct frame *frame)
{
	buffer_char(out, '(');
	add_name(texts, out, frame->path ?: UNKNOWN_NAME, 0);
	buffer_char(out, ')');
}

static void add_source_line(struct frame_texts *texts, struct buffer *out,
			    const struct frame *frame)
{
	if (!frame->source && !frame->path)
		return;
	buffer_text(out, "\n  ");
	add_name(texts, out, file_base_name(frame->source ?: frame->path), 0);
	if (frame->source)
		buffer_printf(out, ":%u", frame->line);
	else
		buffer_printf(out, "[%lx]", frame->file_offset);
}

/* In a stack perf gives the offset in the file, and in a heading the runtime address. */
static uint64_t address_to_show(const struct frame_texts *texts, const struct frame *frame,
				uint32_t style)
{
	return style & IN_STACK && !texts->options->as_json ? frame->file_offset : frame->address;
}

static void format_line(struct frame_texts *texts, struct buffer *out, const struct frame *frame,
			uint32_t style)
{
	buffer_char(out, style & IN_STACK ? '\t' : ' ');
	add_hex(out, address_to_show(texts, frame, style), 16);
	if (style & SHOW_SYM) {
		buffer_char(out, ' ');
		add_function(texts, out, frame, style);
	}
	if (style & SHOW_DSO && !frame->is_inlined) {
		buffer_char(out, ' ');
		add_binary(texts, out, frame);
	}
	if (style & SHOW_SRCLINE)
		add_source_line(texts, out, frame);
	if (frame->is_inlined)
		buffer_text(out, " (inlined)");
	if (style & IN_STACK)
		buffer_char(out, '\n');
}

static void format_object(struct frame_texts *texts, struct buffer *out, const struct frame *frame,
			  uint32_t style)
{
	const struct function *function = frame->function;

	buffer_text(out, "{\"ip\":");
	add_json_address(out, frame->address);
	if (style & SHOW_SYM && function->naming != NAMED_BY_FILE) {
		buffer_text(out, ",\"sym\":");
		add_name(texts, out, function->name, 0);
	}
	if (style & SHOW_SYMOFF && function->naming == NAMED_BY_SYMBOL) {
		buffer_text(out, ",\"symoff\":");
		add_decimal(out, frame->function_offset, 0);
	}
	if (style & SHOW_DSO && frame->path) {
		buffer_text(out, ",\"dso\":");
		add_name(texts, out, frame->path, 0);
	}
	if (style & SHOW_SRCLINE && frame->source) {
		buffer_text(out, ",\"file\":");
		add_name(texts, out, frame->source, 0);
		buffer_printf(out, ",\"line\":%u", frame->line);
	}
	if (function->kind == FUNCTION_KERNEL)
		buffer_text(out, ",\"kernel\":true");
	buffer_text(out, frame->is_inlined ? ",\"inlined\":true}" : "}");
}

/* Keeps what `out` has from `start` on. */
static struct span keep_text(struct frame_texts *texts, struct buffer *out, size_t start)
{
	size_t kept_at = texts->texts.size;

	if (out->size > start)
		buffer_add(&texts->texts, out->bytes + start, out->size - start);
	return (struct span){ (uint32_t)kept_at, (uint32_t)(texts->texts.size - kept_at) };
}

static inline void add_frame(struct frame_texts *texts, struct buffer *out,
			     const struct frame *frame, uint32_t style)
{
	uint64_t address = address_to_show(texts, frame, style);
	struct kept_frame *kept =
		&texts->frames[hash_slot((uintptr_t)frame->function + address, FRAME_BITS)];

	if (kept->function == frame->function && kept->address == address && kept->style == style &&
	    kept->path == frame->path && kept->function_offset == frame->function_offset &&
	    kept->source == frame->source && kept->line == frame->line &&
	    kept->is_inlined == frame->is_inlined && kept->text.size) {
		buffer_add(out, texts->texts.bytes + kept->text.start, kept->text.size);
		return;
	}
	size_t start = out->size;

	(texts->options->as_json ? format_object : format_line)(texts, out, frame, style);
	*kept = (struct kept_frame){ frame->function,
				     frame->path,
				     frame->source,
				     address,
				     frame->function_offset,
				     frame->line,
				     style,
				     frame->is_inlined,
				     keep_text(texts, out, start) };
}

static inline bool make_room(struct frame_texts *texts, struct buffer *out)
{
	if (texts->frames && texts->stacks && texts->texts.size <= MOST_TEXT_KEPT)
		return true;
	forget_texts(texts);
	texts->frames = calloc(BIT(FRAME_BITS), sizeof(*texts->frames));
	texts->stacks = calloc(BIT(STACK_BITS), sizeof(*texts->stacks));
	out->failed |= !texts->frames || !texts->stacks;
	return texts->frames && texts->stacks;
}

void add_lone_frame(struct frame_texts *texts, struct buffer *out, const struct frame *frame,
		    uint32_t fields)
{
	if (make_room(texts, out))
		add_frame(texts, out, frame, fields & FRAME_FIELDS);
}

void add_stack(struct frame_texts *texts, struct buffer *out, const struct named_sample *sample,
	       uint32_t fields)
{
	if (!make_room(texts, out))
		return;
	struct kept_stack *kept = &texts->stacks[sample->stack_id % BIT(STACK_BITS)];
	uint32_t style = (fields & FRAME_FIELDS) | IN_STACK;
	uint64_t left = texts->options->max_stack;
	size_t start = out->size;

	if (kept->id == sample->stack_id && kept->style == style && kept->text.size) {
		buffer_add(out, texts->texts.bytes + kept->text.start, kept->text.size);
		return;
	}
	for (size_t i = 0; i < sample->depth && left; i++) {
		if (i && texts->options->as_json)
			buffer_char(out, ',');
		add_frame(texts, out, &sample->frames[i], style);
		left -= !sample->frames[i].is_inlined;
	}
	if (sample->stack_id)
		*kept = (struct kept_stack){ sample->stack_id, style,
					     keep_text(texts, out, start) };
}
