import pytest

from designer.gui.work import tasks
from designer.gui.work.process import WorkerError
from designer.gui.work.tasks import Task, WorkerPool
from designer.model.errors import InputError
from tests.gui import jobs


@pytest.fixture(scope="module")
def pool(qapp):
    one = WorkerPool(1)
    yield one
    one.shut_down()


def heard(qtbot, signal, task, *job):
    with qtbot.waitSignal(signal) as waiting:
        task.start(*job)
    return waiting.args[0]


def test_a_newer_request_stops_a_long_one_and_keeps_the_worker_warm(qtbot, pool, monkeypatch):
    monkeypatch.setattr(tasks, "_PATIENCE_MS", 600_000)
    task = Task(pool=pool)
    pid = heard(qtbot, task.partial, task, jobs.endless)
    with qtbot.waitSignal(task.progressed) as progress:
        pass
    assert progress.args == ["counting", 0.5]
    task.start(jobs.doubled, 1)
    assert heard(qtbot, task.finished, task, jobs.doubled, 2) == 4
    assert [worker.pid for worker in pool.workers] == [pid]


def test_errors_come_back_and_the_worker_goes_on(qtbot, pool):
    task = Task(pool=pool)
    refusal = heard(qtbot, task.failed, task, jobs.refusing)
    assert isinstance(refusal, InputError) and refusal.fix == "Put it right."
    fault = heard(qtbot, task.failed, task, jobs.faulty)
    assert isinstance(fault, WorkerError) and "ZeroDivisionError" in str(fault)
    assert isinstance(heard(qtbot, task.failed, task, lambda: "cannot be pickled"), WorkerError)
    assert heard(qtbot, task.finished, task, jobs.doubled, 4) == 8


def test_a_job_that_reports_no_progress_is_killed_when_superseded(qtbot, pool, monkeypatch):
    monkeypatch.setattr(tasks, "_PATIENCE_MS", 20)
    task = Task(pool=pool)
    pid = heard(qtbot, task.partial, task, jobs.deaf)
    assert heard(qtbot, task.finished, task, jobs.doubled, 3) == 6
    assert pid not in [worker.pid for worker in pool.workers]


def test_closing_a_panel_stops_its_work(qtbot, pool):
    task = Task(pool=pool)
    heard(qtbot, task.partial, task, jobs.endless)
    task.deleteLater()
    qtbot.waitUntil(lambda: not any(pool.workers.values()))
