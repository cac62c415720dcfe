/* SPDX-License-Identifier: MIT */
/*
 * The library's chunks: user/sdk/{layout.h,writer.c,region.c}, read by
 * user/source/memory/{pool.c,region_reader.c}.
 *
 * One thread emits `events` events, a second `peer_events`, and the first one's signal handler
 * `signals` more, between any two steps. A chunk holds `records`. The recorder makes any number of
 * passes, and a last one when the program has gone. `restarts` times, it is killed between any two
 * steps, and another attaches. With `runs`, a thread takes two chunks at once if it can.
 */
#define CHUNKS 2
#define MAX_RECORDS 2
#define WRAP 16 /* stands for 2^32 */
#define FIRST_INDEX (WRAP - 1)
#define CLOSED 4
#define DEPTHS 2
#define WRITERS (2 * DEPTHS)

#define CPUS 3
#define RECORDER 2

/* A record is two words, each with its number from 1. An owner is a writer and a sequence. */
#define GATE 0
#define TAKEN 1
#define FRESH 2
#define RETURNED 3
#define LOST 4
#define RING(index) (5 + (index) % CHUNKS)
#define COUNT(chunk) (5 + CHUNKS + (chunk))
#define OWNER(chunk) (5 + 2 * CHUNKS + (chunk))
#define RECORD(chunk, place, half) (5 + 3 * CHUNKS + ((chunk) * MAX_RECORDS + (place)) * 2 + (half))
#define RETURNING RECORD(CHUNKS, 0, 0)
#define WORDS (RETURNING + 1)
#define SEQUENCES 16
#define READS(cpu, word) \
	((cpu) == RECORDER -> (word) >= OWNER(0) && (word) < RETURNING : (word) >= RING(0) && (word) < COUNT(0))

#include "memory.pml"

#define DISTANCE(from, to) (((to) + WRAP - (from)) % WRAP)

byte events, peer_events, signals, restarts, records;
bit runs, no_rescan, no_run_close;
bit no_count_release, no_count_acquire, no_returned_release, no_returned_acquire, no_count_reset;
bit no_taken_swap, no_taken_recheck, no_depth, no_loss_count, no_close, no_sort;
bit no_free_check, no_returning, no_skipping, no_epoch;

/* Each thread's own. */
byte depth[2], chunk[WRITERS], room[WRITERS], sequence[WRITERS];
byte spare[2], spare_gate[2]; /* the rest of its run: a chunk plus one, or zero */
bool in_handler;
byte running = 2;

/* The recorder's own. */
typedef loan {
	bool held, finished;
	byte read, available, owner
}
loan loans[CHUNKS];
byte my_taken = FIRST_INDEX, my_returned = FIRST_INDEX, my_fresh, my_lost, my_gate = 1;
byte at, found, again, fresh;
bool last, started, killed, emptied, alive = true;
byte epoch = 1;

/* For the assertions. The last four count from when the latest recorder opened the gate. */
byte numbered, latest[WRITERS];
bool owned[CHUNKS];
short seen, due;
byte lost_due, lost_at_most, lost_told;

#define WRITER (cpu * DEPTHS + level)

#define WANTS_RUN (runs && !level)

/* Gives @got, with the first chunk in @index and any second one plus one in @second. */
inline pool_take() {
	load_acquire(cpu, TAKEN, next, false);
	do
	:: load_acquire(cpu, RETURNED, index, no_returned_acquire);
		if
		:: d_step { next == index -> index = 0; second = 0 }
			break
		:: atomic { WANTS_RUN && DISTANCE(next, index) > 1 -> load(cpu, RING(next + 1), second); second++ }
		:: d_step { next != index && !(WANTS_RUN && DISTANCE(next, index) > 1) -> second = 0 }
		fi;
		load(cpu, RING(next), index);
		if
		:: no_taken_swap -> store(cpu, TAKEN, (next + 1) % WRAP); got = true
		:: else -> compare_swap(cpu, TAKEN, next, (next + 1 + (second != 0)) % WRAP, got)
		fi;
		if
		:: got -> break
		:: else
		fi
	od;
	if
	:: !got ->
		load(cpu, FRESH, index);
		do
		:: atomic {
			!got && index < CHUNKS ->
			second = (WANTS_RUN && index + 1 < CHUNKS -> index + 2 : 0);
			compare_swap(cpu, FRESH, index, index + 1 + (second != 0), got)
		}
		:: else -> break
		od
	:: else
	fi
}

/* stagetrace__run_close(). */
inline run_close() {
	atomic {
		if
		:: !no_run_close -> store_release(cpu, COUNT(spare[cpu] - 1), CLOSED, false)
		:: else
		fi;
		owned[spare[cpu] - 1] = false;
		spare[cpu] = 0; spare_gate[cpu] = 0
	}
}

inline refill() {
	load_acquire(cpu, GATE, next, false);
	if
	:: d_step {
		!level && spare[cpu] && spare_gate[cpu] == next ->
		got = true; index = spare[cpu] - 1; owned[index] = false;
		spare[cpu] = 0; spare_gate[cpu] = 0; next = 0
	}
	:: !level && spare[cpu] && spare_gate[cpu] != next -> run_close()
	/* stagetrace__region_check(), which looks for a dead recorder only now and then. */
	:: (level || !spare[cpu]) && next && !alive ->
		atomic { compare_swap(cpu, GATE, next, 0, got); next = (got -> 0 : next); got = false }
	:: level || !spare[cpu]
	fi;
	if
	:: next -> pool_take()
	:: else
	fi;
	atomic {
		if
		:: got && second ->
			assert(!owned[second - 1]);
			owned[second - 1] = true;
			spare[cpu] = second;
			load(cpu, GATE, spare_gate[cpu])
		:: else
		fi;
		if
		:: got ->
			assert(!owned[index]); /* no chunk has two writers */
			owned[index] = true;
			store(cpu, OWNER(index), WRITER * SEQUENCES + sequence[WRITER]);
			sequence[WRITER]++;
			chunk[WRITER] = index;
			room[WRITER] = records
		:: else
		fi;
		got = false; index = 0; second = 0; next = 0
	}
}

inline record_put() {
	d_step { numbered++; next = numbered; index = room[WRITER] }
	store(cpu, RECORD(chunk[WRITER], records - index, 0), next);
	store(cpu, RECORD(chunk[WRITER], records - index, 1), next);
	atomic {
		store_release(cpu, COUNT(chunk[WRITER]), records + 1 - index, no_count_release);
		owned[chunk[WRITER]] = index > 1;
		due = due | (gate == epoch) << next
	}
	d_step { room[WRITER] = room[WRITER] - (room[WRITER] != 0); next = 0; index = 0 }
}

/* record_store(). The fast path takes the same steps, with a level of zero and no refill. */
inline emit() {
	load_acquire(cpu, GATE, gate, false);
	if
	:: gate ->
		level = depth[cpu];
		depth[cpu] = level + !no_depth;
		if
		:: level < DEPTHS && !room[WRITER] -> refill()
		:: else
		fi;
		if
		:: level < DEPTHS && room[WRITER] -> record_put()
		:: else ->
			atomic {
				if
				:: !no_loss_count -> increment(cpu, LOST)
				:: else
				fi;
				lost_due = lost_due + (gate == epoch);
				lost_at_most++
			}
		fi;
		d_step { depth[cpu] = level; level = 0; gate = 0 }
	:: else
	fi
}

proctype thread(byte cpu, left) provided (_pid > 1 || !in_handler) {
	byte gate, level, next, index, second;
	bool got;

	do
	:: d_step { left -> left-- }
		emit()
	:: else -> break
	od;

	/* thread_exit(). */
	atomic { cpu || !signals -> depth[cpu] = DEPTHS }
	for (level : 0 .. DEPTHS - 1) {
		if
		:: atomic {
			room[WRITER] && !no_close ->
			store_release(cpu, COUNT(chunk[WRITER]), (records - room[WRITER]) | CLOSED, false);
			owned[chunk[WRITER]] = false
		}
		:: else
		fi
	}
	if
	:: spare[cpu] -> run_close()
	:: else
	fi;
	atomic { full_barrier(cpu); running-- }
}

proctype handler() {
	byte cpu, gate, level, next, index, second;
	bool got;

end:	do
	:: d_step { signals -> in_handler = true }
		emit();
		d_step { signals--; in_handler = false }
	od
}

inline loan_add(index) {
	assert(!loans[index].held); /* no chunk is lent twice */
	loans[index].held = true
}

inline loan_forget(index) {
	loans[index].held = false; loans[index].finished = false;
	loans[index].read = 0; loans[index].available = 0; loans[index].owner = 0
}

inline find_loans() {
	do
	:: load_acquire(RECORDER, TAKEN, found, false);
		load_acquire(RECORDER, FRESH, fresh, false);
		atomic {
			load_acquire(RECORDER, TAKEN, again, false);
			if
			:: found == again || no_taken_recheck -> again = 0; break
			:: else
			fi
		}
	od;
	/* Only the recorder writes the ring, so these steps can be one. */
	atomic {
		assert(DISTANCE(my_taken, found) <= DISTANCE(my_taken, my_returned)); /* not set aside */
		do
		:: my_taken != found ->
			load(RECORDER, RING(my_taken), at);
			loan_add(at);
			my_taken = (my_taken + 1) % WRAP
		:: my_taken == found && my_fresh != fresh -> loan_add(my_fresh); my_fresh++
		:: else -> break
		od;
		found = 0; fresh = 0; at = 0
	}
}

inline loan_update(index) {
	if
	:: atomic {
		loans[index].held ->
		load_acquire(RECORDER, COUNT(index), found, no_count_acquire)
	}
		atomic {
			assert(found % CLOSED >= loans[index].available); /* not set aside */
			if
			:: found % CLOSED && !loans[index].available ->
				load(RECORDER, OWNER(index), loans[index].owner);
				started = runs && !no_rescan
			:: else
			fi;
			loans[index].available = found % CLOSED;
			loans[index].finished = found >= records;
			found = 0
		}
	:: else
	fi
}

/*
 * The loans are in no fixed order here. Only with runs can a thread start a chunk that was found
 * before it had filled the one before, so only then is pool_scan()'s repetition needed.
 */
inline scan() {
	find_loans();
	do
	:: if
		:: true -> loan_update(0); loan_update(1)
		:: true -> loan_update(1); loan_update(0)
		fi;
		if
		:: atomic { started -> started = false }
		:: else -> break
		fi
	od;
	skip
}

#define UNREAD(index) (loans[index].read < loans[index].available)

inline drain_chunks() {
	do
	:: atomic {
		UNREAD(0) || UNREAD(1) ->
		at = !UNREAD(0) || (UNREAD(1) && loans[1].owner < loans[0].owner && !no_sort);
		load(RECORDER, RECORD(at, loans[at].read, 0), found)
	}
		atomic {
			load(RECORDER, RECORD(at, loans[at].read, 1), again);
			assert(found && found == again); /* not torn */
			assert(!(seen & 1 << found)); /* not twice, even by two recorders */
			assert(found > latest[loans[at].owner / SEQUENCES]); /* in its writer's order */
			seen = seen | 1 << found;
			latest[loans[at].owner / SEQUENCES] = found;
			loans[at].read++;
			at = 0; found = 0; again = 0
		}
	:: else -> break
	od
}

inline loan_return(index) {
	if
	:: d_step {
		loans[index].finished ->
		loan_forget(index);
		store(RECORDER, RING(my_returned), index)
	}
		/* Only a later recorder reads this word, and all of these stores have landed by then. */
		atomic { memory[RETURNING] = (restarts -> (my_returned + 1) % WRAP + 1 : 0) }
		if
		:: !no_count_reset -> store(RECORDER, COUNT(index), 0)
		:: else
		fi;
		atomic {
			my_returned = (my_returned + 1) % WRAP;
			store_release(RECORDER, RETURNED, my_returned, no_returned_release)
		}
	:: else
	fi
}

inline pool_return() {
	if
	:: true -> loan_return(0); loan_return(1)
	:: true -> loan_return(1); loan_return(0)
	fi
}

inline pass() {
	atomic {
		last = !running;
		load_acquire(RECORDER, GATE, found, !last);
		assert(found == my_gate); /* not set aside */
		found = 0
	}
	scan();
	drain_chunks();
	pool_return();
	/* losses_drain(), whose exchange is a full barrier. */
	atomic {
		full_barrier(RECORDER);
		lost_told = lost_told + memory[LOST] - my_lost;
		my_lost = memory[LOST]
	}
}

inline empty_ring() {
	load_acquire(RECORDER, TAKEN, found, false);
	do
	:: !again -> compare_swap(RECORDER, TAKEN, found, my_returned, again)
	:: else -> break
	od;
	do
	:: atomic {
		found != my_returned ->
		load(RECORDER, RING(found), at);
		store(RECORDER, COUNT(at), CLOSED);
		found = (found + 1) % WRAP
	}
	:: else -> break
	od;
	atomic { found = 0; again = 0; at = 0 }
}

/* pool_finish_returning(). The word holds one more, so that zero is none. */
inline finish_returning() {
	if
	:: memory[RETURNING] == (my_returned + 1) % WRAP + 1 && !no_returning ->
		store(RECORDER, COUNT(memory[RING(my_returned)]), CLOSED)
	:: else
	fi
}

/* pool_find_taken(). */
inline find_taken() {
	load_acquire(RECORDER, FRESH, fresh, false);
	load_acquire(RECORDER, TAKEN, my_taken, false);
	atomic {
		do
		:: my_fresh != fresh -> loan_add(my_fresh); my_fresh++
		:: else -> break
		od;
		found = my_taken;
		do
		:: found != my_returned && !no_free_check ->
			loan_forget(memory[RING(found)]);
			found = (found + 1) % WRAP
		:: else -> break
		od;
		found = 0; fresh = 0
	}
}

/* region_reader_start(). Only a recorder with a smaller buffer empties the ring. */
inline attach() {
	alive = true;
	atomic {
		store_release(RECORDER, GATE, 0, false);
		my_returned = memory[RETURNED];
		my_taken = my_returned
	}
	finish_returning();
	if
	:: true -> emptied = true; empty_ring()
	:: true
	fi;
	find_taken();
	scan();
	d_step {
		loans[0].read = (no_skipping -> 0 : loans[0].available);
		loans[1].read = (no_skipping -> 0 : loans[1].available)
	}
	if
	:: no_skipping -> drain_chunks()
	:: else
	fi;
	pool_return();
	d_step { my_lost = memory[LOST]; lost_at_most = 0 }
	atomic {
		epoch++;
		my_gate = (no_epoch -> 1 : epoch);
		store_release(RECORDER, GATE, my_gate, false);
		due = 0; lost_due = 0; lost_told = 0
	}
}

proctype recorder() {
	do
	:: {
		if
		:: !alive -> attach()
		:: else
		fi;
		do
		:: !last -> pass()
		:: d_step { last && !restarts -> skip }
			goto verdict
		od
	} unless {
		d_step {
			killed ->
			drain(RECORDER); refresh(RECORDER);
			loan_forget(0); loan_forget(1);
			my_taken = 0; my_returned = 0; my_fresh = 0; my_lost = 0; my_gate = 0;
			at = 0; found = 0; again = 0; fresh = 0;
			due = 0; lost_due = 0; lost_told = 0; lost_at_most = 0;
			last = false; started = false; alive = false; killed = false;
			restarts--
		}
	}
	od;

verdict:
	/* Recorded plus lost equals emitted. A call that began under an earlier gate may count too. */
	assert(!(due & ~seen) && lost_told >= lost_due && lost_told <= lost_at_most);
	/* Every chunk has come back, unless a recorder may have been killed as it emptied the ring. */
	assert(emptied || DISTANCE(memory[TAKEN], my_returned) == memory[FRESH])
}

proctype killer() {
end:	do
	:: d_step { restarts && alive && !killed -> killed = true }
	od
}

init {
	atomic {
		setting(events); setting(peer_events); setting(signals); setting(restarts);
		setting(records); setting(runs); setting(no_rescan); setting(no_run_close);
		setting(no_count_release); setting(no_count_acquire); setting(no_count_reset);
		setting(no_returned_release); setting(no_returned_acquire);
		setting(no_taken_swap); setting(no_taken_recheck); setting(no_depth);
		setting(no_loss_count); setting(no_close); setting(no_sort);
		setting(no_free_check); setting(no_returning); setting(no_skipping); setting(no_epoch);
		assert(records >= 1 && records <= MAX_RECORDS && events + peer_events + signals < 15);
		memory[GATE] = 1;
		memory[TAKEN] = FIRST_INDEX;
		memory[RETURNED] = FIRST_INDEX;
		run thread(0, events); run handler(); run recorder(); run killer();
		if
		:: peer_events -> run thread(1, peer_events)
		:: else -> running--
		fi
	}
}
