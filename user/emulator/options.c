// SPDX-License-Identifier: GPL-2.0-only
/* Parses the emulator's options. */
#include "options.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>

#define DEFAULT_HABITS .seed = 1, .overflow_length = 32

static const struct profile {
	const char *name;
	bool has_recent_packets;
	struct habits habits;
} profiles[] = {
	{ "plain", true, { DEFAULT_HABITS } },
	{ "broadwell",
	  false,
	  { DEFAULT_HABITS, .psb_on_enable = 1, .pad_period = 16, .pmi_delay = 64 } },
	{ "skylake",
	  false,
	  { DEFAULT_HABITS, .psb_on_enable = 1, .pad_period = 16, .cbr_period = 20000,
	    .pmi_delay = 64 } },
	{ "recent",
	  true,
	  { DEFAULT_HABITS, .long_tnt = 1, .deferred_tip = 1, .pad_period = 256, .cbr_period = 5000,
	    .pmi_delay = 16 } },
};

static const struct {
	const char *prefix;
	size_t offset;
} habit_names[] = {
	{ "seed=", offsetof(struct habits, seed) },
	{ "long-tnt=", offsetof(struct habits, long_tnt) },
	{ "deferred-tip=", offsetof(struct habits, deferred_tip) },
	{ "psb-on-enable=", offsetof(struct habits, psb_on_enable) },
	{ "short-psb-ip=", offsetof(struct habits, short_psb_ip) },
	{ "pad=", offsetof(struct habits, pad_period) },
	{ "cbr=", offsetof(struct habits, cbr_period) },
	{ "overflow=", offsetof(struct habits, overflow_period) },
	{ "overflow-at=", offsetof(struct habits, overflow_at) },
	{ "overflow-length=", offsetof(struct habits, overflow_length) },
	{ "pmi-delay=", offsetof(struct habits, pmi_delay) },
};

struct machine machine = { .has_recent_packets = true, .host_root = "" };

static struct habits boot_habits = { DEFAULT_HABITS };
static GMutex current_lock;
static struct habits current_habits;
static unsigned int current_generation;

static const char *value_of(const char *setting, const char *prefix)
{
	return g_str_has_prefix(setting, prefix) ? setting + strlen(prefix) : NULL;
}

static char *parse_number(const char *text, uint64_t *out)
{
	char *end;

	errno = 0;
	uint64_t number = strtoull(text, &end, 0);
	if (!g_ascii_isdigit(*text) || *end || errno)
		return g_strdup_printf("'%s' is not a number", text);
	*out = number;
	return NULL;
}

static const struct profile *find_profile(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++)
		if (!strcmp(name, profiles[i].name))
			return &profiles[i];
	return NULL;
}

static char *unknown_option(const char *setting)
{
	GString *message = g_string_new(NULL);

	g_string_printf(message, "unknown option '%s'; use profile=plain|broadwell|skylake|recent",
			setting);
	for (size_t i = 0; i < G_N_ELEMENTS(habit_names); i++)
		g_string_append_printf(message, ", %sN", habit_names[i].prefix);
	return g_string_free(message, false);
}

static char *parse_habit(struct habits *habits, const char *setting)
{
	const char *value = value_of(setting, "profile=");
	const struct profile *profile = value ? find_profile(value) : NULL;

	if (profile) {
		*habits = profile->habits;
		return NULL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(habit_names); i++) {
		value = value_of(setting, habit_names[i].prefix);
		if (value)
			return parse_number(value,
					    G_STRUCT_MEMBER_P(habits, habit_names[i].offset));
	}
	return unknown_option(setting);
}

static char *parse_boot_option(const char *setting)
{
	const char *tsc_khz = value_of(setting, "tsc-khz=");
	const char *host_root = value_of(setting, "host-root=");
	const char *log_path = value_of(setting, "log=");
	const char *profile = value_of(setting, "profile=");

	if (tsc_khz)
		return parse_number(tsc_khz, &machine.tsc_khz);
	if (host_root) {
		machine.host_root = g_strdup(host_root);
		return NULL;
	}
	if (log_path) {
		machine.log_path = g_strdup(log_path);
		return NULL;
	}
	if (profile && find_profile(profile)) {
		machine.has_recent_packets = find_profile(profile)->has_recent_packets;
		machine.is_first_generation = !strcmp(profile, "broadwell");
	}
	return parse_habit(&boot_habits, setting);
}

bool options_parse_boot(int count, char **arguments)
{
	for (int i = 0; i < count; i++) {
		g_autofree char *problem = parse_boot_option(arguments[i]);

		if (problem) {
			fprintf(stderr, "pt-emulator: %s\n", problem);
			return false;
		}
	}
	current_habits = boot_habits;
	current_generation = 1;
	return true;
}

char *habits_change(char **settings)
{
	struct habits habits = boot_habits;

	for (; *settings; settings++) {
		char *problem = parse_habit(&habits, *settings);

		if (problem)
			return problem;
	}
	g_mutex_lock(&current_lock);
	current_habits = habits;
	current_generation++;
	g_mutex_unlock(&current_lock);
	return NULL;
}

bool habits_refresh(struct habits *habits, unsigned int *generation)
{
	g_mutex_lock(&current_lock);
	bool changed = *generation != current_generation;

	*habits = current_habits;
	*generation = current_generation;
	g_mutex_unlock(&current_lock);
	return changed;
}
