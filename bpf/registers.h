/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A probed function's arguments and result, from struct pt_regs seen as an array. Needs no BTF. */
#ifndef BPF_REGISTERS_H
#define BPF_REGISTERS_H

#if defined(TARGET_x86_64)
#define ARG0(registers) ((registers)[14])
#define ARG1(registers) ((registers)[13])
#define ARG2(registers) ((registers)[12])
#define ARG3(registers) ((registers)[11])
#define ARG5(registers) ((registers)[8])
#define RESULT(registers) ((registers)[10])
#define SITE(registers) ((registers)[16])
#define STACK(registers) ((registers)[19])
/* At a function's entry: where it will return to, and how far that moves the stack pointer. */
#define CALLER(registers) read_field(__u64, STACK(registers), 0)
#define RETURN_POP 8
#elif defined(TARGET_aarch64)
#define ARG0(registers) ((registers)[0])
#define ARG1(registers) ((registers)[1])
#define ARG2(registers) ((registers)[2])
#define ARG3(registers) ((registers)[3])
#define ARG5(registers) ((registers)[5])
#define RESULT(registers) ((registers)[0])
#define SITE(registers) ((registers)[32])
#define STACK(registers) ((registers)[31])
#define CALLER(registers) ((registers)[30])
#define RETURN_POP 0
#else
#error "The probes are for x86-64 and arm64: build with BPF=0."
#endif

#endif
