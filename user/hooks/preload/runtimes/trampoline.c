// SPDX-License-Identifier: MIT
#include "hooks/preload/runtimes/trampoline.h"

#include <features.h>
#include <stddef.h>

#include "uapi/runtime_table.h"

#if HAS_TRAMPOLINE

#define TEXT_OF(value) #value
#define TEXT(value) TEXT_OF(value)

_Static_assert(offsetof(struct trampoline_frame, registers) == 8 * sizeof(void *) &&
		       offsetof(struct trampoline_frame, indirect) == 16 * sizeof(void *) &&
		       offsetof(struct trampoline_frame, results) == 18 * sizeof(void *) &&
		       offsetof(struct trampoline_frame, floats) == 44 * sizeof(void *),
	       "the offsets below");

/* clang-format off */
#if defined(__x86_64__)

#define BEGIN ".cfi_startproc\n"
#define END ".cfi_endproc\n"
#define STUB "endbr64\n movl $.Lnumber, %r11d\n jmp trampoline\n .balign 16\n"

#define TRAMPOLINE \
	".macro arguments move\n" \
	"	.set .Lat, 64\n" \
	"	.irp name, rdi, rsi, rdx, rcx, r8, r9\n" \
	"	\\move mov, \\name\n" \
	"	.set .Lat, .Lat + 8\n" \
	"	.endr\n" \
	"	.set .Lat, 128\n" \
	"	\\move mov, rax\n" \
	"	.set .Lat, 352\n" \
	"	.irp name, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7\n" \
	"	\\move movups, \\name\n" \
	"	.set .Lat, .Lat + 16\n" \
	"	.endr\n" \
	".endm\n" \
	".macro save how, name\n \\how %\\name, .Lat(%rsp)\n .endm\n" \
	".macro restore how, name\n \\how .Lat(%rsp), %\\name\n .endm\n" \
	"	.cfi_personality 0x1b, trampoline_personality\n" \
	"	push %rbp\n" \
	"	.cfi_def_cfa_offset 16\n" \
	"	.cfi_offset %rbp, -16\n" \
	"	mov %rsp, %rbp\n" \
	"	.cfi_def_cfa_register %rbp\n" \
	"	sub $480, %rsp\n" \
	"	arguments save\n" \
	"	mov %r11, 136(%rsp)\n" \
	"	mov %rsp, %rdi\n" \
	"	lea 8(%rbp), %rsi\n" \
	"	call trampoline_enter\n" \
	"	mov %rax, %r11\n" \
	"	arguments restore\n" \
	"	call *%r11\n" \
	"	mov %rax, 144(%rsp)\n" \
	"	mov %rdx, 152(%rsp)\n" \
	"	movups %xmm0, 352(%rsp)\n" \
	"	movups %xmm1, 368(%rsp)\n" \
	"	mov %rsp, %rdi\n" \
	"	lea 8(%rbp), %rsi\n" \
	"	call trampoline_leave\n" \
	"	mov 144(%rsp), %rax\n" \
	"	mov 152(%rsp), %rdx\n" \
	"	movups 352(%rsp), %xmm0\n" \
	"	movups 368(%rsp), %xmm1\n" \
	"	leave\n" \
	"	.cfi_def_cfa %rsp, 8\n" \
	"	ret\n"

#define DLSYM \
	"	endbr64\n" \
	"	mov (%rsp), %rdx\n" \
	"	sub $24, %rsp\n" \
	"	.cfi_def_cfa_offset 32\n" \
	"	mov %rdi, (%rsp)\n" \
	"	mov %rsi, 8(%rsp)\n" \
	"	call dlsym_choose\n" \
	"	mov (%rsp), %rdi\n" \
	"	mov 8(%rsp), %rsi\n" \
	"	add $24, %rsp\n" \
	"	.cfi_def_cfa_offset 8\n" \
	"	jmp *%rax\n"

#elif defined(__aarch64__)

#define BEGIN ".cfi_startproc\n"
#define END ".cfi_endproc\n"
/* The hint is "bti c", for an assembler that does not know it. */
#define STUB "hint 34\n mov x9, #.Lnumber\n b trampoline\n .balign 16\n"

#define TRAMPOLINE \
	".macro arguments move\n" \
	"	\\move x0, x1, [sp, #64]\n" \
	"	\\move x2, x3, [sp, #80]\n" \
	"	\\move x4, x5, [sp, #96]\n" \
	"	\\move x6, x7, [sp, #112]\n" \
	"	\\move x8, x9, [sp, #128]\n" \
	"	\\move q0, q1, [sp, #352]\n" \
	"	\\move q2, q3, [sp, #384]\n" \
	"	\\move q4, q5, [sp, #416]\n" \
	"	\\move q6, q7, [sp, #448]\n" \
	".endm\n" \
	".macro results move\n" \
	"	\\move x0, x1, [sp, #144]\n" \
	"	\\move q0, q1, [sp, #352]\n" \
	"	\\move q2, q3, [sp, #384]\n" \
	".endm\n" \
	"	.cfi_personality 0x1b, trampoline_personality\n" \
	"	stp x29, x30, [sp, #-16]!\n" \
	"	.cfi_def_cfa_offset 16\n" \
	"	.cfi_offset x29, -16\n" \
	"	.cfi_offset x30, -8\n" \
	"	mov x29, sp\n" \
	"	.cfi_def_cfa_register x29\n" \
	"	sub sp, sp, #480\n" \
	"	arguments stp\n" \
	"	mov x0, sp\n" \
	"	add x1, x29, #8\n" \
	"	bl trampoline_enter\n" \
	"	mov x16, x0\n" \
	"	arguments ldp\n" \
	"	blr x16\n" \
	"	results stp\n" \
	"	mov x0, sp\n" \
	"	add x1, x29, #8\n" \
	"	bl trampoline_leave\n" \
	"	results ldp\n" \
	"	mov sp, x29\n" \
	"	ldp x29, x30, [sp], #16\n" \
	"	.cfi_def_cfa sp, 0\n" \
	"	.cfi_restore x29\n" \
	"	.cfi_restore x30\n" \
	"	ret\n"

#define DLSYM \
	"	hint 34\n" \
	"	stp x0, x1, [sp, #-32]!\n" \
	"	.cfi_def_cfa_offset 32\n" \
	"	str x30, [sp, #16]\n" \
	"	.cfi_offset x30, -16\n" \
	"	mov x2, x30\n" \
	"	bl dlsym_choose\n" \
	"	mov x16, x0\n" \
	"	ldr x30, [sp, #16]\n" \
	"	.cfi_restore x30\n" \
	"	ldp x0, x1, [sp], #32\n" \
	"	.cfi_def_cfa_offset 0\n" \
	"	br x16\n"

#else

#define BEGIN ".arm\n .fnstart\n"
#define END ".fnend\n"
#define STUB "ldr ip, [pc]\n b trampoline\n .word .Lnumber\n"

#ifdef __ARM_PCS_VFP
#define FLOATS(move) "add lr, sp, #176\n " move " lr, {d0-d7}\n"
#else
#define FLOATS(move)
#endif

#define TRAMPOLINE \
	"	push {r4, lr}\n" \
	"	.save {r4, lr}\n" \
	"	sub sp, sp, #304\n" \
	"	.pad #304\n" \
	"	add r4, sp, #32\n" \
	"	stm r4, {r0-r3}\n" \
	"	str ip, [sp, #68]\n" \
	FLOATS("vstm") \
	"	mov r0, sp\n" \
	"	add r1, sp, #308\n" \
	"	bl trampoline_enter\n" \
	"	mov ip, r0\n" \
	"	ldm r4, {r0-r3}\n" \
	FLOATS("vldm") \
	"	blx ip\n" \
	"	add r4, sp, #72\n" \
	"	stm r4, {r0, r1}\n" \
	FLOATS("vstm") \
	"	mov r0, sp\n" \
	"	add r1, sp, #308\n" \
	"	bl trampoline_leave\n" \
	"	ldm r4, {r0, r1}\n" \
	FLOATS("vldm") \
	"	add sp, sp, #304\n" \
	"	pop {r4, pc}\n"

#define DLSYM \
	"	push {r0, r1, r4, lr}\n" \
	"	.save {r0, r1, r4, lr}\n" \
	"	mov r2, lr\n" \
	"	bl dlsym_choose\n" \
	"	mov ip, r0\n" \
	"	pop {r0, r1, r4, lr}\n" \
	"	bx ip\n"

#endif

#define FUNCTION(name, body) ".type " name ", %function\n" name ":\n" body ".size " name ", . - " name "\n"
#define NEXT_STUB STUB ".set .Lnumber, .Lnumber + 1\n"
#define EXPORTED_STUB(runtime, symbol, ...) ".globl " symbol "\n" FUNCTION(symbol, NEXT_STUB)

__asm__(".pushsection .text\n"
	".balign 16\n"
	FUNCTION("trampoline", BEGIN TRAMPOLINE END)
#ifdef __GLIBC__
	".balign 16\n"
	".globl dlsym\n"
	FUNCTION("dlsym", BEGIN DLSYM END)
#endif
	".balign 16\n"
	BEGIN
	".set .Lnumber, 0\n"
	".globl trampoline_stubs\n"
	".hidden trampoline_stubs\n"
	"trampoline_stubs:\n"
	".rept " TEXT(SPARE_STUBS) "\n" NEXT_STUB ".endr\n"
	ENTRY_POINTS(EXPORTED_STUB)
	".rept " TEXT(IMPORT_STUBS) "\n" NEXT_STUB ".endr\n"
	END
#ifdef __thumb__
	".thumb\n"
#endif
	".popsection\n");
/* clang-format on */

#endif
