// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes the addresses on standard input for a guest's samples, and prints the KASLR offset that
 * they verify. */
#include <inttypes.h>

#include "base/parse.h"
#include "symbols/kernel/guest.h"

int main(int argc, char **argv)
{
	_cleanup_(kaslr_search_deinit) struct kaslr_search search = {};
	_cleanup_(guest_kernel_putp) struct guest_kernel *kernel = NULL;
	uint64_t address, misfits = 0;
	char line[64];

	if (argc != 2)
		return error_report(error_usage("usage: verify_kernel KERNEL < ADDRESSES"));
	struct error *err = guest_kernel_load(argv[1], &kernel);

	if (err)
		return error_report(err);
	kaslr_search_offer(&search, kernel, false);
	while (fgets(line, sizeof(line), stdin) && parse_hex(line, &address)) {
		int before = search.guesses.items->score;

		kaslr_search_observe(&search, address);
		misfits += search.settled && search.guesses.items->score < before;
		kaslr_search_settle(&search);
	}
	if (!search.settled)
		return error_report(kaslr_search_explain(&search, kernel, "it"));
	printf("0x%" PRIx64 " %" PRIu64 "\n", search.guesses.items->offset, misfits);
	return 0;
}
