/* SPDX-License-Identifier: GPL-2.0-only */
/* A browser of windows, trees and source in a terminal. It shows the text of the reports. */
#pragma once

#include "report/report.h"

/* Runs until the user leaves. @source_folder may be NULL. Returns 0 or -errno. */
int browse(const struct report *report, const char *source_folder);
