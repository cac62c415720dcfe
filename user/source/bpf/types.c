// SPDX-License-Identifier: MIT
#include "source/bpf/types.h"

#if WITH_STACKS

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/util.h"
#include "source/elf/debug_file.h"

#define MAX_NESTING 32
#define FLOAT_REGISTERS 8

/* The registers of the integer arguments, as DWARF numbers them. */
#ifdef __aarch64__
static const uint8_t registers[] = { 0, 1, 2, 3, 4, 5, 6, 7 };
#define RESULT_TAKES_AN_ARGUMENT false
#else
static const uint8_t registers[] = { 5, 4, 1, 2, 8, 9 };
#define RESULT_TAKES_AN_ARGUMENT true
#endif

#define for_each_child(parent, child) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

/* Give libdw our own ELF handles, since it would map the files if it opened them itself. */
static void types_open(struct types *types, const struct symbols *symbols)
{
	types->tried = true;
	types->dwarf = dwarf_begin_elf(symbols->elf, DWARF_C_READ, NULL);
	types->has_separate =
		!types->dwarf && !debug_file_open(&types->separate, symbols, NULL, NULL);
	if (types->has_separate)
		types->dwarf = dwarf_begin_elf(types->separate.elf, DWARF_C_READ, NULL);
}

void types_release(struct types *types)
{
	dwarf_end(types->dwarf);
	if (types->has_separate)
		symbols_close(&types->separate);
	*types = (struct types){ 0 };
}

struct search {
	Dwarf_Addr address;
	Dwarf_Die found;
};

static int search_visit(Dwarf_Die *function, void *context)
{
	struct search *search = context;

	search->found = *function;
	return dwarf_haspc(function, search->address) > 0 ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool function_find(Dwarf *dwarf, struct search *search)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL))
		if (top.addr && dwarf_haspc(&top, search->address) > 0 &&
		    dwarf_getfuncs(&top, search_visit, search, 0) > 0)
			return true;
	return false;
}

static bool number_get(Dwarf_Die *die, unsigned int name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number);
}

static bool reference_get(Dwarf_Die *die, unsigned int name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

/* Without typedefs and qualifiers. @type may be @die. */
static bool type_get(Dwarf_Die *die, Dwarf_Die *type)
{
	return reference_get(die, DW_AT_type, type) && !dwarf_peel_type(type, type);
}

static bool is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

/* A DW_ATE_ constant for a number of up to 64 bits, and zero for any other type. */
static Dwarf_Word type_encoding(Dwarf_Die type)
{
	Dwarf_Word encoding = 0;

	if (is_pointer(&type))
		return DW_ATE_address;
	if (dwarf_tag(&type) == DW_TAG_enumeration_type && !type_get(&type, &type))
		return DW_ATE_signed;
	if (dwarf_tag(&type) == DW_TAG_base_type && dwarf_bytesize(&type) <= 8)
		number_get(&type, DW_AT_encoding, &encoding);
	return encoding == DW_ATE_complex_float ? 0 : encoding;
}

/* Optimised code says which register each argument comes in. */
static bool argument_by_register(struct search *function, unsigned int index, Dwarf_Die *type)
{
	Dwarf_Attribute location;
	Dwarf_Die child;
	Dwarf_Op *place;
	size_t length;

	if (index >= ARRAY_SIZE(registers))
		return false;
	for_each_child(&function->found, &child)
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    dwarf_attr(&child, DW_AT_location, &location) &&
		    dwarf_whatform(&location) != DW_FORM_exprloc &&
		    dwarf_getlocation_addr(&location, function->address, &place, &length, 1) == 1 &&
		    length == 1 && place->atom == DW_OP_reg0 + registers[index])
			return type_get(&child, type);
	return false;
}

/*
 * Without locations, find the argument by counting the parameters. That stops at the first struct
 * passed by value, since we do not know how many registers it takes.
 */
static bool argument_by_count(Dwarf_Die function, unsigned int index, Dwarf_Die *type)
{
	unsigned int floats = 0;
	Dwarf_Die child;

	reference_get(&function, DW_AT_abstract_origin, &function);
	if (RESULT_TAKES_AN_ARGUMENT && type_get(&function, type) && !type_encoding(*type) &&
	    (dwarf_bytesize(type) <= 16 || !index--))
		return false;
	for_each_child(&function, &child) {
		Dwarf_Word encoding;

		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		encoding = type_get(&child, type) ? type_encoding(*type) : 0;
		if (!encoding || (encoding == DW_ATE_float && ++floats > FLOAT_REGISTERS))
			return false;
		if (encoding != DW_ATE_float && !index--)
			return true;
	}
	return false;
}

/* Step into the member of the struct @type that has the byte at @offset. */
static bool member_enter(Dwarf_Die *type, Dwarf_Word *offset)
{
	Dwarf_Word start, size, bits;
	Dwarf_Die child, inner;

	for_each_child(type, &child) {
		if (!number_get(&child, DW_AT_data_member_location, &start) ||
		    number_get(&child, DW_AT_bit_size, &bits) || !type_get(&child, &inner) ||
		    dwarf_aggregate_size(&inner, &size) || *offset - start >= size)
			continue;
		/* An empty base class shares its place with the first member. */
		if (dwarf_tag(&child) == DW_TAG_inheritance && size == 1)
			continue;
		*type = inner;
		*offset -= start;
		return true;
	}
	return false;
}

/* Replace the pointer @type by the type of the field that is @offset bytes behind it. */
static bool field_follow(Dwarf_Die *type, int32_t signed_offset)
{
	Dwarf_Word offset = signed_offset, size;

	if (signed_offset < 0 || !is_pointer(type) || !type_get(type, type))
		return false;
	for (int depth = 0; depth < MAX_NESTING; depth++) {
		int tag = dwarf_tag(type);

		if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) {
			if (!member_enter(type, &offset))
				return false;
			continue;
		}
		if ((tag == DW_TAG_array_type && !type_get(type, type)) ||
		    dwarf_aggregate_size(type, &size) || !size)
			return false;
		offset %= size;
		if (tag != DW_TAG_array_type)
			return !offset;
	}
	return false;
}

void types_complete(struct types *types, const struct symbols *symbols,
		    const struct function *function, struct probe_value *value)
{
	struct search search = { .address = symbols_address(symbols, function->offset) };
	Dwarf_Word encoding;
	Dwarf_Die type;
	int size;

	if (value->source != VALUE_ARGUMENT || value->size)
		return;
	if (!types->tried)
		types_open(types, symbols);
	if (!types->dwarf || !function_find(types->dwarf, &search) ||
	    (!argument_by_register(&search, value->argument, &type) &&
	     !argument_by_count(search.found, value->argument, &type)))
		return;
	for (unsigned int i = 0; i < value->depth; i++)
		if (!field_follow(&type, value->offsets[i]))
			return;
	encoding = type_encoding(type);
	size = dwarf_bytesize(&type);
	if (!encoding || size < 1 || size > 8 || size & (size - 1))
		return;
	value->size = size;
	value->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

#else

void types_complete(struct types *types, const struct symbols *symbols,
		    const struct function *function, struct probe_value *value)
{
}

void types_release(struct types *types)
{
}

#endif
