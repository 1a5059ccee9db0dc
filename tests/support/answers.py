"""Builders for Ray's answer."""

NO_CONTROLLER = {"controller_info": {}, "proxies": {}, "applications": {}, "target_capacity": None}


def deployment(name="Model", replicas="a", status="HEALTHY", trigger="CONFIG_UPDATE_COMPLETED", **fields):
    """`replicas` is {id: state}, or the ids of RUNNING ones. `target` defaults to their number."""
    states = replicas if isinstance(replicas, dict) else dict.fromkeys(replicas, "RUNNING")
    target = fields.pop("target", len(states))
    bounds = fields.pop("bounds", None)
    config = (
        {"autoscaling_config": dict(zip(("min_replicas", "max_replicas"), bounds, strict=True))}
        if bounds
        else {}
    )
    return {
        "name": name,
        "status": status,
        "status_trigger": trigger,
        "message": "",
        "target_num_replicas": target,
        "deployment_config": config or {"num_replicas": target},
        "replicas": [{"replica_id": replica, "state": state} for replica, state in states.items()],
        **fields,
    }


def app(name="shop", *deployments, status="RUNNING", release=1, **fields):
    return {
        "name": name,
        "status": status,
        "message": "",
        "route_prefix": f"/{name}",
        "source": "declarative",
        "last_deployed_time_s": 1_700_000_000.0,
        "deployed_app_config": {"name": name, "import_path": f"release{release}:app"},
        "deployments": {each["name"]: each for each in deployments},
        **fields,
    }


def answer(*apps, actor="actor-1", worker="worker-1", proxies=("HEALTHY",), **fields):
    return {
        "controller_info": {"actor_id": actor, "worker_id": worker},
        "proxies": proxies and {f"node{number}": {"status": status} for number, status in enumerate(proxies)},
        "applications": {each["name"]: each for each in apps},
        "target_capacity": None,
        **fields,
    }
