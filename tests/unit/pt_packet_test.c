// SPDX-License-Identifier: GPL-2.0-only
/* Packets against the manual's encodings, and the search for PSBs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "pt_rig.h"

#define BYTES(text) (const u8 *)(text), sizeof(text) - 1

static void every_packet_reads_prints_and_writes_back(void **state)
{
	static const struct {
		const u8 *bytes;
		size_t size;
		const char *text;
	} packets[] = {
		{ BYTES("\x00"), "PAD" },
		{ BYTES("\x1a"), "TNT TNT (3)" },
		{ BYTES("\x02\xa3\x81\x01\0\0\0\0"), "TNT TNNNNNNT (8)" },
		{ BYTES("\x2d\x34\x12"), "TIP 0x1234" },
		{ BYTES("\x51\x78\x56\x34\x12"), "TIP.PGE 0x12345678" },
		{ BYTES("\x01"), "TIP.PGD no ip" },
		{ BYTES("\xdd\1\2\3\4\5\6\7\x88"), "FUP 0x8807060504030201" },
		{ BYTES("\x99\x06"), "MODE.Exec IF:1 32" },
		{ BYTES("\x99\x21"), "MODE.TSX TXAbort:0 InTX:1" },
		{ BYTES("\x02\x43\x01\x0a\0\0\0\0"), "PIP 0xa000 (NR=1)" },
		{ BYTES("\x02\xc8\x0b\0\0\0\0"), "VMCS 0xb000" },
		{ BYTES("\x19\1\2\3\4\5\6\7"), "TSC 0x7060504030201" },
		{ BYTES("\x02\x73\x34\x12\0\x56\x01"), "TMA CTC 0x1234 FC 0x156" },
		{ BYTES("\x59\xfe"), "MTC 0xfe" },
		{ BYTES("\x0f\x03\x04"), "CYC 0x2021" },
		{ BYTES("\x02\x03\x18\0"), "CBR 0x18" },
		{ BYTES("\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82"), "PSB" },
		{ BYTES("\x02\x23"), "PSBEND" },
		{ BYTES("\x02\xf3"), "OVF" },
		{ BYTES("\x02\x83"), "TraceSTOP" },
		{ BYTES("\x02\xc3\x88\5\0\0\0\0\0\0\0"), "MNT 0x5" },
		{ BYTES("\x02\x92\1\2\3\4"), "PTWRITE 0x4030201 IP:1" },
		{ BYTES("\x02\xe2"), "EXSTOP IP:1" },
		{ BYTES("\x02\xc2\x20\0\0\0\1\0\0\0"), "MWAIT Hints 0x20 Extensions 0x1" },
		{ BYTES("\x02\x22\x80\x21"), "PWRE HW:1 CState:2 Sub-CState:1" },
		{ BYTES("\x02\xa2\x12\1\0\0\0"),
		  "PWRX Last CState:1 Deepest CState:2 Wake Reason 0x1" },
		{ BYTES("\x02\x63\x84"), "BBP SZ 4-byte Type 0x4" },
		{ BYTES("\x0c\7\0\0\0"), "BIP ID 0x01 Value 0x7" },
		{ BYTES("\x02\x33"), "BEP IP:0" },
		{ BYTES("\x0c"), "TNT TN (2)" },
		{ BYTES("\x02\x13\x81\x0e"), "CFE IP:1 Type 0x01 (INTR) Vector 0xe" },
		{ BYTES("\x02\x53\1\x09\0\0\0\0\0\0\0"), "EVD Type 0x01 Payload 0x9" },
		{ BYTES("\xd9\x40\x1a\3\0"), "TRIG IP:0 TRBV 0x1a ICNT 3" },
	};
	struct packet_context context = { 0 };
	struct packet packet;
	u8 bytes[PT_PACKET_MAX];
	char text[96];

	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		size_t size = packets[i].size;

		for (size_t part = 0; part < size; part++)
			assert_int_equal(packet_read(&context, packets[i].bytes, part, &packet), 0);
		assert_int_equal(packet_read(&context, packets[i].bytes, size, &packet), size);
		packet_format(&packet, text, sizeof(text));
		assert_string_equal(text, packets[i].text);
		assert_int_equal(packet_write(&packet, bytes), size);
		assert_memory_equal(bytes, packets[i].bytes, size);
	}
}

static void reserved_encodings_are_bad(void **state)
{
	static const char *const bad[] = { "=05",
					   "=ad",
					   "=02 =ff",
					   "=99 =40",
					   "=02 =82 =02 =83",
					   "=02 =a3 =0 =0 =0 =0 =0 =0",
					   "=ff =ff =ff =ff =ff =ff =ff =ff =ff =ff" };
	struct packet_context context = { 0 };
	struct packet packet;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		TRACE(trace, bad[i]);

		assert_int_equal(packet_read(&context, trace.at, trace.len, &packet), -EBADMSG);
	}
}

static void psb_is_found_behind_a_payload_like_it(void **state)
{
	TRACE(trace, "TIP:8202/1 PSB TSC:64 PSBEND PSB PSBEND");
	struct pt_config config = { .time_mult = 3, .time_shift = 1, .time_zero = 7 };
	u64 time_ns;

	assert_int_equal(pt_find_psb(trace.at, trace.len), 3);
	assert_int_equal(pt_find_last_psb(trace.at, trace.len), 29);
	assert_true(pt_psb_time(&config, trace.at + 3, trace.len - 3, &time_ns));
	assert_int_equal(time_ns, 157);
	assert_false(pt_psb_time(&config, trace.at + 29, trace.len - 29, &time_ns));
}

static void no_split_where_a_probe_may_be_under_way(void **state)
{
	TRACE(trace,
	      "PSB PSBEND PSB FUP:e080/2 PSBEND TNT:T FUP:105/1 PSB FUP:100 PSBEND TNT:T TNT:N");

	assert_int_equal(pt_find_split(trace.at, trace.len, false), 0);
	assert_int_equal(pt_find_split(trace.at, trace.len, true), 45);
}

static void snapshots_overlap(void **state)
{
	TRACE(earlier, "PSB TSC:1 PSBEND TNT:T PSB TSC:2 PSBEND TNT:N PAD PAD");
	TRACE(later, "TNT:T PSB TSC:2 PSBEND TNT:N TNT:TT");
	TRACE(apart, "TNT:T PSB TSC:3 PSBEND TNT:N TNT:TT");
	bool continues;
	size_t padding;

	assert_int_equal(
		pt_find_overlap(earlier.at, earlier.len, later.at, later.len, &continues, &padding),
		later.len - 1);
	assert_true(continues && padding == 2);
	assert_int_equal(
		pt_find_overlap(earlier.at, earlier.len, apart.at, apart.len, &continues, &padding),
		0);
	assert_false(continues);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_packet_reads_prints_and_writes_back),
		cmocka_unit_test(reserved_encodings_are_bad),
		cmocka_unit_test(psb_is_found_behind_a_payload_like_it),
		cmocka_unit_test(no_split_where_a_probe_may_be_under_way),
		cmocka_unit_test(snapshots_overlap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
