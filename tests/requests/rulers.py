"""Evaluates the request rules over given series, with Prometheus's engine and with vmalert's."""

import json
import subprocess
import time
from collections import defaultdict

from tests.requests.traffic import END, SCRAPE_INTERVAL, SECONDS
from tests.support.programs import ROOT, free_port, http, require, running, wait_until

RULES = ROOT / "deploy/prometheus/rules/requests.yaml"


def _values(samples):
    """As Prometheus stores them: a series that is missing from a scrape is marked stale."""
    return " ".join(
        str(samples.get(second, "stale" if second - SCRAPE_INTERVAL in samples else "_"))
        for second in SECONDS
    )


def promtool_expects(folder, series, alert, since):
    """Only `alert` ever fires, and it fires without a break from the second `since`. None: nothing fires."""
    firing = 'ALERTS{alertstate="firing"}'
    window = END - since + 1
    answers = {
        f"group by (alertname) (count_over_time({firing}[1h]))": 1,
        f"sum by (alertname) (count_over_time({firing}[{window}s]))": window // SCRAPE_INTERVAL + 1,
    }
    test = {
        "interval": f"{SCRAPE_INTERVAL}s",
        "input_series": [{"series": name, "values": _values(samples)} for name, samples in series.items()],
        "promql_expr_test": [
            {
                "expr": query,
                "eval_time": f"{END}s",
                "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": value}] if alert else [],
            }
            for query, value in answers.items()
        ],
    }
    document = {"rule_files": [str(RULES)], "evaluation_interval": f"{SCRAPE_INTERVAL}s", "tests": [test]}
    (folder / "test.json").write_text(json.dumps(document))
    command = [require("promtool", "Debian's prometheus"), "test", "rules", folder / "test.json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stdout + result.stderr


def vmalert_firing(folder, series):
    """{cluster: {alert: the seconds at which it fired}}, from a replay on VictoriaMetrics."""
    address = f"127.0.0.1:{free_port()}"
    url, epoch = f"http://{address}", int(time.time()) // 3600 * 3600 - 7200
    store = [
        require("victoria-metrics", "Debian's victoria-metrics"),
        f"-httpListenAddr={address}",
        f"-storageDataPath={folder / 'data'}",
    ]
    start, end = (time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch + second)) for second in (0, END))
    replay = [
        require("vmalert", "Debian's victoria-metrics"),
        *(
            f"-rule={RULES}",
            f"-evaluationInterval={SCRAPE_INTERVAL}s",
            f"-datasource.queryStep={SCRAPE_INTERVAL}s",
        ),
        *(f"-datasource.url={url}", f"-remoteWrite.url={url}"),
        *(f"-replay.timeFrom={start}", f"-replay.timeTo={end}", "-replay.rulesDelay=1ms"),
    ]

    def stored(selector):
        http.get(f"{url}/internal/force_flush").raise_for_status()
        lines = http.get(f"{url}/api/v1/export", params={"match[]": selector}).text.splitlines()
        return [json.loads(line) for line in lines]

    with running(store, folder / "victoria-metrics.log"):
        wait_until(lambda: http.get(f"{url}/health").ok)
        lines = (
            f"{name} {value} {(epoch + second) * 1000}\n"
            for name, samples in series.items()
            for second, value in sorted(samples.items())
        )
        http.post(f"{url}/api/v1/import/prometheus", data="".join(lines).encode()).raise_for_status()
        wait_until(lambda: len(stored('{ray_cluster!=""}')) == len(series))
        subprocess.run(replay, check=True, capture_output=True, timeout=60)
        firing = defaultdict(dict)
        for alert in wait_until(lambda: stored('ALERTS{alertstate="firing"}')):
            seconds = [milliseconds // 1000 - epoch for milliseconds in alert["timestamps"]]
            firing[alert["metric"]["ray_cluster"]][alert["metric"]["alertname"]] = seconds
        return firing
