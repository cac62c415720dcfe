// SPDX-License-Identifier: MIT
#include "cli/screen.h"

#if WITH_CURSES

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <termcap.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"

#define KEYS "q quit   Up/Down choose   Enter streams of a stage   s all streams"
#define MAX_COLUMNS 200

static struct {
	SCREEN *terminal;
	size_t cursor, first; /* indices of the selected row, and of the first visible one */
	size_t room; /* how many rows fit on the screen */
	attr_t styles[LINE_ALARM + 1];
} screen;

bool screen_is_possible(void)
{
	const char *name = getenv("TERM");

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && name && tgetent(NULL, name) == 1 &&
	       tgetstr("cm", NULL);
}

void screen_open(void)
{
	setlocale(LC_CTYPE, "");
	screen.terminal = newterm(NULL, stdout, stdin);
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(10);
	curs_set(0);
	screen.styles[LINE_HEADING] = screen.styles[LINE_ALARM] = A_BOLD;
	if (!text_wants_colour(stdout) || !has_colors())
		return;
	start_color();
	use_default_colors();
	init_pair(LINE_CAUTION, COLOR_YELLOW, -1);
	init_pair(LINE_ALARM, COLOR_RED, -1);
	screen.styles[LINE_CAUTION] |= COLOR_PAIR(LINE_CAUTION);
	screen.styles[LINE_ALARM] |= COLOR_PAIR(LINE_ALARM);
}

void screen_close(void)
{
	endwin();
	delscreen(screen.terminal);
}

static size_t row_count(const struct top_view *view)
{
	return view->count - view->head_count - view->foot_count;
}

static void cursor_move(const struct top_view *view, long step)
{
	screen.cursor = (size_t)MAX(MIN((long)screen.cursor + step, (long)row_count(view) - 1), 0);
}

/*
 * Show or hide the streams of the selected stage. On a stream's row, that stream's stage is meant.
 */
static void stage_toggle(struct top_view *view)
{
	if (!row_count(view))
		return;
	cursor_move(view, 0);
	for (size_t row = screen.cursor + 1; row--;) {
		const struct top_line *line = &view->lines[view->head_count + row];

		if (line->style == LINE_HEADING)
			return;
		if (line->stage != TOP_NO_STAGE) {
			view->toggled[line->stage] = !view->toggled[line->stage];
			screen.cursor = row;
			return;
		}
	}
}

static void key_obey(struct top_view *view, int key)
{
	if (key == KEY_UP || key == 'k')
		cursor_move(view, -1);
	else if (key == KEY_DOWN || key == 'j')
		cursor_move(view, 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		cursor_move(view, key == KEY_NPAGE ? (long)screen.room : -(long)screen.room);
	else if (key == '\n' || key == ' ' || key == KEY_ENTER)
		stage_toggle(view);
	else if (key == ('L' & 0x1f))
		clearok(curscr, TRUE);
	if (key == 's') {
		view->all_streams = !view->all_streams;
		memset(view->toggled, 0, sizeof(view->toggled));
	}
}

enum screen_request screen_read_keys(struct top_view *view)
{
	enum screen_request request = SCREEN_NOTHING;
	struct pollfd input = { STDIN_FILENO, 0, 0 };

	/*
	 * With no events requested, poll() reports only a hangup or an error. The terminal has then
	 * gone, and its descriptor would be readable for ever.
	 */
	if (poll(&input, 1, 0) > 0)
		return SCREEN_QUIT;
	for (int key; (key = getch()) != ERR; request = SCREEN_REDRAW) {
		if (key == 'q' || key == 'Q')
			return SCREEN_QUIT;
		key_obey(view, key);
	}
	view->columns = MIN(MAX(COLS, TOP_MIN_COLUMNS), MAX_COLUMNS);
	return request;
}

/* Text that is too long for the terminal wraps into the next line, which is then cleared. */
static void line_draw(int y, const char *text, attr_t style)
{
	if (y < 0 || move(y, 0) == ERR)
		return;
	clrtobot();
	attrset(style);
	addstr(text);
	attrset(A_NORMAL);
	if (move(y + 1, 0) != ERR)
		clrtobot();
}

static void lines_draw(const struct top_view *view, int y, size_t from, size_t count, size_t chosen)
{
	for (size_t i = from; i < from + count; i++)
		line_draw(y++, view->lines[i].text,
			  screen.styles[view->lines[i].style] | (i == chosen ? A_REVERSE : 0));
}

static void note_draw(int y, const char *note)
{
	char text[2048] = "";
	FILE *out = fmemopen(text, sizeof(text) - 1, "w");

	if (!out)
		return;
	text_print_fitted(out, note, MIN(COLS, MAX_COLUMNS));
	fclose(out);
	line_draw(y, text, screen.styles[LINE_CAUTION]);
}

void screen_draw(const struct top_view *view, const char *note)
{
	int head = (int)view->head_count, foot = MIN((int)view->foot_count, LINES / 4);
	int bottom = LINES - 1 - !!*note - foot;
	size_t rows = row_count(view);

	screen.room = (size_t)MAX(bottom - head, 1);
	if (!screen.cursor && !screen.first && rows > 1 && screen.room > 1)
		screen.cursor = 1;
	cursor_move(view, 0);
	screen.first = MIN(MIN(screen.first, screen.cursor), rows - MIN(rows, screen.room));
	if (screen.cursor >= screen.first + screen.room)
		screen.first = screen.cursor + 1 - screen.room;

	erase();
	lines_draw(view, 0, 0, head, SIZE_MAX);
	lines_draw(view, head, head + screen.first, MIN(rows - screen.first, screen.room),
		   head + screen.cursor);
	lines_draw(view, bottom, head + rows, foot, SIZE_MAX);
	if (*note)
		note_draw(LINES - 2, note);
	line_draw(LINES - 1, KEYS, A_DIM);
	refresh();
}

#else

bool screen_is_possible(void)
{
	return false;
}

void screen_open(void)
{
}

void screen_close(void)
{
}

enum screen_request screen_read_keys(struct top_view *view)
{
	return SCREEN_NOTHING;
}

void screen_draw(const struct top_view *view, const char *note)
{
}

#endif
