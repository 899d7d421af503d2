// SPDX-License-Identifier: GPL-2.0-only
/* A bare trace: packets, with the CPU and the code given on the command line. */
#include <ctype.h>

#include "base/diag.h"
#include "load/load.h"
#include "pt/decoder.h"
#include "pt/packet.h"

/* Reads a decimal or 0x number up to @max, and moves *@text past it. */
static bool take_number(const char **text, u64 max, u64 *value)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*value = strtoull(*text, &end, strncasecmp(*text, "0x", 2) ? 10 : 16);
	*text = end;
	return !errno && *value <= max;
}

static int read_cpu(struct pt_config *config, const char *cpu)
{
	u64 family, model = 0, stepping = 0;
	const char *text = cpu;
	bool valid = take_number(&text, UINT16_MAX, &family) && *text++ == '/' &&
		     take_number(&text, UINT8_MAX, &model);

	if (valid && *text)
		valid = *text++ == '/' && take_number(&text, UINT8_MAX, &stepping) && !*text;
	if (!valid) {
		diag("--cpu=%s is not FAMILY/MODEL[/STEPPING]", cpu);
		diag_hint("take the numbers from the traced machine's /proc/cpuinfo, as in 6/85/4");
		return -EINVAL;
	}
	config->cpu_family = family;
	config->cpu_model = model;
	config->cpu_stepping = stepping;
	return 0;
}

static int read_filters(struct pt_config *config, const char *filters)
{
	const char *text = filters;
	u64 first, last;

	while (config->filters_len < PT_MAX_FILTERS && take_number(&text, UINT64_MAX, &first) &&
	       *text++ == '-' && take_number(&text, UINT64_MAX, &last) && first <= last) {
		config->filters[config->filters_len].first = first;
		config->filters[config->filters_len++].last = last;
		if (!*text)
			return 0;
		if (*text++ != ',')
			break;
	}
	diag("--filter=%s is not a list of up to %d ranges", filters, PT_MAX_FILTERS);
	diag_hint("give the first and last address of each, as in 0x1000-0x1fff,0x4000-0x40ff");
	return -EINVAL;
}

/* Cuts the last ":NUMBER" off @text. */
static bool cut_number(char *text, u64 *value)
{
	char *colon = strrchr(text, ':');
	if (!colon)
		return false;

	const char *number = colon + 1;
	*colon = '\0';
	return take_number(&number, UINT64_MAX, value) && !*number;
}

static int add_image(struct trace *trace, struct space *space, const char *spec)
{
	AUTO(free) char *path = strdup(spec);
	u64 offset, vaddr;

	if (!path)
		return -ENOMEM;
	if (!cut_number(path, &vaddr) || !cut_number(path, &offset)) {
		diag("--image=%s is not FILE:OFFSET:VADDR", spec);
		diag_hint(
			"give a file offset and the address it was mapped at, as in a.out:0x1000:0x401000");
		return -EINVAL;
	}

	struct object *object = object_new(&trace->spaces.catalog, OBJECT_BYTES, path);
	int err = object ? mapped_open(path, &object->memory) : -ENOMEM;
	if (err == -ENODEV)
		return fail(err, "the image %s is not a regular file", path);
	if (err)
		return err == -ENOMEM ? err : fail_errno(err, "cannot read the image %s", path);
	object->bytes = object->memory.bytes;
	object->size = object->memory.size;
	if (offset >= object->size)
		return fail(-EINVAL, "--image=%s starts past the end of the file", spec);
	/* An ELF file gives names too. */
	if (image_open(path, trace->spaces.catalog.symfs, &object->image) == -ENOMEM)
		return -ENOMEM;
	return space_map(space, 0, vaddr, object->size - offset, object, offset);
}

int raw_load(struct trace *trace, const struct trace_options *options)
{
	const struct trace_thread *thread = trace->threads.all.at[0];
	struct trace_span span = { trace->file->bytes, trace->file->size };
	int err = options->cpu ? read_cpu(&trace->pt, options->cpu) : 0;

	if (!err && options->filters)
		err = read_filters(&trace->pt, options->filters);
	for (size_t i = 0; i < options->images_len && !err; i++)
		err = add_image(trace, thread->space, options->images[i]);
	if (err)
		return err;
	if (!span.size)
		return fail(-ENODATA, "%s is empty", trace->file->name);
	if (pt_find_psb(span.bytes, span.size) == span.size) {
		diag("%s has no PSB packet, at which decoding could start", trace->file->name);
		diag_hint("--raw reads bare Intel PT packets, such as a copy of an AUX buffer");
		return -ENODATA;
	}

	trace->decoder = &pt_decoder_ops;
	trace->spaces.is_flat = trace->timeless = true;
	trace->trace_bytes = span.size;
	if (vec_push(&trace->streams, (struct trace_stream){ -1, thread, .size = span.size }))
		return -ENOMEM;
	return vec_push(&trace->streams.at->spans, span);
}
