import contextlib

import pytest

from tests.support.daemon import daemon_running
from tests.support.fake_ray import FakeRay


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start_daemon(stack, tmp_path):
    return lambda *flags, **options: stack.enter_context(daemon_running(tmp_path, *flags, **options))


@pytest.fixture
def ray():
    with FakeRay() as ray:
        yield ray
