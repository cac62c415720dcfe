// SPDX-License-Identifier: MIT
#include "cli/doctor_program.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/cli.h"
#include "formats/json.h"
#include "record/inventory.h"

static const struct {
	const char *key, *before, *after;
} evidence_words[] = {
	[EVIDENCE_CALLED] = { "called", "called by ", "" },
	[EVIDENCE_NAMED] = { "named", "named in ", ", which may use it" },
	[EVIDENCE_IMPORTABLE] = { "importable", "if the program imports ", "" },
	[EVIDENCE_LINKED_IN] = { "linked_in", "not found: it is linked into ",
				 ", so time it with --probe" },
};

static void print_text(const struct inventory *inventory)
{
	if (inventory->count)
		printf("%-11s%-17s%s\n", "Stage", "From", "Evidence");
	else
		puts("It has no camera, runtime or writer that is known. Libraries that it loads as it "
		     "runs may.");
	for (size_t i = 0; i < inventory->count; i++) {
		const struct inventory_item *item = &inventory->items[i];

		printf("%-11s%-17s%s", item->stage, item->runtime,
		       evidence_words[item->evidence].before);
		text_print(stdout, item->place);
		puts(evidence_words[item->evidence].after);
	}
	if (*inventory->remark.text) {
		text_print(stdout, inventory->remark.text);
		putchar('\n');
	}
}

static void print_json(const struct inventory *inventory)
{
	fputs("{\n  \"stages\": [", stdout);
	for (size_t i = 0; i < inventory->count; i++) {
		const struct inventory_item *item = &inventory->items[i];

		printf("%s\n    { \"stage\": \"%s\", \"runtime\": \"%s\", \"evidence\": \"%s\", \"place\": ",
		       i ? "," : "", item->stage, item->runtime,
		       evidence_words[item->evidence].key);
		json_string(stdout, item->place);
		fputs(" }", stdout);
	}
	fputs("\n  ],\n  \"remark\": ", stdout);
	json_string(stdout, *inventory->remark.text ? inventory->remark.text : NULL);
	fputs("\n}\n", stdout);
}

int doctor_program(char *const *argv, bool as_json)
{
	struct inventory inventory;
	struct error error;
	int err = inventory_take(&inventory, argv, &error);

	if (!err)
		(as_json ? print_json : print_text)(&inventory);
	inventory_release(&inventory);
	return err ? cli_fail(EXIT_FAILURE, "%s", error.text) : cli_flush();
}
