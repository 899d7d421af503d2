// SPDX-License-Identifier: GPL-2.0-only
/* What stands in for parser.c in a build without OpenCSD. */
#include "etm/parser.h"

bool etm_available(void)
{
	return false;
}

int etm_parser_new(const struct etm_sink *sink, struct etm_parser **out)
{
	return -ENOTSUP;
}

void etm_parser_free(struct etm_parser *parser)
{
}

int etm_parser_reset(struct etm_parser *parser, const struct etm_unit *unit)
{
	return -ENOTSUP;
}

int etm_parser_feed(struct etm_parser *parser, const u8 *bytes, size_t size)
{
	return -ENOTSUP;
}

int etm_parser_end(struct etm_parser *parser)
{
	return -ENOTSUP;
}

void etm_packet_text(const struct etm_packet *packet, char *text, size_t size)
{
	text[0] = '\0';
}
