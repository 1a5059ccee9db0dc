import threading

from exporter.polling import turns
from exporter.polling.scheduler import Scheduler
from tests.support.programs import wait_until


def test_hung_and_raising_jobs_delay_no_other_and_never_overlap():
    scheduler, release, hung, raised = Scheduler(), threading.Event(), [], []

    def raising():
        raised.append(1)
        raise ValueError

    jobs = [scheduler.every(0.01, lambda n=n: (hung.append(n), release.wait())) for n in range(50)]
    jobs.append(scheduler.every(0.01, raising))
    scheduler.start()
    wait_until(lambda: len(raised) >= 5 and len(hung) >= 50)
    for job in jobs:
        job.cancel()
    assert sorted(hung) == list(range(50))
    release.set()


def test_jobs_wait_without_a_thread_while_answers_queue_and_then_all_run():
    scheduler, begun, done = Scheduler(), [], set()

    def poll(number):
        begun.append(number)
        with turns.turn(0):
            done.add(number)

    with turns.turn(0):
        jobs = [scheduler.every(60, lambda n=n: poll(n)) for n in range(200)]
        scheduler.start()
        wait_until(turns.crowded)
        with turns.turn(10**9):  # a large answer does not wait for small ones
            assert len(begun) < 20
    wait_until(lambda: len(done) == 200)
    for job in jobs:
        job.cancel()
