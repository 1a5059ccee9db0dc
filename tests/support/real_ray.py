"""Real Ray, started as the demo starts it."""

import subprocess
import sys

import pytest

from exporter.demo.local_ray import local_ray
from tests.support.programs import TOOLS

OLD_PYTHON = TOOLS / "old-ray/bin/python"


def real_ray(old=False, **options):
    """Sample applications are `sample_apps:shop`, `:worker` and `:store` (exporter/demo/applications.py)."""
    if old and not (TOOLS / "old-ray/.done").exists():
        pytest.skip("an old Ray is missing: install it with `make programs`")
    return local_ray(str(OLD_PYTHON) if old else sys.executable, **options)


def run_driver(ray, code, old=False):
    """Runs Python that is connected to the cluster."""
    setup = f"import ray; from ray import serve; ray.init({ray.gcs_address!r}, namespace='serve')\n"
    python = OLD_PYTHON if old else sys.executable
    subprocess.run([python, "-c", setup + code], env=ray.env, cwd=ray.folder, check=True, timeout=120)
