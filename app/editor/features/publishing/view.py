"""Publishing shows only as commands in the File menu."""

from wiregrad.editor.features.lessons.course import Course
from wiregrad.editor.features.publishing.publisher import Publisher
from wiregrad.editor.kit.workbench import Workbench


def install(bench: Workbench) -> Publisher:
    publisher = Publisher(bench.session, bench.files, bench.prompts, bench.find(Course))
    bench.add_commands(publisher.commands, apart=False)
    bench.each_frame.append(publisher.update)
    return publisher
