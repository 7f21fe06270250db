"""A service's status, in the format that Prometheus scrapes."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from wakecast.live.engine.service import Service

# The name of each metric, its key in the status, and what it means.
_GAUGES = (
    ("ships", "ships", "Ships heard in the last ten minutes"),
    ("moving_ships", "moving", "Those of them that move"),
    ("lost_ships", "lost_ships", "Ships last heard between ten minutes and six hours ago"),
    (
        "forecast_age_seconds",
        "forecast_age_s",
        "The longest that a report can have waited to be in a forecast",
    ),
    ("arrivals_age_seconds", "arrivals_age_s", "How far the arrivals are behind the forecasts"),
    ("tick_seconds", "tick_s", "How long the last round of forecasts took"),
    ("open_alerts", "open_alerts", "Alerts that are open"),
    ("snoozes", "snoozes", "Ships that are snoozed"),
    ("beacons", "beacons", "Distress beacons heard lately, active or in a test"),
    ("webhook_waiting", "webhook_waiting", "Posts that wait for the webhook"),
    ("learned_minutes", "learned_minutes", "Minutes of sailing in the learned passages"),
)
_COUNTERS = (
    ("reports", "reports", "Position reports taken in"),
    ("alerts_not_opened", "alerts_not_opened", "Findings that came while too many alerts were open"),
    ("webhook_failures", "webhook_failures", "Tries to post to the webhook that failed"),
    ("webhook_dropped", "webhook_dropped", "Posts that were given up"),
    ("errors", "errors", "Steps that the watch had to skip"),
)
_COUNTERS_BY_REASON = (
    ("dropped", "Messages that gave no report"),
    ("alerts_suppressed", "Alerts that a snooze, an exempt zone, a filter or own ship kept back"),
)


class _Status(Collector):
    def __init__(self, service: Service) -> None:
        self.service = service

    def collect(self) -> Iterator[Metric]:
        status: dict[str, Any] = self.service.status()
        for name, key, meaning in _GAUGES:
            yield GaugeMetricFamily(f"wakecast_{name}", meaning, status[key] or 0)
        for name, key, meaning in _COUNTERS:
            yield CounterMetricFamily(f"wakecast_{name}", meaning, status[key])
        for key, meaning in _COUNTERS_BY_REASON:
            counter = CounterMetricFamily(f"wakecast_{key}", meaning, labels=["reason"])
            for reason, count in status[key].items():
                counter.add_metric([reason], count)
            yield counter
        up = GaugeMetricFamily(
            "wakecast_feed_up", "Whether a feed is connected and not silent", labels=["feed"]
        )
        silent = GaugeMetricFamily(
            "wakecast_feed_silent_seconds", "Since a feed's last report", labels=["feed"]
        )
        for feed in status["feeds"]:
            up.add_metric([feed["name"]], feed["state"] == "connected")
            silent.add_metric([feed["name"]], feed["silent_s"])
        yield from (up, silent)


def registry_for(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Status(service))
    ProcessCollector(registry=registry)
    return registry
