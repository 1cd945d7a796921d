"""The scenarios of test_clients.py with real Celery workers, which this program starts."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from celery import Celery
from kombu import Queue
from kombu.common import Broadcast

if __name__ == "__main__":
    os.environ["BROKERS"] = ";".join(sys.argv[2:])

app = Celery("celery_client", broker=os.environ["BROKERS"], backend="rpc://")
app.conf.update(
    task_acks_late=True,
    task_queues=[Queue("celery"), Broadcast("news")],
    worker_prefetch_multiplier=1,
    worker_redirect_stdouts=False,
    broker_transport_options={"confirm_publish": True},
)


def report(text):
    """Workers tell this program what they did through a pipe, which no failover can disturb."""
    os.write(int(os.environ["EVENTS"]), f"{text}\n".encode())


@app.task(name="say", ignore_result=True)
def say(label, number):
    report(f"{label.format(os.environ['WORKER'])} {number}")


@app.task(name="square")
def square(number):
    return number * number


@app.task(name="stumble", bind=True, ignore_result=True)
def stumble(task):
    if task.request.retries < 2:
        raise task.retry(countdown=0.2)
    report(f"attempts {task.request.retries + 1}")


@contextmanager
def workers(count):
    """Gives a function that waits for the next event, and prints and returns it."""
    reading, writing = os.pipe()
    command = [sys.executable, "-m", "celery", "-A", "celery_client", "worker", "--concurrency=1", "--without-mingle"]
    started = [
        subprocess.Popen(
            [*command, f"--hostname=worker{number}"],
            cwd=Path(__file__).parent,
            env=os.environ | {"WORKER": str(number), "EVENTS": f"{writing}"},
            pass_fds=[writing],
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
        )
        for number in range(count)
    ]
    try:
        while len(app.control.ping(timeout=1, limit=count)) < count:
            assert all(worker.poll() is None for worker in started)
        with open(reading) as events:
            yield lambda: echo(events.readline().strip())
    finally:
        for worker in started:
            worker.terminate()
        for worker in started:
            worker.wait()


def echo(event):
    print(event)
    return event


def work():
    with workers(2) as next_event:
        for task in range(20):
            say.delay("worker {}", task)
        for _ in range(20):
            next_event()


def pubsub():
    with workers(2) as next_event:
        for news in range(5):
            say.apply_async(("subscriber {}", news), queue="news")
        for _ in range(10):
            next_event()


def rpc():
    with workers(1):
        for number in range(5):
            print("answer", number, square.delay(number).get(timeout=60))


def countdown():
    """With a prefetch of one, the worker must raise it for each task that waits, or the others never arrive."""
    with workers(1) as next_event:
        for _ in range(3):
            say.apply_async(("never", 0), countdown=3600)
        say.delay("at-once", 1)
        next_event()
        stumble.delay()
        next_event()
        say.apply_async(("later", 2), countdown=0.5)
        next_event()


def failover():
    with workers(1) as next_event:
        for number in range(200):
            say.apply_async(("received", number), retry_policy={"max_retries": None})
            if number == 99:
                input("halfway\n")
        received = set()
        while len(received) < 200:
            received.add(next_event())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    {"work": work, "pubsub": pubsub, "rpc": rpc, "countdown": countdown, "failover": failover}[sys.argv[1]]()
