"""Write Grafana's dashboards, or with --check fail if the committed ones differ."""

import sys
from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import DataSourceRef

FOLDER = Path(__file__).parent.parent / "deploy/base/grafana/dashboards"


def rate(metric: str, by: str) -> str:
    return f"sum by ({by}) (rate({metric}[2m]))"


def quantile(share: float, buckets: str, by: str) -> str:
    return f"histogram_quantile({share}, {rate(buckets, f'le, {by}')})"


def mean(histogram: str, by: str) -> str:
    return f"{rate(f'{histogram}_sum', by)} / {rate(f'{histogram}_count', by)}"


BATCHES = "evolane_vision_batch_frames"
FAULTS = 'evolane_rpc_calls_total{status!~"OK|CANCELLED"}'
ROLLOUTS = 'evolane_rpc_seconds_bucket{method="Env/Rollout"}'

# Each panel's title, query, unit, and the labels that name its lines.
DASHBOARDS = {
    "training": [
        ("Champion's validation score", "evolane_run_best_score", "none", "service slot"),
        ("Steps a second, by run", "evolane_run_steps_per_second", "short", "service slot"),
        ("Runs in progress", "evolane_runs_active", "none", "service"),
        ("Runs in the queue", "evolane_runs_queued", "none", "service"),
        ("How episodes end", rate("evolane_env_episodes_total", "ending"), "ops", "ending"),
        ("Free space for runs", "evolane_store_free_bytes", "decbytes", "service"),
    ],
    "throughput": [
        ("Steps, by engine", rate("evolane_env_steps_total", "engine"), "ops", "engine"),
        ("Steps, by replica", rate("evolane_env_steps_total", "pod"), "ops", "pod"),
        ("Calls", rate("evolane_rpc_calls_total", "method"), "reqps", "method"),
        ("A rollout's duration, p95", quantile(0.95, ROLLOUTS, "method"), "s", "method"),
        ("Cores, without runs' processes", rate("process_cpu_seconds_total", "pod"), "none", "pod"),
        ("Memory, without runs' processes", "process_resident_memory_bytes", "decbytes", "pod"),
    ],
    "batching": [
        ("Frames", rate(f"{BATCHES}_sum", "pod"), "ops", "pod"),
        ("Frames in a batch, mean", mean(BATCHES, "pod"), "none", "pod"),
        ("Frames in a batch, p95", quantile(0.95, f"{BATCHES}_bucket", "pod"), "none", "pod"),
        ("Frames that wait", "evolane_vision_queued_frames", "none", "pod"),
        ("Models in the cache", "evolane_vision_models", "none", "pod"),
        ("Live provider", "evolane_vision_provider", "none", "pod provider"),
    ],
    "errors": [
        ("Failed calls", rate(FAULTS, "service, status"), "reqps", "service status"),
        (
            "Runs that failed in the last hour",
            'sum by (service) (increase(evolane_runs_ended_total{status="failed"}[1h]))',
            "none",
            "service",
        ),
        ("Pods that answer", 'sum by (service) (up{job="evolane"})', "none", "service"),
        ("Time since a pod's start", "time() - process_start_time_seconds", "s", "pod"),
    ],
}


def render(name: str) -> str:
    board = dashboard.Dashboard(f"evolane: {name}").uid(f"evolane-{name}").tags(["evolane"])
    board.refresh("10s").time("now-30m", "now")
    for title, query, unit, labels in DASHBOARDS[name]:
        legend = " ".join(f"{{{{{label}}}}}" for label in labels.split())
        target = prometheus.Dataquery().expr(query).legend_format(legend).ref_id("A")
        panel = timeseries.Panel().title(title).unit(unit).span(12).height(8).with_target(target)
        panel.legend(common.VizLegendOptions().show_legend(True))
        board.with_panel(panel.datasource(DataSourceRef("prometheus", "prometheus")))
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"


if __name__ == "__main__":
    for name in DASHBOARDS:
        path = FOLDER / f"{name}.json"
        if "--check" not in sys.argv:
            path.write_text(render(name))
        elif path.read_text() != render(name):
            sys.exit(f"{path.name} does not match tools/dashboards.py; run `make dashboards`")
