// SPDX-License-Identifier: GPL-2.0-only
/* Which CPUs have which errata. */
#include "pt/config.h"

/*
 * The models are those of Intel's specification updates, as libipt applies them. BDM70, SKD010,
 * SKL168, APL11 and APL12 are not listed: the decoder copes with them on any CPU.
 */
u8 pt_errata(const struct pt_config *config)
{
	static const struct {
		u8 family, errata;
		u8 models[14]; /* up to the first 0 */
	} cpus[] = {
		{ 6, ERRATUM_BDM64, { 0x3d, 0x47, 0x4f, 0x56 } },
		{ 6,
		  ERRATUM_SKD007 | ERRATUM_SKD022 | ERRATUM_SKL014,
		  { 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 } },
		{ 6, ERRATUM_SKD022 | ERRATUM_SKL014 | ERRATUM_SKZ84, { 0x55, 0x6a, 0x6c } },
		{ 6, ERRATUM_SKD022 | ERRATUM_SKZ84, { 0x8f, 0xad, 0xae, 0xcf } },
		{ 6,
		  ERRATUM_SKD022 | ERRATUM_SKL014,
		  { 0x66, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0xa8 } },
		{ 6,
		  ERRATUM_SKD022,
		  { 0x97, 0x9a, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbd, 0xbf, 0xc5, 0xc6, 0xcc,
		    0xd5 } },
		{ 18, ERRATUM_SKD022, { 0x01, 0x03 } },
		{ 19, ERRATUM_SKD022 | ERRATUM_SKZ84, { 0x01 } },
	};

	for (size_t i = 0; config->cpu_model && i < ARRAY_SIZE(cpus); i++)
		if (cpus[i].family == config->cpu_family &&
		    memchr(cpus[i].models, config->cpu_model, sizeof(cpus[i].models)))
			return cpus[i].errata;
	return 0;
}
