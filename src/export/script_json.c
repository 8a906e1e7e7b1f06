/* A sample as one line of JSON. docs/script.md lists the keys. */
#include "export/digits.h"
#include "export/script_hardware.h"
#include "export/script_printer.h"
#include "export/trace_fields.h"

#define KEY(name) ",\"" name "\":"

static inline void add_number_if(struct buffer *out, bool is_shown, const char *key, uint64_t value)
{
	if (!is_shown)
		return;
	buffer_text(out, key);
	add_decimal(out, value, 0);
}

static inline void add_id_if(struct buffer *out, bool is_shown, const char *key, uint32_t value)
{
	if (!is_shown)
		return;
	buffer_text(out, key);
	add_signed(out, (int32_t)value, 0);
}

static inline void add_address_if(struct buffer *out, bool is_shown, const char *key,
				  uint64_t value)
{
	if (!is_shown)
		return;
	buffer_text(out, key);
	add_json_address(out, value);
}

static inline void add_name_if(struct script_printer *printer, uint32_t field, const char *key,
			       const char *name)
{
	if (!(printer->fields & field) || !name)
		return;
	buffer_text(printer->out, key);
	add_name(&printer->texts, printer->out, name, 0);
}

static void add_heading(struct script_printer *printer)
{
	const struct named_sample *sample = printer->sample;
	const struct tacho_record *record = sample->record;
	struct buffer *out = printer->out;
	uint32_t fields = printer->fields;

	buffer_text(out, "{\"count\":");
	add_decimal(out, sample->count, 0);
	add_name_if(printer, SHOW_COMM, KEY("comm"), sample->thread);
	add_id_if(out, fields & SHOW_PID, KEY("pid"), record->pid);
	add_id_if(out, fields & SHOW_TID, KEY("tid"), record->tid);
	add_id_if(out, fields & SHOW_CPU, KEY("cpu"), record->cpu);
	add_number_if(out, fields & SHOW_MISC, KEY("misc"), record->misc);
	add_number_if(out, fields & SHOW_TIME, KEY("time_ns"), printer->time);
	add_number_if(out, fields & SHOW_PERIOD, KEY("period"), record->sample.period);
	add_name_if(printer, SHOW_EVENT, KEY("event"), printer->event);
	add_name_if(printer, SHOW_LABEL, KEY("label"), sample->label);
}

static void add_memory_access(struct script_printer *printer)
{
	const struct tacho_sample *sample = &printer->sample->record->sample;
	struct buffer *out = printer->out;
	uint32_t fields = printer->fields;

	add_address_if(out, fields & SHOW_ADDR, KEY("addr"), sample->address);
	add_address_if(out, fields & SHOW_PHYS_ADDR, KEY("phys_addr"), sample->physical_address);
	add_address_if(out, fields & SHOW_DATA_SRC, KEY("data_src"), sample->data_source);
	add_number_if(out, fields & SHOW_WEIGHT, KEY("weight"), script_weight(printer->sample));
	add_number_if(out, fields & SHOW_INS_LAT, KEY("ins_lat"),
		      script_instruction_latency(printer->sample));
	add_number_if(out, fields & SHOW_DATA_PAGE_SIZE, KEY("data_page_size"),
		      sample->data_page_size);
	add_number_if(out, fields & SHOW_CODE_PAGE_SIZE, KEY("code_page_size"),
		      sample->code_page_size);
}

static void add_trace(struct script_printer *printer)
{
	const struct tacho_bytes *raw = &printer->sample->record->sample.raw;
	const struct trace_formats *formats = &printer->trace.formats;
	const struct trace_format *format =
		trace_formats_find(formats, printer->sample->own_event->attr.config);

	if (!format)
		return;
	buffer_text(printer->out, KEY("trace"));
	add_trace_object(printer->out, formats, format, cursor_over(raw->data, raw->size));
}

static void add_registers(struct script_printer *printer, const char *key,
			  struct tacho_registers registers, uint64_t mask)
{
	struct buffer *out = printer->out;

	if (!registers.abi)
		return;
	buffer_text(out, key);
	buffer_char(out, '{');
	for (const uint64_t *value = registers.values; mask; mask &= mask - 1) {
		buffer_text(out, value == registers.values ? "\"" : ",\"");
		add_register_name(out, printer->sample->input->description->arch,
				  (unsigned)__builtin_ctzll(mask), 0);
		add_address_if(out, true, "\":", *value++);
	}
	buffer_char(out, '}');
}

static struct tacho_error *add_branch_end(struct script_printer *printer, const char *key,
					  uint64_t address)
{
	struct frame frame;

	buffer_text(printer->out, key);
	if (!(printer->fields & SHOW_BRSTACKSYM)) {
		add_address_if(printer->out, true, "{\"ip\":", address);
		buffer_char(printer->out, '}');
		return NULL;
	}
	TRY(script_name_address(printer, address, &frame));
	add_lone_frame(&printer->texts, printer->out, &frame,
		       printer->fields | SHOW_SYM | SHOW_SYMOFF);
	return NULL;
}

static struct tacho_error *add_branches(struct script_printer *printer)
{
	const struct tacho_sample *sample = &printer->sample->record->sample;
	struct buffer *out = printer->out;

	buffer_text(out, KEY("brstack") "[");
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct perf_branch_entry *branch = &sample->branches[i];

		TRY(add_branch_end(printer, i ? ",{\"from\":" : "{\"from\":", branch->from));
		TRY(add_branch_end(printer, KEY("to"), branch->to));
		add_number_if(out, true, KEY("cycles"), branch->cycles);
		if (branch->mispred || branch->predicted)
			buffer_text(out, branch->predicted ? KEY("predicted") "true"
							   : KEY("predicted") "false");
		if (*branch_kind(branch)) {
			buffer_text(out, KEY("type"));
			add_name(&printer->texts, out, branch_kind(branch), 0);
		}
		buffer_char(out, '}');
	}
	buffer_char(out, ']');
	return NULL;
}

static struct tacho_error *add_frames(struct script_printer *printer)
{
	struct frame frame;

	buffer_text(printer->out, KEY("stack") "[");
	if (printer->shows_stack) {
		add_stack(&printer->texts, printer->out, printer->sample, printer->fields);
	} else if (printer->sample->depth) {
		TRY(script_name_ip(printer, &frame));
		add_lone_frame(&printer->texts, printer->out, &frame, printer->fields);
	}
	buffer_char(printer->out, ']');
	return NULL;
}

struct tacho_error *script_add_object(struct script_printer *printer)
{
	const struct tacho_sample *sample = &printer->sample->record->sample;
	const struct perf_event_attr *attr = &printer->sample->own_event->attr;

	add_heading(printer);
	add_memory_access(printer);
	if (printer->fields & SHOW_TRACE)
		add_trace(printer);
	if (printer->fields & SHOW_IREGS)
		add_registers(printer, KEY("iregs"), sample->interrupt_registers,
			      attr->sample_regs_intr);
	if (printer->fields & SHOW_UREGS)
		add_registers(printer, KEY("uregs"), sample->user_registers,
			      attr->sample_regs_user);
	if (printer->fields & (SHOW_BRSTACK | SHOW_BRSTACKSYM))
		TRY(add_branches(printer));
	if (printer->fields & SHOW_IP)
		TRY(add_frames(printer));
	buffer_text(printer->out, "}\n");
	return NULL;
}
