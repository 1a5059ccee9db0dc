import builtins
import gzip
import json
import subprocess
import sys
import textwrap
import traceback
from concurrent import futures
from pathlib import Path

import grpc
import pydantic
import pytest
import yaml

from exporter.serve.redactor import Redactor
from exporter.serve.tracebacks import find_error

TESTS = Path(__file__).parent.parent
FAILED = (
    "The deployment failed to start 3 times in a row. This may be due to a problem with its constructor or "
    "initial health check failing. See controller logs for details. Error:\n"
)
WRAPPER = (
    "\x1b[36mray::ServeReplica:shop:Model.initialize_and_get_metadata()\x1b[39m (pid=7, ip=127.0.0.1)\n"
    '  File "/ray/serve/_private/replica.py", line 1931, in initialize\n'
    "    raise RuntimeError(traceback.format_exc()) from None\n"
    "RuntimeError: "
)
FRAME = 'Traceback (most recent call last):\n  File "/app/main.py", line 3, in load\n    load()\n'


def error_in(message):
    return find_error(Redactor().redact("shop", message))


def in_constructor(printed):
    return error_in(FAILED + WRAPPER + printed)


def raised_by(action):
    try:
        action()
    except BaseException:
        return traceback.format_exc()
    raise AssertionError("nothing was raised")


def raising(error):
    def action():
        raise error

    return raised_by(action)


@pytest.mark.parametrize(
    ("case", "text", "exception"),
    [
        ("cuda-ordinal", "RuntimeError: CUDA error: invalid device ordinal", "RuntimeError"),
        (
            "exception-group",
            "ConnectionRefusedError: the vector store refused the connection",
            "ConnectionRefusedError",
        ),
        ("gated-model", "OSError: This is a gated repo.", "OSError"),
        (
            "pip-missing",
            "ERROR: No matching distribution found for field-absent-package==1.0",
            "SubprocessCalledProcessError",
        ),
    ],
)
def test_a_reported_failure_gives_its_exception(case, text, exception):
    last = json.loads((TESTS / "cases" / f"{case}.json").read_text())["answers"][-1]
    (application,) = last["applications"].values()
    (deployment,) = application["deployments"].values()
    assert error_in(deployment["message"]) == (text, exception)


@pytest.mark.parametrize("version", ["2.9.3", "2.46.0", "2.52.1", "2.61.0"])
def test_each_recorded_traceback_gives_the_users_exception(version):
    with gzip.open(TESTS / "recordings" / f"ray-{version}.jsonl.gz", "rt") as lines:
        bodies = [each["body"] for each in map(json.loads, lines) if each.get("status") == 200]
    applications = [each for body in bodies for each in json.loads(body)["applications"].values()]
    messages = {each["message"] for app in applications for each in (app, *app["deployments"].values())}
    assert {error.text for each in messages if (error := error_in(each)) and error.exception} == {
        "ConnectionError: database is unreachable",
        "ModuleNotFoundError: No module named 'no_such_module'",
        "RuntimeError: model weights are missing",
    }


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (TimeoutError(), "TimeoutError"),
        (KeyboardInterrupt(), "KeyboardInterrupt"),
        (SystemExit(3), "SystemExit: 3"),
        (KeyError("HF_TOKEN"), "KeyError: 'HF_TOKEN'"),
        (
            OSError("401 Client Error. (Request ID: r-1)\n\nThe repo is gated.\nSign in."),
            "OSError: 401 Client Error. (Request ID: r-1) The repo is gated.",
        ),
        (KeyError("/"), "KeyError: '/'"),
        (ValueError("bad\nError: not this"), "ValueError: bad"),
        (
            ValueError("\n=====\nThe shard is torn.\n=====\nhttps://docs.example"),
            "ValueError: The shard is torn.",
        ),
        (
            ImportError("\nA tokenizer needs sentencepiece, which is not in\nyour environment.\nInstall it."),
            "ImportError: A tokenizer needs sentencepiece, which is not in your environment.",
        ),
        (
            RuntimeError(
                "Error(s) in loading Net:\n\tMissing: fc.bias.\n\tSize differs.\nFor more, read on."
            ),
            "RuntimeError: Error(s) in loading Net: Missing: fc.bias. Size differs.",
        ),
        (OSError("The load failed:\nSee https://docs.example"), "OSError: The load failed:"),
        (ValueError("No such GPU. See https://docs.example/gpus for more."), "ValueError: No such GPU."),
        (
            ValueError("It is too long. Lower max_model_len."),
            "ValueError: It is too long. Lower max_model_len.",
        ),
    ],
)
def test_an_exception_gives_the_text_that_tells(error, text):
    assert in_constructor(raising(error)) == (text, type(error).__name__)


@pytest.mark.parametrize(
    ("printed", "text", "exception"),
    [
        (
            "sqlalchemy.exc.OperationalError: (psycopg2.OperationalError) port 5432 "
            "failed: Connection refused\n"
            "\tIs the server running on that host?\n\n"
            "(Background on this error at: https://sqlalche.me/e/20/e3q8)",
            "sqlalchemy.exc.OperationalError: (psycopg2.OperationalError) port 5432 "
            "failed: Connection refused",
            "OperationalError",
        ),
        (
            "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. If "
            "reserved but unallocated "
            "memory is large try another setting.  See documentation for Memory "
            "Management  (https://x.example)",
            "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.",
            "OutOfMemoryError",
        ),
        (
            "ValueError: bad shard\nwhile loading shard 3\nRetryError: a note",
            "ValueError: bad shard",
            "ValueError",
        ),
        ("asyncio.exceptions.CancelledError\na note", "asyncio.exceptions.CancelledError", "CancelledError"),
        ("app.build.<locals>.Refused: no", "app.build.<locals>.Refused: no", "Refused"),
        (
            "InvalidArgumentError: Graph execution error:\n\nShapes differ at\n"
            '  File "a.py", line 1, in f\n\nIt is.',
            "InvalidArgumentError: Graph execution error: Shapes differ at",
            "InvalidArgumentError",
        ),
        (
            "ray.exceptions.RayTaskError(KeyError): ray::load() (pid=9, ip=10.0.0.1)\nKeyError: 'shard'",
            "KeyError: 'shard'",
            "KeyError",
        ),
        (
            "ray.exceptions.ActorDiedError: The actor died unexpectedly before finishing this task.\n"
            "\tclass_name: ServeReplica:shop:Model\n\tactor_id: 6617e8\n\tnamespace: serve\n"
            "The actor died because its node has died. Node Id: 075f\n\tit missed too many heartbeats\n"
            "The actor never ran - it was cancelled before it started running.",
            "ray.exceptions.ActorDiedError: The actor died because its node has died. Node Id: 075f "
            "it missed too many heartbeats",
            "ActorDiedError",
        ),
    ],
)
def test_a_librarys_exception_loses_its_hints(printed, text, exception):
    assert in_constructor(FRAME + printed) == (text, exception)


def test_the_last_of_a_chain_ended_the_traceback():
    error = OSError("no weights")
    error.__cause__ = KeyError("first")
    assert in_constructor(raising(error)) == ("OSError: no weights", "OSError")


def test_a_syntax_error_says_where():
    printed = raised_by(lambda: compile("x = 1\ndef f(:", "/app/model.py", "exec"))
    assert in_constructor(printed) == ("SyntaxError: invalid syntax (model.py, line 2)", "SyntaxError")


def test_yaml_says_what_it_found():
    text = in_constructor(raised_by(lambda: yaml.safe_load("a: [1\nb: 2"))).text
    assert "while parsing a flow sequence" in text
    assert "expected ',' or ']', but got ':'" in text


def test_pydantic_gives_each_field_and_its_message():
    settings = pydantic.create_model("Settings", port=(int, ...), host=(str, ...))
    assert in_constructor(raised_by(lambda: settings(port="eighty"))) == (
        "pydantic_core._pydantic_core.ValidationError: 2 validation errors for "
        "Settings: port: Input should be a "
        "valid integer, unable to parse string as an integer (input_value='eighty'); host: Field required",
        "ValidationError",
    )


def test_grpc_gives_its_status_and_details():
    server = grpc.server(futures.ThreadPoolExecutor(1))
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            printed = raised_by(lambda: channel.unary_unary("/features/Get")(b"", timeout=30))
    finally:
        server.stop(None)
    assert in_constructor(printed) == (
        "grpc._channel._InactiveRpcError: StatusCode.UNIMPLEMENTED: Method not found!",
        "_InactiveRpcError",
    )


def test_a_group_gives_the_exceptions_inside_it():
    if sys.version_info >= (3, 11):
        group = builtins.ExceptionGroup
    else:
        from exceptiongroup import ExceptionGroup as group  # pytest brings it
    nested = group(
        "all", [group("some", [OSError("disk\nTo debug, look."), OSError("disk")]), KeyError("id")]
    )
    assert in_constructor(raising(nested)) == ("OSError: disk; KeyError: 'id'", "OSError")
    after = ValueError("gave up")
    after.__context__ = nested
    assert in_constructor(raising(after)) == ("ValueError: gave up", "ValueError")


def installer(output):
    return (
        f"{FAILED}Exception when allocating replica 'shop#Model#abc': Failed to set up runtime environment.\n"
        f"{FRAME}ray._private.runtime_env.utils.SubprocessCalledProcessError: Run cmd[9] failed with the "
        "following details.\nCommand '['pip']' returned non-zero exit status 1.\nLast 50 lines of stdout:\n"
    ) + textwrap.indent(output, "    ")


def test_uv_gives_its_error_and_cause():
    command = ["pip", "install", "--offline", "--no-index", "--no-config", "--no-cache", "--dry-run"]
    said = subprocess.run(
        [sys.executable, "-m", "uv", *command, "--python", sys.executable, "absent-package==1.0"],
        capture_output=True,
        text=True,
    )
    text = error_in(installer(said.stderr)).text
    assert "No solution found" in text
    assert "absent-package was not found" in text
    assert "hint" not in text


@pytest.mark.parametrize(
    ("output", "text"),
    [
        (
            "ERROR: Cannot install a and b, which conflict.\nThe conflict is caused by:\n"
            "ERROR: ResolutionImpossible: for help visit https://pip.example\n[notice] There is a new pip",
            "ERROR: Cannot install a and b, which conflict.",
        ),
        (
            "  error: subprocess-exited-with-error\n"
            + textwrap.indent(FRAME + "ModuleNotFoundError: No module named 'torch'\n", "      ")
            + "error: metadata-generation-failed\nhint: See above for details.",
            "ModuleNotFoundError: No module named 'torch'",
        ),
        (
            "  \xd7 No solution found:\n  ╰─▶ Because a was not\n      found, it cannot be had.\n"
            "\n  hint: look",
            "No solution found: Because a was not found, it cannot be had.",
        ),
        ("Collecting torch\nKilled", "Killed"),
    ],
)
def test_an_installer_gives_its_own_error(output, text):
    assert error_in(installer(output)).text == text


def test_conda_names_the_packages():
    printed = (
        "RuntimeError: Failed to install conda environment /envs/1:\nOutput:\nSolving environment: failed\n\n"
        "PackagesNotFoundError: These packages are not available:\n\n  - absent=1\n  - gone\n"
        "\nCurrent channels:"
    )
    assert in_constructor(FRAME + printed).text == (
        "PackagesNotFoundError: These packages are not available: absent=1, gone"
    )


def test_a_slow_installation_says_how_long_it_had():
    message = (
        "Runtime env setup for app 'shop' failed:\n"
        f"{FRAME}ray.exceptions.RuntimeEnvSetupError: Failed to set up "
        "runtime environment.\nFailed to install runtime_env within the timeout of 600 seconds. Consider "
        f"increasing the timeout. {FRAME}asyncio.exceptions.TimeoutError\n"
    )
    assert error_in(message).text.endswith("within the timeout of 600 seconds.")


OUT_OF_MEMORY = (
    "Task was killed due to the node running low on memory.\nMemory on the node was 5.96GB / 6GB. "
    "Top 10 memory users:\nPID\tMEM(GB)\tCOMMAND\n41\t3.9\tpython job.py BYSTANDER\n"
    '42\t0.1\tpython -c x\n  File "x", line 1\nBYSTANDER: a command can have lines\n'
)
ADVICE = "Refer to the documentation on how to address the out of memory issue: https://docs.example."


@pytest.mark.parametrize("end", ["", ADVICE])
@pytest.mark.parametrize(
    "show", [lambda text: f"{FRAME}ray.exceptions.OutOfMemoryError: {text}", "OutOfMemoryError({!r})".format]
)
def test_the_list_of_processes_is_never_shown(show, end):
    message = FAILED + show(OUT_OF_MEMORY + end)
    assert "BYSTANDER" not in Redactor().redact("shop", message)
    for error in (find_error(message), error_in(message)):
        assert error.text.endswith("OutOfMemoryError: Task was killed due to the node running low on memory.")


def test_a_replica_that_exits_in_its_constructor_gives_rays_reason():
    message = FAILED + (
        'ActorDiedError(error_message: "The actor is dead because its worker '
        "process has died. Worker exit type: "
        'SYSTEM_ERROR. Some common causes include: (1) the OOM killer."\npid: 3\n'
        'name: "SERVE_REPLICA::shop"\n)'
    )
    assert error_in(message) == (
        "ActorDiedError: The actor is dead because its worker process has died. "
        "Worker exit type: SYSTEM_ERROR.",
        "ActorDiedError",
    )


@pytest.mark.parametrize("name", ["ActorDiedError", "RayActorError"])
def test_rays_exception_with_no_text_is_put_in_words(name):
    assert error_in(f"{FAILED}{name}()").text.startswith(f"{name}: the replica's actor died while it started")


def test_the_controllers_log_gives_the_health_checks_exception():
    logged = (
        "Health check for Replica(id='o9', deployment='Model', app='shop') failed: "
        "\x1b[36mray::ServeReplica:shop:"
        "Model.check_health()\x1b[39m (pid=881, ip=127.0.0.1)\n"
        '  File "/app/main.py", line 9, in check_health\n'
        "ConnectionError: no answer from:\nWARNING 2027-01-02 13:14:52,001 controller 651 -- Stopping it."
    )
    assert error_in(logged) == ("ConnectionError: no answer from:", "ConnectionError")


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (
            "A replica's health check failed. This deployment will be UNHEALTHY until the replica recovers.",
            "A replica's health check failed.",
        ),
        (
            "The rolling update of this deployment failed before the controller "
            "restarted: replicas of the new "
            "version repeatedly failed to start.",
            "The rolling update of this deployment failed before the controller "
            "restarted: replicas of the new "
            "version repeatedly failed to start.",
        ),
        (
            FAILED + "A replica of the new version failed its health check.",
            "A replica of the new version failed its health check.",
        ),
        (
            FAILED + "Gang scheduling failed: no room. See Serve controller logs for more details.",
            "Gang scheduling failed: no room.",
        ),
        (
            "It has 1 replicas that have taken more than 30s to initialize.\n"
            "This may be caused by a slow __init__.",
            "It has 1 replicas that have taken more than 30s to initialize.",
        ),
        (
            FAILED
            + "Exception when allocating Replica(id='a', deployment='M', app='s'): Failed to set up runtime "
            "environment.\nCould not create the actor because its associated runtime "
            "env failed to be created.\n"
            "The agent did not answer.",
            "Failed to set up runtime environment. The agent did not answer.",
        ),
    ],
)
def test_a_message_with_no_traceback_gives_its_telling_sentence(message, text):
    assert error_in(message) == (text, None)


@pytest.mark.parametrize("word", ["PRIVATE", "tulip: no", "q8Zr2LmX0vT4"])
def test_a_word_of_free_text_is_no_class(word):
    assert find_error(FRAME + word) == (word, None)


def test_nothing_gives_no_error():
    assert [find_error(each) for each in ("", " \n")] == [None, None]


def test_a_cut_is_marked_and_a_class_name_is_bounded():
    error = in_constructor(raising(type("Long" * 50, (Exception,), {})("word " * 500)))
    assert (len(error.text), error.text[-1], error.exception) == (500, "…", "Long" * 16)
