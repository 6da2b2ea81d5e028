"""Choosing who does a comparison's work."""

from collections.abc import Sequence

from terradiff.errors import SettingsError
from terradiff.survey.scan import Scanner
from terradiff.survey.windows import Window, first_observed
from terradiff.survey.workers.processes import ProcessWorkers
from terradiff.survey.workers.protocol import ThreadWorkers, Workers
from terradiff.survey.workers.remote import RemoteScanner


def start_workers(scanner: Scanner, windows: Sequence[Window]) -> Workers:
    options, scene = scanner.options, scanner.scene
    on_disk = all(source.path is not None for source in scene.sources)
    count = min(options.workers, len(windows)) if on_disk else 1
    if options.scheduler is None and count == 1:
        return ThreadWorkers(scanner)
    if not on_disk:
        raise SettingsError("--scheduler", "workers cannot read arrays", "give files")
    remote = RemoteScanner.of(scanner, first_observed(scene, windows).core)
    if options.scheduler is None:
        return ProcessWorkers(remote, count)
    from terradiff.survey.workers.cluster import DaskWorkers

    return DaskWorkers(remote, options.scheduler)
