"""One comparison, from an open scene to a result in memory or in a folder."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any

from terradiff.errors import SettingsError, TerradiffWarning
from terradiff.progress import Progress
from terradiff.survey.crews.assignment import Assignment, ModelSource
from terradiff.survey.crews.crew import Crew, in_this_process, remembering
from terradiff.survey.folder import Request, claim_folder
from terradiff.survey.pipeline import Findings, Survey
from terradiff.survey.result import Result
from terradiff.survey.scan import Scanner
from terradiff.survey.settings import Settings
from terradiff.survey.summary import Document, describe_run, input_warnings, summarise
from terradiff.survey.windows import first_observed, plan_windows
from terradiff.survey.zones import Outline, read_zones


class Job:
    """Making one checks the inputs, so that bad ones are refused before anything is written."""

    def __init__(
        self, scanner: Scanner, source: ModelSource, settings: Settings, progress: Progress
    ) -> None:
        model, scene = scanner.model, scanner.scene
        self._scanner, self._source, self._scene = scanner, source, scene
        self._settings, self._progress = settings, progress
        self._zones: Sequence[Outline] = ()
        if settings.zones is not None:
            self._zones = read_zones(Path(settings.zones), settings.zone_field, scene.grid)
        progress("Checking the images", 0, 1)
        self._windows = plan_windows(scene.grid.shape, model.card.tile)
        self._observed = first_observed(scene, self._windows)
        self._run = describe_run(model, scene, settings)
        progress("Checking the images", 1, 1)
        for message in input_warnings(scene):
            warnings.warn(message, TerradiffWarning, stacklevel=3)

    def run(self) -> Result:
        """Touches no file but the inputs."""
        with self._crew() as crew:
            survey = Survey(self._scanner, crew, self._settings.min_area)
            return self._result(survey.run(self._zones, self._progress))

    def run_into(self, out: Path, overwrite: bool) -> Result:
        """Goes on from whatever an earlier run of the same job finished in ``out``."""
        # The writers' libraries are slow to load, and a result in memory needs none of them.
        from terradiff.survey.outputs.writer import Writer, file_names, overview_png

        request = _request(self._run, file_names(self._scene, self._settings))
        with (
            self._crew() as crew,
            claim_folder(out, request, self._input_paths(), overwrite) as folder,
            ThreadPoolExecutor(1) as aside,
        ):
            survey = Survey(
                self._scanner, remembering(crew, folder.journal), self._settings.min_area
            )
            findings = survey.run(self._zones, self._progress)
            result = self._result(findings)
            overview = aside.submit(overview_png, result)
            writer = Writer(survey, findings, result, self._scene, overview)
            folder.publish(writer.write, self._progress)
        result.files = tuple(out / name for name in request.files)
        return result

    def _crew(self) -> AbstractContextManager[Crew]:
        settings = self._settings
        on_disk = all(source.path is not None for source in self._scene.inputs)
        if settings.scheduler is not None:
            if not on_disk:
                raise SettingsError("--scheduler", "workers cannot read arrays", "give files")
            from terradiff.survey.crews.cluster import Cluster

            return closing(Cluster(self._assignment(), settings.scheduler))
        if settings.workers > 1 and on_disk and len(self._windows) > 1:
            from terradiff.survey.crews.processes import Processes

            return closing(Processes(self._assignment(), min(settings.workers, len(self._windows))))
        return in_this_process(self._scanner)

    def _assignment(self) -> Assignment:
        options = self._settings.scene_options
        return Assignment.of(self._scanner, self._source, options, self._observed.core)

    def _result(self, findings: Findings) -> Result:
        return Result(findings, summarise(findings, self._scene, self._run), self._scene)

    def _input_paths(self) -> list[Path]:
        vectors = (self._settings.aoi, self._settings.ignore, self._settings.zones)
        images = [file for source in self._scene.inputs for file in (source.path, *source.files)]
        return [Path(path) for path in (*images, *vectors) if path is not None]


def _request(run: Document, files: tuple[str, ...]) -> Request:
    """Files are told apart by their content, so inputs may move between two runs."""
    inputs = run["inputs"]
    options: dict[str, Any] = {
        f"--{name.replace('_', '-')}": value["sha256"] if isinstance(value, dict) else value
        for name, value in run["settings"].items()
        if name != "gsd_assumed"
    }
    annotations = {name: options.pop(name) for name in ("--zones", "--zone-field")}
    annotations["--dates"] = [source["date"] for source in inputs.values()]
    recipe = {
        "the earlier image": inputs["before"]["sha256"],
        "the later image": inputs["after"]["sha256"],
        "the model": run["model"]["sha256"],
        "the grid": run["grid"],
        "the release of terradiff": run["terradiff_version"],
    }
    return Request(recipe | options, annotations, files)
