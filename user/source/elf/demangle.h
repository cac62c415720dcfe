/* SPDX-License-Identifier: MIT */
/* Demangling of C++ names. */
#ifndef SOURCE_ELF_DEMANGLE_H
#define SOURCE_ELF_DEMANGLE_H

/* Such as "shop::Model<int>::run(long) const", to be freed. NULL if @symbol is no C++ name. */
char *demangle(const char *symbol);

/* Cut such a name down to "shop::Model::run", in place. */
void demangle_shorten(char *name);

#endif
