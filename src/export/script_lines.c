/* A sample in the layout of `perf script`. */
#include "base/clock.h"
#include "export/columns.h"
#include "export/digits.h"
#include "export/script_hardware.h"
#include "export/script_printer.h"

#define BEFORE_IP (SHOW_LABEL | SHOW_ADDR | SHOW_DATA_SRC | SHOW_WEIGHT | SHOW_INS_LAT | SHOW_TRACE)
#define AFTER_IP                                                                     \
	(SHOW_IREGS | SHOW_UREGS | SHOW_BRSTACK | SHOW_BRSTACKSYM | SHOW_PHYS_ADDR | \
	 SHOW_DATA_PAGE_SIZE | SHOW_CODE_PAGE_SIZE)

static void add_ids(struct buffer *out, const struct tacho_record *record, uint32_t fields)
{
	add_signed(out, (int32_t)(fields & SHOW_PID ? record->pid : record->tid), 5);
	if (fields & SHOW_PID && fields & SHOW_TID) {
		size_t start = out->size;

		buffer_char(out, '/');
		add_signed(out, (int32_t)record->tid, 0);
		align_left(out, start, 6);
	}
	buffer_char(out, ' ');
}

static void add_misc(struct buffer *out, uint16_t misc)
{
	/* perf takes the number of the mode for a set of bits. */
	static const char *const modes[] = { "", "K", "U", "KUH", "G", "KGg", "UG", "KUHGg" };
	size_t start = out->size;

	buffer_text(out, modes[misc & PERF_RECORD_MISC_CPUMODE_MASK]);
	align_left(out, start, 6);
}

static void add_time(struct buffer *out, uint64_t time, bool in_nanoseconds)
{
	size_t digits = in_nanoseconds ? 9 : 6;

	add_decimal(out, time / SECOND, 5);
	char *room = buffer_reserve(out, digits + 3);

	if (!room)
		return;
	room[0] = '.';
	put_decimal(room + 1 + digits, in_nanoseconds ? time % SECOND : time % SECOND / 1000,
		    digits);
	room[digits + 1] = ':';
	room[digits + 2] = ' ';
	out->size += digits + 3;
}

static void add_heading(struct script_printer *printer)
{
	const struct tacho_record *record = printer->sample->record;
	struct buffer *out = printer->out;
	uint32_t fields = printer->fields;

	if (fields & SHOW_COMM) {
		add_name(&printer->texts, out, printer->sample->thread,
			 printer->shows_stack ? 0 : 16);
		buffer_char(out, ' ');
	}
	if (fields & (SHOW_PID | SHOW_TID))
		add_ids(out, record, fields);
	if (fields & SHOW_CPU) {
		buffer_char(out, '[');
		if (record->cpu == UINT32_MAX)
			buffer_text(out, "-01");
		else
			add_padded_decimal(out, record->cpu, 3, '0');
		buffer_text(out, "] ");
	}
	if (fields & SHOW_MISC)
		add_misc(out, record->misc);
	if (fields & SHOW_TIME)
		add_time(out, printer->time, printer->options->in_nanoseconds);
	if (fields & SHOW_PERIOD) {
		add_decimal(out, record->sample.period, 10);
		buffer_char(out, ' ');
	}
	if (fields & SHOW_EVENT) {
		add_name(&printer->texts, out, printer->event, printer->event_width);
		buffer_text(out, ": ");
	}
}

static bool counts_faults(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static struct tacho_error *add_data_address(struct script_printer *printer)
{
	uint64_t address = printer->sample->record->sample.address;
	struct buffer *out = printer->out;
	struct frame frame;

	add_hex(out, address, 16);
	if (!counts_faults(&printer->sample->own_event->attr) ||
	    !(printer->fields & (SHOW_SYM | SHOW_DSO)))
		return NULL;
	TRY(script_name_address(printer, address, &frame));
	if (printer->fields & SHOW_SYM) {
		buffer_char(out, ' ');
		add_function(&printer->texts, out, &frame, printer->fields);
	}
	if (printer->fields & SHOW_DSO) {
		buffer_char(out, ' ');
		add_binary(&printer->texts, out, &frame);
	}
	return NULL;
}

static struct tacho_error *add_before_ip(struct script_printer *printer)
{
	const struct named_sample *sample = printer->sample;
	struct buffer *out = printer->out;

	if (printer->fields & SHOW_LABEL) {
		add_name(&printer->texts, out, sample->label ?: "-", 0);
		buffer_char(out, ' ');
	}
	if (printer->fields & SHOW_TRACE)
		TRY(trace_text_add(&printer->trace, out, printer->source->current, sample));
	if (printer->fields & SHOW_ADDR)
		TRY(add_data_address(printer));
	if (printer->fields & SHOW_DATA_SRC) {
		size_t start = out->size;

		add_hex(out, sample->record->sample.data_source, 16);
		buffer_char(out, ' ');
		add_data_source(out, sample->record->sample.data_source);
		align_left(out, start, printer->data_source_width);
		printer->data_source_width = out->size - start;
	}
	if (printer->fields & SHOW_WEIGHT)
		add_decimal(out, script_weight(sample), 16);
	if (printer->fields & SHOW_INS_LAT)
		add_decimal(out, script_instruction_latency(sample), 16);
	return NULL;
}

static void add_registers(struct script_printer *printer, struct tacho_registers registers,
			  uint64_t mask)
{
	struct buffer *out = printer->out;

	if (!registers.abi)
		return;
	buffer_text(out, " ABI:");
	add_decimal(out, registers.abi, 0);
	buffer_char(out, ' ');
	for (const uint64_t *value = registers.values; mask; mask &= mask - 1) {
		add_register_name(out, printer->sample->input->description->arch,
				  (unsigned)__builtin_ctzll(mask), 5);
		buffer_text(out, ":0x");
		add_hex(out, *value++, 0);
		buffer_char(out, ' ');
	}
}

static struct tacho_error *add_branch_end(struct script_printer *printer, uint64_t address)
{
	struct frame frame;

	if (printer->fields & SHOW_BRSTACK) {
		buffer_text(printer->out, "0x");
		add_hex(printer->out, address, 0);
		if (!(printer->fields & SHOW_DSO))
			return NULL;
	}
	TRY(script_name_address(printer, address, &frame));
	if (!(printer->fields & SHOW_BRSTACK))
		add_function(&printer->texts, printer->out, &frame, SHOW_SYMOFF);
	if (printer->fields & SHOW_DSO)
		add_binary(&printer->texts, printer->out, &frame);
	return NULL;
}

static struct tacho_error *add_branches(struct script_printer *printer)
{
	const struct tacho_sample *sample = &printer->sample->record->sample;

	for (size_t i = 0; i < sample->branch_count; i++) {
		buffer_text(printer->out, printer->fields & SHOW_BRSTACK ? " " : "");
		TRY(add_branch_end(printer, sample->branches[i].from));
		buffer_char(printer->out, '/');
		TRY(add_branch_end(printer, sample->branches[i].to));
		add_branch_flags(printer->out, &sample->branches[i]);
	}
	return NULL;
}

static struct tacho_error *add_after_ip(struct script_printer *printer)
{
	const struct tacho_sample *sample = &printer->sample->record->sample;
	const struct perf_event_attr *attr = &printer->sample->own_event->attr;
	struct buffer *out = printer->out;

	if (printer->fields & SHOW_IREGS)
		add_registers(printer, sample->interrupt_registers, attr->sample_regs_intr);
	if (printer->fields & SHOW_UREGS)
		add_registers(printer, sample->user_registers, attr->sample_regs_user);
	if (printer->fields & (SHOW_BRSTACK | SHOW_BRSTACKSYM))
		TRY(add_branches(printer));
	if (printer->fields & SHOW_PHYS_ADDR)
		add_hex(out, sample->physical_address, 16);
	if (printer->fields & SHOW_DATA_PAGE_SIZE) {
		buffer_char(out, ' ');
		add_page_size(out, sample->data_page_size);
	}
	if (printer->fields & SHOW_CODE_PAGE_SIZE) {
		buffer_char(out, ' ');
		add_page_size(out, sample->code_page_size);
	}
	return NULL;
}

struct tacho_error *script_add_lines(struct script_printer *printer)
{
	struct frame frame;

	add_heading(printer);
	if (printer->fields & BEFORE_IP)
		TRY(add_before_ip(printer));
	if (printer->shows_stack) {
		buffer_char(printer->out, '\n');
		add_stack(&printer->texts, printer->out, printer->sample, printer->fields);
	} else if (printer->fields & SHOW_IP && printer->sample->depth) {
		TRY(script_name_ip(printer, &frame));
		add_lone_frame(&printer->texts, printer->out, &frame, printer->fields);
	}
	if (printer->fields & AFTER_IP)
		TRY(add_after_ip(printer));
	buffer_char(printer->out, '\n');
	return NULL;
}
