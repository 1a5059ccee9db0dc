"""What pages say of the exporter itself."""

from typing import NamedTuple

from exporter.polling.fleet import Fleet


class Note(NamedTuple):
    """A warning stands at the top of a page, and any other note at its foot."""

    text: str
    warns: bool = True


def knows_all_clusters(fleet: Fleet) -> bool:
    """Whether a cluster that is not among the fleet's can be said not to exist."""
    discovery = fleet.process().discovery
    return fleet.ready and (discovery is None or discovery.up)


def exporter_notes(fleet: Fleet) -> list[Note]:
    """What keeps the exporter from showing the whole truth."""
    process, storage, notes = fleet.process(), fleet.history.storage(), []
    if process.stalled:
        notes.append(Note("Polling has stalled. Restart the exporter."))
    if not fleet.ready:
        notes.append(Note("The exporter is still looking for clusters."))
    elif not knows_all_clusters(fleet):
        notes.append(Note("Kubernetes cannot be read, so new clusters are not found. The log says why."))
    if process.reload and process.reload.problem:
        notes.append(Note("The config file cannot be used, so the last good one stands. The log says why."))
    if storage.text:
        memory_was_chosen = not (storage.kept or storage.problem)
        notes.append(Note(storage.text, warns=not memory_was_chosen))
    if (shard := process.shard).count > 1:
        text = f"This is shard {shard.index}, one of {shard.count}. Each shows only its own clusters."
        notes.append(Note(text, warns=False))
    return notes
