/* Gives a body of a listing its instructions, with their lines and weights. */
#include "profile/listing.h"

#include "base/scoped.h"
#include "base/text.h"
#include "elf/twins.h"
#include "symbol/demangle.h"
#include "symbol/disassembler.h"

#define LARGEST_FUNCTION (16 * MIB)

enum {
	LONGEST_INSTRUCTION = 15
};

/* A body while it is disassembled. Offsets are in its file. */
struct disassembly {
	struct listing *listing;
	const struct spot_key *key;
	struct binary *binary;
	struct disassembler *disassembler;
	uint64_t start, end, elf_start;
	uint8_t *bytes;
	size_t size; /* goes past the end, which a function without a symbol may not mark well */
	const char *symbol;
	struct buffer scratch;
	struct listed_body result;
};

static void disassembly_deinit(struct disassembly *code)
{
	disassembler_close(code->disassembler);
	free(code->bytes);
	buffer_deinit(&code->scratch);
	free(code->result.instructions.items);
}

static struct tacho_error *explain_lack_of_file(const struct function *holder)
{
	if (holder->kind == FUNCTION_KERNEL)
		return error_advise(
			error_new(ENOTSUP, "a recording does not hold the kernel's code"),
			"`objdump -d vmlinux` shows what is at these offsets");
	if (holder->kind == FUNCTION_JIT)
		return error_advise(
			error_new(ENOTSUP, "a recording does not hold code generated at run time"),
			"have the runtime print its code, and look up these offsets");
	return error_advise(error_new(ENOTSUP, "the profile does not identify a binary for it"),
			    "use a recording, not text, of code that is in a file");
}

static struct tacho_error *load_code(struct disassembly *code, const struct listed_body *body)
{
	const struct spot_key *key = code->key;
	const struct elf_image *elf = code->binary->code.elf;
	struct extent extent;

	if (!elf)
		return error_advise(
			error_new(ENOENT, "the recorded build of %s is not here",
				  key->holder->file),
			"put it back, or name a directory that mirrors its machine with --symfs");
	code->start = code->end = key->body_start;
	array_each(hit, &body->instructions) {
		TRY(binary_find_extent(code->binary, hit->address, &extent));
		code->end = MAX(code->end, MAX(extent.start + extent.size, hit->address + 1));
		code->symbol = extent.name;
	}
	if (!code->start || code->end - code->start > LARGEST_FUNCTION || code->end > elf->size ||
	    !elf_address_of(elf, code->start, &code->elf_start))
		return error_advise(error_new(ENOENT, "where its functions start is not known"),
				    "install the symbols of %s", key->holder->file);
	code->size = MIN(code->end + LONGEST_INSTRUCTION, elf->size) - code->start;
	code->bytes = elf_load(elf, code->start, code->size);
	return code->bytes ? NULL
			   : error_advise(error_new(EIO, "%s has changed", key->holder->file),
					  "record again");
}

static const char *keep_scratch(struct disassembly *code)
{
	const char *text = intern(&code->listing->strings, buffer_string(&code->scratch));

	code->scratch.failed |= !text;
	return text;
}

static struct tacho_error *name_target(struct disassembly *code, uint64_t elf_address,
				       const char **out)
{
	struct buffer *text = &code->scratch;
	struct extent extent;
	uint64_t offset;

	text->size = 0;
	if (elf_address - code->elf_start < code->end - code->start) {
		buffer_text(text, code->key->holder->name);
		extent.elf_address = code->elf_start;
	} else {
		if (!elf_offset_of(code->binary->code.elf, elf_address, &offset))
			return NULL;
		TRY(binary_find_extent(code->binary, offset, &extent));
		if (!extent.size)
			return NULL;
		if (*extent.name)
			demangle(extent.name, text);
		else
			name_by_address(text, code->key->holder->file, extent.elf_address);
		buffer_text(text, extent.is_stub ? "@plt" : "");
	}
	if (elf_address != extent.elf_address)
		buffer_printf(text, "+0x%lx", elf_address - extent.elf_address);
	*out = keep_scratch(code);
	return NULL;
}

static const char *demangled(struct disassembly *code, const char *symbol)
{
	code->scratch.size = 0;
	demangle(symbol, &code->scratch);
	return buffer_string(&code->scratch);
}

/* Says whether the instruction is the listed function's, and not only its holder's. */
static struct tacho_error *find_line(struct disassembly *code, uint64_t offset,
				     struct listed_instruction *out, bool *belongs)
{
	const struct spot_key *key = code->key;
	const struct source_place *places;
	size_t count;

	*belongs = key->function == key->holder;
	if (code->symbol && names_twins(code->symbol))
		return NULL;
	TRY(known_file_find_source(key->file, offset, &places, &count));
	for (size_t i = 0; i < count; i++) {
		if (i + 1 == count ? !*belongs
				   : !places[i].function ||
					     !same_string(demangled(code, places[i].function),
							  key->function->name))
			continue;
		*belongs = true;
		out->source = places[i].line ? places[i].file : NULL;
		out->line = places[i].line;
		if (i && places[0].function) {
			demangled(code, places[0].function);
			out->inlined = keep_scratch(code);
		}
		break;
	}
	return NULL;
}

/* After bytes of unknown length, only a sampled address is sure to start an instruction. */
static uint64_t next_sure_start(const struct disassembly *code, const struct listed_body *body,
				size_t hit, uint64_t offset)
{
	for (; hit < body->instructions.count; hit++)
		if (body->instructions.items[hit].address > offset &&
		    body->instructions.items[hit].weights.self.samples)
			return body->instructions.items[hit].address;
	return code->end;
}

/* The kernel is told where a system call returns to, which is the next instruction. */
static void credit_system_calls(struct listed_body *body)
{
	for (size_t i = 1; i < body->instructions.count; i++) {
		struct listed_instruction *next = &body->instructions.items[i], *row = next - 1;

		if (next->follows_gap || starts_with(next->text, "call") ||
		    starts_with(next->text, "bl") ||
		    !(same_string(row->text, "syscall") || starts_with(row->text, "svc ")))
			continue;
		spot_weights_add(&row->weights,
				 &(struct spot_weights){ .callees = next->weights.callees });
		next->weights.callees = (struct amount){ 0 };
	}
}

static struct tacho_error *decode_all(struct disassembly *code, const struct listed_body *body)
{
	const struct listed_instruction *hits = body->instructions.items;
	bool belongs = true;
	size_t hit = 0;

	for (uint64_t offset = code->start, end; offset < code->end; offset = end) {
		uint64_t into = offset - code->start;
		struct listed_instruction row = { .address = code->elf_start + into,
						  .function_offset = into,
						  .follows_gap = !belongs };
		struct decoded_instruction decoded;

		disassembler_decode(code->disassembler, code->bytes + into, code->size - into,
				    row.address, &decoded);
		end = decoded.size ? offset + decoded.size
				   : next_sure_start(code, body, hit, offset);
		for (; hit < body->instructions.count && hits[hit].address < end; hit++)
			spot_weights_add(&row.weights, &hits[hit].weights);
		TRY(find_line(code, offset, &row, &belongs));
		belongs |= total_samples(&row.weights) != 0;
		if (!belongs)
			continue;
		code->scratch.size = 0;
		if (*decoded.text)
			buffer_text(&code->scratch, decoded.text);
		else
			buffer_printf(&code->scratch, "(%lu bytes that capstone cannot decode)",
				      end - offset);
		row.text = keep_scratch(code);
		if (decoded.has_target)
			TRY(name_target(code, decoded.target, &row.target));
		if (!array_add(&code->result.instructions, row))
			return error_no_memory();
	}
	return buffer_error(&code->scratch);
}

struct tacho_error *listing_disassemble(struct listing *listing, struct listed_body *body,
					bool wants_intel)
{
	scoped(disassembly_deinit) struct disassembly code = { .listing = listing,
							       .key = &body->spot->key };

	if (body->is_disassembled)
		return NULL;
	if (!code.key->file)
		return explain_lack_of_file(code.key->holder);
	TRY(known_file_open(code.key->file, &code.binary));
	TRY(load_code(&code, body));
	TRY(disassembler_open(code.binary->code.elf->machine, wants_intel, &code.disassembler));
	TRY(decode_all(&code, body));
	credit_system_calls(&code.result);
	array_each(row, &code.result.instructions)
		if (row->source &&
		    !array_add(&listing->lines,
			       (struct listed_line){ .source = row->source, .line = row->line }))
			return error_no_memory();
	listing_merge_lines(listing);
	free(body->instructions.items);
	body->instructions = code.result.instructions;
	code.result.instructions.items = NULL;
	body->is_disassembled = true;
	body->symbol = code.symbol;
	return NULL;
}
