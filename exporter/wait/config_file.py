"""Reads `--config`: a Serve config, or a manifest that has a RayService. No error quotes the file."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from exporter.discovery.config import read_config
from exporter.discovery.images import images_of
from exporter.discovery.serveconfig import as_json, read_serve_config
from exporter.errors import UserError
from exporter.serve.echo import Config, Setting, applications_of, settings_of
from exporter.wait.look import OwnSettings, Submitted

_SHAPE = "a Serve config has `applications`: a list in which each has an `import_path` and a name of its own"


def read_submitted(path: Path, cluster: str | None) -> tuple[Submitted, str | None]:
    """Also gives the name of a manifest's RayService. `cluster` picks one if there are several."""
    documents = _load(path)
    services = [each for each in _objects(documents) if each.get("kind") == "RayService"]
    if services:
        return _of_service(path, _pick(path, services, cluster))
    if not documents:
        raise UserError(f"{path} is empty")
    if len(documents) > 1 or "kind" in next(iter(_objects(documents)), {}):
        raise UserError(f"{path} is neither one Serve config nor a manifest that has a RayService")
    try:
        config = as_json(documents[0])
    except (ValueError, TypeError, RecursionError):
        raise UserError(
            f"{path} has too many values, or one that is not JSON; put a date in quotes"
        ) from None
    try:
        applications = applications_of(config)
        if len(applications) < len(config["applications"]):
            raise UserError(f"{path}: two applications have the same name")
        return Submitted(applications=_settings(applications), own=OwnSettings.model_validate(config)), None
    except ValidationError as error:
        raise UserError(f"{path}: {error.errors()[0]['loc'][0]} has the wrong type") from None
    except (AttributeError, LookupError, TypeError, ValueError):
        raise UserError(f"{path}: {_SHAPE}") from None


def _load(path: Path) -> list[Any]:
    content = read_config(path)
    try:
        return [each for each in yaml.safe_load_all(content) if each is not None]
    except yaml.MarkedYAMLError as error:
        # PyYAML's own words can quote a character, a tag or an alias: a password may begin with ! or *.
        mark = error.problem_mark
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise UserError(f"{path} is not valid YAML{where}{_hint(error, content)}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not plain text; save it as UTF-8") from None
    except (RecursionError, ValueError, LookupError, AttributeError):
        raise UserError(f"{path} nests too deeply, or has a date or a tag that does not fit") from None


def _hint(error: yaml.MarkedYAMLError, content: bytes) -> str:
    problem = error.problem or ""
    if "'\\t'" in problem:
        return "; use spaces, not tabs"
    if "alias" in problem or "tag" in problem:
        return "; an alias or a tag there is unknown, so put a value that begins with * or ! in quotes"
    if "\xa0".encode() in content:
        return "; replace the file's no-break spaces"
    return "; check the indentation, quotes and colons up to there"


def _objects(documents: list[Any]) -> list[dict[str, Any]]:
    """`kubectl get -o yaml` wraps several in a List."""
    objects: list[Any] = []
    for document in documents:
        is_list = isinstance(document, dict) and isinstance(document.get("items"), list)
        objects += document["items"] if is_list else [document]
    return [each for each in objects if isinstance(each, dict)]


def _section(parent: dict[str, Any], key: str) -> dict[str, Any]:
    section = parent.get(key)
    return section if isinstance(section, dict) else {}


def _name(service: dict[str, Any]) -> str:
    metadata = _section(service, "metadata")
    return "/".join(str(metadata[key]) for key in ("namespace", "name") if metadata.get(key))


def _pick(path: Path, services: list[dict[str, Any]], cluster: str | None) -> dict[str, Any]:
    def is_named(service: dict[str, Any]) -> bool:
        name = _name(service)
        # Either may leave out the namespace.
        return bool(cluster) and (f"/{name}".endswith(f"/{cluster}") or f"/{cluster}".endswith(f"/{name}"))

    chosen = services if len(services) == 1 else list(filter(is_named, services))
    if len(chosen) != 1:
        names = ", ".join(map(_name, services))
        raise UserError(f"{path} has several RayServices; name one with --cluster: {names}")
    return chosen[0]


def _of_service(path: Path, service: dict[str, Any]) -> tuple[Submitted, str | None]:
    spec = _section(service, "spec")
    config = read_serve_config(spec.get("serveConfigV2"))
    try:
        if config.applications:
            images = images_of(spec.get("rayClusterConfig"))
            return Submitted(applications=_settings(config.applications), images=images), _name(
                service
            ) or None
    except (LookupError, ValueError):
        pass
    raise UserError(f"{path}: spec.serveConfigV2 must be the text of a Serve config; {_SHAPE}")


def _settings(applications: Config) -> dict[str, dict[str, Setting]]:
    if not all(isinstance(each["import_path"], str) for each in applications.values()):
        raise ValueError
    return {str(name): settings_of(each) for name, each in applications.items()}
