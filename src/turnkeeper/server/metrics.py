"""Keeps the metrics for Prometheus. Counters start at zero with each process; what waits is read from the rows."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from starlette.responses import Response

from turnkeeper.core.failure import Kind
from turnkeeper.core.record import Usage
from turnkeeper.core.states import JOB_MOVES, Ending, JobState
from turnkeeper.engine.gateway import Measure
from turnkeeper.engine.views.lists import Backlog

_DELAYS_S = (0.05, 0.25, 1, 5, 30, 300, 3600)
_JOB_OUTCOMES = [state for state in JobState if state not in JOB_MOVES]


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._counters = {
            "turns": self._counter("turns", "Turns that have ended", "outcome", *Ending),
            "jobs": self._counter("jobs", "Jobs that have ended", "outcome", *_JOB_OUTCOMES),
            "steers": self._counter("steers", "Messages that joined a running turn", "channel"),
            "retries": self._counter("retries", "Failures after which an agent was tried again", "kind", *Kind),
            "tokens": self._counter("tokens", "Tokens; read includes cached", "kind", *vars(Usage())),
        }
        self._delay = Histogram(
            "turnkeeper_delivery_delay_seconds",
            "From the outbox to the platform",
            ["channel"],
            buckets=_DELAYS_S,
            registry=self._registry,
        )
        self._waiting = self._gauge("waiting_messages", "Messages that no turn has taken yet")
        self._oldest = self._gauge("oldest_waiting_message_seconds", "The age of the oldest of those")
        self._up = self._gauge("channel_up", "Whether messages can be received", "channel")
        self._parked = self._gauge("parked_messages", "Messages that wait for a retry")
        self._jobs = self._gauge("running_jobs", "Jobs that have not ended", "kind", "state")
        self._oldest_job = self._gauge("oldest_running_job_seconds", "The age of the oldest of those")
        self._store_up = self._gauge("store_up", "Whether the store answered in time")

    def observe(self, measure: Measure) -> None:
        name, label, amount = measure
        if name == "delivery":
            self._delay.labels(label).observe(amount)
        else:
            self._counters[name].labels(label).inc(max(amount, 0))  # a provider may report any count

    def set_gauges(self, backlog: Backlog) -> None:
        for channel, is_up in backlog.channels_up.items():
            self._up.labels(channel).set(is_up)
        self._waiting.set(backlog.waiting)
        self._oldest.set(backlog.oldest_s)
        self._parked.set(backlog.parked)
        for (kind, state), number in backlog.jobs.running.items():
            self._jobs.labels(kind, state).set(number)
        self._oldest_job.set(backlog.jobs.oldest_s)

    def report(self, *, store_up: bool) -> Response:
        """Returns every metric. While the store does not answer, the other gauges keep their last values."""
        self._store_up.set(store_up)
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def _counter(self, name: str, meaning: str, label: str, *values: str) -> Counter:
        counter = Counter(f"turnkeeper_{name}", meaning, [label], registry=self._registry)
        for value in values:  # a series that begins at one would hide its first rise
            counter.labels(value)
        return counter

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"turnkeeper_{name}", meaning, labels, registry=self._registry)
