// SPDX-License-Identifier: GPL-2.0-only
/* Lists the packets of each CoreSight trace unit, in OpenCSD's words. */
#include "etm/parser.h"
#include "text/text.h"

#define PACKET_TEXT_SIZE 256

static int put_packet(void *context, const struct etm_packet *packet)
{
	struct writer *out = context;
	char text[PACKET_TEXT_SIZE];

	etm_packet_text(packet, text, sizeof(text));
	put_format(out, "%08" PRIx64 "  %s\n", packet->offset, text);
	return out->err;
}

int report_etm_packets(const struct report *report)
{
	struct etm_sink sink = { .packet = put_packet, .context = report->out };
	AUTO(etm_parser_free) struct etm_parser *parser = NULL;
	int err = etm_parser_new(&sink, &parser);

	vec_for_each(output, &report->trace->outputs) {
		if (err)
			break;
		put_format(report->out, "# cpu %d, %s: %zu bytes\n", output->unit->cpu,
			   output->unit->ete ? "ETE" : "ETMv4", output->size);
		err = etm_parser_reset(parser, output->unit)			   ?:
			      etm_parser_feed(parser, output->bytes, output->size) ?:
			      etm_parser_end(parser);
	}
	return err;
}
