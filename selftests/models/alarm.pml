/* SPDX-License-Identifier: MIT */
/*
 * The alarm that ends a recorder's long sleep: pool_check_alarm() in user/sdk/region.c, and
 * user/source/memory/alarm.c.
 *
 * Two threads take `chunks` and `peer_chunks` chunks. After each pass, the recorder sets the alarm
 * `ahead` chunks on, and sleeps. `timeouts` times, a sleep ends by itself. The recorder must never
 * stay asleep after a thread has taken a chunk at or past the alarm during that sleep.
 */
#define CPUS 3
#define RECORDER 2

#define OUT 0 /* pool.taken + pool.fresh */
#define ALARM 1
#define ALARM_AT 2
#define WORDS 3
#define READS(cpu, word) ((cpu) != RECORDER && (word) != OUT)

#include "memory.pml"

byte chunks, peer_chunks, ahead, timeouts;
bit no_past, no_clear, no_wake, no_futex_check, no_waiting_first;

/* The recorder's own, which its two threads share through sequentially consistent operations. */
bool waiting, in_futex, readable;
byte posted;

/* For the assertion. */
bool asleep, due;
byte wanted_at;

proctype thread(byte cpu, left) {
	byte set, out, at;
	bool cleared;

	do
	:: atomic {
		left -> left--;
		increment(cpu, OUT);
		due = due || (asleep && memory[OUT] >= wanted_at)
	}
		load_acquire(cpu, ALARM, set, false);
		if
		:: set ->
			load(cpu, OUT, out);
			load(cpu, ALARM_AT, at);
			if
			:: out < at || (out > at && no_past)
			:: else ->
				compare_swap(cpu, ALARM, set, no_clear, cleared);
				in_futex = in_futex && (!cleared || no_wake)
			fi
		:: else
		fi;
		d_step { set = 0; out = 0; at = 0; cleared = false }
	:: else -> break
	od
}

/* alarm_run(). The kernel compares the word and queues the thread in one step. */
proctype waiter() {
end:	do
	:: atomic { posted -> posted-- }
		in_futex = memory[ALARM] == 1 || no_futex_check;
end_wait:	!in_futex;
		if
		:: no_waiting_first -> readable = true; waiting = false
		:: else -> waiting = false; readable = true
		fi
	od
}

proctype recorder() {
	byte seen;

	do
	:: readable = false; /* epoll_wait() takes the edge */
		load_acquire(RECORDER, OUT, seen, false);
		/* alarm_set(). */
		d_step { wanted_at = seen + ahead; store(RECORDER, ALARM_AT, wanted_at); seen = 0 }
		if
		:: !waiting ->
			waiting = true;
			store_release(RECORDER, ALARM, 1, false);
			atomic { full_barrier(RECORDER); posted++ }
		:: else
		fi;
		atomic { full_barrier(RECORDER); asleep = true }
		atomic {
			if
			:: readable
			:: timeouts -> timeouts--
			:: timeout -> assert(!due); break
			fi;
			asleep = false; due = false
		}
	od
}

init {
	atomic {
		setting(chunks); setting(peer_chunks); setting(ahead); setting(timeouts);
		setting(no_past); setting(no_clear); setting(no_wake); setting(no_futex_check);
		setting(no_waiting_first);
		assert(ahead);
		run thread(0, chunks); run thread(1, peer_chunks); run waiter(); run recorder()
	}
}
