/* SPDX-License-Identifier: GPL-2.0-only */
/* Trees in the formats of other tools. Each decodes what is selected, and returns 0 or -errno. */
#pragma once

#include "report/report.h"

int report_perfetto(const struct report *report, const struct node_filter *filter);
int report_folded(const struct report *report, const struct node_filter *filter);
