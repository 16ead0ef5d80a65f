"""The lesson on the left, above the palette. Closed, it is one button that leads to the list of lessons."""

from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.equations import add_lines
from wiregrad.editor.draw.text import text_width, wrapped
from wiregrad.editor.draw.theme import Colour
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.editor.draw.typeset.prose import escaped
from wiregrad.editor.features.editing.view.canvas import CanvasView
from wiregrad.editor.features.lessons.course import SHOWN
from wiregrad.editor.features.lessons.lesson import Choice, Lesson, Number, Page, Task
from wiregrad.editor.features.lessons.menu import CourseInEditor
from wiregrad.editor.features.nudge.view import TITLE as NUDGE
from wiregrad.editor.kit import prose, scaled, style, widgets
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.graph.errors import counted
from wiregrad.user_folders import data_folder

WIDTH = 350
_STRIP_HEIGHT = style.ROW_HEIGHT + 20
_FOOT_HEIGHT = style.ROW_HEIGHT + 8
_MARK_WIDTH = 22
_ARROW_WIDTH = 76
_OPTION = "theme.option"
_TEXT_WIDTH = WIDTH - 2 * style.PADDING - 14
_AROUND_OPTION = 28


def _add_prose(text: str, colour: Colour, indent: int = _MARK_WIDTH, tag: str | int = 0) -> None:
    prose.markdown(text, colour, _TEXT_WIDTH - indent, tag)


class LessonPanel(Panel):
    def __init__(self, session: Session, course: CourseInEditor) -> None:
        self._session, self._course = session, course
        self._root = dpg.add_group()
        self._seen: object = None
        self._page_seen: object = None
        self._measured: object = None
        self._frames_to_scroll = 0
        self._searched_for: object = None
        """The structure of the graph when the palette's search was last used."""
        self._worked: Task | None = None
        """The task whose working is unfolded."""
        style.make_theme(metrics={"ButtonTextAlign": (0, 0.5)}, tag=_OPTION)
        self._bar_theme = style.make_theme({"PlotHistogram": THEME.good})

    @property
    def width(self) -> int:
        """What it needs of the left-hand column, or 0 while it is closed."""
        return WIDTH if self._course.is_listing or self._course.lesson else 0

    @property
    def is_in_use(self) -> bool:
        return bool(self.width)

    def height_within(self, room: int) -> int:
        """A lesson shrinks the palette to its search field, except from a search until the node is placed."""
        structure, is_typing = self._session.document.structure_version, dpg.is_item_active("palette.search")
        if is_typing:
            self._searched_for = structure
        is_searching = is_typing or (dpg.get_value("palette.search") and self._searched_for is structure)
        return _STRIP_HEIGHT if not self.width else room * 3 // 5 if is_searching else room - _STRIP_HEIGHT

    def update(self) -> bool:
        course = self._course
        # A number that is merely dragged through the range has not been put there.
        is_dragging = dpg.is_mouse_button_down(dpg.mvMouseButton_Left)
        is_due = not is_dragging and course.update()
        page = None if course.is_listing else course.page
        state = (
            course.is_listing,
            page,
            len(course.done),
            course.feedback,
            course.shows_hint,
            course.misses,
            self._worked,
        )
        if changed := state != self._seen:
            self._seen, self._measured = state, None
            self._build(page)
        if page and self._measured != (basis := (self._session.revision, course.readouts)):
            self._measured = basis
            for number, text in enumerate(course.readouts):
                dpg.set_value(f"lesson.readout.{number}", text)
            dpg.set_value("lesson.change", widgets.safe_text(change := course.change))
            dpg.configure_item("lesson.changed", show=bool(change))
        if self._frames_to_scroll:
            self._frames_to_scroll -= 1
            self._keep_task_in_view()
        return changed or is_due or self._frames_to_scroll > 0

    def _build(self, page: Page | None) -> None:
        course, is_same_page = self._course, page is not None and page is self._page_seen
        self._page_seen, self._frames_to_scroll = page, 5 if is_same_page else 0
        dpg.delete_item(self._root, children_only=True)
        dpg.push_container_stack(self._root)
        if course.is_listing:
            self._add_list()
        elif course.lesson and page:
            self._add_lesson(course.lesson, page)
        else:
            widgets.button("Take the course", course.list_lessons, style.PRIMARY, tag="lesson.start", width=-1)
        dpg.pop_container_stack()
        if is_same_page and course.feedback and dpg.does_item_exist("lesson.answer"):
            dpg.focus_item("lesson.answer")

    def _add_head(self, title: str) -> None:
        with dpg.group(horizontal=True):
            name = widgets.shortened(title, WIDTH - 2 * style.PADDING - 40, style.BOLD)
            widgets.text(name, font=style.BOLD, tag="lesson.title")
            indent = WIDTH - 2 * style.PADDING - 26
            close = widgets.button("×", self._course.close, style.QUIET, tag="lesson.close", indent=indent, width=26)
        widgets.tooltip(close, "Close the lessons. The graph stays, and your place is kept.")

    def _add_list(self) -> None:
        course = self._course
        self._add_head("Lessons")
        with scaled.child_window(border=False, height=-_FOOT_HEIGHT):
            unfinished = [lesson for lesson in course.bundled if len(set(course.progress(lesson))) > 1]
            for number, lesson in enumerate(course.bundled, 1):
                done, total = course.progress(lesson)
                mark = "   ✓" if done == total else f"   {done}/{total}" if done else ""
                label, start = f"{number}.  {lesson.title}{mark}", partial(course.open_path, lesson.path)
                button = widgets.button(label, start, _OPTION, tag=f"lesson.list.{number}", width=-1)
                if lesson in unfinished[:1]:
                    widgets.text(lesson.about, THEME.muted, style.SMALL, wrap=0, indent=8)
                else:
                    widgets.tooltip(button, lesson.about)
            if not unfinished:
                _add_prose("All done. For more, open an example and press Practise, under the canvas.", THEME.good, 0)
        widgets.button("Open a lesson file…", course.choose_file, tag="lesson.open")

    def _add_lesson(self, lesson: Lesson, page: Page) -> None:
        done, total = self._course.progress(lesson.outline)
        self._add_head(lesson.title)
        bar = scaled.add_progress_bar(default_value=done / max(total, 1), width=-1, height=4, overlay=" ")
        dpg.bind_item_theme(bar, self._bar_theme)
        with scaled.child_window(border=False, height=-_FOOT_HEIGHT, tag="lesson.page"):
            widgets.text(page.title, font=style.TITLE, wrap=0)
            _add_prose(page.text, THEME.text, indent=0)
            with dpg.group(tag="lesson.changed", show=False):
                widgets.text("", THEME.warning, style.SMALL, wrap=0, tag="lesson.change")
                widgets.button("Restore the graph", self._course.restore_graph, tag="lesson.restore")
            for number, (label, _) in enumerate(page.readouts):
                with dpg.group(horizontal=True):
                    widgets.text(label, THEME.muted, wrap=230)
                    widgets.text("", THEME.selection, style.BOLD, tag=f"lesson.readout.{number}", indent=240)
            if page.tasks:
                dpg.add_separator()
            # A later task often gives away the answer to an earlier one.
            shown = [task for task in page.tasks if task in self._course.done or task is self._course.task]
            for task in shown:
                self._add_task(task)
            if waiting := len(page.tasks) - len(shown):
                widgets.text(f"○   {counted(waiting, 'more task')} on this page", THEME.faint)
            if done == total > 0:
                widgets.text("Lesson complete.", THEME.good, style.BOLD, tag="lesson.complete")
        self._add_foot(lesson, f"{done} of {total} done" if total else "")

    def _add_task(self, task: Task) -> None:
        course = self._course
        is_done = task in course.done
        mark, colour = ("✓", THEME.good) if is_done else ("▶", THEME.selection)
        with dpg.group(horizontal=True, tag=0 if is_done else "lesson.task"):
            widgets.text(mark, colour)
            with scaled.group(indent=_MARK_WIDTH):
                _add_prose(task.ask, THEME.muted if is_done else THEME.text)
                if not is_done:
                    self._add_controls(task)
                else:
                    self._add_solution(task)

    def _add_solution(self, task: Task) -> None:
        answer = self._course.done[task]
        if words := "\n\n".join(filter(None, (escaped(answer), task.then))):
            _add_prose(words, THEME.good)
        if task is self._worked or answer == SHOWN:
            add_lines(column := Column(_TEXT_WIDTH - _MARK_WIDTH), self._course.working(task), style.FONT_SIZE + 1)
            prose.add_column(column)
        elif isinstance(task.check, Number):
            tag = f"lesson.working.{[*self._course.done].index(task)}"
            widgets.button("Show the working", partial(setattr, self, "_worked", task), style.QUIET, tag=tag)

    def _add_controls(self, task: Task) -> None:
        course = self._course
        if isinstance(task.check, Choice):
            self._add_options(task.check.options)
        with dpg.group(horizontal=True):
            if isinstance(task.check, Number):
                scaled.add_input_text(
                    tag="lesson.answer", hint="answer", width=150, on_enter=True, callback=self._check
                )
                widgets.button("Check", self._check, style.PRIMARY, tag="lesson.check")
            if task.hint and not course.shows_hint:
                widgets.button("Hint", partial(setattr, course, "shows_hint", True), tag="lesson.hint")
        if course.feedback:
            _add_prose(escaped(course.feedback), THEME.error)
        if task.hint and course.shows_hint:
            _add_prose(task.hint, THEME.warning, tag="lesson.hint.text")
        if course.misses > 1:
            widgets.button("Show the solution", course.give_up, tag="lesson.give_up")

    def _add_options(self, options: tuple[str, ...]) -> None:
        """In one row if they fit, so that a low window shows them all."""
        needed = sum(text_width(option, style.FONT_SIZE) + _AROUND_OPTION for option in options)
        in_a_row = needed <= _TEXT_WIDTH - _MARK_WIDTH
        with dpg.group(horizontal=in_a_row):
            for number, option in enumerate(options):
                # A button's label does not wrap by itself.
                label = "\n".join(wrapped(option, style.FONT_SIZE, WIDTH - 90, most_lines=6))
                choose = partial(self._course.answer, option)
                widgets.button(label, choose, _OPTION, tag=f"lesson.option.{number}", width=0 if in_a_row else -1)

    def _add_foot(self, lesson: Lesson, progress: str) -> None:
        course, number = self._course, self._course.page_number
        label, go_on = "Next ▶", partial(course.turn_to, number + 1)
        if number + 1 == len(lesson.pages):
            following = course.next_lesson
            label, go_on = (
                ("Go on ▶", partial(course.open_path, following.path))
                if following
                else ("Finish", partial(course.list_lessons))
            )
        with dpg.group(horizontal=True):
            back = partial(course.turn_to, number - 1)
            widgets.button("◀ Back", back, tag="lesson.back", width=_ARROW_WIDTH, enabled=number > 0)
            where = "  ·  ".join(filter(None, (f"Page {number + 1}/{len(lesson.pages)}", progress)))
            widgets.text(where, THEME.muted, style.SMALL, tag="lesson.progress")
            theme, indent = None if course.task else style.PRIMARY, WIDTH - 2 * style.PADDING - _ARROW_WIDTH
            widgets.button(label, go_on, theme, tag="lesson.next", width=_ARROW_WIDTH, indent=indent)

    def _check(self) -> None:
        if dpg.does_item_exist("lesson.answer") and (text := dpg.get_value("lesson.answer")).strip():
            self._course.answer(text)

    def _keep_task_in_view(self) -> None:
        bottom = scaled.get_y_scroll_max("lesson.page")
        if dpg.does_item_exist("lesson.task"):
            end = scaled.get_item_pos("lesson.task")[1] + scaled.get_item_rect_size("lesson.task")[1]
            bottom = min(bottom, max(end + style.SPACING - scaled.get_item_rect_size("lesson.page")[1], 0))
        scaled.set_y_scroll("lesson.page", bottom)


def install(bench: Workbench) -> CourseInEditor:
    def show_page(page: Page, has_new_graph: bool) -> None:
        if page.nudge or bench.side.front == NUDGE:
            bench.side.show(NUDGE if page.nudge else "Inspector")
        if has_new_graph:
            bench.find(CanvasView).fit_all()

    course = CourseInEditor(bench.session, bench.files, bench.prompts, data_folder() / "lessons")
    course.on_arrival = show_page
    bench.fill("lesson", lambda: LessonPanel(bench.session, course))
    for section in course.commands():
        bench.add_commands(section)
    bench.files.other_kinds[".toml"] = course.open_path
    return course
