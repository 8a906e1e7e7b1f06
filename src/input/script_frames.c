/* Names the frames of `perf script` text as those of a recording are named. */
#include "input/script_frames.h"

#include <fnmatch.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/identity.h"
#include "recording/names.h"
#include "symbol/demangle.h"
#include "symbol/jit_process.h"
#include "unwind/callchain.h"

static bool is_kernel_address(uint64_t address)
{
	return address >> 56 == 0xff && address != UINT64_MAX;
}

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, 0) == 0;
}

static enum function_kind kind_of(const char *path, uint64_t address, bool has_name)
{
	if (!path)
		return is_kernel_address(address) ? FUNCTION_KERNEL : FUNCTION_USER;
	const char *file = file_base_name(path);
	struct identity identity = { .path = path };

	if (starts_with(path, "[kernel.") || starts_with(path, "[guest.kernel") ||
	    starts_with(file, "vmlinux") || matches("*.ko", file) || matches("*.ko.[gxz]*", file) ||
	    (is_kernel_address(address) && !same_string(path, "[vsyscall]")))
		return FUNCTION_KERNEL;
	return has_name && (matches("perf-[0-9]*.map", file) || matches("jitted-[0-9]*.so", file) ||
			    same_string(path, JIT_PATH) || identity_is_anonymous(&identity) ||
			    jit_may_be_in(&identity))
		       ? FUNCTION_JIT
		       : FUNCTION_USER;
}

static const struct function *function_of(struct text_profile *profile, struct span symbol,
					  const struct frame *frame)
{
	bool has_name = !span_is_empty(symbol) && !span_is(symbol, UNKNOWN_NAME);
	enum function_kind kind = kind_of(frame->path, frame->address, has_name);
	const char *file = kind == FUNCTION_JIT ? JIT_PATH
			   : frame->path	? file_base_name(frame->path)
			   : has_name		? ""
						: UNKNOWN_NAME;
	scoped_buffer name = { 0 };

	if (frame->address == CALLCHAIN_TRUNCATED)
		return text_profile_function(profile, FUNCTION_USER, "", TRUNCATED_NAME);
	if (frame->address == CALLCHAIN_UNSAMPLED)
		return text_profile_function(profile, FUNCTION_USER, "", UNSAMPLED_NAME);
	if (!has_name) {
		name_by_file(&name, file);
		const char *text = buffer_string(&name);

		return name.failed ? NULL
				   : function_table_add(&profile->shared->functions, kind, file,
							text, NAMED_BY_FILE);
	}
	bool is_stub = span_take_suffix(&symbol, "@plt");
	const char *text = text_profile_string(profile, symbol);

	if (!text)
		return NULL;
	if (kind != FUNCTION_JIT)
		demangle_text(text, &name);
	else
		buffer_text(&name, text);
	buffer_text(&name, is_stub ? "@plt" : "");
	text = buffer_string(&name);
	return text_profile_function(profile, kind, file, name.failed ? NULL : text);
}

/* A function is hit at many addresses, and naming it costs more than the rest of a frame. */
static const struct function *remembered_function(struct text_profile *profile, struct span symbol,
						  const struct frame *frame)
{
	scoped_buffer key = { 0 };
	bool is_hit;

	/* No line holds a line break, so this is no frame's key. */
	buffer_text(&key, is_kernel_address(frame->address) ? "\nk" : "\nu");
	buffer_u64(&key, (uintptr_t)frame->path);
	buffer_add(&key, symbol.start, span_size(symbol));
	if (key.failed || !key.bytes)
		return NULL;
	if (frame->address == CALLCHAIN_TRUNCATED || frame->address == CALLCHAIN_UNSAMPLED)
		return function_of(profile, symbol, frame);
	struct span text = { (const char *)key.bytes, (const char *)key.bytes + key.size };
	struct remembered_frame *slot = text_profile_slot(profile, text, &is_hit);
	const struct function *function =
		is_hit ? slot->frame.function : function_of(profile, symbol, frame);

	if (function && !is_hit)
		remember_frame(slot, text, &(struct frame){ .function = function });
	return function;
}

struct tacho_error *script_name_frame(struct text_profile *profile,
				      const struct script_frame *parsed, struct frame *out)
{
	*out = (struct frame){ .address = parsed->address,
			       .file_offset = parsed->address,
			       .function_offset = parsed->offset,
			       .is_inlined = parsed->is_inlined };
	if (!span_is_empty(parsed->file) && !span_is(parsed->file, UNKNOWN_NAME) &&
	    !(out->path = text_profile_intern(profile, parsed->file)))
		return error_no_memory();
	out->function = remembered_function(profile, parsed->symbol, out);
	return out->function ? NULL : error_no_memory();
}

static bool move_function(struct text_profile *profile, struct frame *frame,
			  enum function_kind kind, const char *file)
{
	frame->function = function_table_add(&profile->shared->functions, kind, file,
					     frame->function->name, frame->function->naming);
	return frame->function;
}

/* perf also calls a function inlined if its symbol has another name, and then lists no holder. */
static bool settle_inlined(struct text_profile *profile)
{
	struct frame_list *frames = &profile->frames;

	for (size_t i = frames->count; i--;) {
		struct frame *frame = &frames->items[i], *holder = frame + 1;

		if (!frame->is_inlined)
			continue;
		frame->is_inlined = i + 1 < frames->count && holder->address == frame->address;
		if (!frame->is_inlined || frame->path)
			continue;
		frame->path = holder->path;
		if (!move_function(profile, frame, holder->function->kind, holder->function->file))
			return false;
	}
	return true;
}

struct tacho_error *script_settle_frames(struct text_profile *profile)
{
	struct frame_list *frames = &profile->frames;
	bool has_left_kernel = false;
	size_t kept = 0;

	if (!settle_inlined(profile))
		return error_no_memory();
	array_each(frame, frames) {
		/* A broken walk of a user stack gives any number as an address. */
		if (has_left_kernel && !frame->path && frame->function->kind == FUNCTION_KERNEL &&
		    !move_function(profile, frame, FUNCTION_USER, frame->function->file))
			return error_no_memory();
		has_left_kernel |= frame->function->kind != FUNCTION_KERNEL;
		if (!frame->is_inlined || profile->shared->wants_inlined)
			frames->items[kept++] = *frame;
	}
	frames->count = kept;
	return NULL;
}
