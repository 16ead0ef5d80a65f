"""Holds the jobs of a session's lanes until the test lets them run, on its own thread."""

from functools import partial

from wiregrad.editor.core import background


class Held:
    def __init__(self, session, monkeypatch):
        """Every graph now counts as slow."""
        self.session, self.jobs, self.count = session, [], 0
        session.wait_at_most(-1)
        _ = session.trace
        monkeypatch.setattr(background, "in_background", self._hold)

    def _hold(self, name, work, *arguments):
        job = background.Job(partial(work, *arguments))
        job.wait = lambda seconds=None: seconds is None and job in self.jobs and self._run(job)
        self.jobs.append(job)
        return job

    def _run(self, job):
        self.jobs.remove(job)
        self.count += 1
        job.run()

    def finish_one(self):
        self._run(self.jobs[0])
        self.session.poll()

    def finish_all(self):
        self.session.poll()
        while self.jobs:
            self.finish_one()
